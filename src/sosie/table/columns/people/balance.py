"""Recognise a panel in which everybody has a row in every wave, from coarse columns alone.

Each wave then holds exactly the same number of people of each sex, age and place, which separate
samples never do. A designed experiment or a table of counts is balanced too, but there the
combinations are also as frequent as each other.
"""

from dataclasses import dataclass

import numpy as np

from sosie.arrays import Floats, Ints
from sosie.table.columns import headings
from sosie.table.columns.people.traits import MAX_PAIRS, Traits
from sosie.table.columns.schema import Kind

MOST_WAVES = 60
LEAST_PEOPLE = 12
BITS = 20
"""Separate samples would be as balanced once in 2**20 times."""


@dataclass(frozen=True, eq=False, repr=False)
class Panel:
    """`first` gives each row's first row of its person. `steady` are the balanced columns."""

    first: Ints
    steady: list[int]
    wave: int


def find_panel(traits: Traits) -> Panel | None:
    """People who agree in every steady column are told apart by their order within each wave."""
    waves = {j: codes for j in range(len(traits.readings)) if (codes := _as_wave(traits, j)).size}
    if not waves:
        return None
    finest = np.argsort(traits.strangers.equal, kind="stable").tolist()
    for j in sorted(waves, key=lambda j: -waves[j].max()):
        wave, cell, steady = waves[j], np.zeros(len(waves[j]), np.int64), []
        for other in finest:
            codes = _codes(traits.readings[other].values)
            if codes.any() and _is_balanced(joined := _codes(cell * len(cell) + codes), wave):
                cell = joined
                steady.append(other)
        if _are_people(np.bincount(cell[wave == 0]), int(wave.max()) + 1):
            return Panel(_first_rows(cell, wave), steady, j)
    return None


def _as_wave(traits: Traits, j: int) -> Ints:
    """The column's codes if it could number the waves. Two labels may be cases and controls."""
    column, values = traits.readings[j].column, traits.readings[j].values
    is_time = column.kind is Kind.DATE or headings.WAVE.search(headings.words(column.name))
    counts = np.unique(values[traits.shuffled[:MAX_PAIRS]], return_counts=True)[1]
    if (2 if is_time else 3) <= len(counts) <= MOST_WAVES and counts.max() < 4 * counts.min():
        counts = np.bincount(codes := _codes(values))
        if counts.min() == counts.max() >= LEAST_PEOPLE:
            return codes
    return np.empty(0, np.int64)


def _codes(values: Floats | Ints) -> Ints:
    return np.unique(values, return_inverse=True)[1]


def _is_balanced(cell: Ints, wave: Ints) -> bool:
    cells, waves = int(cell.max()) + 1, int(wave.max()) + 1
    if cells * waves > len(cell):
        return False
    counts = np.bincount(cell * waves + wave, minlength=cells * waves).reshape(cells, waves)
    return bool((counts == counts[:, :1]).all())


def _are_people(sizes: Ints, waves: int) -> bool:
    """`sizes` are the numbers of rows that each combination has in one wave."""
    bits = (waves - 1) * np.log2(2 * np.pi * np.sort(sizes)[:-1]).sum() / 2
    return bool(bits >= BITS and len(np.unique(sizes)) >= 3)


def _first_rows(cell: Ints, wave: Ints) -> Ints:
    by_wave = np.lexsort((cell, wave)).reshape(int(wave.max()) + 1, -1)
    first = np.empty_like(cell)
    first[by_wave] = by_wave.min(axis=0)
    return first
