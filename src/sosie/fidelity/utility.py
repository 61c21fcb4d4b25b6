"""How useful a synthetic table is, in figures that are safe to publish."""

from dataclasses import dataclass

import numpy as np

from sosie.disclosure.floors import FEW_PEOPLE
from sosie.disclosure.small_counts import public_distance
from sosie.fidelity.detection import Detection, detect
from sosie.fidelity.prediction import Prediction, predict
from sosie.fidelity.shapes import compare_shapes
from sosie.stats.levels import coarse_codes
from sosie.table.columns.schema import Table


@dataclass(frozen=True)
class Utility:
    """The first three are as in `Shapes`. `hellinger` is the mean over columns (0 is best).

    With too few rows or columns, `detection` is None and `prediction` is empty.
    """

    columns: float
    pairs: float | None
    spread: float | None
    hellinger: float
    detection: Detection | None
    prediction: tuple[Prediction, ...]


def measure_utility(
    real: Table, synthetic: Table, holdout: Table | None, rng: np.random.Generator
) -> Utility:
    shapes = compare_shapes(real, synthetic, rng)
    hellinger = np.mean([_hellinger(real, synthetic, j) for j in range(len(real.columns))])
    # Ten people whose label the synthetic table lacks put its column this far off.
    by_ten = np.sqrt(1 - np.sqrt(max(1 - FEW_PEOPLE / real.rows, 0)))
    return Utility(
        shapes.columns,
        shapes.pairs,
        shapes.spread,
        public_distance(float(hellinger), float(by_ten) / len(real.columns)),
        detect(real, synthetic, holdout, rng),
        predict(real, synthetic, holdout, rng),
    )


def _hellinger(real: Table, synthetic: Table, j: int) -> float:
    codes = coarse_codes(real, j, np.append(real.values[j], synthetic.values[j]))
    one, other = (
        np.sqrt(np.bincount(part, minlength=codes.max() + 1) / len(part))
        for part in np.split(codes, [real.rows])
    )
    return float(np.sqrt(((one - other) ** 2).sum() / 2))
