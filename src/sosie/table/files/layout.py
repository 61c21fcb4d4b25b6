"""Find the table in a file's records: its header and rows, without titles or footnotes."""

from dataclasses import astuple, dataclass, replace

import numpy as np
import polars as pl

from sosie.arrays import Floats, Ints
from sosie.errors import InputError
from sosie.notes import Note
from sosie.table.columns.limits import check_names, check_width
from sosie.table.columns.thresholds import LEAST_COUNT
from sosie.table.files.delimited import SAMPLE_ROWS, TextRecords, is_filled
from sosie.table.files.header import (
    FIGURE,
    RowError,
    are_units,
    check_header,
    check_repeated_header,
    count_questions,
    header_names,
)

MOST_MARGIN_ROWS = 20
"""Titles and footnotes are looked for in so many rows. More would reach into small tables."""
_ROUNDING = 0.001
"""A total may miss the sum of its rounded terms by this share, and a person's value seldom does."""
_TOTAL = (
    r"(?i)^\s*((grand )?totals?|totaux|total général|totale|sum|somme|summe|gesamt|mean|average"
    r"|moyenne)\s*(\(.*\))?\s*:?\s*$"
)
_FOOTNOTE = r"(?i)^\s*((sources?|notes?|n\.?b\.?|champ|lecture|quelle|fuente)\s*:|[*†#]+ ?\w+ \w)"
_WRONG_SEPARATOR = (
    " If the cells were split at the wrong mark, name the separator in a first line such as sep=; "
    "or, if the file has one column only, add the first line sep=| so that no cell is split."
)


@dataclass(frozen=True)
class Skipped:
    """The rows left out of a file or a part of it. A line is 0 where there is nothing to skip."""

    titles_above: int = 0
    footers_below: int = 0
    empty_rows: int = 0
    heading_rows: int = 0

    @property
    def at_the_top(self) -> "Skipped":
        return Skipped(self.titles_above, heading_rows=self.heading_rows)

    def __add__(self, other: "Skipped") -> "Skipped":
        return Skipped(*(a + b for a, b in zip(astuple(self), astuple(other), strict=True)))

    @property
    def notes(self) -> list[Note]:
        above, below, empty, headings = astuple(self)
        said = [
            (above, "title_skipped", f"the title above the header, which is line {above}"),
            (headings, "headings_skipped", "the wording of the questions, under the header"),
            (below, "footer_skipped", f"the totals or footnotes below line {below}"),
            (empty, "empty_rows", f"{empty} empty {'row' if empty == 1 else 'rows'}"),
        ]
        return [Note(code, f"Skipped {what}.") for found, code, what in said if found]


@dataclass(frozen=True, eq=False, repr=False)
class TextTable:
    """Columns of text under their names, with each row's line and each column's position.

    `header` is the header as written, with the empty columns beside the table, and
    `first_line` is the line below it and any further headings. `faults` were put up with.
    """

    names: list[str]
    columns: list[pl.Series]
    lines: Ints
    positions: list[int]
    header: list[str]
    first_line: int
    skipped: Skipped
    faults: tuple[Note, ...] = ()

    @property
    def notes(self) -> list[Note]:
        return [*self.faults, *self.skipped.notes]


def find_table(records: TextRecords, *, lenient: bool = False) -> TextTable:
    """If `lenient`, faulty rows are skipped, and columns without a header go by their position."""
    faults: list[Note] = []
    named = True
    while True:
        try:
            sheet = _find_table(records, named)
        except RowError as error:
            if not lenient or len(faults) > MOST_MARGIN_ROWS:
                # A header that the separator does not split may have another one, or none.
                is_lone = records.widths[records.filled > 0][0] == 1
                raise InputError(f"{error}{_WRONG_SEPARATOR * bool(is_lone)}") from None
            filled = np.where(np.isin(records.lines, error.lines), 0, records.filled)
            if np.count_nonzero(filled) > 1:
                records, named = replace(records, filled=filled), named and error.named
            else:
                # No row fits the header, so it is the header that is wrong.
                named = False
            way = "such lines are skipped" if named else "columns go by their position"
            faults.append(Note("unreadable", f"{error} Until then {way}."))
        else:
            # Faulty lines would be counted among the empty ones.
            skipped = replace(sheet.skipped, empty_rows=0) if faults else sheet.skipped
            return replace(sheet, skipped=skipped, faults=tuple(faults))


