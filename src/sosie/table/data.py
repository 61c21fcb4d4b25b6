"""A table as the methods see it: one row of floats for each column, and no identifiers."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from sosie.arrays import Bools, Floats, Ints
from sosie.table.schema import Column


@dataclass(frozen=True, eq=False)
class Table:
    """`values[j]` holds `columns[j]` for every person, coded as `Column` describes."""

    columns: tuple[Column, ...]
    values: Floats = field(repr=False)

    def __post_init__(self) -> None:
        if self.values.ndim != 2 or len(self.values) != len(self.columns):
            raise ValueError("values must have one row for each column")

    @property
    def rows(self) -> int:
        return int(self.values.shape[1])

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    def take(self, rows: Ints | Bools) -> "Table":
        return Table(self.columns, np.ascontiguousarray(self.values[:, rows]))

    def select(self, columns: Sequence[int]) -> "Table":
        return Table(tuple(self.columns[j] for j in columns), self.values[list(columns)])
