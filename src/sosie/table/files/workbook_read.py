"""Read one sheet of an Excel or OpenDocument workbook, with calamine."""

import io
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any
from xml.etree.ElementTree import ParseError
from xml.parsers.expat import ExpatError
from zipfile import BadZipFile, ZipFile

import numpy as np
import polars as pl

from sosie.arrays import Bools, Ints
from sosie.errors import InputError, Question
from sosie.notes import Note
from sosie.phrases import MOST_NAMED, quoted
from sosie.table.columns.cells import distinct, gather
from sosie.table.columns.form import Reading
from sosie.table.columns.infer import infer
from sosie.table.columns.limits import check_sheet_size, check_unpacked_size
from sosie.table.columns.numbers import find_figures, read_numbers
from sosie.table.columns.options import EVERY_SHEET, DecimalMark, ReadOptions
from sosie.table.columns.precision import EXACT
from sosie.table.files.delimited import TextRecords, escape, is_filled, restore
from sosie.table.files.layout import TextTable, find_table
from sosie.table.files.sheet_outline import Outline, inspect_ods, inspect_xlsb
from sosie.table.files.xlsx_markup import inspect_xlsx

_DAMAGE = (
    *(BadZipFile, zlib.error, ParseError, ExpatError),
    *(LookupError, EOFError, OSError, RuntimeError),
)
_UNREAD = (
    "A cell has the format of a date or a duration, and a number too large for one. "
    "Correct its format, or save the table as CSV."
)


@dataclass(frozen=True, eq=False, repr=False)
class Worksheet:
    """A sheet's cells, row by row, from its first filled row and column.

    `uncomputed` holds the lines with a formula that has no result. It `lost_rows` if some are
    left empty for a date that cannot be read.
    """

    name: str
    first_line: int
    rows: list[list[Any]]
    uncomputed: Sequence[int] = ()
    lost_rows: bool = False
    notes: Sequence[Note] = ()

    def records(self, mark: str = ".") -> TextRecords:
        """The cells as a CSV file of ours would hold them, with this decimal mark."""
        height, width, order = len(self.rows), len(self.rows[0]), np.arange(len(self.rows))
        cells = pl.Series([spell(cell, mark) for row in self.rows for cell in row], dtype=pl.String)
        filled = is_filled(cells).reshape(height, width).sum(axis=1)
        widths = np.full(height, width)
        return TextRecords(escape(cells), order * width, widths, filled, order + self.first_line)

    def table(self, options: ReadOptions) -> TextTable:
        """The header and the rows, without titles and footnotes."""
        records = self.records()
        # As in CSV, a lone empty text marks a row of missing values, which is no empty row.
        marked = [row[0] == "" and row.count("") == 1 for row in self.rows]
        records = replace(records, filled=np.maximum(records.filled, marked))
        return find_table(records, lenient=options.lenient)


def spell(cell: object, mark: str) -> str:
    """One Python value as text."""
    if isinstance(cell, timedelta):
        cell = cell.total_seconds()
    if isinstance(cell, float):
        # Spreadsheets show 15 digits; the rest is the noise of their arithmetic.
        is_whole = cell.is_integer() and abs(cell) < EXACT
        return str(int(cell)) if is_whole else f"{cell:.15g}".replace(".", mark)
    if isinstance(cell, bool):
        return str(cell).lower()
    if isinstance(cell, str):
        return cell
    return "" if cell is None else str(cell).removesuffix(" 00:00:00")


def read_worksheet(grid: Worksheet, options: ReadOptions) -> tuple[list[Reading], list[Note]]:
    """Every column of the sheet, and notes for the user."""
    if grid.lost_rows:
        raise InputError(_UNREAD)
    sheet = grid.table(options)
    # A formula among the titles or the totals does no harm.
    end = sheet.skipped.footers_below or np.inf
    if lines := sorted(n for n in grid.uncomputed if sheet.skipped.titles_above <= n <= end):
        raise InputError(
            f"Line {lines[0]} has a formula that was never computed. Open the workbook in a "
            "spreadsheet, have it recalculated (Ctrl+Shift+F9 in LibreOffice), and save it again."
        )
    rows = [grid.rows[line - grid.first_line] for line in sheet.lines]
    readings, plain = {}, []
    for name, column, j in zip(sheet.names, sheet.columns, sheet.positions, strict=True):
        typed = np.array([isinstance(row[j], float) for row in rows])
        text = restore(column)
        if not text.filter(typed).str.contains(".", literal=True).any():
            plain.append(gather(name, *distinct(text), sheet.lines))
            continue
        # The point in a true number is decimal, whatever the text around it suggests.
        mark = _mark_of_text(name, text, ~typed, sheet.lines, options)
        text = text.str.replace(".", mark, literal=True).zip_with(pl.Series(typed), text)
        cells = gather(name, *distinct(text), sheet.lines)
        (readings[name],) = infer([cells], ",", replace(options, decimal=mark))
    # As between semicolons, text such as 1.234 may come from a country of decimal commas.
    readings |= {reading.column.name: reading for reading in infer(plain, ";", options)}
    return [readings[name] for name in sheet.names], [*grid.notes, *sheet.notes]


def sheet_names(content: bytes) -> list[str]:
    """Of the visible sheets that hold anything."""
    return [grid.name for grid in _grids(content, None)]


