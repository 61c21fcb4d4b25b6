"""Try the model where the truth is known: the table stands for a population, and is sampled.

The samples' scores are then compared with who really is unique in the table.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from sosie.arrays import Bools, Floats, Ints
from sosie.disclosure.floors import FLOORS
from sosie.disclosure.small_counts import public_share
from sosie.stats.parallel import in_threads
from sosie.uniqueness.chain import QUICK_ROWS
from sosie.uniqueness.population_sample import PopulationSample
from sosie.uniqueness.scores import Scores, exact_scores

TAG = 0.95
"""A row that is scored above this is tagged as unique, as in Rocher and others (2019)."""
EDGES = (0.0, 0.05, 0.25, 0.5, 0.75, TAG, 1.0)
"""The bands of scores in the calibration chart: quarters, with the near-certain ends apart."""
MIN_TABLE = 200
"""A judgement: half of a smaller table would test chance rather than the model."""
MIN_ROWS = 250
"""Samples get so many rows if the table allows. Fewer would often have no twins to learn from."""


@dataclass(frozen=True)
class Band:
    """Among people scored from `low` to `high`: the mean score, and the share truly unique."""

    low: float
    high: float
    predicted: float
    observed: float


@dataclass(frozen=True)
class SelfCheck:
    """`false_positives` is the share not unique among those scored above `TAG`, and
    `false_negatives` the share of the unique scored lower; None if under ten people are behind it.
    """

    samples: int
    fraction: float
    true_share: float
    estimated_share: float
    covered: int
    false_positives: float | None
    false_negatives: float | None
    calibration: tuple[Band, ...]


def check_model(sample: PopulationSample, rng: np.random.Generator) -> SelfCheck | None:
    """None if there is no model to check, or too few rows to sample from."""
    people, rows = sample.people, sample.people.rows
    if sample.is_everybody or rows < MIN_TABLE:
        return None
    size = min(max(rows * rows // sample.population, min(MIN_ROWS, rows // 2)), QUICK_ROWS)
    samples = 5 if size <= 1_000 else 2

    def replicate(own: np.random.Generator) -> tuple[Ints, Scores]:
        chosen = own.permutation(rows)[:size]
        return chosen, PopulationSample(sample.model, people.take(chosen), rows).scores(
            own, quick=True
        )

    replicates, truth = list(in_threads(replicate, rng.spawn(samples))), exact_scores(people)
    who = np.concatenate([chosen for chosen, _ in replicates])
    chances = np.concatenate([scores.uniqueness for _, scores in replicates])
    shares = [scores.population for _, scores in replicates]
    unique, tagged = truth.uniqueness[who] == 1, chances > TAG

    def mean(values: Floats | Bools, among: Bools) -> float | None:
        enough = len(np.unique(who[among])) >= FLOORS.show
        return round(float(values[among].mean()), 2) if enough else None

    bands, band = [], np.searchsorted(EDGES[1:-1], chances)
    for i, (low, high) in enumerate(pairwise(EDGES)):
        predicted, observed = mean(chances, band == i), mean(unique, band == i)
        if predicted is not None and observed is not None:
            bands.append(Band(low, high, predicted, observed))
    return SelfCheck(
        samples,
        round(size / rows, 3),
        round(public_share(truth.population.value, rows), 2),
        round(public_share(float(np.mean([share.value for share in shares])), rows), 2),
        sum(share.low <= truth.population.value <= share.high for share in shares),
        mean(~unique, tagged),
        mean(~tagged, unique),
        tuple(bands),
    )
