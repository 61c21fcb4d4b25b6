"""Sums with Gaussian noise, to which no person can add more than a bound that is fixed beforehand.

Every figure of a site follows from such sums. Their bounds and noise are planned on the stand-in,
which the researcher has, so they tell nothing new. A person who moves a sum by d, beside noise of
standard deviation s, then pays exactly (d / s)² for it. These costs add up over any series of
requests (Gaussian differential privacy: Dong, Roth and Su, 2022).

Certified results are computed again from this, so any change needs a new method of the site.
"""

import math
from dataclasses import dataclass

import numpy as np

from sosie.arrays import Floats
from sosie.disclosure.noise import Noise

USUAL_SHARE, FINE_SHARE = 0.7, 0.1
"""The noise in an estimate, in standard errors. The first widens an interval by 22%. The second
widens it by 0.5%, and costs 49 times as much. Judgements between precision and the budget."""
SQUARES_SHARE = 1.5
"""The same for a sum of squares, in which somebody far out shows about as well as in a mean.
A judgement between the precision of an SD and its cost."""
LEAST_NOISE, LEAST_COUNT_NOISE = 2, 3
"""In bounds, and in people. No sum then costs over a quarter, and no count over a ninth. Fine noise
has less in proportion, since a site gives it only where the budget can afford it."""
_LEAST_LIMIT, _TAIL = 3, 0.05
"""A limit lies at least 3 spreads out, and leaves at most a twentieth of the variance beyond it.
Three spreads hold 99.7% of normal values. The twentieth is a judgement between bias and noise."""


@dataclass(frozen=True)
class NoisySum:
    """Each person adds a row no longer than `bound` or, if it is of `squares`, that row's products
    with itself. Each entry of the total gets `noise`."""

    bound: float
    noise: float
    squares: bool = False

    @classmethod
    def planned(
        cls, rows: Floats, bound: float, share: float, *, squares: bool = False
    ) -> "NoisySum":
        """With this `share` of the standard error that the stand-in's `rows` give an entry."""
        power = 1 + squares
        error = math.sqrt(np.sum(np.mean(within(rows, bound) ** 2, axis=1) ** power))
        least = LEAST_NOISE * bound**power * min(share / USUAL_SHARE, 1)
        return cls(bound, max(share * error, least), squares)

    @classmethod
    def of_people(cls, expected: int) -> "NoisySum":
        return cls(1, max(USUAL_SHARE * math.sqrt(expected), LEAST_COUNT_NOISE))

    def total(self, rows: Floats) -> Floats:
        rows = within(rows, self.bound)
        return np.asarray(rows.T @ rows if self.squares else rows.sum(axis=0))

    def noisy(self, rows: Floats, noise: Noise, name: str) -> Floats:
        total = self.total(rows)
        total = total + self.noise * noise.normals(name, total.size).reshape(total.shape)
        return (total + total.T) / 2

    def count(self, people: int, noise: Noise, name: str = "count") -> float:
        return people + self.noise * noise.normal(name)

    def is_enough(self, count: float, least: int) -> bool:
        """With room for the noise, so that fewer than `least` pass under 2 times in 100."""
        return count >= least + 2 * self.noise

    def shrunk(self, noisy: Floats, expected: Floats, doubt: Floats | float) -> Floats:
        """Drawn towards the stand-in's total, which may be off by `doubt`, if the noise is more."""
        return expected + (noisy - expected) * doubt**2 / (doubt**2 + self.noise**2)

    @property
    def most(self) -> float:
        """The cost of the presence of somebody on the bound."""
        return float((self.bound ** (1 + self.squares) / self.noise) ** 2)

    def costs(self, rows: Floats, instead: Floats | None = None) -> Floats:
        """What each person pays for adding their row `instead` of another, or of none."""
        one = within(rows, self.bound)
        other = np.zeros_like(one) if instead is None else within(instead, self.bound)
        own, across, others = (
            (a * b).sum(axis=1) ** (1 + self.squares)
            for a, b in ((one, one), (one, other), (other, other))
        )
        return np.asarray((own - 2 * across + others) / self.noise**2)


def within(rows: Floats, bound: float) -> Floats:
    """
    >>> within(np.array([[6.0, 8], [0, 1]]), 5).tolist()
    [[3.0, 4.0], [0.0, 1.0]]
    """
    return np.asarray(rows * (bound / np.maximum(np.linalg.norm(rows, axis=1), bound))[:, None])


def longest(rows: Floats) -> float:
    return float(np.linalg.norm(rows, axis=1).max())


def clipping_limit(deviations: Floats) -> float:
    """How far out a value counts. A long tail gets more room.

    >>> clipping_limit(np.array([-1.0, 1]))
    3.0
    """
    variance = float(np.mean(deviations**2))
    limit = _LEAST_LIMIT * math.sqrt(variance)
    while np.mean(np.maximum(np.abs(deviations) - limit, 0) ** 2) > _TAIL * variance:
        limit *= 1.1
    return limit
