"""Read a column of text as plain numbers, dates or labels."""

from dataclasses import replace

import numpy as np
import polars as pl

from sosie.errors import KindError
from sosie.notes import Note
from sosie.table.columns.cells import Cells, code_labels, merge_letter_case
from sosie.table.columns.date_columns import Dates
from sosie.table.columns.date_spelling import MONTH
from sosie.table.columns.form import ColumnForm, Reading
from sosie.table.columns.numbers import Figures, NumberSpelling, read_numbers
from sosie.table.columns.options import DecimalMark, ReadOptions
from sosie.table.columns.precision import describe_dates, describe_numbers
from sosie.table.columns.schema import Kind

_MAYBE_ZERO = r"(?i)^(none|n[./]?d\.?|[-–—]+)$"


def as_numbers(
    cells: Cells, figures: Figures, options: ReadOptions, usual: DecimalMark | None
) -> Reading:
    """`figures` are those of the cells' words, all readable. `usual` is other columns' mark."""
    kind = options.kinds.get(cells.name)
    if not cells.present.any():
        values = np.full(len(cells.codes), np.nan)
        form = ColumnForm(pl.Float64(), NumberSpelling())
        return Reading(describe_numbers(cells.name, values), values, form)
    numbers, spelling = read_numbers(cells, figures, options.decimal, usual)
    if kind is Kind.WHOLE and (fractions := numbers != np.floor(numbers)).any():
        raise not_as_declared(cells.name, cells.place(fractions), kind)
    values = cells.spread(numbers)
    column = describe_numbers(cells.name, values)
    dtype = pl.Int64() if column.kind is Kind.WHOLE and not spelling.decimals else pl.Float64()
    column = replace(column, kind=kind if kind in (Kind.NUMBER, Kind.WHOLE) else column.kind)
    notes = zeros_notes(cells.texts.filter(~cells.present), cells.name)
    return Reading(column, values, ColumnForm(dtype, spelling, cells.missing_word), notes)


def zeros_notes(missing: pl.Series, name: str) -> tuple[Note, ...]:
    if not missing.str.contains(_MAYBE_ZERO).any():
        return ()
    said = f"In column {name!r}, words and dashes were read as missing, not as zeros."
    return (Note("words_as_missing", said, name),)


def as_dates(cells: Cells, dates: Dates) -> Reading:
    """A word that is no date becomes a missing value."""
    values = cells.spread(dates.seconds)
    form = ColumnForm(dates.spelling.dtype, dates.spelling, cells.missing_word)
    column = describe_dates(cells.name, values)
    if dates.spelling.monthly:
        column = replace(column, step=MONTH)
    return Reading(column, values, form, dates.notes)


def as_labels(cells: Cells) -> Reading:
    texts, codes = merge_letter_case(cells)
    notes = (case_note(cells.name),) if len(texts) < len(cells.texts) else ()
    return Reading(*code_labels(cells.name, texts, codes), ColumnForm(pl.String()), notes)


def case_note(name: str) -> Note:
    text = f"In column {name!r}, labels that differ only by case were merged."
    return Note("case_merged", text, name)


def not_as_declared(name: str, place: str, kind: Kind) -> KindError:
    return KindError(
        f"Column {name!r} is declared a {kind}, but {place} has something else. "
        "Correct or empty such cells",
        ", or change the column's kind in the schema",
    )
