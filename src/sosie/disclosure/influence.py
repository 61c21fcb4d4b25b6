"""Whether a model's coefficients rest on a few people, by the weight that the fit gives each."""

import numpy as np
from numpy.typing import NDArray

from sosie.arrays import Bools, Floats, Ints
from sosie.disclosure.floors import FLOORS

ONE_PERSON_SHARE, FEW_PEOPLE_SHARE = 0.5, 0.9
"""The most of a coefficient's variance that one person, and fewer than ten, may supply. Ten people
of equal weight just reach the second. The first is a judgement: nobody outweighs all the others."""
THIN_CELL_SHARE = 0.2
"""The same for a cell of fewer than ten, whose mean outcome would show. A judgement: less would
hide ordinary coefficients wherever a model has a thin cell."""


def is_spread(weights: Floats, thin: list[Ints]) -> Bools:
    """For each coefficient, a column of `weights`, whether it may be shown or aimed at."""
    squares = weights**2
    total, top = squares.sum(axis=0), heaviest(squares, FLOORS.show - 1)
    spread = top.max(axis=0) < ONE_PERSON_SHARE * total
    spread &= top.sum(axis=0) < FEW_PEOPLE_SHARE * total
    for cell in thin:
        spread &= squares[cell].sum(axis=0) < THIN_CELL_SHARE * total
    return np.asarray(spread)


def outlasts_a_few(parts: Floats) -> bool:
    """Whether a sum of people's `parts` keeps its sign without the nine who add most to it.

    >>> [outlasts_a_few(np.r_[[5.0] * count, [-0.01] * 200]) for count in (9, 10)]
    [False, True]
    """
    return bool(np.sort(parts * np.sign(parts.sum()))[: 1 - FLOORS.show].sum() > 0)


def thin_cells(keys: NDArray[np.uint64]) -> list[Ints]:
    """The rows of each group of equal keys that has too few people.

    >>> thin_cells(np.array([7] * 10 + [3, 5, 3], np.uint64))
    [array([10, 12]), array([11])]
    """
    _, cell, sizes = np.unique(keys, return_inverse=True, return_counts=True)
    thin = np.flatnonzero(sizes[cell] < FLOORS.show)
    return [thin[cell[thin] == each] for each in np.flatnonzero(sizes < FLOORS.show)]


def heaviest(squares: Floats, few: int) -> Floats:
    """The `few` largest of each column."""
    return np.partition(squares, -few, axis=0)[-few:]
