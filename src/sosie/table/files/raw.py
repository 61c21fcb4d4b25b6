"""Read a table as bare cells, for a method that may learn nothing from them for free.

How a row is read depends on the options, the lines down to the header, and that row alone. So
nothing here looks for an encoding or a footer, and no cell or ragged row causes a refusal.
"""

import codecs
import csv
import datetime
import io
import math
import os
import re
import threading
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, dropwhile, islice
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from sosie.arrays import Bools, Floats
from sosie.errors import InputError, require_extra
from sosie.table.columns.form import Library
from sosie.table.columns.identifiers.signs import EMAIL
from sosie.table.columns.limits import check_names, check_width
from sosie.table.columns.options import ReadOptions
from sosie.table.columns.schema import DAY
from sosie.table.files.delimited import SEPARATORS, restore
from sosie.table.files.formats import (
    PACKAGES,
    RENAMED,
    STATA,
    Package,
    find_format,
    read_file,
    unpack_r,
)
from sosie.table.files.frames import take_apart
from sosie.table.files.layout import FIGURE, header_names, numbering
from sosie.table.files.parquet import read_parquet
from sosie.table.files.spss_stata_read import YEARS_1_TO_9999, open_labelled
from sosie.table.files.workbook_read import open_sheet

_BATCH_ROWS = 10_000
_MOST_TITLE_LINES = 20
_CELL_LIMIT = threading.Lock()
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_WESTERN = {0xDC00 + byte: bytes([byte]).decode("cp1252", "replace") for byte in range(128, 256)}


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
    if not isinstance(source, bytes | str | os.PathLike):
        return _read_frame(source, mark)
    path = None if isinstance(source, bytes) else Path(source)
    content = source if isinstance(source, bytes) else read_file(Path(source))
    kind = find_format(content, path)
    if kind == "workbook":
        return _read_workbook(content, options.sheet, mark, named)
    if kind == "parquet":
        return replace(_read_frame(read_parquet(content), mark), library="polars")
    if kind == "r":
        return _read_r(unpack_r(content), options, mark)
    if kind in PACKAGES:
        frame, meta, labels, _ = open_labelled(content, path, kind, options, raw=True)
        return _read_variables(frame, meta, labels, PACKAGES[kind], mark)
    return _read_text(_decoded(content, options.encoding), mark, named)


def _decoded(content: bytes, encoding: str | None) -> str:
    """UTF-8 unless told otherwise, with any byte that does not fit it read as Western Windows."""
    encoding = encoding or next((e for mark, e in _MARKS.items() if content.startswith(mark)), None)
    if encoding:
        try:
            return content.decode(encoding, "replace").encode(errors="replace").decode("utf-8-sig")
        except UnicodeError:
            raise InputError(
                f"Tables are not read as {encoding}. Give another --encoding."
            ) from None
    text = content.decode("utf-8-sig", "surrogateescape")
    return re.sub("[\udc80-\udcff]", lambda byte: _WESTERN[ord(byte[0])], text)


def _read_text(text: str, mark: str, named: Collection[str]) -> Raw:
    lines = io.StringIO(text.replace("\x1a", ""), newline=None).readlines()
    lines = list(dropwhile(lambda line: not line.strip(f"{SEPARATORS} \n"), lines))
    declared = re.fullmatch(f'"?sep=([{SEPARATORS}])"?\n', "".join(lines[:1]))
    lines = lines[bool(declared) :] or [""]

    def separator_of(line: str) -> str:
        unquoted = re.sub('"[^"]*"', "", line)
        usual = max(";\t|," if mark == "," else ",;\t|", key=unquoted.count)
        return declared[1] if declared else usual

    # The limit would make a long cell break its row, and it can only be set for the whole process.
    with _CELL_LIMIT:
        limit = csv.field_size_limit(2**31 - 1)
        try:
            top = (next(csv.reader([line], delimiter=separator_of(line)), []) for line in lines)
            titles = _count_titles(top, named)
            del lines[:titles]
            first = lines[0]
            separator = separator_of(first)
            records = _records(lines, separator)
            header = next(records, [])
            _check_quotes(header, first, separator)
            return replace(_read_rows(header, records, separator), has_title=titles > 0)
        finally:
            csv.field_size_limit(limit)


def _count_titles(lines: Iterable[list[str]], named: Collection[str]) -> int:
    """The lines above the header, told from themselves and not from the rows below.

    They have one cell each. So has the header of one column, and skipping that would put a person
    in its place. So they must be marked as a title: by `#`, by padding or by an empty line.
    """
    is_marked = follows_gap = False
    for count, line in enumerate(islice(lines, _MOST_TITLE_LINES)):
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
            # An open quote leaves the line break in the cell: the name goes on in the next line.
            if "".join(line).endswith("\n") or not (is_marked or " " in "".join(cells)):
                return 0
        follows_gap = not cells
    raise InputError(
        "The file seems to start with a title or a comment, and the rows cannot be read to make "
        "sure. No epsilon was spent. Remove all that is above the header or, if the first line is "
        "the header, name one of its columns in a schema."
    )


