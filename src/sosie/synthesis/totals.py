"""The counts of a whole table that is made in blocks, so that all of them hide the same values."""

import zlib
from dataclasses import dataclass, field

import numpy as np

from sosie.arrays import Floats, Ints
from sosie.disclosure.holders import draw_keys
from sosie.stats.levels import Levels, count_values
from sosie.table.columns.schema import Column, Table

MAX_VALUES = 5_000
"""A column with more distinct values is not listed, since every block must be sent the list."""


@dataclass(frozen=True, repr=False)
class TableTotals:
    """`counts` are the table's `count_levels`. For a table in blocks, `numbers` has the values of
    each column with few enough to list, and `together` the sum of the blocks' `count_pairs`.
    `keys` are the sum of their `sum_keys`."""

    counts: list[Ints]
    seed: int
    numbers: dict[str, Levels] = field(default_factory=dict)
    together: Floats | None = None
    keys: list[Ints] | None = None

    def generator(self, *purpose: str) -> np.random.Generator:
        """The same draws in every block. Otherwise many blocks would average the noise away."""
        return np.random.default_rng([self.seed, *(zlib.crc32(p.encode()) for p in purpose)])


def draw_seed(rng: np.random.Generator) -> int:
    return int.from_bytes(rng.bytes(16))


def count_levels(table: Table, weights: Ints | None = None) -> list[Ints]:
    """By column, the holders of each label (for numbers, of any value); then the missing."""
    return [
        np.bincount(slots(c, values), weights, (len(c.labels) if c.is_label else 1) + 1).astype(int)
        for c, values in zip(table.columns, table.values, strict=True)
    ]


def sum_keys(table: Table, rng: np.random.Generator) -> list[Ints]:
    """For each label, the sum of a random number over its rows. That sets how many holders the
    label needs to show, so that labels with the same holders show or hide together."""
    return count_levels(table, draw_keys(table.rows, rng))


def slots(column: Column, values: Floats) -> Ints:
    """Each value's place in `count_levels`."""
    known = np.nan_to_num(values, nan=len(column.labels)) if column.is_label else np.isnan(values)
    return known.astype(np.int64)


def count_numbers(table: Table) -> dict[str, Levels]:
    """The values of each column of numbers or dates that has at most `MAX_VALUES`."""
    found = {
        column.name: count_values(values)
        for column, values in zip(table.columns, table.values, strict=True)
        if not column.is_label
    }
    return {name: levels for name, levels in found.items() if len(levels.values) <= MAX_VALUES}
