"""Take rare labels out of a table before anything learns from it."""

from dataclasses import dataclass, replace

import numpy as np

from sosie.arrays import Floats, Ints
from sosie.table.data import Table
from sosie.table.schema import Column

POOLED = "(other)"


@dataclass(frozen=True)
class Pooling:
    """`table` without its rare labels, and for each column touched, in how many rows."""

    table: Table
    touched: dict[str, int]


def count_levels(table: Table) -> list[Ints]:
    """By column, the holders of each label or, for numbers, of any value; then those of a gap."""
    return [
        np.bincount(
            _slots(column, values), minlength=(len(column.labels) if column.is_label else 1) + 1
        )
        for column, values in zip(table.columns, table.values, strict=True)
    ]


def pool_rare(
    real: Table, floor: int, rng: np.random.Generator, counts: list[Ints] | None = None
) -> Pooling:
    """Leave no label, and no column's gaps or answers, with fewer than `floor` holders.

    Rare labels become one pooled label. Where that is still too rare, its holders are given
    the value of somebody else, drawn at random. If `real` is one block of a larger table,
    `counts` are that table's.
    """
    columns, values, touched = list(real.columns), real.values.copy(), {}
    for j, (column, held) in enumerate(
        zip(real.columns, counts or count_levels(real), strict=True)
    ):
        cells, slots = values[j], _slots(column, values[j])
        hidden, gaps = (held < floor)[slots], np.isnan(cells)
        if count := int(np.sum(hidden & ~gaps)):
            touched[column.name] = count
        if column.is_label and held[:-1][held[:-1] < floor].sum() >= floor:
            labels = tuple(dict.fromkeys((*column.labels, POOLED)))
            columns[j] = replace(column, labels=labels)
            cells[hidden & ~gaps] = labels.index(POOLED)
            hidden &= gaps
        if hidden.any():
            cells[hidden] = np.nan if hidden.all() else rng.choice(cells[~hidden], hidden.sum())
    return Pooling(Table(tuple(columns), values), touched)


def _slots(column: Column, values: Floats) -> Ints:
    known = np.nan_to_num(values, nan=len(column.labels)) if column.is_label else np.isnan(values)
    return known.astype(np.int64)
