"""The 95% interval of the share of unique people, from chance and from what a model may miss."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit, logit

from sosie.stats.intervals import Z95, Estimate

_EDGE = 1e-9


def share_interval(
    value: float,
    variance: float,
    base: float,
    alternatives: Sequence[tuple[float, float]],
    rows: int,
    population: int,
) -> Estimate:
    """Each of `alternatives` has the shares that `base` becomes with one assumption at either end
    of its own 95% range. Their distances add as squares on the logit scale, each side apart.

    >>> print(share_interval(0.3, 0.01**2, 0.3, [(0.29, 0.4)], 1000, 10**6))
    0.300 (0.278 to 0.402)
    """
    if rows == population:
        return Estimate(value, value, value)
    centre, start = np.clip([value, base], _EDGE, 1 - _EDGE)
    moves = logit(np.clip(alternatives, _EDGE, 1 - _EDGE)) - logit(start)
    reach = np.sqrt(np.sum(moves**2, axis=0) + Z95**2 * variance / (centre * (1 - centre)) ** 2)
    # A kind of person whom the sample happens to lack leaves no trace in any of these.
    missed = Z95 * np.sqrt(2 * (1 - rows / population)) / rows
    below, above = np.hypot(expit(logit(centre) + reach * [-1, 1]) - centre, missed)
    return Estimate(value, max(value - float(below), 0.0), min(value + float(above), 1.0))
