"""Write an Excel workbook of one sheet, with true numbers and dates and no formula."""

import io
from datetime import UTC, datetime
from typing import Any

import numpy as np
import polars as pl

from sosie.arrays import Floats
from sosie.table.columns.date_spelling import DateSpelling, iso_spelling
from sosie.table.columns.form import ColumnForm, Form
from sosie.table.columns.numbers import NumberSpelling
from sosie.table.columns.schema import DAY, Column, Table
from sosie.table.columns.typed import write_text

SHEET = "synthetic"

_SERIAL_0 = datetime(1899, 12, 30, tzinfo=UTC).timestamp()
_FIRST_TRUE_DAY = datetime(1900, 3, 1, tzinfo=UTC).timestamp()
"""Excel has no earlier year, and counts a 29 February in this one."""


def encode_xlsx(table: Table, form: Form, remark: str) -> bytes:
    import xlsxwriter

    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True}) as book:
        # A fixed date, so that a seed gives the same bytes again.
        book.set_properties({"created": datetime(2000, 1, 1), "comments": remark})
        sheet = book.add_worksheet(SHEET)
        sheet.freeze_panes(1, 0)
        # In the text format, a cell stays text even after it is edited.
        heading = book.add_format({"bold": True, "num_format": "@"})
        for j, (column, values) in enumerate(zip(table.columns, table.values, strict=True)):
            cells, shown = _cells(column, values, form.columns[column.name])
            style = book.add_format({"num_format": shown})
            sheet.set_column(j, j, min(max(len(column.name), len(shown), 10) + 2, 40))
            _write(sheet, 0, j, column.name, heading)
            for i in np.flatnonzero(~np.isnan(values)).tolist():
                _write(sheet, i + 1, j, cells[i], style)
        # Without a cell, a row of missing values would be skipped as an empty row when read.
        for i in np.flatnonzero(np.isnan(table.values).all(axis=0)).tolist():
            sheet.write_string(i + 1, 0, "")
    return file.getvalue()


def _write(sheet: Any, i: int, j: int, cell: str | float, style: Any) -> None:
    if isinstance(cell, bool):
        sheet.write_boolean(i, j, cell)
    elif not isinstance(cell, str):
        sheet.write_number(i, j, cell, style)
    elif cell.startswith("<r>") and cell.endswith("</r>"):
        # XlsxWriter would copy such a string into the file as markup.
        sheet.write_rich_string(i, j, cell[0], cell[1], cell[2:], style)
    else:
        sheet.write_string(i, j, cell, style)


def _cells(column: Column, values: Floats, form: ColumnForm) -> tuple[list[Any], str]:
    """The column's cells, and the number format that shows them."""
    spelling = form.spelling
    if form.beneath:
        cells, shown = _cells(*form.beneath)
        words = zip(np.isnan(form.beneath[1]), write_text(column, values, form), cells, strict=True)
        return [word if is_word else cell for is_word, word, cell in words], shown
    if column.is_label or (isinstance(spelling, DateSpelling) and spelling.monthly):
        text = write_text(column, values, form)
        if form.dtype == pl.Boolean and text.drop_nulls().is_in(["true", "false"]).all():
            return (text == "true").to_list(), "General"
        return text.to_list(), "@"
    if isinstance(spelling, DateSpelling):
        return _dates(column, column.snap(values), spelling.dtype)
    return column.snap(values).tolist(), _number_format(column, spelling or NumberSpelling())


def _dates(column: Column, seconds: Floats, dtype: pl.DataType) -> tuple[list[Any], str]:
    day, clock = dtype != pl.Time, dtype != pl.Date
    seconds = seconds if day else seconds % DAY
    serials = seconds / DAY - _SERIAL_0 / DAY * day
    if column.decimals > 3 or (day and (seconds < _FIRST_TRUE_DAY).any()):
        form = ColumnForm(dtype, iso_spelling(column, day=day, clock=clock))
        return write_text(column, seconds, form).to_list(), "@"
    parts = ["yyyy-mm-dd"] * day + ["hh:mm:ss" + ".000" * (column.step < 1)] * clock
    return serials.tolist(), " ".join(parts)


def _number_format(column: Column, spelling: NumberSpelling) -> str:
    if column.step == 0:
        return "General"
    decimals = max(column.decimals, spelling.decimals)
    digits = ("#,##0" if spelling.thousands else "0") + ("." + "0" * decimals) * bool(decimals)
    prefix, suffix = (f'"{unit}"' if unit else "" for unit in (spelling.prefix, spelling.suffix))
    return prefix + digits + suffix
