"""Whether a classifier can tell synthetic rows from real ones."""

from dataclasses import dataclass

import numpy as np

from sosie.arrays import Bools, Floats
from sosie.stats.intervals import Z95, Estimate, placements
from sosie.stats.trees import Features, bin_features, boost
from sosie.table.columns.schema import Table

FOLDS = 3
ROUNDS = 30
LEAST_ROWS = 30
MOST_ROWS = 3_000
MOST_CELLS = 100_000


@dataclass(frozen=True)
class Detection:
    """`auc` is .5 when the classifier can only guess, and 1 when it is never wrong.

    `unseen` says that the real rows came from a holdout. If not, a synthetic row that echoes a
    real one teaches the classifier the wrong answer for its twin, which lowers the AUC.
    `below_chance` says that this happened so often that the figure measures nothing else.
    """

    auc: Estimate
    unseen: bool
    below_chance: bool


def detect(
    real: Table, synthetic: Table, holdout: Table | None, rng: np.random.Generator
) -> Detection | None:
    if holdout is not None and holdout.rows >= LEAST_ROWS:
        real = holdout
    if min(real.rows, synthetic.rows) < LEAST_ROWS:
        return None
    most = min(MOST_ROWS, max(500, MOST_CELLS // len(real.columns)))
    # Multiples of FOLDS give each fold the same base rate, so that their scores can be pooled.
    sides = [sample(t, min(most, t.rows) // FOLDS * FOLDS, rng) for t in (real, synthetic)]
    features = stacked_features(*sides)
    made = np.repeat([False, True], [side.rows for side in sides])
    folds, scores = np.arange(len(made)) % FOLDS, np.empty(len(made))
    for fold in range(FOLDS):
        scores[folds == fold] = classify(features, made, folds != fold, ROUNDS, rng)[folds == fold]
    auc, error = auc_with_error(scores.round(9), made)
    # Each row also trains the other folds, which up to doubles the variance (Bengio and
    # Grandvalet 2004).
    margin = Z95 * error * 2**0.5
    estimate = Estimate(*(round(min(max(auc + x, 0.0), 1.0), 3) for x in (0, -margin, margin)))
    return Detection(estimate, real is holdout, estimate.high < 0.5)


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
