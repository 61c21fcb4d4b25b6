"""Turn each known column into levels that a regression can learn, and an urn for rare values."""

from dataclasses import dataclass

import numpy as np

from sosie.arrays import Bools, Floats, Ints, mid_ranks
from sosie.table.columns.schema import Column
from sosie.uniqueness.unseen import HEAD, Urn, label_urn, number_urn

MAX_NUMBERS = 120
MAX_LABELS = 1_200
BINS = 40
THIN_SHARE = 0.08
HEAPED = 0.15
BUMPS = 6
OWN_WEIGHT = 0.3


@dataclass(frozen=True)
class Coding:
    """By cell: its `level`, and whether its value is too `thin` for a regression to learn how
    common it is; `urn` has that for the thin cells. By level: the weight of its `own` indicator,
    and its `bumps`, the features that it shares with numbers nearby."""

    level: Ints
    thin: Bools
    urn: Urn
    own: Floats
    bumps: Floats


def code_column(column: Column, values: Floats, sizes: Ints) -> Coding:
    """`values` and `sizes` give each cell's value and people."""
    held, value = np.unique(values, return_inverse=True)
    counts = np.bincount(value, sizes).astype(np.int64)
    # A cell's own people never raise its chance: they are the evidence that it is judged on.
    others = counts[value] - sizes
    loose = _loose(column, held, counts)
    thin = loose[value] | ((others < HEAD) & loose.any() & ~np.isnan(values))
    group, urn = np.arange(len(held)), Urn(*np.empty((3, 0)))
    if loose.any() and column.is_label:
        group[loose] = -1
        urn = label_urn(counts, others[thin])
    elif loose.any():
        bins, points = _bins(column, held[loose], counts[loose])
        group[loose] = np.flatnonzero(loose)[np.searchsorted(bins, bins)]
        nearest = bins[np.maximum(np.cumsum(loose) - 1, 0)[value[thin]]]
        people, found = np.bincount(bins, counts[loose]), np.empty((3, thin.sum()))
        for members, room in _heaps(column, held, counts * loose):
            seen, asked = counts[loose & members], members[value[thin]]
            found[:, asked] = number_urn(
                seen,
                bins[members[loose]],
                people * seen.sum() / people.sum(),
                np.maximum(points * room, 1),
                others[thin][asked],
                nearest[asked],
            )
        urn = Urn(*found)
    first, level = np.unique(group, return_inverse=True)
    own, bumps = _features(column, held[first], np.bincount(level, counts).astype(np.int64))
    return Coding(level[value], thin, urn, own, bumps)


def _loose(column: Column, held: Floats, counts: Ints) -> Bools:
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


def _features(column: Column, levels: Floats, counts: Ints) -> tuple[Floats, Floats]:
    known = ~np.isnan(levels)
    if column.is_label or known.sum() <= 5:
        return np.ones(len(levels)), np.empty((len(levels), 0))
    people = counts * known
    by_rank = mid_ranks(people) / people.sum()
    place = (by_rank + np.arange(len(levels)) / (known.sum() - 1)) / 2
    bumps = np.exp(-(((BUMPS - 1) * place[:, None] - np.arange(BUMPS)) ** 2) / 2)
    return np.where(known, OWN_WEIGHT, 1.0), bumps * known[:, None]
