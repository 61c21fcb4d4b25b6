"""Read a table as bare cells, for differential privacy, which may learn nothing from them for free.

How a row is read depends on the options, the lines down to the header, and that row alone. So
nothing here looks for a footer, and no cell or ragged row causes a refusal.
"""

import io
import re
from codecs import BOM_UTF16_BE, BOM_UTF16_LE, BOM_UTF32_LE
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import dropwhile, islice
from typing import Any

import numpy as np
import polars as pl

from sosie.arrays import Bools
from sosie.errors import InputError
from sosie.table.columns.form import Library
from sosie.table.columns.identifiers.signs import EMAIL
from sosie.table.columns.limits import check_names, check_width
from sosie.table.columns.options import ReadOptions
from sosie.table.columns.schema import DAY
from sosie.table.files import delimited
from sosie.table.files.delimited import TextRecords, is_filled, restore, split_records
from sosie.table.files.header import header_names, named_by_figures
from sosie.table.files.layout import MOST_MARGIN_ROWS
from sosie.table.files.opening import open_table
from sosie.table.files.variables import Variable, as_times
from sosie.table.files.workbook_read import Worksheet, spell

_MARKS = {BOM_UTF32_LE: "utf-32", BOM_UTF16_LE: "utf-16", BOM_UTF16_BE: "utf-16"}
_WESTERN = {0xDC00 + b: bytes([b]).decode("cp1252", "ignore") or chr(b) for b in range(128, 256)}
"""Each byte that UTF-8 has no use for, as Python escapes it, and its own letter in cp1252."""


@dataclass(frozen=True, eq=False, repr=False)
class Raw:
    """Columns of text, with "" for no value. `ragged` marks the rows that were cut or padded.

    It `has_title` if lines above the header were skipped.
    """

    columns: dict[str, pl.Series]
    ragged: Bools
    separator: str = ","
    library: Library = "polars"
    has_title: bool = False


def read_raw(source: object, options: ReadOptions, named: Collection[str] = ()) -> Raw:
    """Read a path, the bytes of a file, or a pandas, polars or Arrow table.

    A line that holds one of the columns that the user `named` is no title.
    """
    mark = options.decimal or "."
    table = open_table(_with_objects_spelt(source, mark), options, raw=True)
    if isinstance(table, bytes):
        return _read_text(table, options.encoding, named)
    if isinstance(table, Worksheet):
        records = table.records(mark)
        top = (_trimmed(records[i].to_list()) for i in range(len(records.lines)))
        start = int(records.filled.astype(bool).argmax())
        titles = _count_titles(islice(top, start, None), named)
        return _read_rows(records, start + titles, ",", titles > 0)
    _check_header([variable.name for variable in table.variables])
    columns = {variable.name: _text(variable, mark) for variable in table.variables}
    ragged = np.zeros(len(table.variables[0].series), bool)
    return Raw(columns, ragged, library=table.origin.library)


def _read_text(content: bytes, encoding: str | None, named: Collection[str]) -> Raw:
    """The header alone gives the separator."""
    text = _decoded(content, encoding).replace("\x1a", "")
    blanks = f"{delimited.SEPARATORS} \n"
    lines = list(dropwhile(lambda line: not line.strip(blanks), io.StringIO(text, newline=None)))
    declared = lines.pop(0) if lines and delimited.DECLARATION.match(lines[0]) else ""

    def separator_of(line: str) -> str:
        return delimited.find_separator(declared + line)

    def cells_of(line: str) -> list[str]:
        records, unclosed = split_records(line, separator_of(line))
        # The name goes on in the next line.
        return [*records.cells[:-1], records.cells[-1] + "\n" * int(unclosed[0])]

    lines = lines or [""]
    titles = _count_titles(map(cells_of, lines), named)
    separator = separator_of(lines[titles])
    records, unclosed = split_records("".join(lines[titles:]), separator)
    # A name may have several lines, but a stray quote must not draw people's rows into it.
    further = [name.partition("\n")[2] for name in records[0] if "\n" in name]
    if unclosed[0] or (further and (records.widths[0] < 2 or separator in "".join(further))):
        raise InputError(
            "The header opens a quote that its line does not close. Put each name on one line."
        )
    return _read_rows(records, 0, separator, titles > 0)


def _decoded(content: bytes, encoding: str | None) -> str:
    """The encoding is the given one, or that of the byte order mark, or else UTF-8.

    No row may decide it or cause a refusal, and two keys that differ must still differ. So a byte
    that does not fit UTF-8 stands for its letter in Western Windows.
    """
    encoding = encoding or next((e for mark, e in _MARKS.items() if content.startswith(mark)), None)
    if not encoding:
        text = content.decode("utf-8-sig", "surrogateescape")
        return re.sub("[\udc80-\udcff]", lambda byte: _WESTERN[ord(byte[0])], text)
    try:
        # Some encodings can spell half a character, which polars would refuse.
        return content.decode(encoding, "replace").encode(errors="replace").decode("utf-8-sig")
    except UnicodeError:
        raise delimited.not_text(f" in {encoding}") from None


