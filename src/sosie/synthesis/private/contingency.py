"""Count people by two columns at once, and list the tables from which the next one is chosen.

The Burt table of some columns holds all their two-way tables in one square matrix, with a row and
a column for each group of each. Every coarser table and every quadrant is a sum within it.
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
class Coarsening:
    """A coarser look at a column: its group g falls in part `parts[g]`, and in no other."""

    name: str
    parts: Ints

    @property
    def size(self) -> int:
        return int(self.parts.max()) + 1

    @property
    def merged(self) -> "Coarsening":
        """With everybody in one part. Paired with it, a column is counted alone."""
        return Coarsening(self.name, np.zeros_like(self.parts))


def two_way_table(first: Coarsening, one: Groups, second: Coarsening, other: Groups) -> Ints:
    """The table of people whose groups are `one` and `other`, row after row."""
    cells = first.parts[one] * second.size + second.parts[other]
    return np.bincount(cells, minlength=first.size * second.size)


def burt_table(groups: Groups, sizes: Sequence[int]) -> Ints:
    """The Burt table of people with a row of `groups` each, in columns with so many groups."""
    upper = _upper_triangle(np.ascontiguousarray(groups), np.cumsum([0, *sizes]))
    return upper + np.triu(upper, 1).T


@compiled(allocates=True)
def _upper_triangle(groups: Groups, starts: Ints) -> Ints:
    burt = np.zeros((starts[-1], starts[-1]), np.int64)
    for i in range(groups.shape[0]):
        for a in range(groups.shape[1]):
            row = burt[starts[a] + groups[i, a]]
            for b in range(a, groups.shape[1]):
                row[starts[b] + groups[i, b]] += 1
    return burt


class _Candidates:
    """Pairs `first[i]` and `second[i]` of coarsenings, among which those of a column are adjacent.

    Of each coarsening, only the parts from `lowest` up are counted.
    """

    first: Ints
    second: Ints

    def __init__(self, coarsenings: Sequence[Coarsening], lowest: int) -> None:
        blocks = {
            name: np.vstack([np.eye(max(c.size, lowest + 1))[lowest:, c.parts] for c in own])
            for name, own in groupby(coarsenings, lambda coarsening: coarsening.name)
        }
        self.coarsenings, self.names = coarsenings, tuple(blocks)
        self._sums = sparse.block_diag([*map(sparse.coo_array, blocks.values())], "csr", np.int64)
        owners = np.array([self.names.index(coarsening.name) for coarsening in coarsenings])
        self._are_pairs = owners[:, None] < owners

    def __getitem__(self, i: int) -> tuple[Coarsening, Coarsening]:
        return self.coarsenings[self.first[i]], self.coarsenings[self.second[i]]


class TwoWayTables(_Candidates):
    """The tables of two different columns, and of one alone, which is paired with itself."""

    def __init__(self, coarsenings: Sequence[Coarsening]) -> None:
        super().__init__(coarsenings, 0)
        sizes = np.array([coarsening.size for coarsening in coarsenings])
        self._starts = np.cumsum(sizes) - sizes
        self.first, self.second = np.nonzero(self._are_pairs | np.eye(len(sizes), dtype=bool))
        self.cells = sizes[self.first] * np.where(self.first == self.second, 1, sizes[self.second])

    def distances(self, difference: Ints) -> Ints:
        """For each table, the sum over its cells of the absolute `difference` of Burt tables."""
        cells = np.abs(self._sums @ (self._sums @ difference).T)
        sums = np.add.reduceat(np.add.reduceat(cells, self._starts, 1), self._starts, 0)
        return sums[self.first, self.second]


class Quadrants(_Candidates):
    """The last cells of two-by-two tables, such as the children who are married. They are the
    candidates for structural zeros. At least one of a quadrant's two sides is `short`-listed."""

    def __init__(self, sides: Sequence[Coarsening], short: Bools) -> None:
        super().__init__(sides, 1)
        self.first, self.second = np.nonzero(self._are_pairs & (short[:, None] | short))

    def counts(self, burt: Ints) -> Ints:
        return (self._sums @ (self._sums @ burt).T)[self.first, self.second]

    def narrow(self, kept: Bools) -> None:
        self.first, self.second = self.first[kept], self.second[kept]
