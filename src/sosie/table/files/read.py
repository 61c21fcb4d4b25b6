"""Read every column of a file or a frame."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from sosie.arrays import Ints
from sosie.errors import InputError
from sosie.notes import Note
from sosie.table.columns.cells import distinct, gather
from sosie.table.columns.form import Origin, Reading
from sosie.table.columns.infer import infer
from sosie.table.columns.limits import check_names
from sosie.table.columns.native import read_native, write_text
from sosie.table.columns.numbers import NumberSpelling
from sosie.table.columns.options import ReadOptions
from sosie.table.columns.schema import Kind
from sosie.table.files.delimited import decode, split
from sosie.table.files.frames import take_apart
from sosie.table.files.labelled_read import Variable, read_labelled
from sosie.table.files.layout import Sheet, find_table
from sosie.table.files.packages import recognise
from sosie.table.files.parquet import is_parquet, read_parquet
from sosie.table.files.spreadsheet_escape import restore
from sosie.table.files.workbook_read import is_workbook, read_workbook

_OTHER_FORMATS = {b"\x1f\x8b": "compressed", b"%PDF": "a PDF document"}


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
    if not isinstance(source, str | os.PathLike):
        return read_frame(source, options)
    path = Path(source)
    content = _read_bytes(path)
    if is_workbook(content):
        readings, notes = read_workbook(content, options)
        return Input(readings, ",", Origin("polars", {}), notes)
    if is_parquet(content):
        return read_frame(read_parquet(content), options)
    if found := recognise(content, path):
        return _load_variables(read_labelled(content, path, *found, options), options)
    for signature, what in _OTHER_FORMATS.items():
        if content.startswith(signature):
            raise InputError(f"{str(path)!r} is {what}. Save the table as CSV or Parquet.")
    return _load_text(decode(content, options.encoding), options)


def _read_bytes(path: Path) -> bytes:
    try:
        content = path.read_bytes()
    except OSError as error:
        raise InputError(
            f"Cannot read {str(path)!r}: {error.strerror}. Give the path of a table."
        ) from None
    if not content:
        raise InputError(f"{str(path)!r} is empty. Give a table with a header and rows.")
    return content


def _load_variables(variables: list[Variable], options: ReadOptions) -> Input:
    given = read_frame(pl.DataFrame({v.name: v.series for v in variables}), options)
    readings = [
        replace(r, form=replace(r.form, codebook=v.codebook), notes=r.notes + v.notes)
        for r, v in zip(given.readings, variables, strict=True)
    ]
    return replace(given, readings=readings)


def _load_text(text: str, options: ReadOptions) -> Input:
    records = split(text, options.within_cells)
    return read_sheet(find_table(records), records.separator, options)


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
        inferred.get(name) or as_declared(read_native(name, column), options)
        for name, column in named.items()
    ]
    return Input(readings, ",", origin, [])


def _separator_for(readings: list[Reading]) -> str:
    """For a file of one column: a separator that its numbers need no quotes against."""
    spelling = readings[0].form.spelling
    return ";" if isinstance(spelling, NumberSpelling) and spelling.decimal == "," else ","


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