def _count_titles(lines: Iterable[list[str]], named: Collection[str]) -> int:
    """The lines above the header, told from themselves and not from the rows below.

    They have one cell each. So has the header of one column, and skipping that would put a person
    in its place. So they must be marked as a title: by `#`, by padding or by an empty line.
    """
    is_marked = follows_gap = False
    for count, line in enumerate(islice(lines, MOST_MARGIN_ROWS)):
        cells = [cell.strip() for cell in line if cell.strip()]
        if any(cell in named for cell in (*line, *cells)) or len(cells) > 1:
            # A comment may hold a separator, and the names of groups of columns leave gaps.
            is_odd = cells[0].startswith("# ") or 3 * len(cells) <= 2 * len(_trimmed(line))
            if (is_odd and not named) or (count and not (is_marked or follows_gap)):
                break
            return count
        if not count:
            is_padded = len(line) > 2 and not line[-1].strip()
            is_marked = is_padded or "".join(cells).startswith("#")
            if "".join(line).endswith("\n") or not (is_marked or " " in "".join(cells)):
                return 0
        follows_gap = not cells
    raise InputError(
        "The file seems to start with a title or a comment, and the rows cannot be read to make "
        "sure. No epsilon was spent. Remove all that is above the header or, if the first line is "
        "the header, name one of its columns in a schema."
    )


def _trimmed(cells: list[str]) -> list[str]:
    """From the first filled cell to the last. How wide a sheet is depends on every row."""
    filled = [j for j, cell in enumerate(cells) if cell.strip()]
    return cells[filled[0] : filled[-1] + 1] if filled else []


def _read_rows(records: TextRecords, header: int, separator: str, has_title: bool) -> Raw:
    """The rows below the `header` record that are not empty, in the columns that have a name.

    A cell beyond the last name makes its row ragged, which gives away a title with few cells.
    """
    positions = np.flatnonzero(is_filled(records[header])).tolist()
    names = header_names(records[header].gather(positions))
    _check_header(names)
    body = header + 1 + np.flatnonzero(records.filled[header + 1 :])
    starts, widths, width = records.starts[body], records.widths[body], positions[-1] + 1
    columns = {}
    for name, j in zip(names, positions, strict=True):
        places = pl.Series(starts + j).set(pl.Series(widths <= j), None)
        columns[name] = restore(records.cells.gather(places).fill_null(""))
    filled_before = np.append(0, np.cumsum(is_filled(records.cells)))
    overflows = filled_before[starts + widths] > filled_before[starts + np.minimum(widths, width)]
    return Raw(columns, (widths < width) | overflows, separator, has_title=has_title)


def _check_header(names: list[str]) -> None:
    if not names:
        raise InputError("The table has no header. Give a table with a header and rows.")
    check_width(len(names))
    if "\0" in "".join(names):
        raise delimited.not_text()
    if named_by_figures(names).any() or pl.Series(names).str.contains(EMAIL).any():
        raise InputError(
            "The first row looks like a person's values, and a header is released as it is. "
            "Add a header row, with a word in each name."
        )
    check_names(names)


def _with_objects_spelt(frame: Any, mark: str) -> Any:
    """pandas' columns of objects or categories as text. Arrow would infer a type from all rows."""
    if hasattr(frame, "iloc") and frame.ndim == 2:
        frame = frame.copy(deep=False)
        for j, dtype in enumerate(frame.dtypes):
            if dtype.name in ("object", "category") or getattr(dtype, "storage", "") == "python":
                cells = frame.iloc[:, j]
                pairs = zip(cells.astype(object), cells.isna(), strict=True)
                spelt = ("" if missing else spell(cell, mark) for cell, missing in pairs)
                texts = [text.encode(errors="replace").decode() for text in spelt]
                frame.isetitem(j, np.array(texts, object))
    return frame


def _text(variable: Variable, mark: str) -> pl.Series:
    """A code with a value label is read as that label, which must then be common to show."""
    name, series, dtype = variable.name, variable.series, variable.series.dtype
    if dtype.is_nested() or dtype in (pl.Binary, pl.Object):
        raise InputError(
            f"Column {name!r} holds {dtype.base_type()} values, not numbers, dates or labels. "
            "Split it into plain columns, or remove it."
        )
    if isinstance(dtype, pl.Date | pl.Datetime):
        ticks = series.to_physical().cast(pl.Int64)
        unit = getattr(dtype, "time_unit", None)
        seconds = ticks // {"ms": 10**3, "us": 10**6, "ns": 10**9}[unit] if unit else ticks * DAY
        moments = as_times(name, seconds.cast(pl.Float64).to_numpy(), "moment", raw=True)
        if zone := getattr(dtype, "time_zone", None):
            moments = moments.dt.convert_time_zone(zone)
        series = moments.dt.strftime("%Y-%m-%d %H:%M:%S").str.strip_suffix(" 00:00:00")
    elif isinstance(dtype, pl.Duration):
        series = series.dt.total_seconds(fractional=True)
    if series.dtype.is_numeric():
        text = (series.fill_nan(None) if series.dtype.is_float() else series).cast(pl.String)
        series = text.str.replace(r"\.0+$", "").str.replace(".", mark, literal=True)
    labels = {spell(c, mark): text for c, text in variable.labelling.labels.items() if text.strip()}
    return series.cast(pl.String).fill_null("").replace(labels)
