"""Whether a classifier can tell synthetic rows from real ones."""

from dataclasses import dataclass

import numpy as np

from sosie.fidelity.classifying import auc_with_error, classify, sample, stacked_features
from sosie.stats.intervals import Z95, Estimate
from sosie.table.data import Table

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
    estimate = Estimate(auc, max(auc - margin, 0.0), min(auc + margin, 1.0))
    return Detection(estimate, real is holdout, estimate.high < 0.5)
