"""Refuse a first row that is a person: as a header, it would be released word for word."""

import numpy as np
import polars as pl

from sosie.arrays import Bools, Ints
from sosie.errors import InputError
from sosie.table.cells import GAP_WORDS
from sosie.table.identifiers import EMAIL

FIGURE = r"^\s*[-+]?\p{Sc}?[0-9][0-9 .,:/TZ+-]*[%\p{Sc}]?\s*$"
"""Looks like a number or a date, in any spelling."""

_SAMPLE_ROWS = 50
_YEARS = range(1900, 2101)


def check_header(names: list[str], columns: list[pl.Series], line: int, lines: Ints) -> None:
    header = pl.Series(names, dtype=pl.String)
    named_by_figure = header.str.contains(FIGURE).to_numpy() & ~_numbering(names)
    figures = np.array([_mostly_figures(column.head(_SAMPLE_ROWS)) for column in columns])
    repeats = np.ones(len(lines), dtype=bool)
    like_data = named_by_figure.copy()
    for j, (name, column) in enumerate(zip(names, columns, strict=True)):
        same = (column == name).to_numpy()
        repeats &= same
        like_data[j] |= bool(name) and not figures[j] and same.any()

    figures_above_figures = figures.any() and named_by_figure[figures].all()
    if repeats.any() and figures.any() and not figures_above_figures:
        raise InputError(f"Line {lines[repeats.argmax()]} repeats the header. Remove it.")
    if figures_above_figures or like_data.mean() > 0.5 or header.str.contains(EMAIL).any():
        raise InputError(
            f"Line {line} looks like a person's values, not like column names. "
            "Add a header row, with a word in each name."
        )
    worded = sum(_word_above_figures(columns[j]) for j in np.flatnonzero(figures))
    if worded > max(1, figures.sum() / 2):
        raise InputError(
            f"Line {lines[0]} looks like units or a second row of column names. "
            "Keep one header row, with a name for each column."
        )


def _word_above_figures(cells: pl.Series) -> bool:
    first = cells.head(1)
    is_word = first[0].strip().lower() not in GAP_WORDS and not first.str.contains("^.?.?[0-9]")[0]
    return is_word and (cells == first[0]).sum() == 1


def _mostly_figures(cells: pl.Series) -> bool:
    return cells.str.contains(FIGURE).sum() * 2 > (cells != "").sum()


def _numbering(names: list[str]) -> Bools:
    """The names that count columns (0, 1, 2) or years at even intervals."""
    short = np.array([name.isdecimal() and len(name) < 5 for name in names])
    numbers = [int(name) for name, is_short in zip(names, short, strict=True) if is_short]
    steps = set(np.diff(numbers).tolist())
    counted = steps == {1} and (numbers[0] in _YEARS or (numbers[0] < 2 and len(numbers) > 2))
    periods = len(numbers) > 2 and len(steps) == 1 and min(steps) > 0 and numbers[0] in _YEARS
    return short if counted or periods else np.zeros_like(short)
