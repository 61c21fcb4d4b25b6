"""Find the table in a file's records: its header and rows, without titles or footnotes."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace

import numpy as np
import polars as pl

from sosie.arrays import Bools, Floats, Ints
from sosie.errors import InputError
from sosie.notes import Note
from sosie.table.columns.cells import MISSING_WORDS
from sosie.table.columns.headings import is_familiar
from sosie.table.columns.identifiers.signs import EMAIL, reads_as_a_person
from sosie.table.columns.limits import check_names, check_width
from sosie.table.files.delimited import Records, restore

_MOST_MARGIN_ROWS = 20
_LEAST_TERMS = 10
_ROUNDING = 0.001
_EXPORT_KEY = r'^\{\s*"?\w+"?\s*:.*\}$'
_TOTAL = (
    r"(?i)^\s*((grand )?totals?|totaux|total général|totale|sum|somme|summe|gesamt|mean|average"
    r"|moyenne)\s*(\(.*\))?\s*:?\s*$"
)
_FOOTNOTE = r"(?i)^\s*((sources?|notes?|n\.?b\.?|champ|lecture|quelle|fuente)\s*:|[*†#]+ ?\w+ \w)"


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
class Sheet:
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


class _RowError(InputError):
    """The `lines` are no rows of the table. Unless `named`, the header is of no use."""

    def __init__(
        self, message: str, lines: Sequence[int] | Ints = (), *, named: bool = True
    ) -> None:
        super().__init__(message)
        self.lines, self.named = lines, named


def find_table(records: Records, *, lenient: bool = False) -> Sheet:
    """If `lenient`, faulty rows are skipped, and columns without a header go by their position."""
    faults: list[Note] = []
    named = True
    while True:
        try:
            sheet = _find_table(records, named)
        except _RowError as error:
            if not lenient or len(faults) > _MOST_MARGIN_ROWS:
                raise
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


def _find_table(records: Records, named: bool) -> Sheet:
    used = np.flatnonzero(records.filled)
    if not len(used):
        raise InputError("The file is empty. Give a table with a header and rows.")
    titles = _count_titles(records, used)
    header, body = int(used[titles]), used[titles + named :]
    width = int(records.widths[header] if named else np.bincount(records.widths[used]).argmax())
    check_width(width)
    headings = _count_headings(records, header, body) if named else 0
    last_heading, body = int(body[headings - 1]) if headings else header, body[headings:]
    footers = _count_footers(records, body, width, whole=True)
    body = body[: len(body) - footers]
    if not len(body):
        raise InputError("The file has a header but no rows. Give a table with rows.")
    names = header_names(records[header]) if named else [""] * width
    while named and len(names) > 1 and not names[-1] and records.widths[body].min() < len(names):
        names.pop()
    _check_widths(records, body, len(names))
    columns = [records.cells.gather(records.starts[body] + j) for j in range(len(names))]
    if named:
        check_header(names, columns, records.lines[header], records.lines[body])
    skipped = Skipped(
        int(records.lines[header]) if titles else 0,
        int(records.lines[body[-1]]) if footers else 0,
        int(body[-1]) - last_heading - len(body),
        headings,
    )
    # Spreadsheets save the empty columns beside a table too.
    kept = [j for j, name in enumerate(names) if name or _filled(columns[j]).any()]
    shown = [names[j] or f"column {j + 1}" for j in kept]
    try:
        check_names(shown)
    except InputError as error:
        raise _RowError(str(error), [records.lines[header]], named=False) from None
    lines, first_line = records.lines[body], int(records.lines[last_heading + named])
    return Sheet(shown, [columns[j] for j in kept], lines, kept, names, first_line, skipped)


def continue_table(records: Records, head: Sheet, last: bool) -> Sheet:
    """Further rows of the table whose start is `head`. Only the `last` rows can be footers."""
    body, width = np.flatnonzero(records.filled), len(head.header)
    footers = _count_footers(records, body, width, whole=False) if last else 0
    body = body[: len(body) - footers]
    _check_widths(records, body, width)
    columns = [records.cells.gather(records.starts[body] + j) for j in range(width)]
    lines = records.lines[body]
    _check_repeated_header(head.header, columns, lines)
    for j in sorted(set(range(width)).difference(head.positions)):
        if (filled := _filled(columns[j])).any():
            raise InputError(
                f"Line {lines[filled.argmax()]} has a value in column {j + 1}, which has no name. "
                "Name the column, or remove it."
            )
    end = int(body.max(initial=-1)) + 1 if last else len(records.lines)
    skipped = Skipped(0, int(lines[-1]) if footers else 0, end - len(body))
    return replace(head, columns=[columns[j] for j in head.positions], lines=lines, skipped=skipped)


def _filled(cells: pl.Series) -> Bools:
    return (cells.str.strip_chars() != "").to_numpy()


def _count_titles(records: Records, used: Ints) -> int:
    width = int(np.bincount(records.widths[used]).argmax())
    usual = min(width, float(np.quantile(records.filled[used], 0.9)))
    for count, record in enumerate(used[: min(_MOST_MARGIN_ROWS, len(used) - 1)]):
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


def _is_title_of_one_column(records: Records, used: Ints) -> bool:
    """Only an empty line, then a name, then numbers, tell such a title from a header."""
    if len(used) < 3 or used[1] == used[0] + 1:
        return False
    figures = records.cells.gather(records.starts[used[1:]]).str.contains(FIGURE)
    return not figures[0] and figures[1:].all()


def _count_headings(records: Records, header: int, body: Ints) -> int:
    """Count the rows that survey tools put under the names: the questions, then their own keys."""
    width = records.widths[header]
    body = body[:_SAMPLE_ROWS]
    if len(body) < 5 or (records.widths[body] != width).any() or records.filled[header] < width:
        return 0
    for count in (2, 1):
        if records[body[count - 1]].str.contains(_EXPORT_KEY).all():
            return count
    first = records[body[0]]
    if (first.str.contains(r"\pL\S* +\S").sum() * 2 < width) or (first == "").any():
        return 0
    columns = (records.cells.gather(records.starts[body] + j) for j in range(width))
    verdicts = [
        _word_above_figures(cells) if _mostly_figures(cells) else None
        for cells in columns
        if (cells == cells[0]).sum() == 1
    ]
    is_wording = len(verdicts) == width and False not in verdicts
    return int(is_wording and verdicts.count(True) > (0 if first.str.contains(r"\?").any() else 1))


def _count_footers(records: Records, body: Ints, width: int, *, whole: bool) -> int:
    """Count the last rows that are totals, or lone cells set apart or worded as footnotes.

    Unless `whole`, the `body` is only the end of the table.
    """
    count = 0
    for back in range(1, min(_MOST_MARGIN_ROWS, len(body))):
        record = body[-back]
        if records.filled[record] > 1 or width == 1 or records[record][0] == "":
            break
        set_apart = record > body[-back - 1] + 1 and not records[record].str.contains(FIGURE).any()
        if set_apart or (count == back - 1 and _stands_out(records, body, record, _FOOTNOTE)):
            count = back
    while count < len(body) - 1 and (
        _stands_out(records, body, body[-count - 1], _TOTAL)
        or _sums_up(records, body[: len(body) - count], whole)
    ):
        count += 1
    return count


def _sums_up(records: Records, body: Ints, whole: bool) -> bool:
    """Whether the last row holds the sum of a column, whatever the row is called."""
    last, width = records[body[-1]], int(records.widths[body[-1]])
    starts = records.starts[body[records.widths[body] == width]]
    if len(starts) <= _LEAST_TERMS:
        return False
    # Only a number that dwarfs those just above it is worth reading a whole column for.
    near = _amounts(records.cells.gather((starts[-_SAMPLE_ROWS:, None] + np.arange(width)).ravel()))
    sizes = np.abs(near).reshape(2, -1, width)
    sums = 0
    for j in np.flatnonzero((sizes[:, -1] > 2 * sizes[:, :-1].max(axis=1)).any(axis=0)):
        amounts = _amounts(records.cells.gather(starts + j))
        terms, total = amounts[:, :-1], amounts[:, -1]
        excess = (total - terms.sum(axis=1)) / np.maximum(np.abs(total), 1e-9)
        fits = np.abs(excess) < _ROUNDING if whole else excess > -_ROUNDING
        many = np.count_nonzero(terms, axis=1) >= _LEAST_TERMS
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


def _stands_out(records: Records, body: Ints, record: int, pattern: str) -> bool:
    """Whether the row's first filled cell fits the pattern, and is no label of other rows."""
    cells = records[record]
    first = int((cells != "").to_numpy().argmax())
    if not cells.slice(first, 1).str.contains(pattern).any():
        return False
    column = records.cells.gather(records.starts[body[records.widths[body] > first]] + first)
    # "Average" beside "Good" and "Poor" is an answer, even if one person gave it.
    is_answer = "average" in cells[first].lower() and records.filled[record] == len(cells)
    return (column == cells[first]).sum() == 1 and not (is_answer and column.n_unique() < 12)


