"""Round away precision that only a few people have, before anything learns from it."""

from dataclasses import replace

import numpy as np

from sosie.arrays import Floats
from sosie.table.data import Table
from sosie.table.precision import CLOCK_STEPS, MOST_DECIMALS, describe_numbers
from sosie.table.schema import Column, Kind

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
