"""Attacks through a person's nearest released rows: linkability and inference."""

import numpy as np

from sosie.arrays import Ints
from sosie.attacks.trial import Tally, Trial

SHORTLIST = 10
TOLERANCE = 0.1
"""A number counts as guessed within this many standard deviations."""


def linkability(trial: Trial) -> Tally:
    """A link succeeds when both halves of the columns lead to the same released row.

    The columns are dealt in turn, from the most telling down, so that each half can point at one.
    """
    population, count = trial.population, min(SHORTLIST, trial.synthetic.rows)
    order = np.argsort(population.sharing.mean(axis=1), kind="stable")
    one, other = (
        population.space.nearest(population.points, trial.points, count, np.sort(half))[1]
        for half in (order[::2], order[1::2])
    )
    shared = (one[:, :, None] == other[:, None, :]).any(axis=(1, 2))
    return trial.tally({"nearest row": one[:, 0] == other[:, 0], "ten nearest rows": shared})


def inference(trial: Trial) -> Tally:
    """Guess a person's hidden column from the released row nearest in all the others."""
    population = trial.population
    rows = population.space.nearest_without(population.points, trial.points)
    right = np.abs(np.take_along_axis(trial.points, rows, axis=1) - population.points) <= TOLERANCE
    return trial.tally(dict(zip(population.people.names, right, strict=True)))


def inference_from(trial: Trial, known: Ints) -> Tally:
    """Guess every other column from the released row that is nearest in the `known` ones.

    On a few columns many rows are equally near. The score is then the chance that one of them,
    taken at random, is right, which has the same mean as one draw and far less noise.
    """
    population, count = trial.population, min(SHORTLIST, trial.synthetic.rows)
    distances, rows = population.space.nearest(population.points, trial.points, count, known)
    is_tied, scores = np.isclose(distances, distances[:, :1]), {}
    for j, name in enumerate(population.people.names):
        if j not in known:
            right = np.abs(trial.points[j, rows] - population.points[j, :, None]) <= TOLERANCE
            scores[name] = right.mean(axis=1, where=is_tied)
    return trial.tally(scores)