def header_names(header: pl.Series) -> list[str]:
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
        wrong = _filled(records.cells.gather(records.starts[body] + width))
    if wrong.any():
        record = body[wrong.argmax()]
        raise _RowError(
            f"Line {records.lines[record]} has {records.widths[record]} cells, but the header has "
            f"{width}. Add what is missing, or put quotes around cells that hold the separator.",
            records.lines[body[wrong]],
        )


FIGURE = r"^\s*[-+]?\p{Sc}?[0-9][0-9 .,:/TZ+-]*[%\p{Sc}]?\s*$"
"""Looks like a number or a date, in any spelling."""

_UNIT = (
    r"(?i)^[\[(].*[\])]$|\pL/\pL{1,4}[²2³3]?$|\d/[µμumd]?l$|^1/\pL|\bdd\b|yyyy"
    r"|^(in )?([kcmµμund]?[gml]|mmhg|bpm|lbs?|min|h|kcal|%|°[cf]|\p{Sc}|eur|usd|years?|yrs|days)$"
)
SECOND_HEADER = (
    "looks like units or a second row of column names. "
    "Keep one header row, with a name for each column."
)
_NUMBER = r"^[-+]?[0-9.,]+$"
_SAMPLE_ROWS = 50
ROWS_FOR_LABELS = 10_000
_YEARS = range(1900, 2101)