def _grids(content: bytes, wanted: str | None) -> list[Worksheet]:
    """The sheets that may be meant. The first has the notes for a user who gets it."""
    import python_calamine as calamine

    try:
        archive = ZipFile(io.BytesIO(content)) if content.startswith(b"PK") else None
        if archive:
            check_unpacked_size(sum(part.file_size for part in archive.infolist()))
        is_ods = archive and "content.xml" in archive.namelist()
        outlines = inspect_ods(archive) if archive and is_ods else {}
        book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheets = [s for s in book.sheets_metadata if s.typ == calamine.SheetTypeEnum.WorkSheet]
        names = [s.name for s in sheets if s.visible == calamine.SheetVisibleEnum.Visible]
        hidden = len(sheets) - len(names)
        if named := wanted is not None and _named([s.name for s in sheets], wanted):
            names, hidden = [named], 0
        opened = (_grid(book, archive, name, outlines.get(name, Outline())) for name in names)
        grids = [grid for grid in opened if grid.rows]
    except (calamine.CalamineError, pl.exceptions.PolarsError, *_DAMAGE):
        raise InputError(
            "The file is a workbook that is damaged or has a password, or an archive of something "
            "else. Unpack it, or save the table again as .xlsx or CSV, without a password."
        ) from None
    if not grids:
        raise InputError("The sheet is empty. Give a table with a header and rows.")
    name, notes = grids[0].name, []
    if hidden:
        notes.append(Note("hidden_sheets", f"Read the sheet {name!r}, not the hidden ones."))
    if wanted is not None and not named:
        # One --sheet serves all the files of a command, and is not meant for those with no choice.
        notes.append(Note("only_sheet", f"Read the only sheet, {name!r}: none is {wanted!r}."))
    return [replace(grids[0], notes=notes), *grids[1:]]


def open_sheet(content: bytes, wanted: str | None) -> Worksheet:
    """The only sheet, or the one with the `wanted` name or number."""
    grids = _grids(content, wanted)
    if len(grids) > 1:
        cause = "has several sheets" if wanted is None else f"has no sheet {wanted!r}, but others"
        names = [grid.name for grid in grids]
        answers = {name: name for name in names} | {EVERY_SHEET: "All of them, as linked tables"}
        raise InputError(
            f"The workbook {cause} ({quoted(names, MOST_NAMED)}). Choose one with --sheet or, to "
            "synthesize them as linked tables, give --sheet '*'.",
            question=Question("Which sheet of the workbook holds the table?", "sheet", answers),
        )
    return grids[0]


def _named(names: list[str], wanted: str) -> str | None:
    choices = {str(position): name for position, name in enumerate(names, start=1)}
    choices |= {name.strip().casefold(): name for name in names} | {name: name for name in names}
    return choices.get(wanted) or choices.get(wanted.strip().casefold())


def _grid(book: Any, archive: ZipFile | None, name: str, outline: Outline) -> Worksheet:
    from python_calamine import MergedCellsNotSupported

    if archive and "xl/workbook.xml" in archive.namelist():
        outline = inspect_xlsx(archive, name)
    elif archive and "xl/workbook.bin" in archive.namelist():
        outline = inspect_xlsb(archive, name)
    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
        merged = sheet.merged_cell_ranges or []
    except MergedCellsNotSupported:
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        merged = outline.merged
    check_sheet_size(sheet.height, sheet.width)
    rows, unread = _rows(sheet)
    if unread and not _can_go(unread, rows, sheet.start[0], merged):
        raise InputError(_UNREAD)
    if not any(cell not in (None, "") for row in rows for cell in row):
        return Worksheet(name, 1, [])
    top, left = sheet.start
    for i, j, digits in ((i - top, j - left, digits) for i, j, digits in outline.padded):
        cell = rows[i][j] if 0 <= i < len(rows) and 0 <= j < len(rows[0]) else None
        if isinstance(cell, float) and cell.is_integer() and cell >= 0:
            rows[i][j] = f"{cell:0{digits}.0f}"
    # A cell merged downwards is stored in its first row only, but is meant for them all.
    for (first, j), (last, right) in merged:
        if j == right and first >= top and 0 <= j - left < len(rows[0]):
            for row in rows[first - top + 1 : last - top + 1]:
                row[j - left] = rows[first - top][j - left]
    return Worksheet(name, top + 1, rows, outline.uncomputed, bool(unread))


def _rows(sheet: Any) -> tuple[list[list[Any]], set[int]]:
    """The rows from the first filled one, and the positions of those left empty as unreadable."""
    if not sheet.height:
        return [], set()
    source = sheet.iter_rows(empty_as_none=True)
    for _ in range(sheet.start[0]):
        next(source)
    rows, unread = [], set()
    for i in range(sheet.height):
        try:
            rows.append(next(source))
        except BaseException as error:
            # calamine panics at some such dates, and a panic has no class that can be imported.
            if type(error).__name__ not in ("OverflowError", "PanicException"):
                raise
            rows.append([None] * sheet.width)
            unread.add(i)
    return rows, unread


def _can_go(unread: set[int], rows: list[list[Any]], top: int, merged: Sequence[Any]) -> bool:
    """Whether no other row needs these: none is the header, or holds a cell merged downwards."""
    above = (cell for row in rows[: min(unread)] for cell in row if cell is not None)
    starts = {first - top for (first, _), (last, _) in merged if last > first}
    return any(str(cell).strip() for cell in above) and unread.isdisjoint(starts)


def _mark_of_text(
    name: str, text: pl.Series, untyped: Bools, lines: Ints, options: ReadOptions
) -> DecimalMark:
    """The decimal mark of the numbers that were typed as text among true ones."""
    marked = untyped & text.str.contains(r"\d[.,]\d").to_numpy()
    if not marked.any():
        return "."
    cells = gather(name, *distinct(text.filter(marked)), lines[marked])
    figures = find_figures(cells)
    if not figures.readable.all():
        return "."
    return read_numbers(cells, figures, options.decimal, None)[1].decimal
