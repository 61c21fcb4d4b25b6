"""Read every column of a file or a frame."""

import io
import json
import os
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from sosie.errors import InputError
from sosie.table.cells import distinct, gather
from sosie.table.declared import as_declared
from sosie.table.form import Origin, Reading
from sosie.table.formulas import restore
from sosie.table.frames import take_apart
from sosie.table.infer import infer
from sosie.table.layout import find_table
from sosie.table.limits import check_width
from sosie.table.native import read_native
from sosie.table.numbers import NumberSpelling
from sosie.table.options import ReadOptions
from sosie.table.records import decode, split

_OTHER_FORMATS = {
    b"PK\x03\x04": "a workbook or a zip archive",
    b"\xd0\xcf\x11\xe0": "an Excel workbook",
    b"\x1f\x8b": "compressed",
    b"$FL2": "an SPSS file",
    b"<stata_dta>": "a Stata file",
    b"%PDF": "a PDF document",
}


@dataclass(frozen=True, eq=False, repr=False)
class Input:
    """Every column of a file or a frame, before any is judged an identifier."""

    readings: list[Reading]
    separator: str
    origin: Origin
    notes: list[str]


def read_input(source: object, options: ReadOptions) -> Input:
    if not isinstance(source, str | os.PathLike):
        return _load_frame(source, options)
    path = Path(source)
    content = _read_bytes(path)
    if content.startswith(b"PAR1") and (content.endswith(b"PAR1") or b"\0" in content):
        return _load_frame(_read_parquet(content), options)
    for signature, what in _OTHER_FORMATS.items():
        if content.startswith(signature):
            raise InputError(f"{str(path)!r} is {what}. Save the table as CSV or Parquet.")
    return _load_text(decode(content, options.encoding), options)


def _read_bytes(path: Path) -> bytes:
    try:
        content = path.read_bytes()
    except OSError as error:
        raise InputError(
            f"Cannot read {str(path)!r}: {error.strerror}. Give the path of a CSV or Parquet file."
        ) from None
    if not content:
        raise InputError(f"{str(path)!r} is empty. Give a table with a header and rows.")
    return content


def _read_parquet(content: bytes) -> pl.DataFrame:
    try:
        check_width(len(pl.read_parquet_schema(io.BytesIO(content))))
        frame = pl.read_parquet(io.BytesIO(content))
        metadata = pl.read_parquet_metadata(io.BytesIO(content))
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
        raise InputError("The Parquet file is damaged or cut short. Save it again.") from None
    index = _pandas_index(metadata.get("pandas", "{}"))
    return pl.DataFrame({c.name: c for c in frame.get_columns() if c.name not in index})


def _pandas_index(metadata: str) -> list[object]:
    """The columns in which pandas saved its index, which is never released."""
    try:
        return list(json.loads(metadata).get("index_columns", []))
    except (ValueError, AttributeError, TypeError):
        return []


def _load_text(text: str, options: ReadOptions) -> Input:
    records = split(text)
    sheet = find_table(records)
    _check_names(sheet.names)
    columns = []
    for name, column in zip(sheet.names, sheet.columns, strict=True):
        texts, codes = distinct(column)
        columns.append(gather(name, restore(texts), codes, sheet.lines))
    readings = infer(columns, records.separator, options)
    separator = records.separator or _separator_for(readings)
    return Input(readings, separator, Origin("polars", {}), sheet.notes)


def _load_frame(frame: object, options: ReadOptions) -> Input:
    names, columns, origin = take_apart(frame)
    if not columns or not len(columns[0]):
        raise InputError("The table has no rows. Give a table with rows.")
    _check_names(names)
    named = dict(zip(names, columns, strict=True))
    texts = [
        gather(name, *distinct(column.fill_null("")), None)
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


def _check_names(names: list[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            # By position: in a file that lacks a header, the name is somebody's value.
            first, second, *_ = (j for j, other in enumerate(names, start=1) if other == name)
            raise InputError(
                f"Columns {first} and {second} have the same name. Give each column its own."
            )
