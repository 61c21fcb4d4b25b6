"""Turn the bytes of a CSV file into cells, and keep cells from running as formulas.

chardet finds the encoding and CleverCSV the separator, each from the sample that it is handed.
"""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import BinaryIO, TextIO

import numpy as np
import polars as pl

from sosie.arrays import Bools, Ints
from sosie.errors import InputError, Question
from sosie.table.columns.limits import MAX_CELL_BYTES

SEPARATORS = ",;\t|"
DECLARATION = re.compile(f'"?sep=([{SEPARATORS}])"?(?=\n)')
"""Excel reads a first line such as `sep=;` as a declaration, not as a row."""
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
"""Those that are read without --encoding. Given all, chardet takes `25°C` for Chinese."""
_SCRIPTS = {
    "cp1252": "Western European",
    "cp1250": "Central European",
    "cp1257": "Baltic",
    "cp1251": "Cyrillic",
    "cp1253": "Greek",
    "cp1254": "Turkish",
    "mac-roman": "Western European, on an old Mac",
}
_SAMPLE_BYTES = 2**26
"""A file's first accent may come late, and chardet reads so much in a tenth of a second. If it
comes later still, and is not in UTF-8, the file is refused."""
SAMPLE_ROWS = 50
"""Fifty rows show how a table is written: enough to outnumber its titles, and quickly read."""
_QUOTED = ' *"(?:[^"]|"")*'
"""A cell in quotes, up to the closing one. Within it, a quote is written twice."""


@dataclass(frozen=True, eq=False, repr=False)
class TextRecords:
    """The rows of a file or a sheet, before any is taken for a title, the header or a person.

    Record `i` starts on line `lines[i]` and has `widths[i]` cells, from `cells[starts[i]]`.
    `filled[i]` counts those that are not blank.
    """

    cells: pl.Series
    starts: Ints
    widths: Ints
    filled: Ints
    lines: Ints

    def __getitem__(self, record: int) -> pl.Series:
        return self.cells.slice(int(self.starts[record]), int(self.widths[record]))

    def column(self, records: Ints, position: int) -> pl.Series:
        """The cell at this position of each of these records, which must all have one."""
        return self.cells.gather(self.starts[records] + position)

    def columns(self, records: Ints, width: int) -> list[pl.Series]:
        return [self.column(records, position) for position in range(width)]


def is_filled(cells: pl.Series) -> Bools:
    return (cells.str.strip_chars() != "").to_numpy()


@contextmanager
def open_text(file: BinaryIO, encoding: str | None) -> Iterator[TextIO]:
    """The file as text, in the encoding of its start if none is given. Lines end in a line feed."""
    import chardet

    # The byte beyond the limit tells chardet that the last character may be cut short.
    start = file.read(_SAMPLE_BYTES + 1)
    if not encoding:
        found = chardet.detect(start, include_encodings=_ENCODINGS, max_bytes=_SAMPLE_BYTES)
        # UTF-8 includes ASCII, and is what the rest of a file most likely has.
        encoding = (found["encoding"] or "ascii").replace("ascii", "utf-8")
        # Files joined from two systems have accents of both, and no encoding reads them all.
        if "1252" in encoding and re.search(rb"[\xc2\xc3][\x80-\xbf]", start):
            raise not_text(" in utf-8 throughout")
    del start
    file.seek(0)
    try:
        with io.TextIOWrapper(file, encoding) as text:
            yield text
    except UnicodeError:
        raise not_text(f" in {encoding}") from None


def not_text(encoding: str = "") -> InputError:
    return InputError(
        f"The file is not text{encoding}. "
        "Save it as CSV in UTF-8, or name its encoding with --encoding.",
        question=Question("In which script was the file saved?", "encoding", _SCRIPTS),
    )


def find_separator(text: str, within_cells: str = "") -> str:
    """The separator that the text declares, or else the one that makes its rows most regular
    and its cells most like values.

    It is none of the marks that may stand `within_cells`.
    """
    if declared := DECLARATION.match(text.removeprefix("\ufeff")):
        return declared[1]
    sample = "\n".join(text[:MAX_CELL_BYTES].replace("\0", "").split("\n")[:SAMPLE_ROWS])
    # A tie goes to the first. The comma is the likeliest to be part of a cell, so it comes last.
    marks = [
        mark for mark in reversed(SEPARATORS) if mark in f"{sample}," and mark not in within_cells
    ]
    if len(marks) == 1:  # Loading CleverCSV takes longer than reading most files.
        return marks[0]
    from clevercsv.consistency import ConsistencyDetector
    from clevercsv.dialect import SimpleDialect

    dialects = [SimpleDialect(mark, '"', "") for mark in marks]
    scores = ConsistencyDetector(skip=False).compute_consistency_scores(sample, dialects)
    # CleverCSV alone prefers the marks within a column of long lists, which the header lacks. So a
    # mark that every line has equally often counts double.
    even = {m for m in marks if len({line.count(m) for line in sample.splitlines()}) == 1}
    best = max(dialects, key=lambda own: (scores[own].Q or 0) * (1 + (own.delimiter in even)))
    return str(best.delimiter)


