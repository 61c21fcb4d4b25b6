"""Count people by two columns at once.

The *crossing* of some columns is a square matrix, with a row and a column for each group of each
of them, that counts the people who are in both groups. Every table and corner is a sum within it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from sosie.arrays import Bools, Ints
from sosie.stats.parallel import compiled

Groups = NDArray[np.uint8]


@dataclass(frozen=True, eq=False)
class View:
    """A coarser look at a column: its group g falls in part `parts[g]`, and in no other."""

    name: str
    parts: Ints

    @property
    def size(self) -> int:
        return int(self.parts.max()) + 1


def cross_two(first: View, one: Groups, second: View, other: Groups) -> Ints:
    """The table of people whose groups are `one` and `other`, row after row."""
    cells = first.parts[one] * second.size + second.parts[other]
    return np.bincount(cells, minlength=first.size * second.size)


def cross_all(groups: Groups, sizes: Sequence[int]) -> Ints:
    """The crossing of people with a row of `groups` each, in columns with so many groups."""
    upper = _upper_crossing(np.ascontiguousarray(groups), np.cumsum([0, *sizes]))
    return upper + np.triu(upper, 1).T


@compiled(allocates=True)
def _upper_crossing(groups: Groups, starts: Ints) -> Ints:
    crossing = np.zeros((starts[-1], starts[-1]), np.int64)
    for i in range(groups.shape[0]):
        for a in range(groups.shape[1]):
            row = crossing[starts[a] + groups[i, a]]
            for b in range(a, groups.shape[1]):
                row[starts[b] + groups[i, b]] += 1
    return crossing


class Tables:
    """The tables that can be chosen: of two views of different columns, or of one view alone.

    The views of a column stand together. A view that is paired with itself is alone.
    """

    def __init__(self, views: Sequence[View]) -> None:
        self.views = views
        self.names, self._sums = _summing(
            views, [np.eye(v.size, dtype=bool)[v.parts].T for v in views]
        )
        sizes = np.array([view.size for view in views])
        owners = np.array([self.names.index(view.name) for view in views])
        self._starts = np.cumsum(sizes) - sizes
        self.first, self.second = np.nonzero(
            (owners[:, None] < owners) | np.eye(len(views), dtype=bool)
        )
        self.cells = sizes[self.first] * np.where(self.first == self.second, 1, sizes[self.second])

    def distances(self, difference: Ints) -> Ints:
        """For each table, the sum over its cells of the absolute `difference` of two crossings."""
        cells = np.abs(self._sums @ (self._sums @ difference).T)
        sums = np.add.reduceat(np.add.reduceat(cells, self._starts, 1), self._starts, 0)
        return sums[self.first, self.second]


class Corners:
    """A corner holds the people who are in part 1 of two views, which are its sides.

    Corner i has the sides `first[i]` and `second[i]`, which start as all pairs from different
    columns with a side that is `short`.
    """

    def __init__(self, sides: Sequence[View], short: Bools) -> None:
        self.sides = sides
        self.names, self._sums = _summing(sides, [side.parts[None] == 1 for side in sides])
        owners = np.array([self.names.index(side.name) for side in sides])
        self.first, self.second = np.nonzero((owners[:, None] < owners) & (short[:, None] | short))

    def counts(self, crossing: Ints) -> Ints:
        return (self._sums @ (self._sums @ crossing).T)[self.first, self.second]

    def narrow(self, kept: Bools) -> None:
        self.first, self.second = self.first[kept], self.second[kept]


def _summing(
    views: Sequence[View], rows: Sequence[Bools]
) -> tuple[tuple[str, ...], sparse.csr_array]:
    """The views' columns, and the matrix that adds their groups up as `rows` say for each view."""
    columns = groupby(zip(views, rows, strict=True), lambda pair: pair[0].name)
    blocks = {name: sparse.coo_array(np.vstack([r for _, r in own])) for name, own in columns}
    return tuple(blocks), sparse.block_diag(list(blocks.values()), "csr", np.int64)
