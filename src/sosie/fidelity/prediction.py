"""Whether a model trained on synthetic rows predicts real people as well as one trained on them."""

from dataclasses import dataclass

import numpy as np

from sosie.arrays import Bools, Floats
from sosie.disclosure.floors import FLOORS
from sosie.disclosure.rounding import to_half_error
from sosie.fidelity.detection import auc_with_error, classify, sample, stacked_features
from sosie.stats.intervals import Z95, Estimate
from sosie.stats.trees import Features
from sosie.table.columns.schema import Table

TARGETS = 3
ROUNDS = 12
MOST_ROWS = 2_500
MOST_CELLS = 100_000
RESTATED = 0.99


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


def predict(
    real: Table, synthetic: Table, holdout: Table | None, rng: np.random.Generator
) -> tuple[Prediction, ...]:
    if len(real.columns) < 2:
        return ()
    most = min(MOST_ROWS, max(500, MOST_CELLS // len(real.columns)))
    if holdout is not None and holdout.rows >= 5 * FLOORS.show:
        unseen, train, test = True, sample(real, most, rng), sample(holdout, most, rng)
    else:
        both = sample(real, most * 3 // 2, rng)
        spare = np.arange(both.rows) % 3 == 0
        unseen, train, test = False, both.take(~spare), both.take(spare)
    # No more synthetic rows than real ones, or their model would win by size alone.
    parts = train, sample(synthetic, train.rows, rng), test
    part = np.repeat(range(3), [table.rows for table in parts])
    values = np.hstack([table.values for table in parts])
    known = ~np.isnan(values)
    truths = np.array(
        [_halve(v, part == 0, c.is_label) for v, c in zip(values, real.columns, strict=True)]
    )
    usable = [
        j
        for j, truth in enumerate(truths)
        if all(_has_both(truth[known[j] & (part == p)]) for p in (0, 2))
    ]
    features = stacked_features(*parts)

    def score(j: int, source: int) -> Estimate:
        others = np.arange(len(values)) != j
        given = Features(features.codes[others], features.widths[others], features.nominal[others])
        scores = classify(given, truths[j], known[j] & (part == source), ROUNDS, rng)
        tested = known[j] & (part == 2)
        auc, error = auc_with_error(scores[tested], truths[j][tested])
        ends = (to_half_error(auc + z * error, error) for z in (0, -Z95, Z95))
        return Estimate(*(min(max(end, 0.0), 1.0) for end in ends))

    scores: dict[int, Estimate] = {}
    for j in _candidates(truths[:, part == 0], usable)[: 3 * TARGETS]:
        # A column that others restate is predicted perfectly from almost any table.
        if (estimate := score(j, 0)).value < RESTATED:
            scores[j] = estimate
        if len(scores) == TARGETS:
            break
    return tuple(
        Prediction(
            real.names[j],
            scores[j],
            score(j, 1) if known[j, part == 1].sum() >= FLOORS.show else None,
            unseen,
        )
        for j in sorted(scores)
    )


def _halve(values: Floats, train: Bools, is_label: bool) -> Bools:
    levels, counts = np.unique(values[train & ~np.isnan(values)], return_counts=True)
    if len(levels) < 2:
        return np.zeros(len(values), bool)
    if is_label:
        return values == levels[counts.argmax()]
    return values > levels[np.abs(counts.cumsum() - counts.sum() / 2)[:-1].argmin()]


def _has_both(truth: Bools) -> bool:
    return bool(min(truth.sum(), (~truth).sum()) >= FLOORS.show)


def _candidates(truths: Bools, usable: list[int]) -> list[int]:
    """The last column, often the outcome; then the others, those with the most ties first."""
    if len(usable) <= TARGETS:
        return usable
    ties = np.corrcoef(truths[usable]) ** 2
    merit = np.where(ties < 0.8, ties, 0).sum(axis=1)
    return [usable[i] for i in (-1, *np.argsort(-merit[:-1], kind="stable"))]
