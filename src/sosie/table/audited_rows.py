"""Which real rows an audit compares a release with, when some people have several.

Another tool may have seen every row, and a copy of somebody's second row is a leak too. So all
rows stay, but for a person's exact duplicates, which would make that person pass for a crowd.
"""

from dataclasses import replace

import numpy as np
import polars as pl

from sosie.arrays import Ints
from sosie.table.data import Table
from sosie.table.identifiers.persons import refuse_many_repeats
from sosie.table.schema import FEW_PEOPLE
from sosie.table.source import Source


def first_twins(table: Table, first: Ints) -> Ints:
    """For each row, the first of the same person's rows that equals it."""
    twins = np.arange(table.rows)
    rows = np.flatnonzero(np.bincount(first, minlength=table.rows)[first] > 1)
    if len(rows):
        cells = pl.DataFrame(np.vstack([first[rows], table.values[:, rows]]), orient="col")
        earliest = pl.col("row").min().over(cells.columns)
        twins[rows] = cells.with_columns(row=rows).select(earliest).to_series().to_numpy()
    return twins


def audited_rows(whole: Source) -> tuple[Source, Ints]:
    """The original to audit against, and the place in it of each row of the input."""
    refuse_many_repeats(whole.first, whole.repeated, "original")
    if not whole.repeated:
        return whole, whole.positions
    positions, places = np.unique(first_twins(whole.table, whole.first), return_inverse=True)
    note = (
        f"People repeat, by {' and '.join(map(repr, whole.repeated))}: "
        "the release was compared with each of their different rows."
    )
    table = whole.table.take(positions)
    return replace(whole, table=table, positions=positions, notes=(*whole.notes, note)), places


def shows_label_of_few(original: Source, synthetic: Table) -> bool:
    """Whether a released label has ten rows only because its people repeat."""
    if not original.repeated:
        return False
    person, size = original.first[original.positions], len(original.first)
    for column, real, made in zip(
        synthetic.columns, original.table.values, synthetic.values, strict=True
    ):
        if column.is_label:
            shown = np.isin(real, made)
            labels = real[shown].astype(np.int64)
            people = np.bincount(np.unique(labels * size + person[shown]) // size)
            if ((np.bincount(labels) >= FEW_PEOPLE) & (people < FEW_PEOPLE)).any():
                return True
    return False
