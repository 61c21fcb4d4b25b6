"""Find the table in a file's records: its header and rows, without titles or footnotes."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from sosie.arrays import Ints
from sosie.errors import InputError
from sosie.table.formulas import restore
from sosie.table.limits import check_width
from sosie.table.records import Records

_MOST_MARGIN_ROWS = 20
_FIGURE = r"^[-+]?[0-9][0-9 .,:/-]*$"
_TOTAL = r"(?i)^\s*((grand )?totals?|totaux|total général|sum|somme)\s*:?\s*$"


@dataclass(frozen=True, eq=False, repr=False)
class Sheet:
    """Columns of text under their names, with each row's physical line."""

    names: list[str]
    columns: list[pl.Series]
    lines: Ints
    notes: list[str]


def find_table(records: Records) -> Sheet:
    used = np.flatnonzero(records.filled)
    if not len(used):
        raise InputError("The file is empty. Give a table with a header and rows.")
    titles = _count_titles(records, used)
    header, body = int(used[titles]), used[titles + 1 :]
    width = int(records.widths[header])
    check_width(width)
    footers = _count_footers(records, body, width)
    body = body[: len(body) - footers]
    if not len(body):
        raise InputError("The file has a header but no rows. Give a table with rows.")
    names = _names(records[header])
    while len(names) > 1 and not names[-1] and records.widths[body].min() < len(names):
        names.pop()
    _check_widths(records, body, len(names))
    columns = [records.cells.gather(records.starts[body] + j) for j in range(len(names))]
    _check_header(names, columns, records.lines[header], records.lines[body])

    notes = []
    if titles:
        notes.append(f"Skipped the title above the header, which is line {records.lines[header]}.")
    if footers:
        notes.append(f"Skipped the totals or footnotes below line {records.lines[body[-1]]}.")
    if empty := int(body[-1]) - header - len(body):
        notes.append(f"Skipped {empty} empty {'row' if empty == 1 else 'rows'}.")
    # Spreadsheets save the empty columns beside a table too.
    kept = [j for j, name in enumerate(names) if name or (columns[j].str.strip_chars() != "").any()]
    return Sheet(
        [names[j] or f"column {j + 1}" for j in kept],
        [columns[j] for j in kept],
        records.lines[body],
        notes,
    )


def _count_titles(records: Records, used: Ints) -> int:
    width = int(np.bincount(records.widths[used]).argmax())
    usual = min(width, float(np.quantile(records.filled[used], 0.9)))
    for count, record in enumerate(used[: min(_MOST_MARGIN_ROWS, len(used) - 1)]):
        filled, fits = records.filled[record], records.widths[record] == width
        apart = used[count + 1] > record + 1
        if width == 1:
            # Only an empty line tells a title from a header, and only if a name follows it.
            after = records[used[count + 1]]
            rest = records.cells.gather(records.starts[used[count + 2 :]])
            is_title = apart and not after.str.contains(_FIGURE).any() and after[0] not in rest
            is_title = is_title and rest.str.contains(_FIGURE).any()
        else:
            nameless_index = fits and filled == width - 1 and records[record][0] == ""
            sparse = filled * 2 <= usual or (filled == 1 and not fits)
            is_title = (sparse and not nameless_index) or (apart and not fits)
            is_title = is_title or records[record][0].startswith("# ") and not fits
        if not is_title:
            return count
    return 0


def _count_footers(records: Records, body: Ints, width: int) -> int:
    """Count the last rows that are a total, or lone cells set apart by an empty row."""
    count = 0
    for back in range(1, min(_MOST_MARGIN_ROWS, len(body))):
        record = body[-back]
        if records.filled[record] > 1 or width == 1 or records[record][0] == "":
            break
        if record > body[-back - 1] + 1 and not records[record].str.contains(_FIGURE).any():
            count = back
    rows = body[: len(body) - count]
    if len(rows) > 1 and records[rows[-1]].head(1).str.contains(_TOTAL).any():
        count += records.cells.gather(records.starts[rows]).str.contains(_TOTAL).sum() == 1
    return count


def _names(header: pl.Series) -> list[str]:
    # A space is part of a name (`score ` beside `score`) unless the whole header is padded.
    bare = header.str.strip_chars()
    padded = header != bare
    if len(header) > 1 and (padded[1:].all() or padded[:-1].all()) and bare.is_unique().all():
        header = bare if len(header) > 2 or header[1].startswith(" ") else header
    return [name if name.strip() else "" for name in restore(header)]


def _check_widths(records: Records, body: Ints, width: int) -> None:
    widths = records.widths[body]
    wrong = widths != width
    # A separator that ends every row adds an empty cell; in some rows only, it may shift values.
    if (widths == width + 1).all():
        wrong = (
            records.cells.gather(records.starts[body] + width).str.strip_chars() != ""
        ).to_numpy()
    if wrong.any():
        record = body[wrong.argmax()]
        raise InputError(
            f"Line {records.lines[record]} has {records.widths[record]} cells, but the header has "
            f"{width}. Add what is missing, or put quotes around cells that hold the separator."
        )


def _check_header(names: list[str], columns: list[pl.Series], line: int, lines: Ints) -> None:
    """Refuse a first row that is a person: as a header, it would be released word for word."""
    repeats = np.ones(len(lines), dtype=bool)
    like_data = pl.Series(names).str.strip_chars().str.contains(_FIGURE).to_numpy().copy()
    numbered = [int(name) for name in names if name.isdecimal() and len(name) < 5]
    if len(numbered) == like_data.sum() > 1 and len(set(np.diff(numbered))) == 1:
        like_data &= numbered[1] <= numbered[0]
    figures = np.array(
        [c.head(50).str.contains(_FIGURE).sum() * 2 > len(c.head(50)) for c in columns]
    )
    numbers_above_numbers = figures.any() and like_data[figures].all()
    for j, (name, column) in enumerate(zip(names, columns, strict=True)):
        same = (column == name).to_numpy()
        repeats &= same
        like_data[j] |= bool(name) and not figures[j] and same.any()
    if repeats.any() and figures.any() and not numbers_above_numbers:
        raise InputError(f"Line {lines[repeats.argmax()]} repeats the header. Remove it.")
    if like_data.mean() > 0.5 or (numbers_above_numbers and figures.sum() > 1):
        raise InputError(
            f"Line {line} looks like a person's values, not like column names. "
            "Add a header row, with a word in each name."
        )
