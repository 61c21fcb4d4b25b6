"""Bin each column, so that a release can be given the real table's share of people in each bin.

As in a frequency table, a bin is called a cell: a value that enough people have, or a band of rarer
values. Raking weighs the people of a pool so that they have those shares.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csc_array

from sosie.arrays import Bools, Floats, Ints
from sosie.disclosure.floors import FLOORS
from sosie.stats.levels import count_values
from sosie.stats.terms import indicators
from sosie.table.columns.schema import Table

BANDS = 12
"""About deciles, by which most measures of fidelity compare two columns."""
COMMON = 40
"""With 15 instead, the classifier's attack gains up to .01 on tables of a few thousand people."""
SWEEPS = 3
"""Raking need only come near, since the people who are then chosen meet the shares."""
MOST_RAKED = 5.0
"""One sweep of raking changes a weight by at most this factor for each column, or a few people
would carry a cell that the pool hardly has."""


@dataclass(frozen=True, repr=False, eq=False)
class Cut:
    """A value between two `borders` is in that place's cell, and a missing one in the last place's.

    Cell 0 has all that is too rare. Any other is a band, unless it `is_value`.
    """

    borders: Floats
    cells: Ints
    is_value: Bools

    def __call__(self, values: Floats) -> Ints:
        return self.cells[np.searchsorted(self.borders, values)]


def cut_column(values: Floats, alone: float, band: float) -> Cut:
    """A value that `alone` rows have is a cell by itself, and the others make bands of `band` rows.

    >>> values = np.r_[[0] * 50, np.arange(1, 41), [np.nan] * 3]
    >>> cut_column(values, 10, 20)(np.array([0, 7, 33, np.nan])).tolist()
    [1, 2, 3, 0]
    """
    levels, counts = count_values(values)
    is_value = np.r_[counts >= alone, True]
    counts = np.r_[counts, len(values) - counts.sum()]
    rare = counts * ~is_value
    bands = (np.cumsum(rare) - rare / 2) * max(rare.sum() // band, 1) // max(rare.sum(), 1)
    kinds = np.where(is_value, np.arange(-len(counts), 0), bands)
    _, places = np.unique(kinds, return_inverse=True)
    is_common = np.bincount(places, counts) >= FLOORS.show
    cells = np.where(is_common, np.cumsum(is_common), 0)[places]
    # A missing value sorts after infinity.
    borders = np.r_[(levels[1:] + levels[:-1]) / 2, np.inf][: len(levels)]
    own = np.bincount(cells, is_value & (cells > 0)) > 0
    changes = np.r_[np.diff(cells) != 0, True]
    return Cut(borders[changes[:-1]], cells[changes], own)


@dataclass(frozen=True, repr=False, eq=False)
class Cells:
    """The cells of all columns, numbered through."""

    cuts: Sequence[Cut]

    @cached_property
    def starts(self) -> Ints:
        return np.cumsum([0, *(len(cut.is_value) for cut in self.cuts)])

    @cached_property
    def owners(self) -> Ints:
        """Each cell's column."""
        return np.repeat(np.arange(len(self.cuts)), np.diff(self.starts))

    @cached_property
    def is_common(self) -> Bools:
        return np.asarray(np.arange(self.starts[-1]) != self.starts[self.owners])

    @cached_property
    def is_value(self) -> Bools:
        return np.concatenate([cut.is_value for cut in self.cuts])

    def of(self, table: Table) -> Ints:
        """For each column, the cell of each person."""
        own = zip(self.cuts, table.values, self.starts, strict=False)
        return np.array([(cut(values) + start).astype(np.int32) for cut, values, start in own])

    def count(self, held: Ints) -> Ints:
        return np.bincount(held.ravel(), minlength=self.starts[-1])

    def flags(self, held: Ints) -> csc_array:
        """A row for each cell and a column for each person, who is in the cells `held`."""
        return indicators(held.T, self.starts[-1])


def cut_table(table: Table) -> Cells:
    """Each label is a cell by itself, and so is each common number of a short scale.

    Among many rare numbers, a value must be commoner, as its exact count is mostly an accident.
    """
    cuts = []
    for column, values in zip(table.columns, table.values, strict=True):
        counts = count_values(values).counts
        alone = COMMON if counts[counts < FLOORS.show].sum() >= COMMON else FLOORS.show
        band = max(FLOORS.keep, counts.sum() / BANDS)
        cuts.append(cut_column(values, 0 if column.is_label else alone, band))
    return Cells(cuts)


def rake(held: Ints, shares: Floats) -> Floats:
    """Weights for the people in the cells `held`, under which each cell has about its share."""
    weights = np.ones(held.shape[1])
    for own in [*held] * SWEEPS:
        found = np.bincount(own, weights, len(shares)) / weights.sum()
        ratios = np.divide(shares, found, out=np.ones(len(shares)), where=found > 0)
        weights = weights * ratios.clip(1 / MOST_RAKED, MOST_RAKED)[own]
    return np.asarray(weights / weights.mean())
