"""How many people must stand behind a value or a figure before it is shown."""

import numpy as np

from sosie.arrays import Ints

FEW_PEOPLE = 10
"""No message, report or file shows a value that fewer people than this hold."""
ENOUGH_PEOPLE = 15
"""What so many people really have is kept."""


def draw_floors(rng: np.random.Generator, count: int, k: int = FEW_PEOPLE) -> Ints:
    """Thresholds from 10 to 14. With a fixed one, a single person would decide what shows.

    A k under ten lowers them, to start at k.

    >>> np.unique(draw_floors(np.random.default_rng(0), 100)).tolist()
    [10, 11, 12, 13, 14]
    """
    return rng.integers(FEW_PEOPLE, ENOUGH_PEOPLE, count) - max(FEW_PEOPLE - k, 0)
