"""The averages by which two syntheses are compared: distances, detection and prediction."""

from dataclasses import dataclass

import numpy as np

from sosie.fidelity.classifiers import Detection, Prediction, detect, predict
from sosie.fidelity.distances import Distances, measure_distances
from sosie.table.columns.schema import Table


@dataclass(frozen=True)
class Utility(Distances):
    """With too few rows or columns, `detection` is None and `prediction` is empty."""

    detection: Detection | None
    prediction: tuple[Prediction, ...]


def measure_utility(
    real: Table, synthetic: Table, holdout: Table | None, rng: np.random.Generator
) -> Utility:
    return Utility(
        **vars(measure_distances(real, synthetic, rng)),
        detection=detect(real, synthetic, holdout, rng),
        prediction=predict(real, synthetic, holdout, rng),
    )
