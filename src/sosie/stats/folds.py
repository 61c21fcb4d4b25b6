"""The one way in which people are dealt at random: into folds, and into blocks."""

import numpy as np

from sosie.arrays import Ints


def deal(people: int, hands: int, rng: np.random.Generator) -> Ints:
    """Each person's hand. The first hands hold at most one person more than the last.

    >>> np.bincount(deal(11, 3, np.random.default_rng(0))).tolist()
    [4, 4, 3]
    """
    return rng.permutation(people) % hands
