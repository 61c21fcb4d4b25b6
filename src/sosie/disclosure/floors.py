"""How many people must stand behind a value before it is shown, kept or learned from."""

from dataclasses import dataclass, replace

import numpy as np

from sosie.arrays import Ints

SPREAD = 5
"""A drawn floor takes one of so many values, so that one person moves its verdict a fifth of the
time at most."""


@dataclass(frozen=True)
class Floors:
    """The numbers of people that privacy asks for. Whether a pattern is more than chance is
    another question, which `rules.support` answers."""

    show: int = 10
    """No message, report or file shows a value that fewer people hold. Ten is the smallest cell
    that statistical offices commonly release."""
    keep: int = show + SPREAD
    """What so many people really have is kept: no drawn floor is higher."""
    leaf: int = 10
    """The fewest people in a leaf of a tree, from which a value is drawn. Users call it k."""

    def at(self, k: int) -> "Floors":
        """The floors for a user's k. One under ten also lets rarer values show.

        >>> FLOORS.at(4)
        Floors(show=4, keep=15, leaf=4)
        """
        return replace(self, show=min(k, self.show), leaf=k)

    @property
    def group(self) -> int:
        """The fewest people who get a model of their own."""
        return max(self.leaf, self.keep)

    def draw(self, rng: np.random.Generator, count: int) -> Ints:
        """Floors for showing, drawn at random. With a fixed one, one person would decide.

        >>> np.unique(FLOORS.draw(np.random.default_rng(0), 100)).tolist()
        [10, 11, 12, 13, 14]
        """
        return rng.integers(self.show, self.show + SPREAD, count)

    def draw_one(self, rng: np.random.Generator) -> int:
        return int(self.draw(rng, 1)[0])


FLOORS = Floors()
DEFAULT_K = 2 * FLOORS.show
"""A table of 2,500 people can expect to pass at this k, by the measurements in `release.choose_k`.
A lower one keeps a little more, and needs more people."""
