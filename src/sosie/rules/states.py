"""A column as a few states: its commonest values, any other value, and a missing value."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sosie.arrays import Floats, Ints
from sosie.table.columns.schema import Table

MAX_LABELS = 60
MAX_CODES = 6
MAX_FLAGS = 3_000

Flags = NDArray[np.float32]


def levels_of(table: Table, j: int, codes: int = MAX_CODES, labels: int = MAX_LABELS) -> Floats:
    """The commonest labels, or a column's few numbers; a measure is only known or not."""
    values, is_label = table.values[j], table.columns[j].is_label
    if not is_label and len(np.unique(values[:200])) > codes + 1:
        return np.empty(0)
    levels, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    if not is_label and len(levels) > codes:
        return np.empty(0)
    return np.sort(levels[np.argsort(-counts, kind="stable")[:labels]])


def states_of(levels: Floats, values: Floats) -> Ints:
    """A value's place among `levels`; then comes any other value, and last a missing one."""
    at = np.searchsorted(levels, values)
    at[np.append(levels, np.nan)[at] != values] = len(levels)
    return at + np.isnan(values)


@dataclass(frozen=True, repr=False)
class Groups:
    """Groups of people: those whose column `owners[g]` holds `values[g]`, where NaN stands for
    a missing value and infinity for any known one. `sizes` counts them."""

    owners: Ints
    values: Floats
    sizes: Floats

    def flags(self, values: Floats) -> Flags:
        """For each group and each row, 1 if the row belongs to it."""
        flags = np.empty((len(self.owners), values.shape[1]), np.float32)
        for g, (j, value) in enumerate(zip(self.owners, self.values, strict=True)):
            flags[g] = holds(values[j], value)
        return flags


def holds(values: Floats, value: float) -> NDArray[np.bool_]:
    """Who is in the group that `value` stands for."""
    return values == value if np.isfinite(value) else np.isnan(values) == np.isnan(value)


def groups_of(table: Table, levels: list[Floats], least: int) -> Groups:
    """The largest groups that have at least `least` people inside, and somebody outside."""
    owners, values, sizes = [], [], []
    for j, (own, column) in enumerate(zip(levels, table.values, strict=True)):
        counts = np.bincount(states_of(own, column), minlength=len(own) + 2)
        counts[-2] = table.rows - counts[-1]
        useful = (counts >= least) & (counts < table.rows)
        owners += [j] * int(useful.sum())
        values += [*np.r_[own, np.inf, np.nan][useful]]
        sizes += [*counts[useful]]
    kept = np.sort(np.argsort(-np.array(sizes), kind="stable")[:MAX_FLAGS])
    return Groups(
        np.array(owners, np.int64)[kept], np.array(values)[kept], np.array(sizes, float)[kept]
    )
