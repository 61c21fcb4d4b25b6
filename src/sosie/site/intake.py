"""Decide what of a table can be requested, and what its stand-in may tell about it."""

from dataclasses import replace

import numpy as np

from sosie.errors import InputError
from sosie.table import Source, Table

_ROWS_STEP = 100


def requestable(table: Table, source: Source) -> Table:
    """Without identifiers, even those that a schema keeps."""
    kept = [j for j, name in enumerate(table.names) if name not in source.identifiers]
    if not kept:
        raise InputError("Only identifiers are left. Give columns that describe people.")
    return table.select(kept)


def standin_rows(real_rows: int) -> int:
    """Rounded: the exact number, less a released count, could give away a few people.

    >>> standin_rows(2139), standin_rows(40)
    (2100, 100)
    """
    return max(1, round(real_rows / _ROWS_STEP)) * _ROWS_STEP


def as_seen(standin: Table) -> Table:
    """Described by its own rows alone.

    Its columns come from the real table. A label that only real people hold would show in a form,
    or be told from an unknown one by an error.
    """
    columns, values = [], standin.values.copy()
    for column, row in zip(standin.columns, values, strict=True):
        known, labels = ~np.isnan(row), column.labels
        if column.is_label:
            held, row[known] = np.unique(row[known], return_inverse=True)
            labels = tuple(labels[int(code)] for code in held)
        columns.append(replace(column, labels=labels, has_missing=not known.all()))
    return Table(tuple(columns), values)