def _find_table(records: TextRecords, named: bool) -> TextTable:
    used = np.flatnonzero(records.filled)
    if not len(used):
        raise InputError("The file is empty. Give a table with a header and rows.")
    titles = _count_titles(records, used)
    header, body = int(used[titles]), used[titles + named :]
    width = int(records.widths[header] if named else np.bincount(records.widths[used]).argmax())
    check_width(width)
    top = body[:SAMPLE_ROWS]
    is_regular = records.filled[header] == width and (records.widths[top] == width).all()
    may_have_questions = named and len(top) >= 5 and is_regular
    headings = count_questions(records.columns(top, width)) if may_have_questions else 0
    last_heading, body = int(body[headings - 1]) if headings else header, body[headings:]
    footers = _count_footers(records, body, width, whole=True)
    body = body[: len(body) - footers]
    if not len(body):
        raise InputError("The file has a header but no rows. Give a table with rows.")
    names = header_names(records[header]) if named else [""] * width
    while named and len(names) > 1 and not names[-1] and records.widths[body].min() < len(names):
        names.pop()
    _check_widths(records, body, len(names))
    columns = records.columns(body, len(names))
    if named:
        check_header(names, columns, records.lines[header], records.lines[body])
    skipped = Skipped(
        int(records.lines[header]) if titles else 0,
        int(records.lines[body[-1]]) if footers else 0,
        int(body[-1]) - last_heading - len(body),
        headings,
    )
    # Spreadsheets save the empty columns beside a table too.
    kept = [j for j, name in enumerate(names) if name or is_filled(columns[j]).any()]
    shown = [names[j] or f"column {j + 1}" for j in kept]
    try:
        check_names(shown)
    except InputError as error:
        raise RowError(str(error), [records.lines[header]], named=False) from None
    lines, first_line = records.lines[body], int(records.lines[last_heading + named])
    return TextTable(shown, [columns[j] for j in kept], lines, kept, names, first_line, skipped)


def continue_table(records: TextRecords, head: TextTable, last: bool) -> TextTable:
    """Further rows of the table whose start is `head`. Only the `last` rows can be footers."""
    body, width = np.flatnonzero(records.filled), len(head.header)
    footers = _count_footers(records, body, width, whole=False) if last else 0
    body = body[: len(body) - footers]
    _check_widths(records, body, width)
    columns = records.columns(body, width)
    lines = records.lines[body]
    check_repeated_header(head.header, columns, lines)
    for j in sorted(set(range(width)).difference(head.positions)):
        if (filled := is_filled(columns[j])).any():
            raise InputError(
                f"Line {lines[filled.argmax()]} has a value in column {j + 1}, which has no name. "
                "Name the column, or remove it."
            )
    end = int(body.max(initial=-1)) + 1 if last else len(records.lines)
    skipped = Skipped(0, int(lines[-1]) if footers else 0, end - len(body))
    return replace(head, columns=[columns[j] for j in head.positions], lines=lines, skipped=skipped)


def _count_titles(records: TextRecords, used: Ints) -> int:
    width = int(np.bincount(records.widths[used]).argmax())
    usual = min(width, float(np.quantile(records.filled[used], 0.9)))
    for count, record in enumerate(used[: min(MOST_MARGIN_ROWS, len(used) - 1)]):
        if width == 1:
            is_title = _is_title_of_one_column(records, used[count:])
        else:
            filled, fits = records.filled[record], records.widths[record] == width
            first = records[record][0]
            nameless_index = fits and filled == width - 1 and first == ""
            set_apart = filled == 1 or first.startswith("# ") or used[count + 1] > record + 1
            is_title = (filled * 2 <= usual and not nameless_index) or (set_apart and not fits)
        if not is_title:
            return count
    return 0


def _is_title_of_one_column(records: TextRecords, used: Ints) -> bool:
    """Only an empty line, then a name, then numbers, tell such a title from a header."""
    if len(used) < 3 or used[1] == used[0] + 1:
        return False
    figures = records.column(used[1:], 0).str.contains(FIGURE)
    return not figures[0] and figures[1:].all()


