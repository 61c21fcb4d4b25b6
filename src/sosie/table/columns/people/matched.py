"""Recognise different people who share a number: a matched set, or one line of many families."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sosie.arrays import Floats
from sosie.table.columns import headings
from sosie.table.columns.form import Reading
from sosie.table.columns.people.groupings import CERTAIN, Grouping, are_many, by_values, is_code
from sosie.table.columns.people.traits import Traits
from sosie.table.columns.schema import Kind


def are_matched_sets(groups: Grouping) -> bool:
    """Whether each group has one case among its controls, and nothing in it counts time."""
    traits, repeated = groups.traits, groups.sizes > 1
    if groups.has_wave:
        return False
    if any(_names_other_rows(traits.readings, j) for j in groups.fine):
        return True
    named = any(traits.is_named(j, headings.MATCHED) for j in groups.fine)
    flags = (traits.strangers.equal >= 0.4) & (groups.within.equal < 0.9)
    for j in np.flatnonzero(flags).tolist():
        values = traits.readings[j].values[groups.rows]
        held, counts = np.unique(values, return_counts=True)
        cases = np.bincount(groups.group, values == held[counts.argmin()])[repeated]
        if len(held) == 2 and np.mean(cases == 1) >= 0.95:
            larger = np.median(groups.sizes[repeated]) > 2 and not groups.times
            if larger or named or traits.is_named(j, headings.MATCHED):
                return True
    return False


def _names_other_rows(readings: Sequence[Reading], j: int) -> bool:
    """Whether the column holds the number of one row of each group, such as the case of a set."""
    own = readings[j]
    if own.column.kind is not Kind.WHOLE:
        return False
    for other in readings:
        if other.column.kind is Kind.WHOLE and other is not own:
            itself = own.values == other.values
            if 0.02 < itself.mean() < 0.9 and len(np.unique(other.values)) == len(other.values):
                # Where the first wave comes first, its rows' numbers are also its people's.
                return bool(np.mean(other.values <= own.values[itself].max()) > 1.5 * itself.mean())
    return False


def are_strangers(traits: Traits, j: int) -> bool:
    """Whether the rows that share a number are a matched set, or the same line of many families."""
    groups = next(by_values(traits, j), None)
    if groups is None or np.sum(groups.sizes > 1) < CERTAIN:
        return False
    if are_matched_sets(groups):
        return True
    likeness, readings = groups.likeness, traits.readings
    if not likeness.refutes or np.sum(groups.steady) > 1 or set(groups.waves) & set(groups.times):
        return False
    values = np.nan_to_num(readings[j].values)
    # Ages also differ between a person's visits, so they need families finer than the lines.
    least = CERTAIN if replace(likeness, age=None).refutes else len(groups.sizes)
    return any(
        least < len(np.unique(family.values)) < 0.9 * len(values)
        and not are_many(_repeats(values, family.values), len(values))
        for f, family in enumerate(readings)
        if f != j and is_code(traits, f)
    )


def _repeats(one: Floats, other: Floats) -> int:
    """How many rows have the two values of an earlier row. A missing value equals nothing."""
    return len(one) - len(np.unique(one + 1j * other, equal_nan=False))
