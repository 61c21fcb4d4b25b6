"""Cells that hold a part of the calendar but no full date: `2021-Q3`, `8/29` or `00/07/2021`."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from sosie.disclosure.floors import FLOORS
from sosie.table.columns.cells import Cells, fields_of
from sosie.table.columns.composite.several_numbers import SeveralNumbers
from sosie.table.columns.composite.shapes import Piece, Shape
from sosie.table.columns.date_spelling import DateSpelling
from sosie.table.columns.dates import MONTH_WORD, YEAR, seconds_of, spelling_of
from sosie.table.columns.schema import DAY, Column, Kind
from sosie.table.columns.thresholds import NEARLY_ALL

_YEAR, _PERIOD = "(?<n0>(?:19|20)[0-9]{2})", "(?<n1>[0-9]{1,2})"
_LETTER = "(?:[QTWSH]|[KC]W|[Ww]eek) ?"
_PERIODS = (
    rf"^(?<before>){_YEAR}(?<mark>(?:[-/ _]?{_LETTER})?){_PERIOD}$",
    rf"^(?<before>{_LETTER}){_PERIOD}(?<mark>[-/ ]){_YEAR}$",
)


class Periods(SeveralNumbers):
    """A year, and the number of a quarter or a week in it."""


def find_periods(cells: Cells, *, padded_weeks: bool = False) -> Periods | None:
    """With `padded_weeks`, weeks get two digits although the cells do not show it."""
    for pattern in (x for x in _PERIODS if cells.share(x) >= NEARLY_ALL):
        years, periods = fields_of(cells.words, pattern).select("n0", "n1").drop_nulls()
        before, mark = cells.usual(pattern, "before", "mark")
        held = periods.cast(pl.Int64).unique().sort().to_list()
        # Bare digits must run through the year, and repeat as serial numbers do not.
        whole_year = held[-1] in (4, 52, 53) and len(held) >= 0.8 * held[-1]
        plain = whole_year and years.n_unique() > 1 and np.mean(cells.weights > 1) > 0.1
        if held[0] >= 1 and held[-1] <= 53 and (before or mark or plain):
            padded = periods.str.contains("^0").any()
            width = 1 + (padded or (padded_weeks and "w" in (before + mark).lower()))
            meaning = "a year and a period of it"
            return Periods(pattern, (before, mark, ""), width, meaning, ("", " (period)"))
    return None


_DAY, _MONTH = "(?<day>[0-9]{1,2})", rf"(?<month>[0-9]{{1,2}}|{MONTH_WORD})"
_DAYS_OF_YEAR = [
    rf"^{a}(?<mark>[-/. ]|\. | de ){b}(?<end>\.?)$" for a, b in ((_DAY, _MONTH), (_MONTH, _DAY))
]


@dataclass(frozen=True)
class DayOfYear(Shape):
    """A day and a month, counted from 1 to 366 as in 1972, a leap year that starts on day 730."""

    pattern: str
    spelling: DateSpelling | None = None
    meaning = "a day of the year"

    def cut(self, texts: pl.Series) -> list[pl.Series]:
        days = seconds_of(fields_of(texts, self.pattern).with_columns(year=pl.lit("1972"))) / DAY
        return [pl.Series(days - 730 + 1, nan_to_null=True).cast(pl.Int64).cast(pl.String)]

    def join(self, pieces: Sequence[pl.Series]) -> pl.Series:
        assert self.spelling
        days = 730 + (pieces[0].cast(pl.Float64).to_numpy() - 1) % 366
        return self.spelling.write(Column("", Kind.DATE), days * DAY)


def find_day_of_year(cells: Cells) -> DayOfYear | None:
    """Unlike scores or blood pressures, nearly all are valid, and the days fill the month."""
    for pattern in filter(cells.mostly, _DAYS_OF_YEAR):
        valid = DayOfYear(pattern).cut(cells.words)[0].is_not_null().to_numpy()
        fields = fields_of(cells.words.filter(valid), pattern)
        if (
            valid.mean() >= 0.95
            and fields["day"].n_unique() > 25
            and fields["month"].n_unique() > 1
        ):
            return DayOfYear(pattern, spelling_of(fields, cells.weights[valid]))
    return None


_MONTH_ALONE = (
    rf"{YEAR}[-/M]?(?:0[1-9]|1[0-2])|(?:0?[1-9]|1[0-2])[-/.]{YEAR}|\p{{L}}{{3,10}}\.?[-/ ]{YEAR}"
)
_UNKNOWN = r"(?i:00|99|unk?|uk|xxx?|\?\?)"
_STOPS = {
    unit: rf"^(?<before>(?:{_UNKNOWN}[-/. ])*)({pattern})(?<after>(?:[-/. ]?{_UNKNOWN})*)$"
    for unit, pattern in (("month", _MONTH_ALONE), ("year", YEAR))
}


@dataclass(frozen=True)
class PartialDates(Shape):
    """A date, or in its place a month or a year. Exactly one piece is filled.

    `coarser` gives for each unit what stands before and after it, as `00/` does in `00/07/2021`.
    """

    coarser: tuple[tuple[str, ...], ...]

    @property
    def pieces(self) -> tuple[Piece, ...]:
        kinds = {"month": Kind.DATE, "year": Kind.NUMBER}
        return Piece("", Kind.DATE), *(Piece(f" ({x} only)", kinds[x]) for x, _, _ in self.coarser)

    @property
    def meaning(self) -> str:
        return f"a date that may stop at the {' or the '.join(x for x, _, _ in self.coarser)}"

    def cut(self, texts: pl.Series) -> list[pl.Series]:
        stems = [texts.str.extract(_STOPS[unit], 2) for unit, _, _ in self.coarser]
        # In `UNK-2021`, the first word is no month.
        stems[0] = stems[0].set(stems[-1].is_not_null(), None) if len(stems) > 1 else stems[0]
        return [texts.set(pl.select(pl.coalesce(stems)).to_series().is_not_null(), None), *stems]

    def join(self, pieces: Sequence[pl.Series]) -> pl.Series:
        pairs = zip(self.coarser, pieces[1:], strict=True)
        stopped = (before + piece + after for (_, before, after), piece in pairs)
        return pl.select(pl.coalesce(pieces[0], *stopped)).to_series()


def find_partial_dates(cells: Cells) -> PartialDates | None:
    held = {unit: cells.count(pattern) for unit, pattern in _STOPS.items()}
    if cells.weights.sum() - sum(held.values()) < FLOORS.show:
        held["month"], finest = 0, held["month"]
        if finest < FLOORS.show:
            return None
    units = [unit for unit, count in held.items() if count >= FLOORS.show]
    coarser = [(unit, *cells.usual(_STOPS[unit], "before", "after")) for unit in units]
    return PartialDates(tuple(coarser)) if coarser else None
