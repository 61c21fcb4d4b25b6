"""Tell a row of column names from a person's values, and a row of units from both.

Column names are released as they are, so a file that lacks a header would give its first person
away. A row of units that passed for a person would turn columns of numbers into text.
"""

from collections.abc import Sequence

import numpy as np
import polars as pl

from sosie.arrays import Bools, Ints
from sosie.errors import InputError
from sosie.table.columns.cells import MISSING_WORDS
from sosie.table.columns.headings import is_familiar
from sosie.table.columns.identifiers.signs import EMAIL, reads_as_a_person
from sosie.table.columns.thresholds import LEAST_COUNT
from sosie.table.files.delimited import SAMPLE_ROWS, restore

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
_EXPORT_KEY = r'^\{\s*"?\w+"?\s*:.*\}$'
_YEARS = range(1900, 2101)


class RowError(InputError):
    """The `lines` are no rows of the table. Unless `named`, the header is of no use."""

    def __init__(
        self, message: str, lines: Sequence[int] | Ints = (), *, named: bool = True
    ) -> None:
        super().__init__(message)
        self.lines, self.named = lines, named


def header_names(header: pl.Series) -> list[str]:
    # A space is part of a name (`score ` beside `score`) unless the whole header is padded.
    bare = header.str.strip_chars()
    padded = header != bare
    if len(header) > 1 and (padded[1:].all() or padded[:-1].all()) and bare.is_unique().all():
        header = bare if len(header) > 2 or header[1].startswith(" ") else header
    return [name if name.strip() else "" for name in restore(header)]


def check_header(names: list[str], columns: list[pl.Series], line: int, lines: Ints) -> None:
    """Refuse `names` that are a person's values, or that a second header follows."""
    header = pl.Series(names, dtype=pl.String)
    named_by_figure = named_by_figures(names)
    figures = np.array([_mostly_figures(column.head(SAMPLE_ROWS)) for column in columns])
    like_data = named_by_figure.copy()
    for j in np.flatnonzero(~figures):
        like_data[j] |= bool(names[j]) and (columns[j].str.strip_chars() == names[j].strip()).any()

    figures_above_figures = figures.any() and named_by_figure[figures].all()
    if not figures_above_figures:
        check_repeated_header(names, columns, lines)
    is_a_row = figures_above_figures or like_data.mean() > 0.5 or header.str.contains(EMAIL).any()
    if is_a_row or _is_like_the_rows(header, columns, figures, like_data):
        raise RowError(
            f"Line {line} looks like a person's values, not like column names. Add a header "
            "row, with a word in each name. If it is one, put col_ before each name.",
            named=False,
        )
    if is_second_header(columns):
        raise RowError(f"Line {lines[0]} {SECOND_HEADER}", lines[:1])


def _is_like_the_rows(
    header: pl.Series, columns: list[pl.Series], figures: Bools, like_data: Bools
) -> bool:
    """Whether no name is what only a header has, and the names are written as their cells are.

    A header has a word above figures, or a familiar heading, and writes its names in one way.
    Failing those, it must be the only row that shares no cell with another: of n people, the first
    is that row once in n times at most. So the first of a list of names is never the header.
    """
    blank = header.str.strip_chars().str.to_lowercase().is_in(MISSING_WORDS).to_numpy()
    named = np.flatnonzero(~blank & ~like_data).tolist()
    if figures[named].any() or any(is_familiar(header[j]) for j in named):
        return False
    if len(columns[0]) < LEAST_COUNT or _numbering(header.to_list()).any():
        return False
    own = _spelling(header)
    # A name may be spelt in a rare way. Among a few labels, a rare spelling is only a slip.
    usual = [c if 2 * c.n_unique() > len(c) else c.head(SAMPLE_ROWS) for c in columns]
    unlike = [own[j] for j in named if own[j] not in _spelling(usual[j])]
    # Anybody's cell may be an abbreviation, such as HIV.
    if set(unlike) - {"AA"} or (unlike and set(own) == {"AA"}):
        return False
    has_digits = any("0" in own[j] for j in named)
    has_two_cases = {"Aa", "a"} <= set(own.gather(named))
    if like_data.any() or has_digits or has_two_cases or reads_as_a_person(header):
        return True
    return bool(named) and bool(np.all([columns[j].is_unique() for j in named], axis=0).any())