def check_header(names: list[str], columns: list[pl.Series], line: int, lines: Ints) -> None:
    header = pl.Series(names, dtype=pl.String)
    named_by_figure = header.str.contains(FIGURE).to_numpy() & ~numbering(names)
    figures = np.array([_mostly_figures(column.head(_SAMPLE_ROWS)) for column in columns])
    like_data = named_by_figure.copy()
    for j in np.flatnonzero(~figures):
        like_data[j] |= bool(names[j]) and (columns[j] == names[j]).any()

    figures_above_figures = figures.any() and named_by_figure[figures].all()
    if not figures_above_figures:
        _check_repeated_header(names, columns, lines)
    is_a_row = figures_above_figures or like_data.mean() > 0.5 or header.str.contains(EMAIL).any()
    if is_a_row or _is_like_the_rows(header, columns, figures, like_data):
        raise _RowError(
            f"Line {line} looks like a person's values, not like column names. Add a header "
            "row, with a word in each name. If it is one, name each column in capital letters.",
            named=False,
        )
    if is_second_header(columns):
        raise _RowError(f"Line {lines[0]} {SECOND_HEADER}", lines[:1])


def _is_like_the_rows(
    header: pl.Series, columns: list[pl.Series], figures: Bools, like_data: Bools
) -> bool:
    """Whether no name is what only a header has, and the names are written as their cells are.

    A header has a word above figures, or a familiar heading, and writes its names in one way.
    """
    blank = header.str.strip_chars().str.to_lowercase().is_in(MISSING_WORDS).to_numpy()
    named = np.flatnonzero(~blank & ~like_data).tolist()
    if figures[named].any() or any(is_familiar(header[j]) for j in named):
        return False
    if len(header) < 2 or len(columns[0]) < _LEAST_TERMS or numbering(header.to_list()).any():
        return False
    own = _spelling(header)
    alike = {j: (_spelling(columns[j].head(_SAMPLE_ROWS)) == own[j]).mean() for j in named}
    # Anybody's cell may be an abbreviation, such as HIV.
    if any(not alike[j] and own[j] != "AA" for j in named) or set(own) == {"AA"}:
        return False
    has_digits = any("0" in own[j] for j in named)
    has_two_cases = {"Aa", "a"} <= set(own.gather(named))
    return bool(like_data.any() or has_digits or has_two_cases or reads_as_a_person(header))


