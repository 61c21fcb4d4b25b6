"""The classifier behind detection and prediction, and its score."""

import numpy as np

from sosie.arrays import Bools, Floats
from sosie.stats.boosting import boost
from sosie.stats.intervals import placements
from sosie.stats.trees import Features, bin_features
from sosie.table.data import Table


def stacked_features(*tables: Table) -> Features:
    """The features of all the tables' rows, one table after another."""
    values = np.hstack([table.values for table in tables])
    return bin_features(list(values), [column.is_label for column in tables[0].columns])


def classify(
    features: Features, truth: Bools, train: Bools, rounds: int, rng: np.random.Generator
) -> Floats:
    """Learn `truth` from the rows in `train`, and score every row."""
    min_leaf = max(5, int(train.sum()) // 60)
    return boost(features, truth[None].astype(float), train, rounds, min_leaf, rng)[0]


def auc_with_error(scores: Floats, truth: Bools) -> tuple[float, float]:
    """The AUC and its standard error (DeLong et al. 1988)."""
    sides = scores[truth], scores[~truth]
    places = placements(*sides), placements(*sides[::-1])
    return float(places[0].mean()), float(np.sqrt(sum(p.var(ddof=1) / len(p) for p in places)))


def sample(table: Table, most: int, rng: np.random.Generator) -> Table:
    """At most `most` rows, in random order."""
    return table.take(rng.choice(table.rows, min(most, table.rows), replace=False))