def _count_footers(records: TextRecords, body: Ints, width: int, *, whole: bool) -> int:
    """Count the last rows that are totals or units, or lone cells set apart or worded as footnotes.

    Unless `whole`, the `body` is only the end of the table.
    """
    count = 0
    for back in range(1, min(MOST_MARGIN_ROWS, len(body))):
        record = body[-back]
        if records.filled[record] > 1 or width == 1 or records[record][0] == "":
            break
        set_apart = record > body[-back - 1] + 1 and not records[record].str.contains(FIGURE).any()
        if set_apart or (count == back - 1 and _stands_out(records, body, record, _FOOTNOTE)):
            count = back
    while count < len(body) - 1 and (
        _stands_out(records, body, body[-count - 1], _TOTAL)
        or _sums_up(records, body[: len(body) - count], whole)
        or _gives_units(records, body[: len(body) - count][::-1][:SAMPLE_ROWS], width)
    ):
        count += 1
    return count


def _gives_units(records: TextRecords, upwards: Ints, width: int) -> bool:
    is_regular = (records.widths[upwards] == width).all()
    return bool(is_regular) and are_units(records.columns(upwards, width))


def _sums_up(records: TextRecords, body: Ints, whole: bool) -> bool:
    """Whether the last row holds the sum of a column, whatever the row is called."""
    last, width = records[body[-1]], int(records.widths[body[-1]])
    starts = records.starts[body[records.widths[body] == width]]
    if len(starts) <= LEAST_COUNT:
        return False
    # Only a number that dwarfs those just above it is worth reading a whole column for.
    near = _amounts(records.cells.gather((starts[-SAMPLE_ROWS:, None] + np.arange(width)).ravel()))
    sizes = np.abs(near).reshape(2, -1, width)
    sums = 0
    for j in np.flatnonzero((sizes[:, -1] > 2 * sizes[:, :-1].max(axis=1)).any(axis=0)):
        amounts = _amounts(records.cells.gather(starts + j))
        terms, total = amounts[:, :-1], amounts[:, -1]
        excess = (total - terms.sum(axis=1)) / np.maximum(np.abs(total), 1e-9)
        fits = np.abs(excess) < _ROUNDING if whole else excess > -_ROUNDING
        many = np.count_nonzero(terms, axis=1) >= LEAST_COUNT
        sums += bool((fits & many & (np.abs(total) > 2 * np.abs(terms).max(axis=1))).any())
    return sums > (0 if whole or (last == "").any() else 1)


def _amounts(cells: pl.Series) -> Floats:
    """Each cell as a number or 0, read with a decimal point and then with a decimal comma."""
    figures = cells.str.extract(r"^\s*(?:\p{Sc} ?)?(-?[0-9][0-9.,'’\s]*)\D{0,4}$")
    readings = [
        figures.str.replace_all(f"[^-0-9{mark}]", "")
        .str.replace(",", ".")
        .cast(float, strict=False)
        for mark in ".,"
    ]
    return np.array([reading.fill_null(0).to_numpy() for reading in readings])


def _stands_out(records: TextRecords, body: Ints, record: int, pattern: str) -> bool:
    """Whether the row's first filled cell fits the pattern, and is no label of other rows."""
    cells = records[record]
    first = int((cells != "").to_numpy().argmax())
    if not cells.slice(first, 1).str.contains(pattern).any():
        return False
    column = records.column(body[records.widths[body] > first], first)
    # "Average" beside "Good" and "Poor" is an answer, even if one person gave it.
    is_answer = "average" in cells[first].lower() and records.filled[record] == len(cells)
    return (column == cells[first]).sum() == 1 and not (is_answer and column.n_unique() < 12)


def _check_widths(records: TextRecords, body: Ints, width: int) -> None:
    widths = records.widths[body]
    wrong = widths != width
    # A separator that ends every row adds an empty cell; in some rows only, it may shift values.
    if (widths == width + 1).all():
        wrong = is_filled(records.column(body, width))
    if wrong.any():
        record = body[wrong.argmax()]
        raise RowError(
            f"Line {records.lines[record]} has {records.widths[record]} cells, but the header has "
            f"{width}. Add what is missing, or put quotes around cells that hold the separator.",
            records.lines[body[wrong]],
        )
