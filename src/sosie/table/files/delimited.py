"""Turn the bytes of a CSV file into cells, and keep cells from running as formulas."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any, BinaryIO, TextIO

import chardet
import numpy as np
import polars as pl

from sosie.arrays import Ints
from sosie.errors import InputError, Question
from sosie.table.columns.limits import MAX_CELL_BYTES

SEPARATORS = ",;\t|"
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
_SCRIPTS = {
    "cp1252": "Western European",
    "cp1250": "Central European",
    "cp1257": "Baltic",
    "cp1251": "Cyrillic",
    "cp1253": "Greek",
    "cp1254": "Turkish",
    "mac-roman": "Western European, on an old Mac",
}
_DECLARATION = re.compile(f'\ufeff?"?sep=([{SEPARATORS}])"?(?=\n)')
"""Excel reads a first line such as `sep=;` as a declaration, not as a row."""
_SAMPLE_BYTES = 2**18
_SAMPLE_LINES = 60
_SAMPLE_CHARACTERS = 40_000
_BATCH_CELLS = 50_000


@dataclass(frozen=True, eq=False, repr=False)
class Records:
    """Record `i` starts on line `lines[i]` and has `widths[i]` cells, from `cells[starts[i]]`.

    `filled[i]` counts those that are not blank.
    """

    cells: pl.Series
    starts: Ints
    widths: Ints
    filled: Ints
    lines: Ints

    def __getitem__(self, record: int) -> pl.Series:
        return self.cells.slice(int(self.starts[record]), int(self.widths[record]))


@contextmanager
def open_text(file: BinaryIO, encoding: str | None) -> Iterator[TextIO]:
    """The file as text, with every kind of line end read as a line feed."""
    encoding = encoding or _find_encoding(file)
    file.seek(0)
    try:
        with io.TextIOWrapper(file, encoding) as text:
            yield text
    except UnicodeError:
        raise InputError(
            f"The file is not text in {encoding}. "
            "Save it as CSV in UTF-8, or name its encoding with --encoding.",
            question=Question("In which script was the file saved?", "encoding", _SCRIPTS),
        ) from None


def _find_encoding(file: BinaryIO) -> str:
    # ASCII says nothing of the encoding, so the sample starts where it ends, however deep that is.
    parts = iter(partial(file.read, _SAMPLE_BYTES), b"")
    start = next(parts, b"")
    sample = next((p for p in chain([start], parts) if not p.isascii()), start) + next(parts, b"")
    found = chardet.detect(sample, include_encodings=_ENCODINGS, max_bytes=len(sample))
    return found["encoding"] or "utf-8"


def find_separator(text: str, within_cells: str) -> str:
    """The separator of a file that starts with this text. A file of one column has none."""
    if declared := _DECLARATION.match(text):
        return declared[1]
    lines = text[:_SAMPLE_CHARACTERS].replace("\0", "").split("\n")
    sample = "\n".join([line for line in lines[:-1] or lines if line.strip()][:_SAMPLE_LINES])
    marks = [m for m in SEPARATORS if m not in within_cells and not _is_one_column(sample, m)]
    # A mark that gives every row the header's width beats one that only fills the cells.
    marks = [m for m in marks if len(set(_widths(sample, m))) == 1] or marks
    if len(marks) < 2:
        return "".join(marks)
    from clevercsv.consistency import ConsistencyDetector
    from clevercsv.dialect import SimpleDialect

    dialects = {mark: SimpleDialect(mark, '"', "") for mark in marks}
    scores = ConsistencyDetector().compute_consistency_scores(sample, list(dialects.values()))
    return max(marks, key=lambda mark: scores[dialects[mark]].Q or 0)


def _is_one_column(sample: str, mark: str) -> bool:
    """Whether the mark leaves most rows whole, or is only the comma of numbers under a name.

    CleverCSV ranks separators well, but prefers any of them to none.
    """
    widths = _widths(sample, mark)
    if sum(width > 1 for width in widths) * 2 <= len(widths):
        return True
    return mark == "," and widths[0] == 1 and not re.search(r"\D,|,\D", sample)


def _widths(sample: str, mark: str) -> list[int]:
    return [len(row) for row in _reader(sample.split("\n"), mark, skipinitialspace=True)]


def _reader(lines: Iterable[str], separator: str, **dialect: Any) -> Any:
    return csv.reader(lines, delimiter=separator or "\0", **dialect)


def read_records(file: TextIO, size: int, separator: str) -> str:
    """About `size` characters of the file, up to the end of a record."""
    text = file.read(size) + file.readline()
    if '"' not in text:
        return text
    lines = io.StringIO(text).readlines()

    def read_on() -> Iterator[str]:
        for line in iter(file.readline, ""):
            lines.append(line)
            yield line

    reader = _reader(chain(lines.copy(), read_on()), separator, skipinitialspace=True)
    # `tokenize` will meet the same fault, and knows its line.
    with suppress(csv.Error):
        while reader.line_num < len(lines):
            next(reader)
    return "".join(lines)


def tokenize(text: str, separator: str, first_line: int = 1) -> Records:
    if "\0" in text:
        cause = "The file is not text. Save it as CSV in UTF-8"
        raise InputError(f"{cause}, or give --encoding.", on_page=f"{cause}.")
    if first_line == 1 and (declared := _DECLARATION.match(text)):
        text = text[declared.end() :]
    text = text.removeprefix("\ufeff").rstrip("\x1a").removesuffix("\n")
    lines = [line + "\n" for line in text.split("\n")]
    # Spaces may be part of a column's name, so they are skipped only where quotes follow them.
    spaced = ' "' in text and bool(re.search(f'(?m)(^|[{separator}\n]) +"', text))
    reader = _reader(lines, separator, skipinitialspace=spaced)
    pattern = re.compile(f'"(?<=[^{separator}\n "]") *[^{separator}\n "]')
    inner_quote = pattern if pattern.search(text) else None
    # Cells move to polars in batches, because as Python strings they take far more room.
    batch: list[str] = []
    batches, sizes, ends = [], [], [0]
    try:
        for row in reader:
            if row and (reader.line_num > ends[-1] + 1 or row[-1].endswith("\n")):
                # A stray quote would swallow the rows up to the next one, unless read strictly.
                written = "".join(lines[ends[-1] : reader.line_num]).replace(" ", "")
                next(_reader([written], separator, strict=True))
            elif inner_quote and inner_quote.search(lines[ends[-1]]):
                row[:] = _with_own_quotes(row, lines[ends[-1]], separator)
            batch += row or [""]
            sizes.append(len(row) or 1)
            ends.append(reader.line_num)
            if len(batch) > _BATCH_CELLS:
                batches.append(pl.Series(batch, dtype=pl.String))
                batch = []
    except csv.Error:
        raise InputError(
            f"Line {first_line + ends[-1]} opens a quote that is never closed, or has a cell "
            f"over the limit of {MAX_CELL_BYTES:,} bytes. Close the quote, or shorten the cell."
        ) from None
    cells = pl.concat([*batches, pl.Series(batch, dtype=pl.String)], rechunk=True)
    widths = np.array(sizes)
    starts = np.cumsum(widths) - widths
    filled = np.add.reduceat((cells.str.strip_chars() != "").to_numpy(), starts, dtype=np.int64)
    # Quotes around every empty cell are an empty row; `""` alone is a row of missing values.
    for record in np.flatnonzero(filled == 0):
        filled[record] = lines[ends[record]].count('"') == 2
    return Records(cells, starts, widths, filled, np.array(ends[:-1]) + first_line)


def _with_own_quotes(row: list[str], line: str, separator: str) -> list[str]:
    """In `"Big" Joe` the quotes are part of the text, but the csv module drops them."""
    quoted, mark = ' *"(?:[^"]|"")*+"', re.escape(separator or "\0")
    written = re.findall(f"((?:{quoted})?[^{mark}\n]*)[{mark}\n]", line)
    if len(written) != len(row):
        return row
    pairs = zip(written, row, strict=True)
    return [text if re.match(f"{quoted} *[^ ]", text) else cell for text, cell in pairs]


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


def restore(text: pl.Series) -> pl.Series:
    """Undo `disarm`."""
    return text.str.replace(f"^'{_FORMULA}", "$1")
