"""Prepare a known column for the chain's regressions: group its values into levels.

Values that hardly repeat, such as birth dates, are *thin*. They share a level (a bin of numbers,
or one pool of labels), and an urn model gives the chance of the exact value within it.
"""

from dataclasses import dataclass

import numpy as np

from sosie.arrays import Bools, Floats, Ints, Singles, mid_ranks
from sosie.table.columns.schema import Column
from sosie.uniqueness.urns import HEAD, label_urn, number_urn

MAX_NUMBERS, MAX_LABELS = 120, 1_200
"""The most levels of a column: room for every age in years, and for a country's districts. The
time of a fit grows with them."""
MAX_INDICATORS = 150
"""As a predictor, a column has indicators for so many of its commonest levels. Time again."""
BINS = 40
"""For thin numbers. A judgement: more bins follow the density better, with fewer rows in each."""
THIN_SHARE = 0.08
"""The share of rows that hold a value alone estimates that of the people whose value was not seen
(Good 1953). Up to this share, a judgement, those are ignored."""
HEAPED = 0.15
"""A judgement: the excess share of round numbers that is worth an urn of their own."""
BUMPS, OWN_WEIGHT = 6, 0.3
"""A number enters through so many Gaussian basis functions, and through indicators that are scaled
down so that the penalty shrinks them more. Both trade smoothness against detail."""


@dataclass(frozen=True)
class ColumnLevels:
    """By cell: its `level`. If its value is thin, also the `chance` of that value and the gamma
    `shape` of the doubt about it, which are otherwise 1 and infinite.

    By level: the weight of its `own` indicator, its `bumps`, the smooth basis functions that it
    shares with numbers nearby, and its `features` as a predictor, which are both together.
    """

    level: Ints
    chance: Floats
    shape: Floats
    own: Floats
    bumps: Floats
    features: Singles

    @property
    def thin(self) -> Bools:
        return np.isfinite(self.shape)


def column_levels(column: Column, values: Floats, sizes: Ints) -> ColumnLevels:
    """`values` and `sizes` give each cell's value and people."""
    held, value = np.unique(values, return_inverse=True)
    counts = np.bincount(value, sizes).astype(np.int64)
    # A cell's own people never raise its chance: they are the evidence that it is judged on.
    others = counts[value] - sizes
    pooled = _pooled(column, held, counts)
    thin = pooled[value] | ((others < HEAD) & pooled.any() & ~np.isnan(values))
    group, urn = np.arange(len(held)), np.outer([sizes.sum(), np.inf], np.ones(len(values)))
    if pooled.any() and column.is_label:
        group[pooled] = -1
        urn[:, thin] = label_urn(counts, others[thin])
    elif pooled.any():
        bins, points = _bins(column, held[pooled], counts[pooled])
        group[pooled] = np.flatnonzero(pooled)[np.searchsorted(bins, bins)]
        nearest = bins[np.maximum(np.cumsum(pooled) - 1, 0)[value]]
        people = np.bincount(bins, counts[pooled])
        for members, room in _heaps(column, held, counts * pooled):
            seen, asked = counts[pooled & members], thin & members[value]
            urn[:, asked] = number_urn(
                seen,
                bins[members[pooled]],
                people * seen.sum() / people.sum(),
                np.maximum(points * room, 1),
                others[asked],
                nearest[asked],
            )
    first, level = np.unique(group, return_inverse=True)
    counts = np.bincount(level, counts).astype(np.int64)
    own, bumps = _own_and_bumps(column, held[first], counts)
    commonest = np.argsort(-counts, kind="stable")[:MAX_INDICATORS]
    indicators = (np.arange(len(own))[:, None] == commonest) * own[:, None]
    features = np.hstack([indicators, bumps]).astype(np.float32)
    return ColumnLevels(level[value], urn[0] / sizes.sum(), urn[1], own, bumps, features)


def _pooled(column: Column, held: Floats, counts: Ints) -> Bools:
    """The values that get no level of their own."""
    # One value may be nearly everybody's, such as 0, while those of the others hardly repeat.
    most_alone = min(THIN_SHARE * counts.sum(), max((counts.sum() - counts.max()) / 2, HEAD))
    is_sparse = np.sum(counts == 1) > most_alone
    if not is_sparse and len(held) <= (MAX_LABELS if column.is_label else MAX_NUMBERS):
        return np.zeros(len(held), bool)
    if column.is_label:
        least = np.sort(counts)[-MAX_LABELS:][0] + (len(held) > MAX_LABELS)
        return np.asarray(counts < max(HEAD, least))
    return np.asarray((counts < max(HEAD, counts.sum() / BINS)) & ~np.isnan(held))


def _bins(column: Column, held: Floats, counts: Ints) -> tuple[Ints, Floats]:
    """Each value's bin, and how many values each bin could hold."""
    count = int(np.clip(counts.sum() // 25, 1, BINS))
    bins = np.unique((np.cumsum(counts) - counts) * count // counts.sum(), return_inverse=True)[1]
    edges = np.r_[held[0] - column.step / 2, (held[1:] + held[:-1]) / 2, held[-1] + column.step / 2]
    widths = np.bincount(bins, np.diff(edges))
    points = widths / column.step if column.step else np.full(len(widths), 1e12)
    return bins, np.clip(points, np.bincount(bins), 1e12)


def _heaps(column: Column, held: Floats, counts: Ints) -> list[tuple[Bools, float]]:
    """The round values and the others, which each need an urn, with their shares of the grid.

    Round means a multiple of the power of ten that most people hold beyond chance, if they do.
    """
    powers = 10.0 ** np.arange(1, 7)
    multiples = np.round(np.nan_to_num(held) / (column.step or 1)) % powers[:, None] == 0
    shares = multiples @ counts / counts.sum()
    best = np.argmax(shares - 1 / powers)
    if not column.step or shares[best] - 1 / powers[best] < HEAPED or shares[best] == 1:
        return [(np.ones(len(held), bool), 1.0)]
    return [(multiples[best], 1 / powers[best]), (~multiples[best], 1 - 1 / powers[best])]


def _own_and_bumps(column: Column, levels: Floats, counts: Ints) -> tuple[Floats, Floats]:
    """The bumps lie evenly between ranks of people and of levels."""
    known = ~np.isnan(levels)
    if column.is_label or known.sum() <= 5:
        return np.ones(len(levels)), np.empty((len(levels), 0))
    people = counts * known
    by_rank = mid_ranks(people) / people.sum()
    place = (by_rank + np.arange(len(levels)) / (known.sum() - 1)) / 2
    bumps = np.exp(-(((BUMPS - 1) * place[:, None] - np.arange(BUMPS)) ** 2) / 2)
    return np.where(known, OWN_WEIGHT, 1.0), bumps * known[:, None]
