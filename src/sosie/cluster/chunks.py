"""Cut a large CSV or Parquet input into chunks, runs of rows that workers can read apart."""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import TextIO

import numpy as np
import polars as pl

from sosie.arrays import Ints
from sosie.cluster.scratch import Scratch
from sosie.errors import InputError
from sosie.table import ReadOptions
from sosie.table.files.delimited import (
    SAMPLE_ROWS,
    find_separator,
    open_text,
    read_records,
    split_records,
    tokenize,
)
from sosie.table.files.formats import SIGNATURE_BYTES, find_format, read_file
from sosie.table.files.frames import take_apart
from sosie.table.files.layout import Skipped, TextTable, continue_table, find_table
from sosie.table.files.parquet import reading_parquet, scan_parquet
from sosie.table.files.read import Input, check_first_row, read_texts, read_variables
from sosie.table.files.write import PARQUET

TEXT = (".csv", ".tsv", ".txt")
HEAD = 2_000_000
"""Characters from which a text file's header, and the length of its rows, are taken. They hold
fifty rows of the widest table that is allowed, at twenty characters a cell."""
_FOLDERS = (
    " In a folder, all files need the same columns; on a cluster, every worker must see them."
)

Chunk = tuple[list[pl.Series], Ints, Skipped]
"""The columns, each row's place in the input, and what was left out."""


@dataclass(frozen=True, repr=False)
class TextInput:
    """`head` is the layout without its rows. Chunk i starts at the file's line `starts[i]`."""

    names: list[str]
    rows: int
    starts: list[int]
    head: TextTable
    separator: str
    scratch: Scratch

    def read(self, chunk: int) -> Chunk:
        text = (self.scratch.folder / f"text-{chunk}").read_bytes().decode()
        records = tokenize(text, self.separator, self.starts[chunk])
        part = continue_table(records, self.head, last=chunk == len(self.starts) - 1)
        titles = self.head.skipped.at_the_top if chunk == 0 else Skipped()
        return part.columns, part.lines, titles + part.skipped

    def parse(self, columns: dict[str, pl.Series], lines: Ints, options: ReadOptions) -> Input:
        sheet = replace(self.head, names=list(columns), columns=list(columns.values()), lines=lines)
        return read_texts(replace(sheet, skipped=Skipped()), self.separator, options)


@dataclass(frozen=True, repr=False)
class ParquetInput:
    """Chunk i starts at row `starts[i]`."""

    names: list[str]
    rows: int
    starts: list[int]
    scan: pl.LazyFrame

    def read(self, chunk: int) -> Chunk:
        start, end = [*self.starts, self.rows][chunk : chunk + 2]
        with reading_parquet(_FOLDERS):
            frame = self.scan.slice(start, end - start).collect()
        if chunk == 0:
            check_first_row(frame.get_columns())
        return frame.get_columns(), np.arange(start, end) + 1, Skipped()

    def parse(self, columns: dict[str, pl.Series], lines: Ints, options: ReadOptions) -> Input:
        return read_variables(take_apart(pl.DataFrame(columns)), options, lines)


LargeInput = TextInput | ParquetInput


def count_cells(path: Path) -> int:
    """The cells in a file, estimated for CSV from its start. 0 if it cannot be read in chunks."""
    if not path.is_file() or path.suffix.lower() not in (*TEXT, *PARQUET):
        return 0
    try:
        if _is_parquet(path):
            table = _cut_parquet(path, HEAD)
            return table.rows * len(table.names)
        start = read_file(path, HEAD // 10)
        # Only separators, quotes and line ends count, and these are ASCII in every encoding.
        text = start.replace(b"\0", b"").decode("ascii", "ignore")
        text = io.StringIO(text, newline=None).getvalue()
        records, _ = split_records(text, find_separator(text))
        return round(len(records.cells) * path.stat().st_size / len(start))
    except InputError:
        return 0


def cut_input(path: Path, options: ReadOptions, cells: int, scratch: Scratch) -> LargeInput:
    """Chunks of about so many `cells`."""
    if path.is_dir() or _is_parquet(path):
        return _cut_parquet(path.resolve(), cells)
    with path.open("rb") as binary, open_text(binary, options.encoding) as file:
        return _cut_text(file, options, cells, scratch)


def _is_parquet(path: Path) -> bool:
    kind = find_format(read_file(path, SIGNATURE_BYTES), path)
    if kind not in ("text", "parquet") or not path.is_file():
        raise InputError(
            "Only CSV and Parquet files are read in blocks. Convert the table to one of them."
        )
    return kind == "parquet"


def _cut_text(file: TextIO, options: ReadOptions, cells: int, scratch: Scratch) -> TextInput:
    separator = find_separator(file.read(HEAD), options.within_cells)
    file.seek(0)
    text = read_records(file, HEAD, separator)
    sheet = find_table(tokenize(text, separator))
    rows = max(cells / len(sheet.names), 4 * SAMPLE_ROWS)
    file.seek(0)
    starts = [sheet.first_line]
    for _ in range(sheet.first_line - 1):
        file.readline()
    for chunk in _chunks(file, int(rows * len(text) / len(sheet.lines)), separator):
        with scratch.writing(f"text-{len(starts) - 1}") as saved:
            saved.write(chunk.encode())
        starts.append(starts[-1] + chunk.count("\n"))
    head = replace(sheet, columns=[], lines=sheet.lines[:0])
    return TextInput(sheet.names, starts[-1] - starts[0], starts[:-1], head, separator, scratch)


def _chunks(file: TextIO, size: int, separator: str) -> Iterator[str]:
    """The last one has rows enough to hold all the totals and footnotes."""
    held = read_records(file, size, separator)
    while text := read_records(file, size, separator):
        if any(islice(re.finditer(r"\w.*", text), SAMPLE_ROWS, None)):
            yield held
            held = ""
        held += text
    yield held


def _cut_parquet(path: Path, cells: int) -> ParquetInput:
    files = (
        [path] if path.is_file() else sorted(p for end in PARQUET for p in path.rglob(f"*{end}"))
    )
    if not files:
        raise InputError(f"The folder {str(path)!r} holds no Parquet file. Give a table.")
    with reading_parquet(_FOLDERS):
        scan = scan_parquet(files, partitioned=path.is_dir())
        names, rows = scan.collect_schema().names(), int(scan.select(pl.len()).collect().item())
    return ParquetInput(names, rows, list(range(0, rows, max(1, cells // len(names)))), scan)
