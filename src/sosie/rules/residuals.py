"""Draw a column as its residual from a base: a difference, whether the two are tied, or an
exception's miss. A leaf of k people is too wide to keep so close a relation."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from sosie.arrays import Floats
from sosie.rules.rule import Recoding
from sosie.rules.support import MIN_SUPPORT
from sosie.table.columns.schema import DAY, Column, Kind, Table

NARROW = 0.1
"""A residual is drawn in its column's place if it has this share of the column's spread. That is
narrower than a leaf in a table of a few hundred people."""
CLOSE_DATES, CLOSE_NUMBERS = 0.8, 0.3
"""The same for a difference between two columns that are ordered or tied. A number loses its common
and round values that way, so it must gain more than a date."""

Base = Callable[[Floats], Floats]


def with_residual(
    j: int,
    reads: Sequence[int],
    base: Base,
    column: Column,
    residuals: Floats,
    join: Callable[[Floats, Floats], Floats],
    is_partial: bool = False,
) -> Recoding:
    """Column j is `join` of its base and its residual. If `is_partial`, only where it has one."""
    return Recoding(
        (column,),
        residuals[None],
        {j: lambda values, drawn: join(base(values), drawn.sum(axis=0))},
        tuple(i for i in reads if i != j),
        lambda values, drawn: ~np.isnan(base(values) + (drawn[0] if is_partial else 0)),
        is_partial,
    )


def looseness(own: Floats, base: Floats) -> float:
    """The spread of the difference, as a share of the column's own; infinite if too few tell."""
    both = ~np.isnan(own - base)
    if both.sum() < MIN_SUPPORT:
        return np.inf
    whole, apart = (np.subtract(*np.quantile(v[both], [0.9, 0.1])) for v in (own, own - base))
    return float(apart / whole) if whole else np.inf


def is_close(column: Column, own: Floats, base: Floats) -> bool:
    return looseness(own, base) < (CLOSE_DATES if column.kind is Kind.DATE else CLOSE_NUMBERS)


def as_offset(table: Table, j: int, source: int, base: Base, least: float = -np.inf) -> Recoding:
    """Column j as `base`, a function of column `source`, plus a difference of at least `least`."""
    target = table.columns[j]
    room = replace(target, name=f"{target.name} - {table.names[source]}", kind=Kind.NUMBER)
    values = room.snap(np.maximum(table.values[j] - base(table.values), least))
    offset = with_residual(j, [source], base, room, values, lambda a, b: target.snap(a + b))
    if target.kind is Kind.DATE and target.step < DAY == table.columns[source].step:
        # From a day to a time: the days and the time of day are drawn apart, and keep their heaps.
        parts = replace(room, step=DAY), replace(room, name=f"time of {target.name}")
        return replace(offset, columns=parts, values=np.stack([values // DAY * DAY, values % DAY]))
    return offset


def as_misses(table: Table, columns: Sequence[int], base: Base, misses: Floats) -> Recoding:
    """The first column as it is given, but its base plus a miss in the rows that have one.

    A tie is a miss of 0. Misses are guarded like any number, so nobody's own shows.
    """
    target = table.columns[j := columns[0]]
    column = replace(target, name=f"miss of {target.name}", kind=Kind.NUMBER, labels=())
    return with_residual(j, columns, base, column, misses, lambda a, b: target.snap(a + b), True)
