"""Each column as the few terms that a regression would make of it."""

from dataclasses import dataclass
from itertools import groupby

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from sosie.arrays import Bools, Floats, Ints, mid_ranks
from sosie.disclosure.bounds import inner_range
from sosie.disclosure.floors import ENOUGH_PEOPLE, FEW_PEOPLE
from sosie.rules.order import Order
from sosie.stats.levels import FEW_LEVELS, count_values
from sosie.synthesis.model import Model
from sosie.synthesis.plan import Plan
from sosie.table.columns.schema import Kind

MAX_TERMS = 240
MAX_LABELS = 12
MAX_SHARES = 4
MAX_GROUPS = 4
"""So few numbers are as often groups as a scale, and each of them matters as a label does."""
KNOTS = 24
SKEWED = 0.7
WORTH = (1, 1, 0.7, 0.3, 0.08)
"""How much of the steering budget a term gets, by its rank."""
SAMPLE = 20_000
DISTINCT = 0.02
"""The share of a term's variance that must be new beside the other terms of its owner."""

Singles = NDArray[np.float32]


@dataclass(frozen=True, repr=False)
class _Term:
    """A broken line through `knots` and `heights`, flat beyond them, and `missing` where the value
    is. That is a column's, or its share of a second one. Terms of a lower `rank` matter more."""

    columns: tuple[int, ...]
    rank: int
    knots: Floats
    heights: Floats
    missing: float


@dataclass(frozen=True, repr=False)
class Shapes:
    """Terms of about mean 0 and variance 1, in the order of their `owners`. A column owns its
    terms, and those of the columns that are computed from it alone. `inputs` says which drawn
    columns each term depends on."""

    terms: list[_Term]
    owners: Ints
    worth: Floats
    inputs: Bools

    def evaluate(self, values: Floats, chosen: Ints | None = None) -> Singles:
        """One row for each term, or each `chosen` one, from the columns of the plan's `whole`."""
        return _evaluate(self.terms if chosen is None else [self.terms[t] for t in chosen], values)