def read_records(file: TextIO, size: int, separator: str) -> str:
    """About `size` characters of the file, up to a line end that is not within quotes."""

    def open_cell(text: str) -> str:
        pattern = f'(?:^|[{separator}\n]){_QUOTED}(?:"|$)'
        last: str = pl.Series([text]).str.extract_all(pattern).list.last()[0] or ""
        return last if last.endswith("\n") else ""

    parts = [file.read(size) + file.readline()]
    cell = open_cell(parts[0])
    while 0 < len(cell) <= MAX_CELL_BYTES and (line := file.readline()):
        parts.append(line)
        cell = open_cell(cell + line)
    return "".join(parts)


def tokenize(text: str, separator: str, first_line: int = 1) -> TextRecords:
    """The records of a file or of a part of it. What is no sound CSV is refused."""
    if "\0" in text:
        raise not_text()
    text = text.removeprefix("\ufeff").rstrip("\x1a")
    if first_line == 1 and (declared := DECLARATION.match(text)):
        text = text[declared.end() :]
    # Spaces may be part of a column's name, so they are skipped only where quotes follow them.
    spaced = ' "' in text and bool(re.search(f'(?m)(^|[{separator}]) +"', text))
    records, unclosed = split_records(text, separator, first_line, skip_spaces=spaced)
    if unclosed.any():
        raise InputError(
            f"Line {records.lines[unclosed.argmax()]} opens a quote that is never closed, or has "
            f"a cell over the limit of {MAX_CELL_BYTES:,} bytes. Close it, or shorten the cell."
        )
    return records


def split_records(
    text: str, separator: str, first_line: int = 1, *, skip_spaces: bool = True
) -> tuple[TextRecords, Bools]:
    """The records, and which of them open a quote without closing it.

    A cell spans lines only if it is wholly in quotes, so a stray quote swallows no other row.
    Any other quotes are part of the text.

    >>> records, unclosed = split_records('"a,b","Big" Joe\\n"c,d', ",")
    >>> records.cells.to_list(), unclosed.tolist()
    (['a,b', '"Big" Joe', '"c', 'd'], [False, True])
    """
    end = f"[{separator}\n]"
    pattern = f'{_QUOTED}" *{end}|(?: *"[^"\n]*")?[^{separator}\n]*{end}'
    written = pl.Series([text.removesuffix("\n") + "\n"]).str.extract_all(pattern)[0]
    widths = np.diff(written.str.ends_with("\n").arg_true().to_numpy().astype(np.int64), prepend=-1)
    starts, cells = np.cumsum(widths) - widths, written.str.head(-1)

    def count(values: Bools | Ints) -> Ints:
        return np.add.reduceat(values, starts, dtype=np.int64)

    quoted = unclosed = breaks = np.zeros_like(widths)
    cells = cells.str.strip_chars_start(" ") if skip_spaces else cells
    if '"' in text:
        is_quoted = cells.str.contains(f'^{_QUOTED}" *$')
        quoted = count(is_quoted.to_numpy())
        unclosed = count(cells.str.contains(f"^{_QUOTED}$").to_numpy())
        breaks = count(cells.str.count_matches("\n", literal=True).to_numpy())
        inner = cells.str.strip_chars(" ").str.slice(1).str.head(-1)
        cells = inner.str.replace_all('""', '"', literal=True).zip_with(is_quoted, cells)
    # Quotes around every empty cell are an empty row; `""` alone is a row of missing values.
    filled = np.maximum(count(is_filled(cells)), quoted == 1)
    lines = first_line + np.arange(len(starts)) + np.cumsum(breaks) - breaks
    return TextRecords(cells, starts, widths, filled, lines), unclosed > 0


# Text that already has apostrophes gets one more, so that `disarm` can be undone exactly.
_FORMULA = r"(['\s]*[=+@-])"
_NEGATIVE_NUMBER = r"^-[0-9]+([.,][0-9]+)?$"


def disarm(text: pl.Series) -> pl.Series:
    """Put an apostrophe before whatever a spreadsheet would compute.

    >>> disarm(pl.Series(["=1+2", "-less", "-3.5"])).to_list()
    ["'=1+2", "'-less", '-3.5']
    """
    marked = text.str.replace(f"^{_FORMULA}", "'$1")
    return text.zip_with(text.str.contains(_NEGATIVE_NUMBER), marked)


def escape(text: pl.Series) -> pl.Series:
    """The text that `restore` turns into this one."""
    return text.str.replace(f"^('{_FORMULA})", "'$1")


def restore(text: pl.Series) -> pl.Series:
    """Undo `disarm`."""
    return text.str.replace(f"^'{_FORMULA}", "$1")
