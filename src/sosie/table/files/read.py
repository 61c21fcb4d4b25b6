"""Read every column of a file or a frame: its kind, its values and how they were written."""

import io
from dataclasses import dataclass, replace

import polars as pl

from sosie.arrays import Ints
from sosie.errors import InputError
from sosie.notes import Note
from sosie.table.columns.cells import distinct, gather
from sosie.table.columns.form import Origin, Reading
from sosie.table.columns.infer import infer, read_despite, shape_of
from sosie.table.columns.limits import check_names
from sosie.table.columns.midnight import around_midnight
from sosie.table.columns.options import ReadOptions
from sosie.table.columns.schema import Kind
from sosie.table.columns.typed import read_typed, write_text
from sosie.table.files.category_order import hide_row_order
from sosie.table.files.delimited import SAMPLE_ROWS, find_separator, open_text, restore, tokenize
from sosie.table.files.header import SECOND_HEADER, is_second_header
from sosie.table.files.layout import TextTable, find_table
from sosie.table.files.missing_codes import with_reasons
from sosie.table.files.opening import open_table
from sosie.table.files.variables import TypedTable, with_value_labels
from sosie.table.files.workbook_read import Worksheet, read_worksheet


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
    table = open_table(source, options)
    if isinstance(table, TypedTable):
        check_first_row([variable.series for variable in table.variables])
        return read_variables(table, options)
    if isinstance(table, Worksheet):
        readings, notes = read_worksheet(table, options)
        return Input(readings, ",", Origin("polars", {}), notes)
    return read_texts(*split_text(table, options), options)


def stored_texts(source: object, options: ReadOptions) -> dict[str, pl.Series]:
    """By name, the columns that a table stores as text, with their cells as they are written."""
    table = open_table(source, options)
    if isinstance(table, TypedTable):
        return {v.name: v.series for v in table.variables if v.series.dtype == pl.String}
    sheet = table.table(options) if isinstance(table, Worksheet) else split_text(table, options)[0]
    texts = (restore(column).replace("", None) for column in sheet.columns)
    return dict(zip(sheet.names, texts, strict=True))


def split_text(content: bytes, options: ReadOptions) -> tuple[TextTable, str]:
    """The table in a CSV file, with its cells as they are written, and its separator."""
    with open_text(io.BytesIO(content), options.encoding) as file:
        text = file.read()
    separator = find_separator(text, options.within_cells)
    return find_table(tokenize(text, separator), lenient=options.lenient), separator


def read_texts(sheet: TextTable, separator: str, options: ReadOptions) -> Input:
    columns = []
    for name, column in zip(sheet.names, sheet.columns, strict=True):
        texts, codes = distinct(column)
        columns.append(gather(name, restore(texts), codes, sheet.lines))
    readings = infer(columns, separator, options)
    # A lone column is written between commas, so that its own are quoted and it reads back whole.
    separator = separator if len(sheet.header) > 1 else ","
    return Input(readings, separator, Origin("polars", {}), sheet.notes, sheet.lines)


def read_variables(table: TypedTable, options: ReadOptions, lines: Ints | None = None) -> Input:
    """Columns of text are examined as in CSV, and stay text. `lines` places the rows of a block."""
    check_names([variable.name for variable in table.variables])
    variables = [with_value_labels(v, options.kinds.get(v.name)) for v in table.variables]
    texts = [
        gather(v.name, *distinct(v.series.fill_null("")), lines)
        for v in variables
        if v.series.dtype == pl.String
    ]
    inferred = {
        r.column.name: replace(r, form=replace(r.form, dtype=pl.String()))
        for r in infer(texts, ",", options)
    }
    readings = []
    for v in variables:
        reading = inferred.get(v.name) or _read_typed(v.name, v.series, options)
        form = replace(reading.form, labelling=v.labelling)
        reading = replace(reading, form=form, notes=reading.notes + v.notes)
        readings.append(with_reasons(reading, v.reasons, options) if v.reasons else reading)
    return Input(hide_row_order(readings), ",", table.origin, [])


def check_first_row(columns: list[pl.Series]) -> None:
    """A library that reads a file with a row of units makes text of the numbers below them."""
    if not columns or not len(columns[0]):
        raise InputError("The table has no rows. Give a table with rows.")
    plain = [c for c in columns if c.dtype in (pl.String, pl.Categorical) or c.dtype.is_numeric()]
    # Only labels are looked for further down.
    plain = [c.head(SAMPLE_ROWS) if c.dtype.is_numeric() else c for c in plain]
    texts = [c.alias("").cast(pl.String).fill_null("") for c in plain]
    if any(column.dtype == pl.String for column in plain) and is_second_header(texts):
        raise InputError(f"The first row {SECOND_HEADER}")


def _read_typed(name: str, series: pl.Series, options: ReadOptions) -> Reading:
    try:
        return around_midnight(_as_declared(read_typed(name, series, options), options), options)
    except InputError as error:
        if not options.lenient:
            raise
        text = pl.Series(["" if cell is None else str(cell) for cell in series.to_list()])
        return read_despite(error, gather(name, *distinct(text.str.head(1_000)), None), options)


def _as_declared(reading: Reading, options: ReadOptions) -> Reading:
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