def _trimmed(cells: list[str]) -> list[str]:
    """From the first filled cell to the last."""
    filled = [j for j, cell in enumerate(cells) if cell.strip()]
    return cells[filled[0] : filled[-1] + 1] if filled else []


def _records(lines: list[str], separator: str) -> Iterator[list[str]]:
    """Where quotes do not pair up, each line is a record, so that none swallows its neighbours."""
    dialect: dict[str, Any] = {"delimiter": separator, "skipinitialspace": True}
    done = 0
    while done < len(lines):
        start = done
        reader = csv.reader((lines[i] for i in range(start, len(lines))), strict=True, **dialect)
        try:
            for record in reader:
                done = start + reader.line_num
                yield record
        except csv.Error:
            # The line that broke an earlier one's quote may well be sound.
            end = max(start + reader.line_num - 1, done + 1)
            for line in lines[done:end]:
                yield from csv.reader([line.rstrip("\n")], **dialect)
            done = end


def _check_quotes(header: list[str], line: str, separator: str) -> None:
    """A name may have several lines, but a stray quote must not draw people's rows into it."""
    first = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    if not (first and first[-1].endswith("\n")):
        return
    further = [name.partition("\n")[2] for name in header if "\n" in name]
    if len(header) < 2 or not further or separator in "".join(further):
        raise InputError(
            "The header opens a quote that its line does not close. Put each name on one line."
        )


def _read_rows(header: Sequence[str], rows: Iterable[list[str]], separator: str) -> Raw:
    """Columns without a name are left out, and so are rows without a cell.

    A cell beyond the last name makes its row ragged, which gives away a title with few cells.
    """
    names = header_names(pl.Series(header, dtype=pl.String))
    named = {j: name for j, name in enumerate(names) if name}
    _check_header(list(named.values()))
    width, ragged = max(named) + 1, []

    def fitted() -> Iterator[list[str]]:
        for row in rows:
            if row == [""] or any(map(str.strip, row)):
                ragged.append(len(row) < width or any(map(str.strip, row[width:])))
                yield row if len(row) == width else (row + [""] * width)[:width]

    batches: dict[int, list[pl.Series]] = {j: [pl.Series(dtype=pl.String)] for j in named}
    body = fitted()
    while batch := list(zip(*islice(body, _BATCH_ROWS), strict=True)):
        for j, parts in batches.items():
            parts.append(restore(pl.Series(batch[j], dtype=pl.String)))
    columns = {name: pl.concat(batches[j]) for j, name in named.items()}
    return Raw(columns, np.array(ragged, bool), separator)


def _check_header(names: list[str]) -> None:
    if not names:
        raise InputError("The table has no header. Give a table with a header and rows.")
    check_width(len(names))
    header = pl.Series(names, dtype=pl.String)
    if "\0" in "".join(names):
        raise InputError("The file is not text. Save it as CSV in UTF-8, or give --encoding.")
    figures = header.str.contains(FIGURE).to_numpy() & ~numbering(names)
    if figures.any() or header.str.contains(EMAIL).any():
        raise InputError(
            "The first row looks like a person's values, and a header is released as it is. "
            "Add a header row, with a word in each name."
        )
    check_names(names)


def _read_workbook(content: bytes, sheet: str | None, mark: str, named: Collection[str]) -> Raw:
    grid = open_sheet(content, sheet, raw=True)[0]
    spelt = ([_spelt(cell, mark) for cell in row] for row in grid.rows)
    rows = dropwhile(lambda row: not any(map(str.strip, row)), spelt)
    top = list(islice(rows, _MOST_TITLE_LINES)) or [[]]
    # How wide the sheet is depends on every row, so only named columns count.
    titles = _count_titles(map(_trimmed, top), named)
    header, *below = top[titles:]
    kept = [j for j, name in enumerate(header) if name.strip()]
    beside = slice(max(kept, default=0) + 1, None)
    body = (
        cells + row[beside] for row in chain(below, rows) if any(cells := [row[j] for j in kept])
    )
    return replace(_read_rows([header[j] for j in kept], body, ","), has_title=titles > 0)


def _read_frame(frame: Any, mark: str) -> Raw:
    """Types and lists of categories are dropped: they are often inferred from the rows."""
    if hasattr(frame, "iloc") and frame.ndim == 2:
        frame = frame.copy(deep=False)
        for j, dtype in enumerate(frame.dtypes):
            if dtype.name in ("object", "category") or getattr(dtype, "storage", "") == "python":
                cells = frame.iloc[:, j]
                pairs = zip(cells.astype(object), cells.isna(), strict=True)
                spelt = ["" if missing else _spelt(cell, mark) for cell, missing in pairs]
                frame.isetitem(j, np.array(spelt, object))
    names, columns, origin = take_apart(frame, raw=True)
    _check_header(names)
    texts = [_text(name, column, mark) for name, column in zip(names, columns, strict=True)]
    ragged = np.zeros(len(texts[0]), bool)
    return Raw(dict(zip(names, texts, strict=True)), ragged, library=origin.library)


