"""Tell members by a classifier of released against real rows: they look more like released ones."""

from collections.abc import Iterable, Iterator

import numpy as np

from sosie.arrays import Floats, Ints
from sosie.stats.trees import bin_features, boost
from sosie.table.columns.schema import Table

ROUNDS, LEAF = 8, 8
"""Few boosted trees, since every game fits them anew, with leaves small enough to see a person."""


def density_ratios(
    real: Table, made: Table, splits: Iterable[tuple[Ints, np.random.Generator]]
) -> Iterator[Floats]:
    """The real rows' scores, for each split of them into halves, each the other's reference."""
    rows = np.hstack([real.values, made.values])
    features = bin_features(list(rows), [column.is_label for column in real.columns])
    for half, rng in splits:
        fold, scores = np.r_[half, np.full(made.rows, -1)], np.empty(real.rows)
        for side in (0, 1):
            fitted = boost(features, (fold < 0)[None] * 1.0, fold != side, ROUNDS, LEAF, rng)
            scores[half == side] = fitted[0, fold == side]
        yield scores
