"""The distance between two rows, as every attack measures it."""

from dataclasses import dataclass

import numpy as np

from sosie.arrays import Floats, Ints, Singles
from sosie.attacks.matching.distance_kernels import WIDE, pack, search
from sosie.disclosure.outliers import clip_outliers
from sosie.stats.levels import is_categorical
from sosie.stats.parallel import in_parts
from sosie.table.columns.schema import Table

REACH = 3
"""Numbers count up to so many standard deviations, so that one outlier cannot drown all else."""
LABEL_MISMATCH = 2.0
"""The squared distance of two labels is the mean one of two people in a standardised number."""


@dataclass(frozen=True)
class Space:
    """Numbers count in standard deviations, up to three; two different labels are √2 apart."""

    centres: Floats
    scales: Floats
    caps: Singles

    def place(self, table: Table) -> Singles:
        scores = (table.values - self.centres[:, None]) / self.scales[:, None]
        # A missing value lies beyond all others, and its square still fits in single precision.
        return np.nan_to_num(scores.clip(-5e8, 5e8), nan=-1e9).astype(np.float32, order="C")

    def nearest(
        self, targets: Singles, base: Singles, count: int, columns: Ints | slice = slice(None)
    ) -> tuple[Floats, Ints]:
        """For each target, the distances to its `count` nearest rows of `base`, and those rows."""
        squares, rows = _in_parts(targets[columns], base[columns], self.caps[columns], count, False)
        return np.sqrt(squares, dtype=np.float64), rows

    def nearest_without(self, targets: Singles, base: Singles) -> Ints:
        """For each column and each target, the nearest row when that column is unknown."""
        return _in_parts(targets, base, self.caps, len(targets), True)[1].T


def fit_space(people: Table) -> Space:
    width = len(people.columns)
    centres, scales, caps = np.zeros(width), np.ones(width), np.full(width, LABEL_MISMATCH)
    for j, (column, values) in enumerate(zip(people.columns, people.values, strict=True)):
        known = values[~np.isnan(values)]
        if column.is_label or not len(known):
            scales[j] = 0.5
        elif is_categorical(people, j):
            levels = np.unique(known)
            centres[j] = levels[0]
            scales[j] = np.diff(levels).min() / np.sqrt(LABEL_MISMATCH) if len(levels) > 1 else 1
        else:
            clipped = clip_outliers(known)
            centres[j], scales[j], caps[j] = clipped.mean(), clipped.std(), REACH**2
    return Space(centres, scales, caps.astype(np.float32))


def _in_parts(
    targets: Singles, base: Singles, caps: Singles, count: int, without: bool
) -> tuple[Singles, Ints]:
    """A thread takes as many targets at a time as two shelves hold rows."""
    boxes, size = pack(base, caps), 2 * WIDE**2
    found = in_parts(lambda at: search(targets[:, at], boxes, count, without), len(targets.T), size)
    squares, rows = map(np.concatenate, zip(*found, strict=True))
    return squares, rows
