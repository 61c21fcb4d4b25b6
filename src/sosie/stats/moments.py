"""Summaries of one numeric column that no single outlier can sway."""

import numpy as np

from sosie.arrays import Floats


def clip_extremes(known: Floats) -> Floats:
    """Clip to the third-smallest and third-largest values.

    >>> clip_extremes(np.array([1.0, 2, 3, 4, 5, 6, 900])).tolist()
    [3.0, 3.0, 3.0, 4.0, 5.0, 5.0, 5.0]
    """
    if not len(known):
        return known
    third = min(2, (len(known) - 1) // 2)
    ordered = np.partition(known, [third, len(known) - 1 - third])
    return np.clip(known, ordered[third], ordered[-1 - third])
