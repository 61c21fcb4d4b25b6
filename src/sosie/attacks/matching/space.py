"""The distance between two rows, as every attack measures it."""

from dataclasses import dataclass

import numpy as np

from sosie.arrays import Floats, Ints
from sosie.attacks.matching import distance_kernels
from sosie.attacks.matching.distance_kernels import Singles
from sosie.disclosure.outliers import clip_outliers
from sosie.stats.levels import is_categorical
from sosie.stats.parallel import cores, in_threads
from sosie.table.columns.schema import Table

LABEL_MISMATCH = 2.0
NUMBER_MISMATCH = 9.0
_MISSING = -1e9
_WORTH_THREADS = 10**8


@dataclass(frozen=True)
class Space:
    """Numbers count in standard deviations, up to three; two different labels are √2 apart."""

    centres: Floats
    scales: Floats
    caps: Singles

    def place(self, table: Table) -> Singles:
        scores = (table.values - self.centres[:, None]) / self.scales[:, None]
        return np.nan_to_num(scores.clip(_MISSING / 2, -_MISSING / 2), nan=_MISSING).astype(
            np.float32, order="C"
        )

    def nearest(
        self, targets: Singles, base: Singles, count: int, columns: Ints | slice = slice(None)
    ) -> tuple[Floats, Ints]:
        """For each target, the distances to its `count` nearest rows of `base`, and those rows."""
        boxes = distance_kernels.pack(base[columns], self.caps[columns])
        squares, rows = zip(
            *in_threads(
                lambda part: distance_kernels.nearest(part, boxes, count),
                _shares(targets[columns], base),
            ),
            strict=True,
        )
        return np.sqrt(np.concatenate(squares), dtype=np.float64), np.concatenate(rows)

    def nearest_without(self, targets: Singles, base: Singles) -> Ints:
        """For each column and each target, the nearest row when that column is unknown."""
        boxes = distance_kernels.pack(base, self.caps)
        found = in_threads(
            lambda part: distance_kernels.nearest_without(part, boxes),
            _shares(targets, base),
        )
        return np.concatenate(list(found)).T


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
            centres[j], scales[j], caps[j] = clipped.mean(), clipped.std(), NUMBER_MISMATCH
    return Space(centres, scales, caps.astype(np.float32))


def _shares(targets: Singles, base: Singles) -> list[Singles]:
    parts = 2 * cores() if targets.size * base.shape[1] > _WORTH_THREADS else 1
    return [np.ascontiguousarray(part) for part in np.array_split(targets, parts, axis=1)]
