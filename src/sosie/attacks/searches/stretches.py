"""Look for stretches of a column that are released in their real order, at any place.

Rows that were left out or moved in blocks shift the rest, so that no one shift lines them up.
"""

import numpy as np
from numpy.typing import NDArray

from sosie.arrays import Floats
from sosie.attacks.counts import Count
from sosie.stats.levels import Keys, is_among

SPARE_BITS = 20
"""A stretch counts if chance would put it anywhere in the release once in 2**20 times."""
MOST_ROWS = 5_000
_MOST_CODES = 32
_BASE = 0x9E3779B97F4A7C15

Codes = NDArray[np.int32]


def shared_stretches(true: Codes, made: Codes) -> Count:
    """The real rows in stretches that the release has too, among the first rows of both."""
    true, made = true[:MOST_ROWS] % _MOST_CODES, made[:MOST_ROWS] % _MOST_CODES
    bits, needed = _surprise(true), np.log2(len(true) * len(made)) + SPARE_BITS
    length = int(1.1 * needed / max(bits.mean(), 1e-3)) + 2
    if 2 * length > min(len(true), len(made)):
        return Count(0, 0, 1.0)
    sums = np.cumsum(np.r_[0, bits])
    starts = np.flatnonzero(sums[length - 1 :] - sums[: 1 - length] >= needed)
    keys = _hashes(true, length)[starts]
    # A column that repeats its own stretches follows a pattern, which a release may share.
    if len(np.unique(keys)) < len(keys):
        return Count(0, 0, 1.0)
    shared = starts[is_among(keys, _hashes(made, length))]
    if not len(shared):
        return Count(0, 0, 1.0)
    return Count(int(np.minimum(np.diff(shared), length).sum()) + length, 0, 2.0**-SPARE_BITS)


def _surprise(codes: Codes) -> Floats:
    """In bits, for each code but the first, given the one before it."""
    steps = codes[:-1] * _MOST_CODES + codes[1:]
    return np.log2(np.bincount(codes[:-1])[codes[:-1]] / np.bincount(steps)[steps])


def _hashes(codes: Codes, length: int) -> Keys:
    """One for each stretch of that length: a polynomial in its codes, modulo 2**64."""
    up, down = (
        np.full(len(codes), base, np.uint64).cumprod() for base in (_BASE, pow(_BASE, -1, 2**64))
    )
    sums = np.r_[np.uint64(0), (codes.astype(np.uint64) * up).cumsum()]
    return np.asarray((sums[length:] - sums[:-length]) * down[: len(codes) - length + 1])
