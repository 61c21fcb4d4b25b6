"""The test of chance for a release without controls: real people also match each other by luck.

A search finds pairs of rows that match, in some columns and within some tolerance. Suppose that
the release were m fresh people beside n real ones. There are then n * m ways to pair a real row
with a released one, and n * n / 2 ways to pair two real ones, so each matching pair is of the first
kind at odds of 2 * m / n, whatever the columns hold. A release that has more such pairs than these
odds explain has taken them from the real people.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sosie.arrays import Bools, Floats, Ints
from sosie.attacks.counts import HANDFUL, Count, against, at_the_top

CROWD = 20
"""A value that more rows hold is a heap. Its many chance pairs would drown the telling ones."""


@dataclass(frozen=True, repr=False)
class Pairs:
    """Pairs of matching rows. A pair `is_mixed` if it has one real and one released row.

    `size` is the number of released rows for each real one. The other pairs are of two real rows,
    unless the search `counts_released_twins`, which are pairs of two released rows.
    """

    is_mixed: Bools
    size: float
    counts_released_twins: bool = False

    @property
    def odds(self) -> float:
        """The mixed pairs that chance gives for each other pair."""
        return 2 * self.size / (1 + self.counts_released_twins * self.size**2)

    def count(self) -> Count:
        """The test on all the pairs.

        >>> found = Pairs(np.arange(40) < 35, size=1.0).count()
        >>> found.found, found.expected, found.chance < 0.003
        (35.0, 10.0, True)
        """
        mixed = int(self.is_mixed.sum())
        return against(mixed, len(self.is_mixed) - mixed, self.odds)

    def count_strongest(self, strengths: Floats, most: float = np.inf) -> list[Count]:
        """The test on the ten strongest pairs, and on ever more of them, up to `most`."""
        return at_the_top(strengths, self.is_mixed, self.odds, 2 * HANDFUL, most)

    def within(self, distances: Floats, tolerances: Floats) -> tuple[Ints, Ints]:
        """For each of the ascending tolerances, the mixed and the other pairs that are so close."""
        cells = 2 * tolerances.searchsorted(distances) + self.is_mixed
        counts = np.bincount(cells, minlength=2 * len(tolerances) + 2).reshape(-1, 2).cumsum(axis=0)
        return counts[:-1, 1], counts[:-1, 0]

    def count_within(self, distances: Floats, tolerances: Floats) -> list[Count]:
        """The test at each tolerance."""
        counts = zip(*self.within(distances, tolerances), strict=True)
        return [against(int(mixed), int(others), self.odds) for mixed, others in counts]

    def surplus(self, distances: Floats, tolerances: Floats) -> float:
        """The greatest surplus of mixed pairs, in standard errors: a quick guide for a search."""
        mixed, others = self.within(distances, tolerances)
        errors = np.sqrt(self.odds * (mixed + others + 1))
        return float(((mixed - self.odds * others) / errors).max(initial=0))


class Matches(NamedTuple):
    """For each distinct value: how many real and released rows have it, and the first that does."""

    values: NDArray[Any]
    real: Ints
    released: Ints
    first_row: Ints

    @staticmethod
    def of(both: NDArray[Any], people: int) -> "Matches":
        """`both` holds a value, or a key for several columns, for so many real rows and then
        for the released ones."""
        values, place = np.unique(both, return_inverse=True)
        first_row = np.full(len(values), len(both))
        np.minimum.at(first_row, place, np.arange(len(both)))
        real, released = (np.bincount(x, minlength=len(values)) for x in np.split(place, [people]))
        return Matches(values, real, released, first_row)

    @property
    def is_shown(self) -> Bools:
        """The values that one real person alone holds, and that are released."""
        return np.asarray((self.real == 1) & (self.released > 0))

    @property
    def is_pair(self) -> Bools:
        """The values that are shown, and those that two real people share.

        A value that is released again and again makes one pair, which errs towards chance.
        """
        return np.asarray(self.is_shown | (self.real == 2))

    @property
    def is_twice(self) -> Bools:
        """The values that exactly two rows have, in whichever table."""
        return np.asarray(self.real + self.released == 2)
