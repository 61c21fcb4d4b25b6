"""Counts and shares of real people, rounded so that none leads back to a count from 1 to 9.

Such a count can stand in a figure itself, in what the figure leaves of a known total, or in the
difference between two figures. So every count is rounded, and not only the small ones.
"""

import math

from sosie.disclosure.floors import FLOORS
from sosie.disclosure.rounding import round_step, to_tens

A_FEW = FLOORS.show // 2
"""Stands for every count from 1 to 9, of which it is the middle."""


def is_few(count: float) -> bool:
    return 0 < count < FLOORS.show


def public_count(count: int, among: int) -> int:
    """A count of people `among` a known number. Nobody and everybody stay as they are.

    >>> [public_count(count, 96) for count in (0, 1, 9, 23, 87, 95, 96)]
    [0, 5, 5, 20, 91, 91, 96]
    """
    if count in (0, among):
        return count
    if is_few(count):
        return A_FEW
    return among - A_FEW if is_few(among - count) else to_tens(count)


def public_share(share: float, among: int) -> float:
    """
    >>> [public_share(share, 100) for share in (0.01, 0.09, 0.23, 0.98)]
    [0.05, 0.05, 0.2, 0.95]
    """
    return public_count(round(share * among), among) / among


def public_distance(distance: float, by_ten: float) -> float:
    """Rounded up to a step that ten people cannot exceed, if they move it `by_ten` at most.

    >>> public_distance(0.003, 0.01), public_distance(0.009, 0.01), public_distance(0.0412, 1e-5)
    (0.01, 0.01, 0.042)
    """
    step = round_step(max(by_ten, 0.001))
    return min(round(math.ceil(round(distance / step, 9)) * step, 3), 1.0)
