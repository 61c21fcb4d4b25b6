"""One column's frequency table in the real and the synthetic rows, on levels that both share."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sosie.arrays import Bools, Floats, Ints, mid_ranks
from sosie.disclosure.floors import FLOORS
from sosie.table.columns.schema import Column, Table
from sosie.table.columns.thresholds import FEW_LEVELS

MOST_LEVELS = 8
"""The labels or bins of a column that are compared with other columns. More would be thin, and each
raises the critical z for all the others."""


@dataclass(frozen=True, eq=False)
class Frequencies:
    """How many `real` and `made` rows hold each of the `levels`: `n` of the `people`, and `m` of
    the `rows`. `places` has each one's level, real rows first, and past the last if missing."""

    column: Column
    levels: Floats
    places: Ints
    real: Ints
    made: Ints
    n: int
    m: int
    people: int
    rows: int

    @cached_property
    def holds(self) -> str:
        """A "label", a "level" among so few that each carries much meaning, or a "value"."""
        common = self.real[self.real >= FLOORS.show]
        is_short = len(common) <= FEW_LEVELS and common.sum() >= 0.75 * self.n
        return "label" if self.column.is_label else "level" if is_short else "value"

    @property
    def ranks(self) -> Floats:
        """Each level's middle rank in both tables together, from 0 to 1."""
        return mid_ranks(self.real + self.made) / max(self.n + self.m, 1)

    def each(self, scores: Floats | Bools) -> Floats:
        """Each row's score, from those of the levels."""
        return np.append(scores, np.nan)[self.places]

    def bins(self, size: int) -> Ints:
        """Each row's bin, of so many. The last is for missing values, and rare labels share one."""
        bins = np.arange(len(self.levels))
        if self.column.is_label:
            common = self.real >= FLOORS.keep
            by_size = np.argsort(np.argsort(-(self.real + self.made) * common, kind="stable"))
            bins = np.where(common, np.minimum(by_size, size - 2), size - 2)
        elif len(bins) >= size:
            bins = (self.ranks * (size - 1)).astype(np.int64)
        return np.append(bins, size - 1)[self.places]


def frequencies(real: Table, made: Table, j: int) -> Frequencies:
    column, both = real.columns[j], np.append(real.values[j], made.values[j])
    # Other tools write 0.1 in single precision, which invents nothing.
    snapped = column.snap(both)
    both = np.where(np.isclose(snapped, both, rtol=1e-6, atol=0), snapped, both)
    levels, places = np.unique(np.append(both, np.nan), return_inverse=True)
    true, other = (
        np.bincount(side, minlength=len(levels))[:-1] for side in np.split(places[:-1], [real.rows])
    )
    sizes = int(true.sum()), int(other.sum()), real.rows, made.rows
    return Frequencies(column, levels[:-1], places[:-1], true, other, *sizes)
