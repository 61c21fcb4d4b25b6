"""How much evidence makes a rule. Each threshold moves with a floor that is drawn by chance, so
that no one person makes or undoes a rule for certain."""

import numpy as np

from sosie.disclosure.floors import FLOORS

MIN_SUPPORT = 20
"""About so many rows must obey a rule that would be expected to break it, were it no rule."""
SAMPLE = 20_000
"""Rules are sought in so many rows."""
MOST_ERRORS = 0.08
"""Under the tenth at which a declared rule is refused, so that each rule can be read back."""


def draw_floor(rng: np.random.Generator) -> int:
    return int(FLOORS.draw(rng, 1)[0])


def least_support(floor: int) -> int:
    """
    >>> least_support(10), least_support(14)
    (18, 22)
    """
    return MIN_SUPPORT - 2 + floor - FLOORS.show


def strays(floor: int) -> int:
    """How many exceptions never undo a rule.

    >>> [strays(floor) for floor in range(10, 15)]
    [1, 1, 2, 2, 3]
    """
    return 1 + (floor - FLOORS.show) // 2


def is_supported(errors: float, rows: int, expected: float, floor: int, share: float) -> bool:
    """Whether so few `errors`, where no rule would give `expected`, make a rule. A `share`
    of the rows may be exceptions, chance allowed for."""
    most = min(share * rows + 3 * np.sqrt(share * rows), expected / 10) + strays(floor) - 1
    return expected >= least_support(floor) and errors <= min(most, MOST_ERRORS * rows)
