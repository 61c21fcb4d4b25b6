"""Recognise rows that share a number or rare values, and yet are plainly different people.

They may be relatives, pupils, a case and its controls, or the first child of each family.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sosie.arrays import Floats
from sosie.table.columns import headings
from sosie.table.columns.form import Reading
from sosie.table.columns.people.groupings import Grouping, are_many, by_values, is_code
from sosie.table.columns.people.traits import Traits
from sosie.table.columns.schema import Kind
from sosie.table.columns.thresholds import CERTAIN, LONGEST_SCALE


def are_plainly_different(groups: Grouping) -> bool:
    """A group's rows differ in sex or age, or are a school's, a stratum's or a matched set."""
    traits, likeness = groups.traits, groups.likeness
    names = np.flatnonzero(groups.values_per_group >= 0.95).tolist()
    if not likeness.confirms and any(is_institution(traits, j) for j in names):
        return True
    # What differs may be a patient's or a calf's, where a sex or a date of birth stays the same.
    is_one = likeness.allows or (groups.steady & groups.free)[[*traits.births, *traits.sexes]].any()
    return not is_one or _fill_a_grid(groups) or _are_matched_sets(groups)


def _fill_a_grid(groups: Grouping) -> bool:
    """Whether each group has a cell of coarse columns to itself, where people would often meet.

    A pay scale gives one pay to each grade and step, and a survey one weight to each stratum.
    """
    coarse = np.flatnonzero(groups.steady & (groups.values_per_group <= 0.5)).tolist()
    rows, count = groups.rows[groups.sizes.cumsum() - 1], len(groups.sizes)
    cells = np.nan_to_num([groups.traits.readings[j].values[rows] for j in coarse], nan=np.inf)
    expected = count * (count - 1) / 2 * groups.traits.strangers.equal[coarse].prod()
    return bool(coarse) and expected >= CERTAIN and np.unique(cells, axis=1).shape[1] == count


def is_institution(traits: Traits, j: int) -> bool:
    """Whether the heading names a school, a hospital or the like, whose people are strangers."""
    return traits.is_named(j, headings.GROUP) and not traits.is_named(j, headings.HOUSEHOLD)


def _are_matched_sets(groups: Grouping) -> bool:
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


def numbers_strangers(traits: Traits, j: int) -> bool:
    """Whether the rows that share a number are a matched set, or the same line of many families."""
    groups = next(by_values(traits, j), None)
    if groups is None or np.sum(groups.sizes > 1) < LONGEST_SCALE:
        return False
    if _are_matched_sets(groups):
        return True
    likeness, readings = groups.likeness, traits.readings
    if not likeness.refutes or np.sum(groups.steady) > 1 or set(groups.waves) & set(groups.times):
        return False
    values = np.nan_to_num(readings[j].values)
    # Ages also differ between a person's visits, so they need families finer than the lines.
    least = LONGEST_SCALE if replace(likeness, age=None).refutes else len(groups.sizes)
    return any(
        least < len(np.unique(family.values)) < 0.9 * len(values)
        and not are_many(_repeats(values, family.values), len(values))
        for f, family in enumerate(readings)
        if f != j and is_code(traits, f)
    )


def _repeats(one: Floats, other: Floats) -> int:
    """How many rows have the two values of an earlier row. A missing value equals nothing."""
    return len(one) - len(np.unique(one + 1j * other, equal_nan=False))
