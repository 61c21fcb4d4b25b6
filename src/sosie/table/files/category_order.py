"""Keep the order of categories from spelling out the first real row.

Some tools list categories as they first occur, so the first of each column is the first person's.
"""

import math
from dataclasses import replace

import numpy as np
import polars as pl

from sosie.disclosure.floors import FLOORS
from sosie.notes import Note
from sosie.table.columns.form import Reading

_BEYOND_CHANCE = math.log(100)
"""Orders that chance would give once in a hundred times are taken to follow the rows."""


def hide_row_order(readings: list[Reading]) -> list[Reading]:
    """Sort the unranked categories that follow the rows, if they would point to a few people."""
    telling = [reading for reading in readings if _follows_rows(reading)]
    # Any order of two or three categories follows the rows now and then, and tells nothing.
    if sum(math.lgamma(len(r.column.labels) + 1) for r in telling) < _BEYOND_CHANCE:
        return readings
    like_first = [r.values == r.values[~np.isnan(r.values)][0] for r in telling]
    if np.logical_and.reduce(like_first).sum() >= FLOORS.show:
        return readings
    return [_sorted(reading) if reading in telling else reading for reading in readings]


def _follows_rows(reading: Reading) -> bool:
    column, form = reading.column, reading.form
    coded = form.labelling.ordered or form.labelling.labels
    if not isinstance(form.dtype, pl.Enum) or not column.is_label or coded:
        return False
    codes = pl.Series(reading.values).drop_nans().unique(maintain_order=True)
    met, held = [column.labels[int(code)] for code in codes], set(column.labels)
    return met != sorted(met) and met == [c for c in form.dtype.categories if c in held]


def _sorted(reading: Reading) -> Reading:
    name = reading.column.name
    note = Note(
        "categories_sorted",
        f"Sorted the categories of {name!r}: their order followed the first real rows. "
        "If it ranks them, make the column an ordered one.",
        name,
    )
    form = replace(reading.form, dtype=pl.Enum(sorted(reading.column.labels)))
    return replace(reading, form=form, notes=(*reading.notes, note))