def _spelling(cells: pl.Series) -> pl.Series:
    """How each text starts, as `AA`, `Aa` or `a`; or, if it has digits, all but their values."""
    text = pl.first().str.strip_chars()
    coded = pl.when(text.str.contains(r"\d")).then(text.str.replace_all(r"\d+", "0"))
    starts = {r"^\p{Lu}\P{Ll}*$": "AA", r"^\p{Lu}": "Aa", r"^\p{Ll}": "a", "": ""}
    ways = (pl.when(text.str.contains(start)).then(pl.lit(way)) for start, way in starts.items())
    return cells.to_frame().select(pl.coalesce(coded, *ways)).to_series()


def count_questions(columns: list[pl.Series]) -> int:
    """Count the rows that survey tools put under the names: the questions, then their own keys."""
    first, second = (pl.Series([cells[row] for cells in columns]) for row in (0, 1))
    for count, row in ((2, second), (1, first)):
        if row.str.contains(_EXPORT_KEY).all():
            return count
    if (first.str.contains(r"\pL\S* +\S").sum() * 2 < len(first)) or (first == "").any():
        return 0
    if any((cells == cells[0]).sum() > 1 for cells in columns):
        return 0
    worded = [_word_above_figures(cells) for cells in columns if _mostly_figures(cells)]
    return int(all(worded) and len(worded) > (0 if first.str.contains(r"\?").any() else 1))


def are_units(columns: list[pl.Series]) -> bool:
    """Whether the first row is a second header that has a unit, such as `kg`, above figures."""
    above = pl.Series([c[0].strip() for c in columns if _mostly_figures(c)], dtype=pl.String)
    is_unit = above.str.contains(_UNIT) & ~above.str.to_lowercase().is_in(MISSING_WORDS)
    return bool(is_unit.any()) and is_second_header(columns)


def is_second_header(columns: list[pl.Series]) -> bool:
    """Whether the first row of these texts holds units, codes or further names, and no person."""
    first = pl.Series([cells[0] for cells in columns]).str.strip_chars()
    figures = np.array([_mostly_figures(cells.head(SAMPLE_ROWS)) for cells in columns])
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
    if has_unit or len(columns[0]) < SAMPLE_ROWS / 2 or len(columns) < 3:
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


def check_repeated_header(names: list[str], columns: list[pl.Series], lines: Ints) -> None:
    same = np.all([(c == name).to_numpy() for name, c in zip(names, columns, strict=True)], axis=0)
    if same.any() and any(_mostly_figures(column.head(SAMPLE_ROWS)) for column in columns):
        raise RowError(f"Line {lines[same.argmax()]} repeats the header. Remove it.", lines[same])


def _word_above_figures(cells: pl.Series) -> bool:
    first = cells.head(1)
    is_word = (
        first[0].strip().lower() not in MISSING_WORDS and not first.str.contains("^.?.?[0-9]")[0]
    )
    return is_word and (cells == first[0]).sum() == 1


def _mostly_figures(cells: pl.Series) -> bool:
    return cells.str.contains(FIGURE).sum() * 2 > (cells != "").sum()


def named_by_figures(names: list[str]) -> Bools:
    """The names that look like a number or a date, other than those that number the columns."""
    return pl.Series(names, dtype=pl.String).str.contains(FIGURE).to_numpy() & ~_numbering(names)


def _numbering(names: list[str]) -> Bools:
    """The names that count columns (0, 1, 2) or years at even intervals."""
    short = np.array([name.isdecimal() and len(name) < 5 for name in names])
    numbers = [int(name) for name, is_short in zip(names, short, strict=True) if is_short]
    steps = set(np.diff(numbers).tolist())
    counted = steps == {1} and (numbers[0] in _YEARS or (numbers[0] < 2 and len(numbers) > 2))
    periods = len(numbers) > 2 and len(steps) == 1 and min(steps) > 0 and numbers[0] in _YEARS
    return short if counted or periods else np.zeros_like(short)
