"""Attacks through a person's nearest released rows: linkability and inference."""

import numpy as np

from sosie.arrays import Ints
from sosie.attacks.game import Game, Tally

SHORTLIST = 10
"""The nearest rows that an attacker keeps as candidates. Far more would overlap by chance."""
TOLERANCE = 0.1
"""A number counts as guessed within so many standard deviations. In a normal column, another
person's value is that close about once in twenty."""


def linkability(game: Game) -> Tally:
    """A link succeeds when both halves of the columns lead to the same released row.

    The columns are dealt in turn, from the most telling down, so that each half can point at one.
    """
    population, count = game.population, min(SHORTLIST, game.synthetic.rows)
    order = np.argsort(population.sharing.mean(axis=1), kind="stable")
    one, other = (
        population.space.nearest(population.points, game.points, count, np.sort(half))[1]
        for half in (order[::2], order[1::2])
    )
    shared = (one[:, :, None] == other[:, None, :]).any(axis=(1, 2))
    return game.tally({"nearest row": one[:, 0] == other[:, 0], "ten nearest rows": shared})


def inference(game: Game) -> Tally:
    """Guess a person's hidden column from the released row nearest in all the others."""
    population = game.population
    rows = population.space.nearest_without(population.points, game.points)
    right = np.abs(np.take_along_axis(game.points, rows, axis=1) - population.points) <= TOLERANCE
    return game.tally(dict(zip(population.people.names, right, strict=True)))


def inference_from(game: Game, known: Ints) -> Tally:
    """Guess every other column from the released row that is nearest in the `known` ones.

    On a few columns many rows are equally near. The score is then the chance that one of them,
    taken at random, is right, which has the same mean as one draw and far less noise.
    """
    population, count = game.population, min(SHORTLIST, game.synthetic.rows)
    distances, rows = population.space.nearest(population.points, game.points, count, known)
    is_tied, scores = np.isclose(distances, distances[:, :1]), {}
    for j, name in enumerate(population.people.names):
        if j not in known:
            right = np.abs(game.points[j, rows] - population.points[j, :, None]) <= TOLERANCE
            scores[name] = right.mean(axis=1, where=is_tied)
    return game.tally(scores)
