"""Two tests of a synthetic table by boosted trees, each scored by its AUC.

Detection asks whether they can tell synthetic rows from real ones. Prediction asks whether they
predict real people as well when trained on synthetic rows as when trained on real ones.
"""

from dataclasses import dataclass
from itertools import islice

import numpy as np

from sosie.arrays import Bools, Floats
from sosie.disclosure.floors import FLOORS
from sosie.disclosure.rounding import to_half_error
from sosie.fidelity.samples import LEAST_ROWS, affordable, sample
from sosie.stats.intervals import Z95, Estimate, placements
from sosie.stats.trees import Features, bin_features, boost
from sosie.table.columns.schema import Table

FOLDS = 3
"""A third of the rows is tested on, and the rest trained on. More folds would only take longer."""
DETECTION_ROUNDS, PREDICTION_ROUNDS = 30, 12
"""The trees of each classifier. Detection seeks faint signs, whereas with 30 trees prediction
overfits, and its AUC on real people often falls by 0.01."""
MOST_ROWS = 3_000
"""The most rows taken from each table. They give an AUC to within about 0.02."""
PREDICTED = 3
"""The columns that are predicted, each of which costs two classifiers."""
RESTATED = 0.99
"""With such an AUC other columns restate this one, so almost any table would predict it."""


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


@dataclass(frozen=True)
class Prediction:
    """The AUC on real test rows of one model, trained on `real` rows and on `synthetic` ones.

    The model tells a column's commonest label from the rest, or its upper half from its lower.
    `unseen` says that the test rows came from a holdout. If not, the synthesizer has seen them,
    which flatters `synthetic`. That is None when too few synthetic rows have the column.
    """

    column: str
    real: Estimate
    synthetic: Estimate | None
    unseen: bool


def detect(
    real: Table, synthetic: Table, holdout: Table | None, rng: np.random.Generator
) -> Detection | None:
    if holdout is not None and holdout.rows >= LEAST_ROWS:
        real = holdout
    if min(real.rows, synthetic.rows) < LEAST_ROWS:
        return None
    most = affordable(len(real.columns), MOST_ROWS)
    # Multiples of FOLDS give each fold the same base rate, so that their scores can be pooled.
    sides = [sample(t, min(most, t.rows) // FOLDS * FOLDS, rng) for t in (real, synthetic)]
    features = _stacked_features(*sides)
    made = np.repeat([False, True], [side.rows for side in sides])
    folds, scores = np.arange(len(made)) % FOLDS, np.empty(len(made))
    for fold in range(FOLDS):
        fitted = _classify(features, made, folds != fold, DETECTION_ROUNDS, rng)
        scores[folds == fold] = fitted[folds == fold]
    auc, error = _auc_with_error(scores.round(9), made)
    # Each row also trains the other folds, which up to doubles the variance (Bengio and
    # Grandvalet 2004).
    margin = Z95 * error * 2**0.5
    estimate = Estimate(*(round(min(max(auc + x, 0.0), 1.0), 3) for x in (0, -margin, margin)))
    return Detection(estimate, real is holdout, estimate.high < 0.5)


def predict(
    real: Table, synthetic: Table, holdout: Table | None, rng: np.random.Generator
) -> tuple[Prediction, ...]:
    if len(real.columns) < 2:
        return ()
    most = affordable(len(real.columns), MOST_ROWS)
    if holdout is not None and holdout.rows >= 5 * FLOORS.show:
        unseen, train, test = True, sample(real, most, rng), sample(holdout, most, rng)
    else:
        both = sample(real, most * FOLDS // (FOLDS - 1), rng)
        spare = np.arange(both.rows) % FOLDS == 0
        unseen, train, test = False, both.take(~spare), both.take(spare)
    # No more synthetic rows than real ones, or their model would win by size alone.
    parts = train, sample(synthetic, train.rows, rng), test
    part = np.repeat(range(3), [table.rows for table in parts])
    values = np.hstack([table.values for table in parts])
    trained, made, tested = (~np.isnan(values) & (part == p) for p in range(3))
    columns = zip(values, trained, real.columns, strict=True)
    truths = np.array([_halve(own, rows, column.is_label) for own, rows, column in columns])
    counts = [(side & rows).sum(axis=1) for side in (truths, ~truths) for rows in (trained, tested)]
    usable = np.flatnonzero(np.min(counts, axis=0) >= FLOORS.show).tolist()
    features = _stacked_features(*parts)

    def score(j: int, rows: Bools) -> Estimate:
        others = np.arange(len(values)) != j
        given = Features(features.codes[others], features.widths[others], features.nominal[others])
        scores = _classify(given, truths[j], rows, PREDICTION_ROUNDS, rng)
        auc, error = _auc_with_error(scores[tested[j]], truths[j, tested[j]])
        ends = (to_half_error(auc + z * error, error) for z in (0, -Z95, Z95))
        return Estimate(*(min(max(end, 0.0), 1.0) for end in ends))

    tried = ((j, score(j, trained[j])) for j in _candidates(truths[:, part == 0], usable))
    chosen = islice(((j, auc) for j, auc in tried if auc.value < RESTATED), PREDICTED)
    found = []
    for j, auc in sorted(chosen):
        by_synthetic = score(j, made[j]) if made[j].sum() >= FLOORS.show else None
        found.append(Prediction(real.names[j], auc, by_synthetic, unseen))
    return tuple(found)


def _halve(values: Floats, train: Bools, is_label: bool) -> Bools:
    """What is predicted of a column: its commonest label, or its upper half."""
    levels, counts = np.unique(values[train], return_counts=True)
    if len(levels) < 2:
        return np.zeros(len(values), bool)
    if is_label:
        return values == levels[counts.argmax()]
    return values > levels[np.abs(counts.cumsum() - counts.sum() / 2)[:-1].argmin()]


def _candidates(truths: Bools, usable: list[int]) -> list[int]:
    """The last column, often the outcome; then the others, the most correlated ones first."""
    if len(usable) <= PREDICTED:
        return usable
    ties = np.corrcoef(truths[usable]) ** 2
    merit = np.where(ties < 0.8, ties, 0).sum(axis=1)
    return [usable[i] for i in (-1, *np.argsort(-merit[:-1], kind="stable"))][: 3 * PREDICTED]


def _stacked_features(*tables: Table) -> Features:
    """The features of all the tables' rows, one table after another."""
    values = np.hstack([table.values for table in tables])
    return bin_features(list(values), [column.is_label for column in tables[0].columns])


def _classify(
    features: Features, truth: Bools, train: Bools, rounds: int, rng: np.random.Generator
) -> Floats:
    """Learn `truth` from the rows in `train`, and score every row."""
    min_leaf = max(5, int(train.sum()) // 60)
    return boost(features, truth[None].astype(float), train, rounds, min_leaf, rng)[0]


def _auc_with_error(scores: Floats, truth: Bools) -> tuple[float, float]:
    """The AUC and its standard error (DeLong et al. 1988)."""
    sides = scores[truth], scores[~truth]
    places = placements(*sides), placements(*sides[::-1])
    return float(places[0].mean()), float(np.sqrt(sum(p.var(ddof=1) / len(p) for p in places)))
