"""The report's heat map of how strongly columns go together: Cramér's V, without thin cells."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sosie.arrays import Bools, Floats, Ints
from sosie.disclosure.floors import FLOORS
from sosie.disclosure.rounding import to_half_error
from sosie.fidelity.display_bins import LEAST_DRAWN, MOST_LISTED, Binned

Matrix = tuple[tuple[float, ...], ...]


@dataclass(frozen=True)
class Associations:
    """Row i holds column i's association with each earlier one, from 0 to 1.

    `omitted` counts the varying columns for which there was no room.
    """

    names: tuple[str, ...]
    real: Matrix
    synthetic: Matrix
    omitted: int


def associate(names: Sequence[str], columns: Sequence[Binned]) -> Associations | None:
    varying = [j for j, cells in enumerate(columns) if np.ptp(cells.real) > 0]
    if len(varying) < 2 or min(len(columns[0].real), len(columns[0].synthetic)) < LEAST_DRAWN:
        return None
    shown = varying[:MOST_LISTED]
    real, synthetic = zip(*(_grouped(columns[j]) for j in shown), strict=True)
    return Associations(
        tuple(names[j] for j in shown), _matrix(real), _matrix(synthetic), len(varying) - len(shown)
    )


def _grouped(cells: Binned) -> tuple[Ints, Ints]:
    """Join neighbouring bins, so that pairs of them still hold enough people to count."""
    group = np.arange(len(cells.names))
    most = int(np.clip(np.sqrt(len(cells.real) / (2 * FLOORS.show)), 2, 6))
    counts = np.bincount(cells.real, minlength=len(group))[:-2]
    if cells.ordered and len(counts) > most:
        group[:-2] = (counts.cumsum() - counts / 2) / counts.sum() * most
    return group[cells.real], group[cells.synthetic]


def _matrix(codes: Sequence[Ints]) -> Matrix:
    return tuple(tuple(_cramers_v(one, own) for one in codes[:b]) for b, own in enumerate(codes))


def _cramers_v(one: Ints, other: Ints) -> float:
    people, height, width = len(one), one.max() + 1, other.max() + 1
    seen = np.bincount(one * width + other, minlength=height * width).reshape(height, width)
    down, across = seen.sum(axis=1) / people, seen.sum(axis=0) / people
    freedom = min(np.count_nonzero(down), np.count_nonzero(across)) - 1
    expected = people * np.outer(down, across)
    # Otherwise V between two rare labels would count the few people who hold both.
    counted = np.maximum(seen, expected) >= FLOORS.show
    expected = _refit(seen * counted, counted)
    counted &= expected > 0
    by_chance = np.outer(1 - down, 1 - across)[counted].sum()
    excess = ((seen - expected)[counted] ** 2 / expected[counted]).sum() - by_chance
    if not freedom or excess <= 0:
        return 0.0
    return min(to_half_error(float(np.sqrt(excess / people / freedom)), people**-0.5), 1.0)


def _refit(seen: Ints, counted: Bools) -> Floats:
    """Expected counts from the counted cells alone, or the others would show by subtraction."""
    expected = counted.astype(float)
    for axis in (0, 1) * (1 if counted.all() else 25):
        fitted = np.maximum(expected.sum(axis, keepdims=True), 1e-12)
        expected *= seen.sum(axis, keepdims=True) / fitted
    return expected
