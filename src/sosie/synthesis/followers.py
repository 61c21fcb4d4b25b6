"""Columns that follow from another are left out of the draw and computed afterwards.

A sweep cannot move two columns that determine each other.
"""

from dataclasses import dataclass

import numpy as np

from sosie.arrays import Floats
from sosie.stats.levels import is_categorical, level_of
from sosie.table.data import Table


@dataclass(frozen=True)
class Follower:
    column: int
    parent: int
    keys: Floats
    answers: Floats


def find_followers(table: Table, k: int) -> list[Follower]:
    """Columns with one value for each level of another, whose levels k people hold."""
    coded = {}
    for j, values in enumerate(table.values):
        if is_categorical(table, j):
            keys, first, level, counts = np.unique(
                values, return_index=True, return_inverse=True, return_counts=True
            )
            if len(keys) > 1 and counts.min() >= k:
                coded[j] = keys, first, level
    parents: list[int] = []
    followers = []
    for j in sorted(coded, key=lambda j: -len(coded[j][0])):
        for parent in parents:
            keys, first, level = coded[parent]
            if np.array_equal(coded[j][2][first][level], coded[j][2]):
                followers.append(Follower(j, parent, keys, table.values[j, first]))
                break
        else:
            parents.append(j)
    return followers


def free_columns(table: Table, followers: list[Follower]) -> list[int]:
    return sorted(set(range(len(table.columns))) - {f.column for f in followers})


def complete(table: Table, followers: list[Follower], free_values: Floats) -> Floats:
    """All of `table`'s columns, from the values drawn for the free ones."""
    values = np.empty((len(table.columns), free_values.shape[1]))
    values[free_columns(table, followers)] = free_values
    for f in followers:
        values[f.column] = f.answers[level_of(f.keys, values[f.parent])]
    return values
