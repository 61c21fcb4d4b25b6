"""Turn each known column into levels that a regression can learn, and a chance within the level."""

from dataclasses import dataclass

import numpy as np

from sosie.arrays import Floats, Ints, mid_ranks
from sosie.table.columns.schema import Column
from sosie.uniqueness.unseen import label_chances, number_chances

MAX_NUMBERS = 120
MAX_LABELS = 1_200
BINS = 40
THIN_SHARE = 0.08
COMMON = 4
BUMPS = 6
OWN_WEIGHT = 0.3


@dataclass(frozen=True)
class Coding:
    """By cell: its `level`, the log chance of its value `within` it, and whether that value is
    too `thin` to learn anything about. By level: the weight of its `own` indicator, and its
    `bumps`, the features that it shares with numbers nearby."""

    level: Ints
    within: Floats
    thin: Floats
    own: Floats
    bumps: Floats


def code_column(column: Column, values: Floats, sizes: Ints) -> Coding:
    """`values` and `sizes` give each cell's value and people."""
    held, value = np.unique(values, return_inverse=True)
    counts = np.bincount(value, sizes).astype(np.int64)
    # A cell's own people never raise its chance: they are the evidence that it is judged on.
    others = (counts[value] - sizes).astype(float)
    is_sparse = np.sum(counts == 1) > THIN_SHARE * sizes.sum()
    within, loose = np.ones(len(values)), np.zeros(len(held), bool)
    group = np.arange(len(held))
    if column.is_label and (is_sparse or len(held) > MAX_LABELS):
        loose = counts < max(COMMON, np.sort(counts)[-MAX_LABELS:][0] + (len(held) > MAX_LABELS))
        group[loose] = -1
        within[loose[value]] = label_chances(counts[loose], others[loose[value]])
    elif not column.is_label and (is_sparse or len(held) > MAX_NUMBERS):
        loose = (counts < max(10, sizes.sum() / BINS)) & ~np.isnan(held)
        if loose.any():
            bins, points = _bins(column, held[loose], counts[loose])
            group[loose] = np.flatnonzero(loose)[np.searchsorted(bins, bins)]
            bin_ = bins[(np.cumsum(loose) - 1)[value[loose[value]]]]
            within[loose[value]] = number_chances(
                counts[loose], bins, points, bin_, others[loose[value]]
            )
    first, level = np.unique(group, return_inverse=True)
    own, bumps = _features(column, held[first], np.bincount(level, counts).astype(np.int64))
    return Coding(level[value], np.log(np.minimum(within, 1)), loose[value] * 1.0, own, bumps)


def _bins(column: Column, held: Floats, counts: Ints) -> tuple[Ints, Floats]:
    """Each value's bin, and how many values each bin could hold."""
    count = int(np.clip(counts.sum() // 25, 1, BINS))
    bins = np.unique((np.cumsum(counts) - counts) * count // counts.sum(), return_inverse=True)[1]
    edges = np.r_[held[0] - column.step / 2, (held[1:] + held[:-1]) / 2, held[-1] + column.step / 2]
    widths = np.bincount(bins, np.diff(edges))
    points = widths / column.step if column.step else np.full(len(widths), 1e12)
    return bins, np.clip(points, np.bincount(bins), 1e12)


def _features(column: Column, levels: Floats, counts: Ints) -> tuple[Floats, Floats]:
    known = ~np.isnan(levels)
    if column.is_label or known.sum() <= 5:
        return np.ones(len(levels)), np.empty((len(levels), 0))
    people = counts * known
    by_rank = mid_ranks(people) / people.sum()
    place = (by_rank + np.arange(len(levels)) / (known.sum() - 1)) / 2
    bumps = np.exp(-(((BUMPS - 1) * place[:, None] - np.arange(BUMPS)) ** 2) / 2)
    return np.where(known, OWN_WEIGHT, 1.0), bumps * known[:, None]
