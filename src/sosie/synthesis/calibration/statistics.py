"""The figures of a table of people that the calibration keeps, each as a `Statistic`.

To keep one more, write it here, and list it in `targets.fit_calibration`. If only some tables have
it, yield it from the method's `statistics` instead.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from sosie.arrays import Bools, Floats
from sosie.disclosure.floors import FLOORS
from sosie.errors import InputError
from sosie.stats.formulas import Formula
from sosie.stats.levels import count_values
from sosie.stats.safe_coefficients import SafeFit, fit_safely
from sosie.stats.trial import find_trial, log_rank_scores
from sosie.synthesis.calibration.cells import Cells
from sosie.synthesis.calibration.measuring import People, Products, Statistic
from sosie.synthesis.calibration.terms import (
    LEAST,
    MAIN,
    MINOR,
    RIDGE,
    SECOND,
    ColumnTerms,
)
from sosie.table.columns.schema import Kind, Table
from sosie.table.columns.thresholds import MOST_LABELS

ASKED = 2.0
"""The worth of what the user asked to keep, which so comes before all else."""
TOTAL, COARSE = 1.5, 25
"""The worth of a weighted total, between the two, in a column with so few cells that a survey would
tabulate it."""
MAX_MAIN = 16
"""The most main terms that are kept in threes, which gives 800 figures, and within each cluster."""
TRIPLE = 0.1
"""The worth of a product of three. More takes from the slopes what it gives to interactions."""
MOST_OUT = 4.0
"""In standard deviations. Beyond it, a few people would decide a product of three."""


def marginals(real: Table, cells: Cells) -> Statistic:
    """Each cell's share. A value has its real one, and a band the one that its curve gives."""
    return Statistic(
        "values",
        lambda people: Products(cells.flags(people.held)),
        cells.is_common[:, None],
        cells.is_value[:, None],
        (np.where(cells.is_value, MAIN, SECOND) * _worth_of_columns(real)[cells.owners])[:, None],
    )


def pairs(real: Table, terms: ColumnTerms) -> Statistic:
    """The terms' means and products, on which every regression rests."""

    def measure(people: People) -> Products:
        return Products(people.terms, people.terms)

    columns = np.sqrt(_worth_of_columns(real))[[term.column for term in terms.terms]]
    worth = np.outer(*[np.r_[MAIN, terms.worth * columns]] * 2)
    used = np.triu(worth > 0)
    used[0, 0] = False
    return Statistic("pairs", measure, used, worth=worth, effects=np.pad(terms.links, (1, 0)))


def triples(terms: ColumnTerms) -> Statistic:
    """The products of three main terms, on which interactions and subgroups rest."""
    count = _count_main(terms)
    one, other = np.triu_indices(count)

    def measure(people: People) -> Products:
        own = people.terms[1 : 1 + count].clip(-MOST_OUT, MOST_OUT)
        products = np.empty((len(one), own.shape[1]), np.float32)
        for row, a, b in zip(products, one, other, strict=True):
            # Less their mean, squares no longer repeat the pairs.
            row[:] = own[a] * own[b] - np.float32(a == b)
        return Products(products, own)

    used = (other[:, None] <= np.arange(count)) & (one[:, None] != np.arange(count))
    return Statistic("interactions", measure, used, worth=TRIPLE)


def clusters(real: Table, cells: Cells, terms: ColumnTerms) -> Iterator[Statistic]:
    """The mean of each main term in each group, where a column has too many to be terms itself."""
    may_group = [
        (column.is_label or column.kind is Kind.WHOLE) and real.behind(column.name) == column.name
        for column in real.columns
    ]
    many = (np.bincount(cells.owners, cells.is_value) > MOST_LABELS) & may_group
    count = _count_main(terms)

    def measure(people: People) -> Products:
        return Products(cells.flags(people.held[many]), people.terms[1 : 1 + count])

    if many.any() and count:
        owners = cells.owners[:, None]
        is_other = owners != [term.column for term in terms.terms[:count]]
        used: Bools = (many[cells.owners] & cells.is_value)[:, None] & is_other
        family = owners * count + np.arange(count)
        yield Statistic("clusters", measure, used, worth=LEAST, family=family)