def fit_shapes(model: Model, plan: Plan, rng: np.random.Generator) -> Shapes:
    """In a wide table the terms that matter least are left out, the least connected first."""
    sample, inputs = plan.whole.values[:, :: 1 + plan.whole.rows // SAMPLE], plan.inputs
    drawn = [plan.drawn[i] for i in model.order]
    limits = {j: c.curve.limits for j, c in zip(plan.drawn, model.columns, strict=True) if c.curve}
    families: dict[int, list[_Term]] = {}
    for j in dict.fromkeys([*drawn, *range(len(inputs))]):
        values, sources = sample[j], np.flatnonzero(inputs[j])
        known = values[~np.isnan(values)]
        if not len(sources) or not len(known):
            continue
        if not (is_label := plan.whole.columns[j].is_label):
            values = values.clip(*(limits.get(j) or inner_range(known, FEW_PEOPLE, rng)))
        owner = plan.drawn[sources[0]] if len(sources) == 1 else j
        families.setdefault(owner, []).extend(_terms((j,), values, is_label))
    for place, pair in enumerate(_parts(plan)[:MAX_SHARES], len(inputs)):
        shares = _read(pair, sample)
        families[place] = _terms(pair, shares.clip(0, 1), False)[:1]
    owned = [(j, term) for j, terms in families.items() for term in _distinct(terms, sample)]
    kept = sorted(sorted(owned, key=lambda pair: pair[1].rank)[:MAX_TERMS], key=lambda p: p[0])
    terms = [term for _, term in kept]
    return Shapes(
        terms,
        np.array([owner for owner, _ in kept], np.int64),
        np.array([WORTH[term.rank] for term in terms]),
        np.array([inputs[list(term.columns)].any(axis=0) for term in terms]),
    )


def _parts(plan: Plan) -> list[tuple[int, ...]]:
    """The pairs of amounts of which the first is part of the second, such as a loan and a price."""
    return [
        rule.columns
        for rule in plan.rules
        if isinstance(rule, Order)
        and set(rule.columns) <= set(plan.drawn)
        and plan.whole.columns[rule.columns[0]].kind is not Kind.DATE
        and np.nanmin(plan.whole.values[rule.columns[0]]) >= 0
    ]


def _read(columns: tuple[int, ...], values: Floats) -> Floats:
    """A column, or its share of a second one."""
    if len(columns) == 1:
        return np.asarray(values[columns[0]])
    part, whole = values[list(columns)]
    return part / np.where(whole > 0, whole, np.nan)


def _evaluate(terms: list[_Term], values: Floats) -> Singles:
    found, place = np.empty((len(terms), values.shape[1]), np.float32), 0
    for columns, alike in groupby(terms, lambda term: term.columns):
        levels, level = np.unique(_read(columns, values), return_inverse=True)
        for term in alike:
            heights = np.interp(levels, term.knots, term.heights)
            found[place] = np.where(np.isnan(levels), term.missing, heights)[level]
            place += 1
    return found


def _distinct(terms: list[_Term], sample: Floats) -> list[_Term]:
    """The terms of one owner, without those that more important ones nearly add up to."""
    if len({term.columns for term in terms}) < 2:
        return terms
    terms, kept = sorted(terms, key=lambda term: term.rank), []
    left = np.cov(_evaluate(terms, sample))
    for t, term in enumerate(terms):
        if left[t, t] > DISTINCT:
            kept.append(term)
            left = left - np.outer(left[t], left[t]) / left[t, t]
    return kept


def _terms(columns: tuple[int, ...], values: Floats, is_label: bool) -> list[_Term]:
    levels, counts = count_values(values)
    missing, found = len(values) - counts.sum(), []

    def add(rank: int, knots: Floats, heights: Floats, if_missing: float | None = None) -> None:
        own = np.interp(levels, knots, heights)
        # At the mean of the known values, a missing one adds nothing to a covariance.
        fill = own @ counts / counts.sum() if if_missing is None else if_missing
        everybody, sizes = np.append(own, fill), np.append(counts, missing)
        mean = np.average(everybody, weights=sizes)
        if np.ptp(everybody[sizes > 0]):
            spread = np.sqrt(np.average((everybody - mean) ** 2, weights=sizes))
            found.append(
                _Term(columns, rank, knots, (heights - mean) / spread, (fill - mean) / spread)
            )

    if is_label:
        for place, i in enumerate(np.argsort(-counts, kind="stable")[1:MAX_LABELS]):
            if counts[i] >= ENOUGH_PEOPLE:
                add(min(place, 1) + 2 * (place > 4), levels[i] + np.arange(-1, 2), np.eye(3)[1])
    elif counts.sum() - counts.max() >= ENOUGH_PEOPLE:
        add(0, levels[[0, -1]], np.arange(2.0))
        if len(levels) > 2:
            add(*_bend(levels, counts))
        if len(levels) <= FEW_LEVELS:
            # A few numbers may be codes, such as a trial's arms. Two terms tell three apart.
            for i in np.argsort(-counts, kind="stable")[
                : max(np.sum(counts >= ENOUGH_PEOPLE) - 3, 0)
            ]:
                add(2 if len(levels) <= MAX_GROUPS else 4, levels, np.eye(len(levels))[i])
    if missing >= ENOUGH_PEOPLE:
        add(3, levels[:1], np.zeros(1), 1.0)
    return found


def _bend(levels: Floats, counts: Ints) -> tuple[int, Floats, Floats]:
    """A number's normal score if it is skewed, which stands for its logarithm; else its square."""
    shares = counts / counts.sum()
    centred = (levels - levels @ shares) / np.ptp(levels)
    scores = ndtri(mid_ranks(shares))
    at = np.unique(np.searchsorted(scores, np.linspace(scores[0], scores[-1], KNOTS)))
    if abs(centred**3 @ shares) > SKEWED * (centred**2 @ shares) ** 1.5:
        return 1, levels[at], scores[at]
    return 2 + (MAX_GROUPS < len(levels) <= FEW_LEVELS), levels[at], centred[at] ** 2
