"""Put made-up identifiers in the place of real ones."""

from dataclasses import replace
from itertools import count
from typing import Any

import numpy as np
import polars as pl

from sosie.table.choices import Role
from sosie.table.data import Table
from sosie.table.form import ColumnForm, Form, Library
from sosie.table.schema import Column, Kind
from sosie.table.source import Source


def with_invented(made: Table, source: Source) -> tuple[Table, Form]:
    """The table to hand over, and its form. Synthetic rows are numbered in their own order."""
    form = source.form
    real = [r.column for r in source.left_out if source.roles[r.column.name] is Role.INVENT]
    if not real:
        return made, form
    columns = {c.name: (c, values) for c, values in zip(made.columns, made.values, strict=True)}
    forms, types = dict(form.columns), dict(form.origin.columns)
    numbers = pl.int_range(1, made.rows + 1, eager=True).cast(pl.String).str.zfill(6)
    for column in real:
        labels = tuple((_unused_prefix(column) + numbers).to_list())
        invented = Column(column.name, Kind.LABEL, labels=labels)
        columns[column.name] = invented, np.arange(made.rows, dtype=np.float64)
        forms[column.name] = ColumnForm(pl.String())
        if column.name in types:
            # The real column's type may list its categories, which are the real identifiers.
            types[column.name] = types[column.name][0], _text_type(form.origin.library)
    ordered = [columns[c.name] for c in source.schema.columns if c.name in columns]
    table = Table(tuple(c for c, _ in ordered), np.stack([values for _, values in ordered]))
    return table, replace(form, columns=forms, origin=replace(form.origin, columns=types))


def _unused_prefix(real: Column) -> str:
    texts = pl.Series(real.labels, dtype=pl.String).str.to_uppercase()
    prefixes = (f"SYN{n if n > 1 else ''}-" for n in count(1))
    return next(prefix for prefix in prefixes if not texts.str.starts_with(prefix).any())


def _text_type(library: Library) -> Any:
    if library != "arrow":
        return np.dtype(object)
    import pyarrow as pa

    return pa.string()
