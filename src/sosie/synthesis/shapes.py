"""Each column as the few terms that a regression would make of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from sosie.arrays import Floats, Ints, mid_ranks
from sosie.disclosure.floors import ENOUGH_PEOPLE
from sosie.stats.levels import FEW_LEVELS, count_values
from sosie.synthesis.model import Model

MAX_TERMS = 240
MAX_LABELS = 12
MAX_GROUPS = 4
"""So few numbers are as often groups as a scale, and each of them matters as a label does."""
KNOTS = 24
SKEWED = 0.7
WORTH = (1, 1, 0.7, 0.3, 0.08)
"""How much of the steering budget a term gets, by its rank."""
SAMPLE = 20_000

Singles = NDArray[np.float32]


@dataclass(frozen=True, repr=False)
class _Term:
    """A broken line through `knots` and `heights`, flat beyond them, and `missing` where the value
    is. Terms of a lower `rank` matter more."""

    owner: int
    rank: int
    knots: Floats
    heights: Floats
    missing: float


@dataclass(frozen=True, repr=False)
class Shapes:
    """Terms of about mean 0 and variance 1, in the order of the columns that are their `owners`."""

    terms: list[_Term]
    owners: Ints
    worth: Floats

    def evaluate(self, values: Floats) -> Singles:
        """One row for each term."""
        found, place = np.empty((len(self.terms), values.shape[1]), np.float32), 0
        for j, terms in groupby(self.terms, lambda term: term.owner):
            levels, level = np.unique(values[j], return_inverse=True)
            for term in terms:
                heights = np.interp(levels, term.knots, term.heights)
                found[place] = np.where(np.isnan(levels), term.missing, heights)[level]
                place += 1
        return found


def fit_shapes(model: Model, columns: Sequence[int]) -> Shapes:
    """In a wide table the terms that matter least are left out, the least connected first."""
    terms = [term for j in model.order if j in columns for term in _terms(model, j)]
    kept = sorted(sorted(terms, key=lambda t: t.rank)[:MAX_TERMS], key=lambda t: t.owner)
    owners = np.array([term.owner for term in kept], np.int64)
    return Shapes(kept, owners, np.array([WORTH[term.rank] for term in kept]))


def _terms(model: Model, j: int) -> list[_Term]:
    values, curve = model.real.values[j, :: 1 + model.real.rows // SAMPLE], model.columns[j].curve
    levels, counts = count_values(values.clip(*curve.limits) if curve else values)
    missing, found = len(values) - counts.sum(), []

    def add(rank: int, knots: Floats, heights: Floats, if_missing: float | None = None) -> None:
        own = np.interp(levels, knots, heights)
        # At the mean of the known values, a missing one adds nothing to a covariance.
        fill = own @ counts / counts.sum() if if_missing is None else if_missing
        everybody, sizes = np.append(own, fill), np.append(counts, missing)
        mean = np.average(everybody, weights=sizes)
        if np.ptp(everybody[sizes > 0]):
            spread = np.sqrt(np.average((everybody - mean) ** 2, weights=sizes))
            found.append(_Term(j, rank, knots, (heights - mean) / spread, (fill - mean) / spread))

    if not len(levels):
        return []
    if curve is None:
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
