"""Give a typed column the kind that the user declared for it."""

from dataclasses import replace

import polars as pl

from sosie.table.cells import distinct, gather
from sosie.table.form import Reading
from sosie.table.infer import infer
from sosie.table.native import write_text
from sosie.table.options import ReadOptions
from sosie.table.schema import Kind


def as_declared(reading: Reading, options: ReadOptions) -> Reading:
    """Spell the column out and read it again, unless it has that kind already."""
    column, form = reading.column, reading.form
    kind = options.kinds.get(column.name, column.kind)
    if kind is column.kind or (column.is_label and kind is Kind.IDENTIFIER):
        return reading
    if (column.kind, kind) == (Kind.WHOLE, Kind.NUMBER):
        return replace(reading, column=replace(column, kind=kind))
    text = write_text(column, reading.values, form).fill_null("")
    if not column.is_label:
        options = replace(options, decimal=".")
    (again,) = infer([gather(column.name, *distinct(text), None)], ",", options)
    keeps_type = form.dtype.is_integer() or (form.dtype == pl.Float64 and kind is not Kind.DATE)
    return replace(again, form=replace(again.form, dtype=form.dtype)) if keeps_type else again