def _spelling(cells: pl.Series) -> pl.Series:
    """How each text starts, as `AA`, `Aa` or `a`; or, if it has digits, all but their values."""
    text = pl.first().str.strip_chars()
    coded = pl.when(text.str.contains(r"\d")).then(text.str.replace_all(r"\d+", "0"))
    starts = {r"^\p{Lu}\P{Ll}*$": "AA", r"^\p{Lu}": "Aa", r"^\p{Ll}": "a", "": ""}
    ways = (pl.when(text.str.contains(start)).then(pl.lit(way)) for start, way in starts.items())
    return cells.to_frame().select(pl.coalesce(coded, *ways)).to_series()


def is_second_header(columns: list[pl.Series]) -> bool:
    """Whether the first row of these texts holds units, codes or further names, and no person."""
    columns = [cells.head(ROWS_FOR_LABELS) for cells in columns]
    first = pl.Series([cells[0] for cells in columns]).str.strip_chars()
    figures = np.array([_mostly_figures(cells.head(_SAMPLE_ROWS)) for cells in columns])
    filled = ~first.str.to_lowercase().is_in(MISSING_WORDS).to_numpy()
    if not filled.any():
        # A dash stands for "no unit", unless it is how the table writes a missing value.
        filled = first.str.contains(r"^\p{Pd}+$").to_numpy()
    shared = filled & [(cells == cells[0]).sum() > 1 for cells in columns]
    has_unit = first.filter(figures & filled).str.contains(_UNIT).any()
    worded = sum(_word_above_figures(columns[j]) for j in np.flatnonzero(figures))
    # Somebody who refused every measure still has a number and a sex.
    is_somebody = (shared & ~figures).any() and first.str.contains(FIGURE).any() and not has_unit
    if worded > max(1, figures.sum() / 2) and not is_somebody:
        return True
    measured = [columns[j] for j in np.flatnonzero(figures & filled)]
    if shared.any() or first.str.contains(_NUMBER).any() or not all(map(_is_spelt_apart, measured)):
        return False
    # In a small table, it may be somebody whose one number is "refused" or "<5".
    if has_unit or len(columns[0]) < _SAMPLE_ROWS / 2 or len(columns) < 3:
        return has_unit
    # Where everybody else picks from a few answers, a text of its own is a sign too.
    answers = [columns[j].filter(columns[j] != "") for j in np.flatnonzero(filled & ~figures)]
    closed = sum(cells.is_unique().sum() == 1 and cells.n_unique() > 2 for cells in answers)
    only_words = all(_word_above_figures(columns[j]) for j in np.flatnonzero(filled))
    return len(measured) + closed > 1 or (bool(measured) and only_words)


def _is_spelt_apart(cells: pl.Series) -> bool:
    """Whether the first cell is a word, or a range or code such as no other row has."""
    spelt = _spelling(cells)
    return _word_above_figures(cells) or (spelt == spelt[0]).sum() == 1


def _check_repeated_header(names: list[str], columns: list[pl.Series], lines: Ints) -> None:
    same = np.all([(c == name).to_numpy() for name, c in zip(names, columns, strict=True)], axis=0)
    if same.any() and any(_mostly_figures(column.head(_SAMPLE_ROWS)) for column in columns):
        raise _RowError(f"Line {lines[same.argmax()]} repeats the header. Remove it.", lines[same])


def _word_above_figures(cells: pl.Series) -> bool:
    first = cells.head(1)
    is_word = (
        first[0].strip().lower() not in MISSING_WORDS and not first.str.contains("^.?.?[0-9]")[0]
    )
    return is_word and (cells == first[0]).sum() == 1


def _mostly_figures(cells: pl.Series) -> bool:
    return cells.str.contains(FIGURE).sum() * 2 > (cells != "").sum()


def numbering(names: list[str]) -> Bools:
    """The names that count columns (0, 1, 2) or years at even intervals."""
    short = np.array([name.isdecimal() and len(name) < 5 for name in names])
    numbers = [int(name) for name, is_short in zip(names, short, strict=True) if is_short]
    steps = set(np.diff(numbers).tolist())
    counted = steps == {1} and (numbers[0] in _YEARS or (numbers[0] < 2 and len(numbers) > 2))
    periods = len(numbers) > 2 and len(steps) == 1 and min(steps) > 0 and numbers[0] in _YEARS
    return short if counted or periods else np.zeros_like(short)
