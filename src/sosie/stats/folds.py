"""Assign people at random to parts of equal size, such as the folds of a cross-validation."""

import numpy as np

from sosie.arrays import Ints


def deal(people: int, parts: int, rng: np.random.Generator) -> Ints:
    """Each person's part. The first parts hold at most one person more than the last.

    >>> np.bincount(deal(11, 3, np.random.default_rng(0))).tolist()
    [4, 4, 3]
    """
    return rng.permutation(people) % parts
