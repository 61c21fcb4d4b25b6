"""Take out what only a few people have, labels or decimals, before anything learns from it."""

from dataclasses import dataclass, replace

import numpy as np

from sosie.arrays import Floats, Ints
from sosie.table.columns.precision import CLOCK_STEPS, MOST_DECIMALS, describe_numbers
from sosie.table.columns.schema import POOLED, Column, Kind, Table


@dataclass(frozen=True)
class Pooling:
    """`table` without its rare labels, and for each column touched, in how many rows."""

    table: Table
    touched: dict[str, int]


def count_levels(table: Table) -> list[Ints]:
    """By column, the holders of each label (for numbers, of any value); then the missing."""
    return [
        np.bincount(
            _slots(column, values), minlength=(len(column.labels) if column.is_label else 1) + 1
        )
        for column, values in zip(table.columns, table.values, strict=True)
    ]


def pool_rare(
    real: Table, floor: int, rng: np.random.Generator, counts: list[Ints] | None = None
) -> Pooling:
    """Leave no label, and no column's missing values or answers, with fewer than `floor` holders.

    Rare labels become one pooled label. Where that is still too rare, its holders are given
    the value of somebody else, drawn at random. If `real` is one block of a larger table,
    `counts` are that table's.
    """
    columns, values, touched = list(real.columns), real.values.copy(), {}
    for j, (column, held) in enumerate(
        zip(real.columns, counts or count_levels(real), strict=True)
    ):
        cells, slots = values[j], _slots(column, values[j])
        hidden, missing = (held < floor)[slots], np.isnan(cells)
        if count := int(np.sum(hidden & ~missing)):
            touched[column.name] = count
        if column.is_label and held[:-1][held[:-1] < floor].sum() >= floor:
            labels = tuple(dict.fromkeys((*column.labels, POOLED)))
            columns[j] = replace(column, labels=labels)
            cells[hidden & ~missing] = labels.index(POOLED)
            hidden &= missing
        if hidden.any():
            cells[hidden] = np.nan if hidden.all() else rng.choice(cells[~hidden], hidden.sum())
    return Pooling(Table(tuple(columns), values), touched)


def _slots(column: Column, values: Floats) -> Ints:
    known = np.nan_to_num(values, nan=len(column.labels)) if column.is_label else np.isnan(values)
    return known.astype(np.int64)


ODD_SHARE = 0.1


def on_common_grid(real: Table, floor: int) -> Table:
    """Otherwise one value of 61.123456 among whole numbers gives every row six decimals."""
    columns, values = list(real.columns), real.values.copy()
    for j, column in enumerate(real.columns):
        known = values[j][~np.isnan(values[j])]
        few = min(floor, ODD_SHARE * np.count_nonzero(known))
        for coarse in _coarser(column):
            if np.count_nonzero(coarse.snap(known) != known) < few:
                values[j] = coarse.snap(values[j])
                columns[j] = _on_round_steps(coarse, values[j])
                break
    return Table(tuple(columns), values)


def _coarser(column: Column) -> list[Column]:
    """The column on each coarser grid, the coarsest first."""
    if column.kind is Kind.DATE:
        return [replace(column, step=s, decimals=0) for s in CLOCK_STEPS if s > column.step]
    places = range(min(column.decimals, MOST_DECIMALS))
    return [replace(column, step=1 / 10**decimals, decimals=decimals) for decimals in places]


def _on_round_steps(column: Column, values: Floats) -> Column:
    if column.kind is Kind.DATE:
        return column
    return replace(column, step=describe_numbers(column.name, values).step)
