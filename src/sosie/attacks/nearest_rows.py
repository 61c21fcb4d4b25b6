"""Attacks through a person's nearest released rows: linkability and inference."""

import numpy as np

from sosie.arrays import Ints
from sosie.attacks.trial import Tally, Trial

SHORTLIST = 10


def linkability(trial: Trial, half: Ints) -> Tally:
    """A link succeeds when the `half` columns and the others lead to the same released row."""
    population, count = trial.population, min(SHORTLIST, trial.synthetic.rows)
    one, other = (
        population.space.nearest(population.points, trial.points, count, columns)[1]
        for columns in (half, np.delete(np.arange(len(trial.points)), half))
    )
    shared = (one[:, :, None] == other[:, None, :]).any(axis=(1, 2))
    return trial.tally({"nearest row": one[:, 0] == other[:, 0], "ten nearest rows": shared})


def split_columns(sharing: Ints) -> Ints:
    """Every other column, from the most telling down, so that both halves can point at a row."""
    return np.sort(np.argsort(sharing.mean(axis=1), kind="stable")[::2])


TOLERANCE = 0.1
"""A number counts as guessed within this many standard deviations."""


def inference(trial: Trial) -> Tally:
    """Guess a person's hidden column from the released row nearest in all the others."""
    population = trial.population
    rows = population.space.nearest_without(population.points, trial.points)
    right = np.abs(np.take_along_axis(trial.points, rows, axis=1) - population.points) <= TOLERANCE
    return trial.tally(dict(zip(population.people.names, right, strict=True)))
