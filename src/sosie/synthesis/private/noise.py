"""Exact random draws, in whole numbers, since the rounding of floats can give a count away.

The coins and the discrete Gaussian follow Canonne, Kamath and Steinke (2020), algorithms 1 to 3.
"""

import math
from fractions import Fraction
from random import Random

import numpy as np

from sosie.arrays import Ints


def discrete_gaussian(variance: Fraction, random: Random) -> int:
    """A whole number z, with a chance in proportion to exp(-z² / (2 · variance))."""
    top, bottom = variance.as_integer_ratio()
    scale = math.isqrt(top // bottom) + 1
    while True:
        z = _discrete_laplace(scale, random)
        if exp_coin((abs(z) * scale * bottom - top) ** 2, 2 * top * bottom * scale**2, random):
            return z


def exponential_choice(scores: Ints, rate: Fraction, random: Random) -> int:
    """A position i, with a chance in proportion to exp(rate · scores[i]).

    Let x be rate times the distance to the best score, and k a whole number no greater than x.
    A position is proposed in proportion to 2^-k, and taken with chance (2/e)^k · exp(k - x).
    """
    top, bottom = rate.as_integer_ratio()
    behind = scores.max() - scores
    most = 62 - len(scores).bit_length()  # The weights then add up within 64 bits.
    halvings = np.minimum(behind * top // bottom, most)
    ends = np.cumsum(1 << (most - halvings))
    while True:
        proposed = int(ends.searchsorted(random.randrange(int(ends[-1])), side="right"))
        k = int(halvings[proposed])
        if all(_two_over_e_coin(random) for _ in range(k)) and exp_coin(
            int(behind[proposed]) * top - k * bottom, bottom, random
        ):
            return proposed


def exp_coin(top: int, bottom: int, random: Random) -> bool:
    """True with chance exp(-top / bottom)."""
    whole, rest = divmod(top, bottom)
    for _ in range(whole):
        if not _series_coin(1, 1, 1, random):
            return False
    return _series_coin(rest, bottom, 1, random)


def _two_over_e_coin(random: Random) -> bool:
    return _series_coin(1, 1, 3, random)


def _series_coin(top: int, bottom: int, first: int, random: Random) -> bool:
    """True with chance 1 - x/f + x²/(f(f+1)) - ..., for x = top / bottom ≤ 1 and f = first."""
    k = first
    while top >= bottom * k or random.randrange(bottom * k) < top:
        k += 1
    return (k - first) % 2 == 0


def _discrete_laplace(scale: int, random: Random) -> int:
    """A whole number z, with a chance in proportion to exp(-|z| / scale)."""
    while True:
        size = random.randrange(scale)
        if not exp_coin(size, scale, random):
            continue
        while _series_coin(1, 1, 1, random):
            size += scale
        if random.getrandbits(1):
            return size
        if size:
            return -size
