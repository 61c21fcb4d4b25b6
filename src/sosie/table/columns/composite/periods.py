"""Cells that hold a part of the calendar but no date: `2021-Q3`, `2021-W07`, or `8/29`."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from sosie.table.columns.cells import Cells, commonest
from sosie.table.columns.composite.shapes import Piece, Shape
from sosie.table.columns.dates import month_names, month_numbers
from sosie.table.columns.schema import Kind

_YEAR, _PERIOD = "(?<year>(?:19|20)[0-9]{2})", "(?<period>[0-9]{1,2})"
_LETTER = "(?:[QTWSH]|[KC]W|[Ww]eek) ?"
_PERIODS = {
    True: rf"^(?<before>){_YEAR}(?<mark>(?:[-/ _]?{_LETTER})?){_PERIOD}$",
    False: rf"^(?<before>{_LETTER}){_PERIOD}(?<mark>[-/ ]){_YEAR}$",
}


@dataclass(frozen=True)
class Periods(Shape):
    """A year and the number of a quarter or a week in it, with the texts before and between."""

    year_first: bool
    before: str
    mark: str
    width: int

    @property
    def pieces(self) -> tuple[Piece, ...]:
        return Piece("", Kind.NUMBER), Piece(" (period)", Kind.NUMBER)

    @property
    def meaning(self) -> str:
        return "a year and a period of it"

    def cut(self, texts: pl.Series) -> list[pl.Series]:
        parts = texts.str.extract_groups(_PERIODS[self.year_first]).struct.unnest()
        return [parts["year"], parts["period"]]

    def join(self, pieces: Sequence[pl.Series]) -> pl.Series:
        both = pieces[0], pieces[1].str.zfill(self.width)
        first, last = both if self.year_first else both[::-1]
        return self.before + first + self.mark + last


def find_periods(cells: Cells) -> Periods | None:
    for year_first, pattern in _PERIODS.items():
        if cells.count(pattern) < 0.9 * cells.weights.sum():
            continue
        parts = cells.words.str.extract_groups(pattern).struct.unnest()
        before, mark = (commonest(parts[x], cells.weights) for x in ("before", "mark"))
        periods = parts["period"].drop_nulls()
        held = periods.cast(pl.Int64).unique().sort().to_list()
        # Bare digits must run through the year, and repeat as serial numbers do not.
        whole_year = held[-1] in (4, 52, 53) and len(held) >= 0.8 * held[-1]
        plain = whole_year and parts["year"].n_unique() > 1 and np.mean(cells.weights > 1) > 0.1
        if held[0] >= 1 and held[-1] <= 53 and (before or mark or plain):
            return Periods(year_first, before, mark, 2 if periods.str.contains("^0").any() else 1)
    return None


_FIELD = r"[0-9]{1,2}|\pL{3,12}\.?"
_DAY_AND_MONTH = rf"^(?<a>{_FIELD})(?<mark>[-/. ]|\. | de )(?<b>{_FIELD})(?<end>\.?)$"
_MONTH_STARTS = np.cumsum([0, 31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31])


@dataclass(frozen=True)
class DayOfYear(Shape):
    """A day and a month without a year, counted from 1 to 366. `months` are spelled as found."""

    day_first: bool
    mark: str = ""
    end: str = ""
    width: int = 1
    months: tuple[str, ...] = ()

    @property
    def pieces(self) -> tuple[Piece, ...]:
        return (Piece("", Kind.NUMBER),)

    @property
    def meaning(self) -> str:
        return "a day of the year"

    def fields(self, texts: pl.Series) -> tuple[pl.Series, pl.Series]:
        """The day and the month, as they are written."""
        parts = texts.str.extract_groups(_DAY_AND_MONTH).struct.unnest()
        return (parts["a"], parts["b"]) if self.day_first else (parts["b"], parts["a"])

    def cut(self, texts: pl.Series) -> list[pl.Series]:
        day, month = self.fields(texts)
        day = day.cast(pl.Int64, strict=False)
        month = month.cast(pl.Int64, strict=False).fill_null(month_numbers(month))
        month = month.set(~month.is_between(1, 12), None)
        count = pl.Series(_MONTH_STARTS).gather(month - 1) + day
        valid = (day > 0) & (count <= pl.Series(_MONTH_STARTS).gather(month))
        return [count.set(~valid, None).cast(pl.String)]

    def join(self, pieces: Sequence[pl.Series]) -> pl.Series:
        days = [
            (f"{day + 1:0{self.width}}", month)
            for month, length in zip(self.months, np.diff(_MONTH_STARTS), strict=True)
            for day in range(length)
        ]
        texts = [self.mark.join(pair if self.day_first else pair[::-1]) + self.end for pair in days]
        return pl.Series(texts).gather((pieces[0].cast(pl.Int64) - 1) % len(texts))


def find_day_of_year(cells: Cells) -> DayOfYear | None:
    """Unlike scores or blood pressures, nearly all are valid, and the days fill the month."""
    if not cells.mostly(_DAY_AND_MONTH):
        return None
    for bare in (DayOfYear(day_first=True), DayOfYear(day_first=False)):
        valid = bare.cut(cells.words)[0].is_not_null()
        day, month = bare.fields(cells.words.filter(valid))
        if valid.sum() < 0.95 * len(valid) or day.n_unique() < 26 or month.n_unique() < 2:
            continue
        parts = cells.words.str.extract_groups(_DAY_AND_MONTH).struct.unnest()
        mark, end = (commonest(parts[x], cells.weights) for x in ("mark", "end"))
        width = 2 if day.str.starts_with("0").any() else 1
        digits = tuple(f"{number:0{width}}" for number in range(1, 13))
        months = month_names(month) if month.str.contains(r"\pL").any() else digits
        return DayOfYear(bare.day_first, mark, end, width, months)
    return None
