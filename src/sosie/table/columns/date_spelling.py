"""Spell dates and times after a pattern."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from sosie.arrays import Floats
from sosie.table.columns.schema import DAY, Column

MONTH = 365.2425 * DAY // 12
"""Dates without a day count mean months from 1970, so that they too lie on an even grid."""

FIRST_SHORT_YEAR = 1940
"""A year of two digits falls in the hundred years that start here, unless its column says no."""

_MONTH_NAME = "%B"


@dataclass(frozen=True)
class DateSpelling:
    """`pattern` is for strftime, with `%B` standing for one of `months`.

    Years of two digits start at `first_year`, and a day of bare times starts at `first_hour`.
    """

    pattern: str
    months: tuple[str, ...] = ()
    first_year: int = FIRST_SHORT_YEAR
    first_hour: int = 0

    @property
    def monthly(self) -> bool:
        return (
            "%y" in self.pattern.lower() and "%d" not in self.pattern and "%-d" not in self.pattern
        )

    @property
    def dtype(self) -> pl.DataType:
        """The type that holds what the pattern shows."""
        if self.monthly:
            return pl.String()
        if "%M" not in self.pattern and "%H" not in self.pattern:
            return pl.Date()
        return pl.Datetime("us") if "%y" in self.pattern.lower() else pl.Time()

    def write(self, column: Column, values: Floats) -> pl.Series:
        seconds = month_starts(values) if self.monthly else column.snap(values)
        moments = microseconds(seconds).cast(pl.Datetime("us"))
        text = moments.dt.strftime(self.pattern.replace(_MONTH_NAME, "\0"))
        if self.pattern.startswith("%-H%M"):
            # As a number, five past midnight is 5.
            return text.str.replace("^0+([0-9])", "$1")
        if not self.months:
            return text
        before, after = text.str.split_exact("\0", 1).struct.unnest()
        return before + pl.Series(self.months).gather(moments.dt.month() - 1) + after


def iso_spelling(column: Column, *, day: bool = True, clock: bool = True) -> DateSpelling:
    fraction = "" if column.step >= 1 else "%.3f" if column.decimals <= 3 else "%.6f"
    parts = ["%Y-%m-%d"] * day + [f"%H:%M:%S{fraction}"] * (clock or column.step < DAY)
    return DateSpelling(" ".join(parts))


def month_starts(seconds: Floats) -> Floats:
    """From the grid of mean months to the calendar."""
    months = np.round(np.nan_to_num(seconds) / MONTH).astype(np.int64).astype("datetime64[M]")
    return np.where(np.isnan(seconds), np.nan, months.astype("datetime64[s]").astype(np.int64))


def months_of(seconds: Floats) -> Floats:
    """From the calendar to the grid of mean months."""
    moments = np.floor(np.nan_to_num(seconds)).astype(np.int64).astype("datetime64[s]")
    months = moments.astype("datetime64[M]").astype(np.int64)
    return np.where(np.isnan(seconds), np.nan, months * MONTH)


def microseconds(seconds: Floats) -> pl.Series:
    # In two parts: centuries from 1970, a float cannot count single microseconds.
    whole = np.floor(seconds)
    parts = (pl.Series(p, nan_to_null=True) for p in (whole, np.round((seconds - whole) * 1e6)))
    high, low = (part.cast(pl.Int64) for part in parts)
    return high * 1_000_000 + low