def weighted(
    shown: Table, j: int, cells: Cells, values: Statistic, pairs: Statistic
) -> Iterator[Statistic]:
    """The two statistics again, with each person counted as often as survey weight j says.

    A survey's tables are by its coarse columns, so only their totals are copied, and met first.
    """
    is_coarse = (np.bincount(cells.owners) <= COARSE)[cells.owners, None] & values.copied
    totals = replace(values, copied=is_coarse, worth=np.where(is_coarse, TOTAL, MINOR))
    top = np.nanmax(shown.values[j], initial=0)

    def again(statistic: Statistic) -> Statistic:
        def measure(people: People) -> Products:
            own = np.nan_to_num(people.table.values[j] / top).clip(0, 1).astype(np.float32)[None]
            products = statistic.measure(people)
            return Products(products.left, own * (1 if products.right is None else products.right))

        return replace(statistic, name="survey weights", measure=measure)

    return map(again, (totals, pairs) if top else ())


def kept_models(
    formulas: Sequence[Formula], real: Table, inside: Bools | None = None
) -> Iterator[Statistic]:
    """One for each model that these people can fit; half a table may not fit them all.

    The model is everybody's, and the figures are those of the people `inside`.
    """
    for formula in formulas:
        with suppress(InputError):
            # With the ridge, a level that is separated is still fitted.
            # A thin reference would leave no level sturdy, so the commonest is taken.
            yield _kept(fit_safely(formula, real, RIDGE, by_size=True), inside)


def trial_result(real: Table) -> Iterator[Statistic]:
    """If the table looks like a trial's, the log-rank score of each arm on its main endpoint.

    No product of two columns holds it, since it rests on whether and when an event came.
    """
    if not (trial := find_trial(real)) or not trial.endpoints:
        return
    j, endpoint = real.names.index(trial.arm), trial.endpoints[0]
    levels, counts = count_values(real.values[j])
    arms, shares = (own[counts >= FLOORS.keep][1:, None] for own in (levels, counts / real.rows))

    def measure(people: People) -> Products:
        scores = np.nan_to_num(log_rank_scores(*endpoint.read(people.table)))
        return Products((((people.table.values[j] == arms) - shares) * scores).astype(np.float32))

    if endpoint.read(real)[1].sum() >= FLOORS.keep:
        yield Statistic("trial", measure, copied=True, worth=ASKED)


def _kept(model: SafeFit, inside: Bools | None) -> Statistic:
    """People whose mean influence on the estimates is the real people's have the real estimates."""
    # Correlated estimates are told apart, as the terms are.
    influence = model.influence[:, model.sturdy]
    errors = np.linalg.norm(influence, axis=0)
    variances, axes = np.linalg.eigh((influence / errors).T @ (influence / errors))
    scale = (axes / np.sqrt(np.maximum(variances, RIDGE))).T / errors

    def measure(people: People) -> Products:
        own = model.influence_on(people.table, people.wanted)[:, model.sturdy]
        return Products((scale @ own.T).astype(np.float32))

    influence = influence if inside is None else influence[inside]
    real = Products((scale @ influence.T).astype(np.float32))
    return Statistic("kept models", measure, copied=True, worth=ASKED, real=real)


def _worth_of_columns(real: Table) -> Floats:
    """Summaries of a person's rows count less, or they would crowd out the rows themselves."""
    return np.array([1 if real.behind(name) in (name, None) else MINOR for name in real.names])


def _count_main(terms: ColumnTerms) -> int:
    return min(MAX_MAIN, int(np.sum(terms.worth == MAIN)))
