"""Decide whether columns of text hold dates, numbers or labels."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from sosie.arrays import Bools
from sosie.errors import KindError
from sosie.notes import Note
from sosie.table.columns.cells import Cells, code_labels, merge_letter_case
from sosie.table.columns.date_spelling import MONTH
from sosie.table.columns.dates import read_dates
from sosie.table.columns.form import ColumnForm, Reading
from sosie.table.columns.headings import are_named_codes, named_as_identifier
from sosie.table.columns.numbers import (
    Figures,
    NumberSpelling,
    find_figures,
    holds_codes,
    read_numbers,
)
from sosie.table.columns.options import DecimalMark, ReadOptions
from sosie.table.columns.precision import describe_dates, describe_numbers
from sosie.table.columns.schema import Kind

_MAYBE_ZERO = r"(?i)^(none|n[./]?d\.?|[-–—]+)$"
_DECLARE = "declare its kind: write `sosie inspect -o schema.toml`, edit it and give it to --schema"
_LONGEST_SCALE = 12
"""Up to this many numbers beside words are a scale, such as 1, 2, 3, "4 or more"."""


def infer(columns: Sequence[Cells], separator: str, options: ReadOptions) -> list[Reading]:
    figures = [_figures(cells, options.kinds.get(cells.name)) for cells in columns]
    marks = {f.shown_mark for f in figures if f is not None and f.readable.all()} - {None}
    usual = next(iter(marks)) if len(marks) == 1 else None
    return [
        _read(cells, found, options, usual or (None if marks else _implied_mark(cells, separator)))
        for cells, found in zip(columns, figures, strict=True)
    ]


def _figures(cells: Cells, kind: Kind | None) -> Figures | None:
    if kind is None and (holds_codes(cells) or are_named_codes(cells.name, cells.words)):
        return None
    return find_figures(cells) if kind in (None, Kind.NUMBER, Kind.WHOLE) else None


def _as_dates(cells: Cells, options: ReadOptions) -> Reading | None:
    """The column as dates, if every word of it is one."""
    declared = options.kinds.get(cells.name) is Kind.DATE
    dates = read_dates(cells, options.date_order, declared=declared)
    stray = np.ones(len(cells.words), bool) if dates is None else np.isnan(dates.seconds)
    if declared:
        _refuse_undeclared(cells, stray, Kind.DATE)
    if dates is None:
        return None
    if stray.any():
        _refuse_strays(cells, stray, "date")
        return None
    values = cells.spread(dates.seconds)
    form = ColumnForm(dates.spelling.dtype, dates.spelling, cells.missing_word)
    column = describe_dates(cells.name, values)
    if dates.spelling.monthly:
        column = replace(column, step=MONTH)
    return Reading(column, values, form, dates.notes)


def _implied_mark(cells: Cells, separator: str) -> DecimalMark | None:
    """Where commas are decimal, files are saved with semicolons: elsewhere 1.234 is a fraction."""
    return None if separator == ";" or cells.words.str.contains(",").any() else "."


def _read(
    cells: Cells, figures: Figures | None, options: ReadOptions, usual: DecimalMark | None
) -> Reading:
    kind = options.kinds.get(cells.name)
    if kind in (Kind.LABEL, Kind.IDENTIFIER) and (cells.texts != "").any():
        return _as_labels(cells)
    if not cells.present.any():
        if kind is None and (cells.texts != "").any():
            return _as_labels(cells)
        values = np.full(len(cells.codes), np.nan)
        form = ColumnForm(pl.Float64(), NumberSpelling())
        return Reading(describe_numbers(cells.name, values), values, form)
    if kind in (None, Kind.DATE) and (dates := _as_dates(cells, options)):
        return dates
    if figures is None:
        return _as_labels(cells)
    if kind is not None:
        _refuse_undeclared(cells, ~figures.readable, kind)
    if not figures.readable.all():
        _refuse_strays(cells, ~figures.readable, "number")
        return _as_labels(cells, ~figures.readable)
    numbers, spelling = read_numbers(cells, figures, options.decimal, usual)
    if kind is Kind.WHOLE:
        _refuse_undeclared(cells, numbers != np.floor(numbers), kind)
    values = cells.spread(numbers)
    column = describe_numbers(cells.name, values)
    dtype = pl.Int64() if column.kind is Kind.WHOLE and not spelling.decimals else pl.Float64()
    column = replace(column, kind=kind or column.kind)
    notes = []
    if cells.texts.filter(~cells.present).str.contains(_MAYBE_ZERO).any():
        said = f"In column {cells.name!r}, words and dashes were read as missing, not as zeros."
        notes.append(Note("words_as_missing", said, cells.name))
    return Reading(column, values, ColumnForm(dtype, spelling, cells.missing_word), tuple(notes))


def _refuse_undeclared(cells: Cells, stray: Bools, kind: Kind) -> None:
    if stray.any():
        raise KindError(
            f"Column {cells.name!r} is declared a {kind}, but {cells.place(stray)} has something "
            "else. Correct or empty such cells",
            ", or change the column's kind in the schema",
        )


def _refuse_strays(cells: Cells, stray: Bools, kind: str) -> None:
    few = cells.weights[stray].sum() <= 0.1 * cells.weights.sum()
    if few and (~stray).sum() > _LONGEST_SCALE and not named_as_identifier(cells.name):
        raise KindError(
            f"Column {cells.name!r} holds {kind}s, but {cells.place(stray)} has something that is "
            f"not a {kind}. Correct or empty such cells",
            f"; if the column holds codes, {_DECLARE}",
        )


def case_note(name: str) -> Note:
    text = f"In column {name!r}, labels that differ only by case were merged."
    return Note("case_merged", text, name)


def _as_labels(cells: Cells, not_numbers: Bools | None = None) -> Reading:
    texts, codes = merge_letter_case(cells)
    reading = Reading(*code_labels(cells.name, texts, codes), ColumnForm(pl.String()))
    notes = []
    if len(texts) < len(cells.texts):
        notes.append(case_note(cells.name))
    if not_numbers is not None and (
        (~not_numbers).sum() > _LONGEST_SCALE
        or cells.weights[not_numbers].sum() * 2 < cells.weights.sum()
    ):
        place = cells.place(not_numbers)
        said = f"Column {cells.name!r} mixes numbers and words ({place}), so it is read as labels."
        notes.append(Note("mixed_cells", said, cells.name))
    return replace(reading, notes=tuple(notes))
