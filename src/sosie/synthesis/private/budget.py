"""Epsilon and delta, and the amount of zero-concentrated privacy (rho) that they allow."""

import math
from dataclasses import dataclass
from decimal import ROUND_CEILING, Context
from fractions import Fraction
from numbers import Real

import numpy as np

from sosie.arrays import Floats
from sosie.errors import InputError

DEFAULT_DELTA = 1e-7
"""Delta should be far below one over the number of people, which holds for most tables."""
EPSILONS = (0.01, 100)
"""Below this range nothing survives the noise, and above it nothing is promised."""
DELTAS = (1e-20, 0.001)
"""A smaller delta only raises the thresholds, and a larger one would let single people show."""
RARE_VALUE_SHARE = 0.1
"""The part of delta for the chance that a value shows which one person has made eligible."""
_ORDERS = 1 + np.geomspace(0.01, 1e5, 4_000)
"""The Rényi orders that are tried. Each gives a valid bound, so the grid only sets how tight."""


@dataclass(frozen=True)
class Budget:
    epsilon: float
    delta: float = DEFAULT_DELTA

    def __post_init__(self) -> None:
        for name, (low, high), usual in (("epsilon", EPSILONS, 1), ("delta", DELTAS, "1e-7")):
            value = getattr(self, name)
            is_number = isinstance(value, Real) and not isinstance(value, bool)
            if not (is_number and low <= float(value) <= high):
                raise InputError(
                    f"{name} is {value!r}. Give a number from {low} to {high}, such as {usual}."
                )
            object.__setattr__(self, name, float(value))

    @property
    def rho(self) -> Fraction:
        return largest_rho(self.epsilon, (1 - RARE_VALUE_SHARE) * self.delta)

    @property
    def rare_value_delta(self) -> float:
        return RARE_VALUE_SHARE * self.delta

    def epsilon_of(self, rho: Fraction) -> float:
        """What a part of rho costs at this delta, rounded up to two digits.

        It is far more than the same part of epsilon:

        >>> Budget(1).epsilon_of(Budget(1).rho / 50)
        0.13
        """
        epsilon = float((float(rho) * _ORDERS - _slack(self.delta)).min())
        return float(Context(2, ROUND_CEILING).create_decimal(max(epsilon, 0)))


def largest_rho(epsilon: float, delta: float) -> Fraction:
    """A rho for which rho-zCDP implies (epsilon, delta)-DP, within 0.01% of the largest.

    Every order gives a valid one (Canonne, Kamath and Steinke 2020, corollary 13), and rounding
    down covers the error of the floats.
    """
    rhos = (epsilon + _slack(delta)) / _ORDERS
    return Fraction(math.floor(rhos.max() * 2**40) - 1, 2**40)


def _slack(delta: float) -> Floats:
    """For each order, rho times the order, less epsilon."""
    return np.log(delta * _ORDERS) / (_ORDERS - 1) - np.log1p(-1 / _ORDERS)


def sigma_for(cost: Fraction) -> float:
    """The standard deviation of the noise on each count of a table that costs so much."""
    return math.sqrt(1 / (2 * cost))
