"""Which cells of a table would give somebody away, and which more must be hidden with them."""

from dataclasses import asdict, dataclass
from itertools import product
from typing import Any

import numpy as np

from sosie.arrays import Bools, Floats, Ints

SOLVABLE = 3
"""With so few distinct values, a count, a mean and an SD give the number of people with each."""


@dataclass(frozen=True)
class Thresholds:
    """The figures that a site's output checks go by. Its `checks.toml` explains each."""

    min_people: int
    max_two_largest: float
    min_rest: float
    min_freedom: int
    max_leverage: float
    max_influence: float
    budget: float

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def why_disclosive(values: Floats, limits: Thresholds) -> str | None:
    """What is wrong with the group, to follow "because", or None."""
    if len(values) < limits.min_people:
        return "too few people are in it, or nobody"
    holders = np.unique(values, return_counts=True)[1]
    if len(values) - holders.max() < limits.min_people:
        return "all, or all but a few, have the same value"
    if len(holders) <= SOLVABLE and holders.min() < limits.min_people:
        return "it has three values, and too few people have one of them"
    second, largest = np.partition(np.abs(values), -2)[-2:]
    total = np.abs(values).sum()
    if largest + second >= limits.max_two_largest * total:
        return f"two people hold {limits.max_two_largest:.0%} or more of its total"
    if total - largest - second < limits.min_rest * largest:
        return f"its largest value could be estimated within {limits.min_rest:.0%}"
    squares = (values - values.mean()) ** 2
    if np.partition(squares, -2)[-2:].sum() > limits.max_two_largest * squares.sum():
        return f"two people make over {limits.max_two_largest:.0%} of its variance"
    return None


def why_few_outcomes(events: Bools, limits: Thresholds, *, both: bool) -> str | None:
    """The same for a group's events. With `both`, those without the event must be enough too."""
    if events.sum() < limits.min_people or (both and (~events).sum() < limits.min_people):
        return "too few people in it have one of the outcomes"
    return None


def protect(counts: Ints, unsafe: Bools, min_people: int) -> Bools:
    """The cells to suppress: each unsafe one is the corner of a box of suppressed cells.

    Adding and taking one person at alternate corners leaves every total as it is, so the
    totals cannot tell the true table from that one (the hypercube method). No total comes with
    a table, but they can be asked for, and the stand-in shows the grand one.
    """
    shape = counts.shape
    counts, unsafe = counts.squeeze(), unsafe.squeeze()
    hidden = unsafe.copy()
    for cell in np.argwhere(unsafe) if counts.ndim else ():
        opposite = _cheapest_box(counts, hidden, cell, min_people)
        hidden[np.ix_(*zip(cell, opposite, strict=True))] = True
    return hidden.reshape(shape)


def _cheapest_box(counts: Ints, hidden: Bools, cell: Ints, min_people: int) -> tuple[int, ...]:
    """The opposite corner. Arrays here hold one entry for each candidate."""
    cost, weak = np.zeros(counts.shape), np.zeros(counts.shape)
    movable = [np.ones(counts.shape, bool), np.ones(counts.shape, bool)]
    for far in product((False, True), repeat=counts.ndim):
        corner = tuple(
            slice(None) if f else slice(i, i + 1) for f, i in zip(far, cell, strict=True)
        )
        cost += np.where(hidden[corner], 0, counts[corner] + min_people)
        movable[sum(far) % 2] &= counts[corner] > 0
        if sum(far) == 1:
            # With its partner in each line, the cell must not be known to be a handful.
            weak += counts[corner] + counts[tuple(cell)] < min_people
    weak += ~(movable[0] | movable[1])
    cost += weak * (cost.max() + 1)
    for axis, index in enumerate(cell):
        cost.swapaxes(0, axis)[index] = np.inf
    return tuple(map(int, np.unravel_index(cost.argmin(), counts.shape)))
