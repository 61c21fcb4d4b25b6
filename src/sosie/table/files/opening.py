"""Open a file of any format, or a frame, as one of three things: text, a sheet or typed columns.

To read one more format, give its name and first bytes in `formats.py`, and its reader here. The
reader must honour `raw`, on which the guarantee of `--epsilon` rests.
"""

import os
from pathlib import Path

from sosie.errors import require_extra
from sosie.table.columns.form import Origin
from sosie.table.columns.options import ReadOptions
from sosie.table.files.formats import PACKAGES, find_format, read_file, unpack_r
from sosie.table.files.frames import take_apart
from sosie.table.files.parquet import read_parquet
from sosie.table.files.spss_stata_read import read_labelled
from sosie.table.files.variables import TypedTable
from sosie.table.files.workbook_read import Worksheet, open_sheet


def open_table(
    source: object, options: ReadOptions, *, raw: bool = False
) -> bytes | Worksheet | TypedTable:
    """Open a path, the bytes of a file, or a pandas, polars or Arrow table. CSV stays bytes.

    With `raw`, no row bears on how another is read, and no cell causes a refusal.
    """
    if not isinstance(source, bytes | str | os.PathLike):
        return take_apart(source, raw=raw)
    path = None if isinstance(source, bytes) else Path(source)
    content = source if isinstance(source, bytes) else read_file(Path(source))
    kind = find_format(content, path)
    if kind == "workbook":
        return open_sheet(content, options.sheet)
    if kind == "parquet":
        table = take_apart(read_parquet(content), raw=raw)
        return TypedTable(table.variables, Origin("polars", table.origin.columns))
    if kind == "r":
        unpacked = unpack_r(content)
        require_extra("stats-formats", "The R format")
        from sosie.table.files.rds_read import read_rds

        return read_rds(unpacked, options.encoding, raw=raw)
    if kind in PACKAGES:
        return read_labelled(content, path, kind, options.encoding, raw=raw)
    return content
