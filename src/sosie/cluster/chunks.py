"""Cut a large input into chunks that workers can read apart."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TextIO

import numpy as np
import polars as pl

from sosie.arrays import Ints
from sosie.cluster.scratch import Scratch
from sosie.errors import InputError
from sosie.table import ReadOptions
from sosie.table.columns.limits import check_width
from sosie.table.files.delimited import cut, detect_encoding, not_text_in, split
from sosie.table.files.layout import Sheet, continue_table, find_table
from sosie.table.files.parquet import DAMAGED, pandas_index
from sosie.table.files.read import Input, read_frame, read_sheet
from sosie.table.files.write import PARQUET

TEXT = (".csv", ".tsv", ".txt")
HEAD = 2_000_000
"""Bytes from which a text file's encoding, separator and header are taken."""
MAX_QUOTED_LINES = 1_000


@dataclass(frozen=True, repr=False)
class TextInput:
    """`head` is the layout without its rows. Chunk i starts at the file's line `starts[i]`."""

    names: list[str]
    rows: int
    starts: list[int]
    head: Sheet
    separator: str
    scratch: Scratch

    def read(self, chunk: int) -> tuple[list[pl.Series], Ints]:
        text = (self.scratch.folder / f"text-{chunk}").read_bytes().decode()
        records = cut(text, self.separator or "\0")
        records = replace(records, lines=records.lines + self.starts[chunk] - 1)
        return continue_table(records, self.head, last=chunk == len(self.starts) - 1)

    def parse(self, columns: dict[str, pl.Series], lines: Ints, options: ReadOptions) -> Input:
        sheet = replace(self.head, names=list(columns), columns=list(columns.values()), lines=lines)
        return read_sheet(sheet, self.separator, options)


@dataclass(frozen=True, repr=False)
class ParquetInput:
    """Chunk i starts at row `starts[i]`."""

    names: list[str]
    rows: int
    starts: list[int]
    scan: pl.LazyFrame

    def read(self, chunk: int) -> tuple[list[pl.Series], Ints]:
        start, end = [*self.starts, self.rows][chunk : chunk + 2]
        with _reading_parquet():
            frame = self.scan.slice(start, end - start).collect()
        return [frame.get_column(name) for name in self.names], np.arange(start, end) + 1

    def parse(self, columns: dict[str, pl.Series], lines: Ints, options: ReadOptions) -> Input:
        return read_frame(pl.DataFrame(columns), options, lines)


LargeInput = TextInput | ParquetInput


def count_cells(path: Path) -> int:
    """Roughly, and 0 for a file that cannot be read in chunks or at all."""
    try:
        if path.suffix.lower() in PARQUET:
            scan = pl.scan_parquet(path, glob=False)
            return int(scan.select(pl.len()).collect().item()) * len(scan.collect_schema())
        return path.stat().st_size // 7 if path.suffix.lower() in TEXT else 0
    except (OSError, pl.exceptions.PolarsError):
        return 0


def cut_input(path: Path, options: ReadOptions, cells: int, scratch: Scratch) -> LargeInput:
    """Chunks of about so many `cells`."""
    if not path.exists():
        raise InputError(f"Cannot read {str(path)!r}: it does not exist. Give the path of a table.")
    if path.is_dir() or path.suffix.lower() in PARQUET:
        return _cut_parquet(path.resolve(), cells)
    if path.suffix.lower() not in TEXT:
        raise InputError(
            "Only CSV and Parquet are read in blocks. Convert the table to one of them."
        )
    with path.open("rb") as file:
        start = file.read(HEAD)
    encoding = options.encoding or detect_encoding(start)
    # A head of plain ASCII says nothing against accents further down.
    encoding = "utf-8" if encoding.lower() == "ascii" else encoding
    try:
        with path.open(encoding=encoding) as text:
            return _cut_text(text, cells, scratch)
    except UnicodeError:
        raise not_text_in(encoding) from None


def _cut_text(file: TextIO, cells: int, scratch: Scratch) -> TextInput:
    text = _whole_records(file, HEAD).removeprefix("\ufeff")
    records = split(text)
    sheet = find_table(records)
    size = max(1, cells * len(text) // (len(sheet.lines) * len(sheet.names)))
    file.seek(0)
    line = int(sheet.lines[0])
    starts: list[int] = []
    for _ in range(line - 1):
        file.readline()
    while text := _whole_records(file, size):
        with scratch.writing(f"text-{len(starts)}") as chunk:
            chunk.write(text.encode())
        starts.append(line)
        line += text.count("\n")
    head = replace(sheet, columns=[], lines=sheet.lines[:0], notes=[])
    return TextInput(sheet.names, line - starts[0], starts, head, records.separator, scratch)


def _whole_records(file: TextIO, size: int) -> str:
    """About `size` characters, up to a line's end that lies outside quotes."""
    lines = [file.read(size) + file.readline()]
    quotes = lines[0].count('"')
    # A lone quote inside a cell, as in 5'10", opens nothing, so the search is bounded.
    while quotes % 2 and len(lines) <= MAX_QUOTED_LINES and (line := file.readline()):
        lines.append(line)
        quotes += line.count('"')
    text = "".join(lines)
    return text if text.endswith("\n") or not text else text + "\n"


def _cut_parquet(path: Path, cells: int) -> ParquetInput:
    files = (
        [path] if path.is_file() else sorted(p for end in PARQUET for p in path.rglob(f"*{end}"))
    )
    if not files:
        raise InputError(f"The folder {str(path)!r} holds no Parquet file. Give a table.")
    with _reading_parquet():
        scan = pl.scan_parquet(files, glob=False, hive_partitioning=path.is_dir())
        index = pandas_index(pl.read_parquet_metadata(files[0]))
        names = [name for name in scan.collect_schema() if name not in index]
        rows = int(scan.select(pl.len()).collect().item())
    check_width(len(names))
    return ParquetInput(names, rows, list(range(0, rows, max(1, cells // len(names)))), scan)


@contextmanager
def _reading_parquet() -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
        raise InputError(
            f"{DAMAGED} In a folder, all files need the same columns; on a cluster, every worker "
            "must see them."
        ) from None
