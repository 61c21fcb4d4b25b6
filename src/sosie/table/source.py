"""Decide what each column is for, and hand the methods a table of people."""

from dataclasses import dataclass, field

import numpy as np

from sosie.errors import InputError
from sosie.table.data import Table
from sosie.table.form import Form, Reading
from sosie.table.identifiers import why_identifier
from sosie.table.options import ReadOptions
from sosie.table.read import Input, read_input
from sosie.table.schema import Column, Kind, Schema

_DEFAULTS = ReadOptions()


@dataclass(frozen=True, eq=False)
class Source:
    """An input once read. `table` holds the kept columns of `schema`; `notes` are for the user."""

    schema: Schema
    table: Table
    form: Form = field(repr=False)
    notes: tuple[str, ...] = ()
    identifiers: tuple[Reading, ...] = field(default=(), repr=False)


def load(source: object, options: ReadOptions = _DEFAULTS) -> Source:
    """Read the path of a CSV or Parquet file, or a pandas, polars or Arrow table."""
    return _assemble(read_input(source, options))


def _assemble(given: Input) -> Source:
    columns, kept, identifiers = [], [], []
    for reading in given.readings:
        column = reading.column
        if reason := why_identifier(column, reading.values):
            columns.append(Column(column.name, Kind.IDENTIFIER, column.gaps, reason=reason))
            identifiers.append(reading)
        else:
            columns.append(column)
            kept.append(reading)
    if not kept:
        names = ", ".join(repr(column.name) for column in columns[:5])
        raise InputError(
            f"Nothing is left once the identifiers ({names}) are out. "
            "Give a table with columns that describe people."
        )
    return Source(
        Schema(tuple(columns)),
        Table(tuple(r.column for r in kept), np.stack([r.values for r in kept])),
        Form({r.column.name: r.form for r in kept}, given.separator, given.origin),
        (
            *given.notes,
            *(f"Left out {c.name!r}, an identifier: {c.reason}." for c in columns if c.reason),
            *(note for r in kept for note in r.notes),
        ),
        tuple(identifiers),
    )
