"""Keep a handful of far-out people from showing through an average."""

import numpy as np

from sosie.arrays import Floats, Ints
from sosie.disclosure.floors import FLOORS

REACH = 3
"""A value is far out when it lies beyond everybody else's range by so many times that range.
A judgement: it takes in a slip of the decimal point, and leaves ordinary long tails alone."""


def clip_outliers(known: Floats, few: int = FLOORS.show) -> Floats:
    """Clip to the third-smallest and third-largest values that are not far out.

    Fewer than `few` people count as far out at each end. Were they ranked with the others,
    three of them would be clipped to one of their own values. If all the others share one value,
    nobody is far out: such a column must be hidden by the floors instead.

    >>> float(clip_outliers(np.r_[np.arange(100.0), 7e7, 8e7, 9e7]).max())
    97.0
    """
    if not len(known):
        return known
    ordered = np.sort(known)
    rank = min(few - 1, len(ordered) // 4)
    low, high = ordered[rank], ordered[-1 - rank]
    if reach := REACH * (high - low):
        ordered = ordered[(ordered >= low - reach) & (ordered <= high + reach)]
    third = min(2, (len(ordered) - 1) // 2)
    return np.clip(known, ordered[third], ordered[-1 - third])


def noisy_top(
    ordered: Floats, starts: Ints, stops: Ints, few: int, rng: np.random.Generator
) -> Floats:
    """For each slice of `ordered`, a value around the third-largest that is not far out.

    It is drawn from a range about as wide as one person could move it, so it is nobody's value.
    """
    rank = np.minimum(few - 1, (stops - starts) // 4)
    low, high = ordered[starts + rank], ordered[stops - 1 - rank]
    reach = np.where(high > low, REACH * (high - low), np.inf)
    stops = np.minimum(stops, np.searchsorted(ordered, high + reach, side="right"))
    second, third, tenth = (ordered[np.maximum(stops - n, starts)] for n in (2, 3, FLOORS.show))
    blur = (third - tenth) / 3
    return rng.uniform(third - blur, np.minimum(third + blur, second))