def _read_variables(
    frame: pl.DataFrame,
    meta: Any,
    labels: Mapping[str, Mapping[Any, str]],
    package: Package,
    mark: str,
) -> Raw:
    names, columns = [], []
    for series in frame:
        renamed = RENAMED.fullmatch(meta.column_names_to_labels.get(series.name) or "")
        names.append(renamed[1] if renamed else series.name)
        if meta.readstat_variable_types[series.name] == "float":
            series = series.cast(pl.Float32)
        text = _text(names[-1], series, mark)
        if series.dtype.is_numeric():
            shown = meta.original_variable_types.get(series.name) or ""
            dates = _stored_dates(series.cast(pl.Float64).to_numpy(), shown, package)
            text = text if dates is None else dates.fill_null(text)
        columns.append(_labelled(text, labels.get(series.name, {}), mark))
    _check_header(names)
    return Raw(dict(zip(names, columns, strict=True)), np.zeros(frame.height, bool))


def _read_r(content: bytes, options: ReadOptions, mark: str) -> Raw:
    require_extra("stats-formats", "The R format")
    from sosie.table.files.rds_read import read_rds

    variables = read_rds(content, options, raw=True)[0]
    _check_header([variable.name for variable in variables])
    columns = {
        v.name: _labelled(_text(v.name, v.series, mark), v.labelling.labels, mark)
        for v in variables
    }
    return Raw(columns, np.zeros(len(variables[0].series), bool))


def _labelled(text: pl.Series, labels: Mapping[Any, str], mark: str) -> pl.Series:
    """A code with a value label is read as that label, which must then be common to show."""
    return text.replace({_spelt(c, mark): label for c, label in labels.items() if label.strip()})


def _stored_dates(values: Floats, shown: str, package: Package) -> pl.Series | None:
    """Numbers as the dates or times that their display format makes them, if it does."""
    values = values.clip(-1e18, 1e18)
    if re.match(package.clocks, shown):
        seconds = values * package.tick
        within = np.where((seconds >= 0) & (seconds < DAY), seconds, np.nan)
        return _moments(within, "%H:%M:%S")
    monthly = re.match(package.months, shown)
    if monthly and package is STATA:
        values = (values + 0.5) * 365.2425 / 12
    if re.match(package.moments, shown):
        return _moments(values * package.tick + package.epoch)
    if monthly or re.match(package.dates, shown):
        return _moments(values * package.day + package.epoch, "%Y-%m" if monthly else "%Y-%m-%d")
    return None


def _text(name: str, series: pl.Series, mark: str) -> pl.Series:
    dtype = series.dtype
    if dtype.is_nested() or dtype in (pl.Binary, pl.Object):
        raise InputError(
            f"Column {name!r} holds {dtype.base_type()} values, not numbers, dates or labels. "
            "Split it into plain columns, or remove it."
        )
    if isinstance(dtype, pl.Date):
        series = _moments(series.to_physical().cast(pl.Float64).to_numpy() * DAY)
    elif isinstance(dtype, pl.Datetime):
        ticks = series.to_physical() // {"ms": 10**3, "us": 10**6, "ns": 10**9}[dtype.time_unit]
        series = _moments(ticks.cast(pl.Float64).to_numpy(), zone=dtype.time_zone)
    elif isinstance(dtype, pl.Duration):
        series = series.dt.total_seconds(fractional=True)
    if series.dtype.is_numeric():
        text = (series.fill_nan(None) if series.dtype.is_float() else series).cast(pl.String)
        series = text.str.replace(r"\.0+$", "").str.replace(".", mark, literal=True)
    return series.cast(pl.String).fill_null("")


def _moments(
    seconds: Floats, pattern: str = "%Y-%m-%d %H:%M:%S", zone: str | None = None
) -> pl.Series:
    """Seconds since 1970 as text, and null outside the calendar."""
    low, high = YEARS_1_TO_9999
    known = np.where((seconds >= low) & (seconds <= high), np.floor(seconds), np.nan)
    moments = (pl.Series(known, nan_to_null=True).cast(pl.Int64) * 1_000).cast(pl.Datetime("ms"))
    local = moments.dt.convert_time_zone(zone) if zone else moments
    return local.dt.strftime(pattern).str.strip_suffix(" 00:00:00")


def _spelt(cell: object, mark: str) -> str:
    """One Python value, as `_text` spells a column of its type."""
    if isinstance(cell, datetime.timedelta):
        cell = cell.total_seconds()
    if isinstance(cell, float | np.floating):
        return "" if math.isnan(cell) else str(cell).removesuffix(".0").replace(".", mark)
    if isinstance(cell, datetime.datetime):
        return str(cell)[:19].removesuffix(" 00:00:00")
    text = str(cell).lower() if isinstance(cell, bool | np.bool_) else str(cell)
    return "" if cell is None else text.encode(errors="replace").decode()
