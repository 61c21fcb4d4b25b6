"""Estimates with their 95% intervals, and the placement values that give an AUC its interval."""

from dataclasses import dataclass

import numpy as np

from sosie.arrays import Floats

Z95 = 1.959963984540054
"""The 97.5% quantile of the standard normal distribution."""


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.value:.3f} ({self.low:.3f} to {self.high:.3f})"


@dataclass(frozen=True)
class Measured(Estimate):
    """An estimate with its standard error."""

    se: float


def placements(scores: Floats, others: Floats) -> Floats:
    """For each score, the share of `others` below it, ties counting half. The mean is the AUC.

    >>> placements(np.array([0.0, 2, 5]), np.array([1.0, 2])).tolist()
    [0.0, 0.75, 1.0]
    """
    ordered = np.sort(others)
    below = np.searchsorted(ordered, scores) + np.searchsorted(ordered, scores, side="right")
    return below / (2 * len(ordered))
