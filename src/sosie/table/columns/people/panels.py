"""Recognise a panel in which everybody has a row in every wave, from coarse columns alone.

Each wave then holds exactly the same number of people of each sex, age and place, which separate
samples never do. A designed experiment or a table of counts is balanced too, but there the
combinations are also as frequent as each other.
"""

import numpy as np

from sosie.arrays import Floats, Ints
from sosie.table.columns.people.traits import MAX_PAIRS, Traits
from sosie.table.columns.thresholds import CERTAIN, LEAST_COUNT


def find_panel(traits: Traits) -> tuple[Ints, list[int]] | None:
    """For each row the first row of its person, and the columns that are balanced over the waves.

    People who agree in all of those are told apart by their order within each wave.
    """
    waves = (_as_wave(traits, j) for j in range(len(traits.readings)))
    for wave in sorted(filter(len, waves), key=lambda wave: -wave.max()):
        cell, steady, count = np.zeros(len(wave), np.int64), [], int(wave.max()) + 1
        in_order = np.argsort(wave).reshape(count, -1)
        for j in np.argsort(traits.strangers.equal, kind="stable").tolist():
            codes = _codes(traits.readings[j].values)
            by_wave = np.sort((cell * len(cell) + codes)[in_order])
            if codes.any() and (by_wave == by_wave[0]).all():
                cell = _codes(cell * len(cell) + codes)
                steady.append(j)
        # A Poisson count hits its mean of n about once in sqrt(2 pi n) times.
        sizes = np.sort(np.bincount(cell[wave == 0]))
        surprise = (count - 1) * np.log(2 * np.pi * sizes[:-1]).sum() / 2
        if surprise >= CERTAIN and len(np.unique(sizes)) >= 3:
            rows, first = np.lexsort((cell, wave)).reshape(count, -1), np.empty_like(cell)
            first[rows] = rows.min(axis=0)
            return first, steady
    return None


def _as_wave(traits: Traits, j: int) -> Ints:
    """The column's codes if it could number the waves. Two labels may be cases and controls."""
    values = traits.readings[j].values
    counts = np.unique(values[traits.shuffled[:MAX_PAIRS]], return_counts=True)[1]
    if len(counts) >= (2 if traits.is_time(j) else 3) and 4 < counts.max() < 4 * counts.min():
        counts = np.bincount(codes := _codes(values))
        if counts.min() == counts.max() > LEAST_COUNT:
            return codes
    return np.empty(0, np.int64)


def _codes(values: Floats | Ints) -> Ints:
    return np.unique(values, return_inverse=True)[1]
