"""Randomised limits and means of real values, which the synthesis may use in place of the true
maximum or mean, since they are no exact function of a few people's values."""

import numpy as np

from sosie.arrays import Floats, Ints
from sosie.disclosure.floors import FLOORS
from sosie.disclosure.outliers import clip_outliers

DEPTH = FLOORS.keep + 1
"""`ceiling` and `edge` read no further than so many of the highest values: past any drawn floor."""


def highest(values: Floats) -> Floats:
    """The `DEPTH` highest of each row, falling. A shorter row repeats its lowest."""
    count = values.shape[-1]
    if count > DEPTH:
        values = np.partition(values, count - DEPTH)[..., -DEPTH:]
    return np.sort(values)[..., ::-1][..., np.minimum(np.arange(DEPTH), count - 1)]


def edge(tops: Floats, rng: np.random.Generator) -> Floats:
    """For each row of `highest`, a random point from its second value to its fourth."""
    rank, share = np.divmod(rng.uniform(1, 3, len(tops)), 1)
    above, below = (tops[np.arange(len(tops)), rank.astype(np.int64) + i] for i in (0, 1))
    return above + share * (below - above)


def ceiling(tops: Floats, rng: np.random.Generator) -> Floats:
    """The `edge`, plus about its lead over the next ten: tight at a hard limit, wide on a tail.

    >>> ceiling(np.full((1, DEPTH), 7.0), np.random.default_rng(0)).tolist()
    [7.0]
    """
    high, low = edge(tops, rng), tops[np.arange(len(tops)), FLOORS.draw(rng, len(tops))]
    return high + (high - low) * rng.uniform(0.6, 1.2, len(tops))


def inner_range(known: Floats, few: int, rng: np.random.Generator) -> Floats:
    """Two random points, a little inside the third-smallest and the third-largest value."""
    tops = highest(np.outer([-1, 1], clip_outliers(known, few)))
    return edge(tops[:, 1:] if len(known) >= DEPTH else tops, rng) * [-1, 1]


def blurred_means(values: Floats, groups: Ints, rng: np.random.Generator) -> Floats:
    """The mean of each group under random weights, which is off by about its standard error.

    If `values` has several rows, they share the weights.
    """
    weights = rng.exponential(size=len(groups))
    sums = np.apply_along_axis(lambda row: np.bincount(groups, weights * row), -1, values)
    return sums / np.maximum(np.bincount(groups, weights), 1e-300)
