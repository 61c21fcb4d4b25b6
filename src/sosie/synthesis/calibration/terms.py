"""Choose the regression terms of each column, such as its value, its square or its labels.

The calibration matches the means of their products, which is what keeps regressions. The terms are
whitened first, so that closing a share of each gap closes that share in the slopes too.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from sosie.arrays import Bools, Floats, Ints, Singles
from sosie.disclosure.floors import FLOORS
from sosie.stats.levels import count_values
from sosie.stats.terms import broken_line, indicator, normal_scores
from sosie.table.columns.schema import Table
from sosie.table.columns.thresholds import FEW_LEVELS, MOST_LABELS

MAX_TERMS = 160
"""The work grows with their square, and so many already have 13,000 products."""
FEW_GROUPS = 4
"""Up to four numbers are as often groups as a scale, and each of them matters as a label does."""
KNOTS = 24
"""A curved term is a broken line through so many points, evenly spaced in normal scores."""
SKEWED = 0.7
"""From this skewness, analysts tend to take a logarithm. Rules of thumb put it at 0.5 to 1."""
RIDGE = 0.003
"""Added to the eigenvalues of a correlation matrix, so that whitening stretches no direction more
than 18 times."""
MAIN, SECOND, MINOR, LEAST = 1.0, 0.5, 0.15, 0.05
"""The worth of a figure, by how often analysts use its like: a column as it is; its logarithm or a
further label; its square or whether it is missing; and one level of a scale."""


@dataclass(frozen=True, repr=False, eq=False)
class Term:
    """`read` makes a number or NaN of each value of the `column`, or of its ratio `to` another."""

    column: int
    worth: float
    read: Callable[[Floats], Floats]
    to: int | None = None

    def of(self, table: Table) -> Floats:
        values = table.values[self.column]
        if self.to is not None:
            values = values / np.where(table.values[self.to] > 0, table.values[self.to], np.nan)
        return self.read(values)


@dataclass(frozen=True, repr=False, eq=False)
class ColumnTerms:
    """The worthiest first. `whiten` makes them about independent, which tells correlated predictors
    apart. `links` says, in standard errors, how closely each two go together among real people."""

    terms: Sequence[Term]
    means: Floats
    whiten: Floats
    links: Floats

    @property
    def worth(self) -> Floats:
        return np.array([term.worth for term in self.terms])

    def of(self, table: Table) -> Singles:
        """A row of ones, then one for each term. At the mean, a missing value adds nothing."""
        found = np.ones((1 + len(self.terms), table.rows), np.float32)
        for row, term, mean in zip(found[1:], self.terms, self.means, strict=True):
            row[:] = np.nan_to_num(term.of(table) - mean, copy=False)
        found[1:] = self.whiten.astype(np.float32) @ found[1:]
        return found


def fit_terms(
    real: Table, shown: Table, parts: Sequence[tuple[int, ...]], weights: Floats
) -> ColumnTerms:
    """`shown` has the values that a release may show, and no term goes beyond them.

    Of each of `parts`, the first column is part of the second, as a loan is of a price.
    """
    pairs = enumerate(zip(shown.columns, shown.values, strict=True))
    terms = [term for j, (column, own) in pairs for term in _column_terms(j, own, column.is_label)]
    terms += [Term(j, SECOND, broken_line(np.arange(2.0), np.arange(2.0)), to) for j, to in parts]
    terms = sorted(terms, key=lambda term: -term.worth)[:MAX_TERMS]
    means = np.array([np.nanmean(term.of(shown)) for term in terms])
    plain = ColumnTerms(terms, means, np.eye(len(terms)), np.empty(0))
    centred = plain.of(real)[1:] * np.sqrt(weights / weights.sum(), dtype=np.float32)
    products = np.asarray(centred @ centred.T, float)
    # Each column's own terms are first made independent, the worthier ones first.
    alike = np.equal.outer(*[[term.column for term in terms]] * 2)
    own = products * alike + np.diag(1e-3 * products.diagonal() + 1e-12)
    scale = np.linalg.inv(np.linalg.cholesky(own))
    # The main terms are whitened alone, so that their own few products decide their regressions.
    is_main, whiten = plain.worth == MAIN, scale.copy()
    main = _root(scale @ products @ scale.T, is_main, -1) @ scale[is_main]
    whiten[~is_main] -= scale[~is_main] @ products @ main.T @ main
    # The root of the correlations holds half of each weak one, less what other terms explain.
    root = _root(scale @ products @ scale.T, is_main | True, 1)
    links = 2 * np.abs(root) * np.sqrt(real.rows / np.outer(root.diagonal(), root.diagonal()))
    whiten = np.vstack([main, _root(whiten @ products @ whiten.T, ~is_main, -1) @ whiten[~is_main]])
    return replace(plain, whiten=whiten, links=links * ~alike)


def _root(correlations: Floats, chosen: Bools, power: int) -> Floats:
    """The symmetric square root among the `chosen` terms, or its inverse."""
    variances, axes = np.linalg.eigh(correlations[np.ix_(chosen, chosen)])
    return np.asarray((axes * (np.maximum(variances, 0) + RIDGE) ** (power / 2)) @ axes.T)


def _column_terms(j: int, values: Floats, is_label: bool) -> list[Term]:
    levels, counts = count_values(values)
    common = [i for i in np.argsort(-counts, kind="stable") if counts[i] >= FLOORS.keep]
    found = []
    if is_label:
        worths = [MAIN, *[SECOND] * 4, *[MINOR] * (MOST_LABELS - 6)]
        found += [
            Term(j, worth, indicator(levels[i]))
            for worth, i in zip(worths, common[: len(levels) - 1], strict=False)
        ]
    elif counts.sum() - counts.max(initial=0) >= FLOORS.keep:
        found.append(Term(j, MAIN, broken_line(levels[[0, -1]], np.arange(2.0))))
        found += [_bend(j, levels, counts)] if len(levels) > 2 else []
        # A few numbers may be codes, such as a trial's arms. Two terms tell three apart.
        for i in common[:-3] if len(levels) <= FEW_LEVELS else ():
            worth = MINOR if len(levels) <= FEW_GROUPS else LEAST
            found.append(Term(j, worth, indicator(levels[i])))
    if min(len(values) - counts.sum(), counts.sum()) >= FLOORS.keep:
        found.append(Term(j, MINOR, np.isnan))
    return found


def score_terms(values: Floats, is_label: bool) -> list[Callable[[Floats], Floats]]:
    """A number's normal score, or a flag for each common label but one."""
    levels, counts = count_values(values)
    if is_label or not len(levels):
        return [term.read for term in _column_terms(0, values, True) if term.read is not np.isnan]
    return [broken_line(levels, normal_scores(counts))]


def _bend(j: int, levels: Floats, counts: Ints) -> Term:
    """A number's normal score if it is skewed, which stands for its logarithm; else its square."""
    shares = counts / counts.sum()
    centred = (levels - levels @ shares) / np.ptp(levels)
    scores = normal_scores(counts)
    at = np.unique(np.searchsorted(scores, np.linspace(scores[0], scores[-1], KNOTS)))
    if abs(centred**3 @ shares) > SKEWED * (centred**2 @ shares) ** 1.5:
        return Term(j, SECOND, broken_line(levels[at], scores[at]))
    return Term(j, MINOR, broken_line(levels[at], centred[at] ** 2))
