"""Read every column of a file or a frame."""

import io
import os
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from sosie.arrays import Ints
from sosie.errors import InputError, require_extra
from sosie.notes import Note
from sosie.table.columns.cells import distinct, gather
from sosie.table.columns.form import Labelling, Origin, Reading
from sosie.table.columns.infer import despite, infer, shape_of
from sosie.table.columns.limits import check_names
from sosie.table.columns.midnight import around_midnight
from sosie.table.columns.numbers import NumberSpelling
from sosie.table.columns.options import ReadOptions
from sosie.table.columns.schema import Kind
from sosie.table.columns.typed import read_typed, write_text
from sosie.table.files.category_order import hide_row_order
from sosie.table.files.delimited import find_separator, open_text, restore, tokenize
from sosie.table.files.formats import PACKAGES, find_format, read_file, unpack_r
from sosie.table.files.frames import is_ranked, take_apart
from sosie.table.files.layout import (
    ROWS_FOR_LABELS,
    SECOND_HEADER,
    Sheet,
    find_table,
    is_second_header,
)
from sosie.table.files.missing_codes import with_reasons
from sosie.table.files.parquet import read_parquet
from sosie.table.files.spss_stata_read import Variable, read_labelled
from sosie.table.files.workbook_read import read_workbook


@dataclass(frozen=True, eq=False, repr=False)
class Input:
    """Every column of a file or a frame, before any is judged an identifier."""

    readings: list[Reading]
    separator: str
    origin: Origin
    notes: list[Note]
    lines: Ints | None = None

    def place(self, row: int) -> str:
        """Where the user finds this row: its line, in a text file."""
        return (
            f"row {row + 1} below the header" if self.lines is None else f"line {self.lines[row]}"
        )


def read_input(source: object, options: ReadOptions) -> Input:
    """Read a path, the bytes of a file, or a pandas, polars or Arrow table."""
    if isinstance(source, bytes):
        path, content = None, source
    elif isinstance(source, str | os.PathLike):
        path = Path(source)
        content = read_file(path)
    else:
        return read_frame(source, options)
    kind = find_format(content, path)
    if kind == "workbook":
        readings, notes = read_workbook(content, options)
        return Input(readings, ",", Origin("polars", {}), notes)
    if kind == "parquet":
        given = read_frame(read_parquet(content), options)
        return replace(given, origin=replace(given.origin, library="polars"))
    if kind == "r":
        return _read_r(unpack_r(content), options)
    if kind in PACKAGES:
        return _load_variables(read_labelled(content, path, kind, options), options)
    with open_text(io.BytesIO(content), options.encoding) as file:
        text = file.read()
    separator = find_separator(text, options.within_cells)
    sheet = find_table(tokenize(text, separator), lenient=options.lenient)
    return read_sheet(sheet, separator, options)


def _read_r(content: bytes, options: ReadOptions) -> Input:
    require_extra("stats-formats", "The R format")
    from sosie.table.files.rds_read import read_rds

    variables, r_class = read_rds(content, options)
    return replace(_load_variables(variables, options), origin=Origin("polars", {}, r_class))


def _load_variables(variables: list[Variable], options: ReadOptions) -> Input:
    given = read_frame(pl.DataFrame({v.name: v.series for v in variables}), options)
    readings = [
        replace(r, form=replace(r.form, labelling=v.labelling), notes=r.notes + v.notes)
        for r, v in zip(given.readings, variables, strict=True)
    ]
    readings = [
        with_reasons(r, v.reasons, options) if v.reasons else r
        for r, v in zip(readings, variables, strict=True)
    ]
    return replace(given, readings=hide_row_order(readings))


def read_sheet(sheet: Sheet, separator: str, options: ReadOptions) -> Input:
    columns = []
    for name, column in zip(sheet.names, sheet.columns, strict=True):
        texts, codes = distinct(column)
        columns.append(gather(name, restore(texts), codes, sheet.lines))
    readings = infer(columns, separator, options)
    separator = separator or _separator_for(readings)
    return Input(readings, separator, Origin("polars", {}), sheet.notes, sheet.lines)


def read_frame(frame: object, options: ReadOptions, lines: Ints | None = None) -> Input:
    names, columns, origin = take_apart(frame)
    if not columns or not len(columns[0]):
        raise InputError("The table has no rows. Give a table with rows.")
    check_names(names)
    named = dict(zip(names, columns, strict=True))
    # With `lines`, the frame is a block from anywhere in its table.
    if lines is None:
        _check_first_row(columns)
    texts = [
        gather(name, *distinct(column.fill_null("")), lines)
        for name, column in named.items()
        if column.dtype == pl.String
    ]
    inferred = {
        r.column.name: replace(r, form=replace(r.form, dtype=pl.String()))
        for r in infer(texts, ",", options)
    }
    readings = [
        inferred.get(name) or _read_typed(name, column, options) for name, column in named.items()
    ]
    for j, (name, column) in enumerate(named.items()):
        if is_ranked(column, origin.columns.get(name, (name, None))[1]):
            form = replace(readings[j].form, labelling=Labelling(ordered=True))
            readings[j] = replace(readings[j], form=form)
    return Input(hide_row_order(readings), ",", origin, [])


def _check_first_row(columns: list[pl.Series]) -> None:
    """A library that reads a file with a row of units makes text of the numbers below them."""
    plain = [c for c in columns if c.dtype in (pl.String, pl.Categorical) or c.dtype.is_numeric()]
    texts = [c.head(ROWS_FOR_LABELS).alias("").cast(pl.String).fill_null("") for c in plain]
    if any(column.dtype == pl.String for column in plain) and is_second_header(texts):
        raise InputError(f"The first row {SECOND_HEADER}")


def _read_typed(name: str, series: pl.Series, options: ReadOptions) -> Reading:
    try:
        return around_midnight(as_declared(read_typed(name, series, options), options), options)
    except InputError as error:
        if not options.lenient:
            raise
        text = pl.Series(["" if cell is None else str(cell) for cell in series.to_list()])
        return despite(error, gather(name, *distinct(text.str.head(1_000)), None), options)


def _separator_for(readings: list[Reading]) -> str:
    """For a file of one column: a separator that its numbers need no quotes against."""
    spelling = readings[0].form.spelling
    return ";" if isinstance(spelling, NumberSpelling) and spelling.decimal == "," else ","


def as_declared(reading: Reading, options: ReadOptions) -> Reading:
    """Spell the column out and read it again, unless it has the kind or shape already."""
    column, form = reading.column, reading.form
    kind = options.kinds.get(column.name, column.kind)
    like = options.like.get(column.name)
    is_like = not like or (not like.layout and shape_of(like) in (None, shape_of(form)))
    if is_like and (kind is column.kind or (column.is_label and kind is Kind.IDENTIFIER)):
        return reading
    if is_like and (column.kind, kind) == (Kind.WHOLE, Kind.NUMBER):
        return replace(reading, column=replace(column, kind=kind))
    text = write_text(column, reading.values, form).fill_null("")
    if not column.is_label:
        options = replace(options, decimal=".")
    (again,) = infer([gather(column.name, *distinct(text), None)], ",", options)
    are_days = any(note.code == "day_numbers" for note in again.notes)
    keeps_type = (form.dtype.is_integer() and not are_days) or (
        form.dtype == pl.Float64 and kind is not Kind.DATE
    )
    return replace(again, form=replace(again.form, dtype=form.dtype)) if keeps_type else again
