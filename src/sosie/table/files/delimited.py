"""Cut a delimited file into records and cells, keeping each record's physical line."""

import re
from dataclasses import dataclass

import chardet
import numpy as np
import polars as pl

from sosie.arrays import Ints
from sosie.errors import InputError

SEPARATORS = ",;\t|"
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
_QUOTED = r'"(?:[^"]|"")*"'
_SAMPLE_LINES = 60
_SAMPLE_CHARACTERS = 40_000


@dataclass(frozen=True, eq=False, repr=False)
class Records:
    """Record `i` starts on line `lines[i]` and has `widths[i]` cells, from `cells[starts[i]]`.

    `filled[i]` counts those that are not blank.
    """

    separator: str
    cells: pl.Series
    starts: Ints
    widths: Ints
    filled: Ints
    lines: Ints

    def __getitem__(self, record: int) -> pl.Series:
        return self.cells.slice(int(self.starts[record]), int(self.widths[record]))


def detect_encoding(content: bytes) -> str:
    found = chardet.detect(content, include_encodings=_ENCODINGS, max_bytes=len(content))
    return found["encoding"] or "utf-8"


def not_text_in(encoding: str) -> InputError:
    return InputError(
        f"The file is not text in {encoding}. "
        "Save it as CSV in UTF-8, or name its encoding with --encoding."
    )


def decode(content: bytes, encoding: str | None) -> str:
    """The file's text, with every line ended by a line feed."""
    encoding = encoding or detect_encoding(content)
    try:
        text = content.decode(encoding)
    except UnicodeError:
        raise not_text_in(encoding) from None
    if "\0" in text:
        raise InputError("The file is not text. Save it as CSV in UTF-8, or give --encoding.")
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    return text.rstrip("\x1a").removesuffix("\n") + "\n"


def split(text: str, within_cells: str = "") -> Records:
    # Excel reads a first line such as "sep=;" as a declaration, not as a row.
    if declared := re.match(rf'"?sep=([{SEPARATORS}])"?\n', text):
        return cut(text[declared.end() - 1 :], declared[1])
    return cut(text, _find_separator(text, within_cells))


def _find_separator(text: str, within_cells: str) -> str:
    """The separator, or NUL (which no text holds) for a file of one column."""
    lines = text[:_SAMPLE_CHARACTERS].split("\n")
    sample = "\n".join([line for line in lines[:-1] or lines if line.strip()][:_SAMPLE_LINES])
    bare = re.sub(_QUOTED, "x", sample).split("\n")
    marks = [
        mark for mark in SEPARATORS if mark not in within_cells and _could_separate(mark, bare)
    ]
    if len(marks) < 2:
        return marks[0] if marks else "\0"
    import clevercsv

    dialect = clevercsv.Detector().detect(sample + "\n", delimiters=marks)
    return str(dialect.delimiter) if dialect is not None and dialect.delimiter else marks[0]


def _could_separate(mark: str, lines: list[str]) -> bool:
    """Whether the mark splits most lines and a header, which a decimal comma does not."""
    holding = [line for line in lines if mark in line]
    if len(holding) * 2 <= len(lines):
        return False
    return mark != "," or mark in lines[0] or bool(re.search(r"[^\W\d]|,.*,", holding[0]))


def cut(text: str, separator: str) -> Records:
    # polars' own reader pads short rows and cannot name a physical line, hence these patterns.
    whole = pl.Series([text])
    if '"' in text:
        mark = rf"\x{ord(separator):02x}"
        cell = rf"(?: *{_QUOTED} *|[^{mark}\n]*)"
        records = whole.str.extract_all(rf"{cell}(?:{mark}{cell})*\n")[0]
        heights = records.str.count_matches("\n", literal=True).to_numpy().astype(np.int64)
        rows = records.str.extract_all(rf"{cell}[{mark}\n]")
        cells = rows.explode().str.head(-1)
    else:
        rows = whole.str.head(-1).str.split("\n")[0].str.split(separator)
        heights = np.ones(len(rows), dtype=np.int64)
        cells = rows.explode()
    widths = rows.list.len().to_numpy().astype(np.int64)
    starts = np.cumsum(widths) - widths
    lines = np.cumsum(heights) - heights + 1
    bare = cells.str.strip_chars()
    filled = np.add.reduceat((bare != "").to_numpy(), starts, dtype=np.int64)
    if '"' in text:
        opened = bare.str.starts_with('"') & (bare.str.count_matches('"', literal=True) % 2 == 1)
        if opened.any():
            line = lines[np.searchsorted(starts, opened.arg_true()[0], side="right") - 1]
            raise InputError(f"Line {line} opens a quote that is never closed. Close or remove it.")
        # Quotes around every empty cell are an empty row; `""` alone is a row of missing values.
        empty = np.add.reduceat((bare == '""').to_numpy(), starts, dtype=np.int64)
        filled = np.where((empty == 1) & (filled == 1), 1, filled - empty)
        inner = bare.str.slice(1).str.head(-1).str.replace_all('""', '"', literal=True)
        cells = inner.zip_with(bare.str.contains(f"^{_QUOTED}$"), cells)
    return Records(separator.replace("\0", ""), cells, starts, widths, filled, lines)
