"""Whether a model's coefficients rest on a few people, by the weight that the fit gives each."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from sosie.arrays import Bools, Floats, Ints
from sosie.disclosure.floors import FLOORS
from sosie.disclosure.suppression import Thresholds

# The most of a coefficient's variance that may come from these people.
ONE_PERSON_SHARE = 0.5
FEW_PEOPLE_SHARE = 0.9
THIN_CELL_SHARE = 0.2
_ROUNDING = 1e-9


def is_spread(weights: Floats, thin: list[Ints]) -> Bools:
    """For each coefficient, a column of `weights`, whether it may be shown or aimed at."""
    squares = weights**2
    total, heaviest = squares.sum(axis=0), _heaviest(squares, FLOORS.show - 1)
    spread = heaviest.max(axis=0) < ONE_PERSON_SHARE * total
    spread &= heaviest.sum(axis=0) < FEW_PEOPLE_SHARE * total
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


def heavy_people(
    design: Floats, basis: Floats, names: tuple[str, ...], limits: Thresholds
) -> Iterator[str]:
    """A site's flags, judged on the design alone. `design @ basis` is well scaled, and `names`
    are those of its last columns."""
    x = design @ basis
    weights = x @ np.linalg.inv(x.T @ x)
    leverages = (weights * x).sum(axis=1)
    if leverages.max() > limits.max_leverage:
        yield f"One person's leverage is above {limits.max_leverage:g}: they stand too far out."
    few, most = limits.min_people - 1, limits.max_influence + _ROUNDING
    squares = (weights @ basis.T)[:, -len(names) :] ** 2
    shares = _heaviest(squares, few).sum(axis=0) / squares.sum(axis=0)
    for name in np.array(names)[shares > most]:
        yield f"The coefficient of {name} rests on fewer than {limits.min_people} people."
    # The leverages of a group add up to at least its share, so one of them must be this high.
    suspects = np.flatnonzero(leverages > most / few).tolist()
    if shares.max() <= most and any(_group_share(x, weights, i, few) > most for i in suspects):
        yield f"A weighted sum of coefficients rests on fewer than {limits.min_people} people."


def _group_share(x: Floats, weights: Floats, person: int, few: int) -> float:
    """The most that the `few` people who weigh most on a person's fitted value supply of the
    variance of any weighted sum of coefficients."""
    group = np.argpartition(np.abs(weights @ x[person]), -few)[-few:]
    return float(np.linalg.eigvalsh(weights[group] @ x[group].T)[-1])


def _heaviest(squares: Floats, few: int) -> Floats:
    return np.partition(squares, -few, axis=0)[-few:]
