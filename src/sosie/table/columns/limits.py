"""The sizes and shapes at which a table is refused at once."""

from collections import Counter

from sosie.errors import InputError

MAX_COLUMNS = 2_000
"""A judgement. Several steps compare every pair of columns."""
MOST_CELLS = 30_000_000
"""Of a job that blocks cannot do, such as linked tables, which is done in memory. The values take
240 MB as numbers, and a run holds several copies and a pool."""
MAX_CELL_BYTES = 32_767
"""Excel's limit for a cell, so that any table can be written in any format."""
MAX_UNPACKED_BYTES = 500_000_000
"""A judgement. Workbooks and R files are unpacked whole, and must fit in a laptop's memory."""
MAX_SHEET_CELLS = 20_000_000
"""The same for a sheet, whose empty cells take memory too."""
MAX_EXCEL_ROWS = 1_048_575
"""The 2**20 rows of a sheet, less the header."""


def check_width(columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(
            f"The table has {columns:,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Keep only those that you need."
        )


def check_names(names: list[str]) -> None:
    for position, name in enumerate(names, start=1):
        if len(name.encode(errors="replace")) > MAX_CELL_BYTES:
            raise InputError(
                f"The name of column {position} has over {MAX_CELL_BYTES:,} bytes, which is the "
                "limit. Shorten it."
            )
    for name, count in Counter(names).items():
        if count > 1:
            # By position: in a file that lacks a header, the name is somebody's value.
            first, second, *_ = (j for j, other in enumerate(names, start=1) if other == name)
            raise InputError(
                f"Columns {first} and {second} have the same name. Give each column its own."
            )


def check_unpacked_size(size: int) -> None:
    if size > MAX_UNPACKED_BYTES:
        raise InputError(
            f"The file unpacks to over {MAX_UNPACKED_BYTES // 10**6} MB, which is the limit. "
            "Save the table as CSV or Parquet."
        )


def check_sheet_size(rows: int, columns: int) -> None:
    check_width(columns)
    if rows * columns > MAX_SHEET_CELLS:
        raise InputError(
            f"A sheet spans {rows:,} rows and {columns:,} columns, and the limit is "
            f"{MAX_SHEET_CELLS:,} cells. Clear any stray cell far from the table, or save as CSV."
        )


def check_excel_rows(rows: int) -> None:
    if rows > MAX_EXCEL_ROWS:
        raise InputError(
            f"The output would have {rows:,} rows, and Excel's limit is {MAX_EXCEL_ROWS:,}. "
            "Write .csv or .parquet."
        )


def check_cell_length(name: str, longest: int) -> None:
    if longest > MAX_CELL_BYTES:
        raise InputError(
            f"Column {name!r} has a cell of over {MAX_CELL_BYTES:,} bytes, which is the limit. "
            "Shorten it, or remove the column."
        )
