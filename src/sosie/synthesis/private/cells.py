"""Read each cell alone, as a number, a date or a word. No cell bears on how another is read."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from sosie.arrays import Bools, Floats, Ints
from sosie.table.columns.date_spelling import FIRST_SHORT_YEAR, MONTH, DateSpelling
from sosie.table.columns.numbers import NumberSpelling
from sosie.table.columns.options import DateOrder, DecimalMark
from sosie.table.columns.schema import DAY

NUMBER, CLOCK, ISO = "number", "", "%Y-%m-%d"
MOST_DECIMALS = 6
LONGEST_LABEL = 1_000
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_DAY_FIRST = ("%d/%m/%Y", "%d.%m.%Y", "%d-%m-%Y", "%d/%m/%y", "%d.%m.%y")
_MONTH_FIRST = ("%m/%d/%Y", "%m-%d-%Y", "%m/%d/%y")
_NAMED = ("%d-%B-%Y", "%d-%B-%y", "%d %B %Y", "%d%B%Y", "%B %d, %Y")
_MONTHLY = ("%Y-%m", "%m/%Y")
_DAYS = (ISO, "%Y/%m/%d", "%Y%m%d", *_DAY_FIRST, *_MONTH_FIRST, *_NAMED, *_MONTHLY, CLOCK)
_FIELDS = {
    "%Y": "(?<year>(?:1[5-9]|2[01])[0-9]{2})",
    "%y": "(?<year>[0-9]{2})",
    "%m": "(?<month>[0-9]{1,2})",
    "%B": "(?<month>[a-z]{3})[a-z]{0,6}",
    "%d": "(?<day>[0-9]{1,2})",
}
_TIME = (
    r"(?<hour>[01]?[0-9]|2[0-3]):(?<minute>[0-5][0-9])(?::(?<second>[0-5][0-9])(?:\.[0-9]+)?)?"
    r" ?(?<half>[ap]m)?(?:z|[-+][0-9]{2}:?[0-9]{2})?"
)
_UNITS = (("", ""), ("$", ""), ("£", ""), ("€", ""), ("", " €"), ("", "%"))


@dataclass(frozen=True)
class Notation:
    """How values are written: `family` is `NUMBER` or the pattern of a day, and `step` the finest
    difference that shows, in seconds for dates."""

    family: str
    step: float = 1.0
    mark: DecimalMark = "."
    unit: tuple[str, str] = ("", "")

    @property
    def decimals(self) -> int:
        return max(round(-float(np.log10(self.step))), 0)

    @property
    def spelling(self) -> NumberSpelling | DateSpelling:
        if self.family == NUMBER:
            return NumberSpelling(self.mark, prefix=self.unit[0], suffix=self.unit[1])
        clock = {60.0: "%H:%M", 1.0: "%H:%M:%S"}.get(self.step, "")
        return DateSpelling(f"{self.family} {clock}".strip(), _MONTHS * ("%B" in self.family))


_MARKS: tuple[DecimalMark, ...] = (".", ",")
NOTATIONS = (
    *(
        Notation(NUMBER, 10.0**-decimals, mark, unit)
        for unit in _UNITS
        for mark in _MARKS
        for decimals in range(MOST_DECIMALS + 1)
    ),
    *(
        Notation(day, step)
        for day in _DAYS
        for step in ((MONTH,) if day in _MONTHLY else (DAY, 60.0, 1.0))
    ),
)
"""All that a column can vote for. The position after the last stands for a word."""
WORD = len(NOTATIONS)


@dataclass(frozen=True)
class Conventions:
    """What the options and the header say about spelling."""

    decimal: DecimalMark | None = None
    date_order: DateOrder | None = None
    separator: str = ","


def tidy(texts: pl.Series) -> pl.Series:
    cut = texts.str.strip_chars().str.slice(0, LONGEST_LABEL).str.strip_chars()
    return cut.str.replace_all("[\u00a0\u202f]", " ").str.normalize("NFC")


class Cells:
    """Tidy texts, and what each of them can be read as."""

    def __init__(self, texts: pl.Series | Sequence[str], conventions: Conventions) -> None:
        self.texts = pl.Series(texts, dtype=pl.String)
        self._conventions = conventions
        self._read: dict[str, tuple[Floats, Ints]] = {}

    @cached_property
    def plain(self) -> pl.Series:
        """The texts, with 5.0 as 5."""
        return self.texts.str.replace(r"^(-?[0-9]+)\.(00?|0{4,})$", "$1")

    def values(self, family: str) -> Floats:
        """Each cell as a number or a date of this family, and NaN where it is none."""
        return self._reading(family)[0]

    def notations(self, families: Sequence[str]) -> Ints:
        """For each cell, the position in `NOTATIONS` under the first family that reads it."""
        found = np.full(len(self.texts), WORD)
        for family in reversed(families):
            values, notations = self._reading(family)
            found = np.where(np.isnan(values), found, notations)
        return found

    def _reading(self, family: str) -> tuple[Floats, Ints]:
        if family not in self._read:
            self._read[family] = (
                _numbers(self.texts, self._conventions)
                if family == NUMBER
                else _dates(self.texts, self._may_be_dates, family)
            )
        return self._read[family]

    @cached_property
    def _may_be_dates(self) -> Bools:
        """Every date fits this one pattern, which saves trying them all on most columns."""
        return self.texts.str.contains("[0-9][^0-9]+[0-9]|^[0-9]{8}").to_numpy()


def date_families(order: DateOrder | None) -> tuple[str, ...]:
    """Without an order, 03/04/2020 votes day first, and is outvoted by the likes of 03/24/2020."""
    barred = {"day-first": _MONTH_FIRST, "month-first": _DAY_FIRST, None: ()}[order]
    return tuple(day for day in _DAYS if day not in barred)


def _numbers(texts: pl.Series, conventions: Conventions) -> tuple[Floats, Ints]:
    """Digits that start with a zero, or are too many for a float, are a code and so a word."""
    decimal = conventions.decimal
    comma_first = decimal == "," or (decimal is None and conventions.separator == ";")
    parts = texts.str.extract_groups(
        r"^(?<sign>[-+−])?(?<prefix>[$£€])? ?(?<digits>[0-9.,' ]*[0-9])"
        r"(?<power>[eE][-+]?[0-9]{1,3})? ?(?<suffix>[%€])?$"
    ).struct.unnest()
    digits = pl.col("digits")

    def fits(mark: str, thousands: str) -> pl.Expr:
        grouped = f"[1-9][0-9]{{0,2}}([{thousands}' ][0-9]{{3}}){{1,4}}"
        return digits.str.contains(rf"^(0|[1-9][0-9]{{0,14}}|{grouped})?([{mark}][0-9]+)?$")

    point, comma = fits(".", ","), fits(",", ".")
    # 1,234 and 1.234 fit both. Only the option makes a lone point a mark of thousands.
    in_doubt = digits.str.contains(",") & comma_first | (decimal == ",")
    by_comma = comma & (~point | in_doubt & digits.str.contains("[.,]"))
    bare = (
        pl.when(by_comma)
        .then(digits.str.replace_all("[.' ]", "").str.replace(",", "."))
        .when(point)
        .then(digits.str.replace_all("[,' ]", ""))
    )
    parts = parts.with_columns(bare=bare, by_comma=by_comma)
    power = pl.col("power").fill_null("e0")
    size = (pl.col("bare") + power).cast(pl.Float64, strict=False)
    shown = pl.col("bare").str.extract(r"\.([0-9]*[1-9])").str.len_bytes().fill_null(0)
    decimals = (shown - power.str.slice(1).cast(pl.Int64)).clip(0, MOST_DECIMALS)
    units = {f"{prefix}|{suffix.strip()}": i for i, (prefix, suffix) in enumerate(_UNITS)}
    unit = (pl.col("prefix").fill_null("") + "|" + pl.col("suffix").fill_null("")).replace_strict(
        units, default=0, return_dtype=pl.Int64
    )
    mark = pl.col("by_comma").fill_null(False).cast(pl.Int64)
    value, notation = parts.select(
        value=pl.when(pl.col("sign").is_in(["-", "−"])).then(-size).otherwise(size),
        notation=(2 * unit + mark) * (MOST_DECIMALS + 1) + decimals,
    )
    values = value.to_numpy()
    return np.where(np.isfinite(values), values, np.nan), notation.to_numpy()


def _dates(texts: pl.Series, tried: Bools, family: str) -> tuple[Floats, Ints]:
    day = re.sub("%.", lambda field: _FIELDS[field[0]], family.replace(".", r"\."))
    if family == "%Y%m%d":
        day = day.replace("{1,2}", "{2}")
    pattern = _TIME if family == CLOCK else day if family in _MONTHLY else f"{day}(?:[ t]{_TIME})?"
    values, notations = np.full(len(texts), np.nan), np.full(len(texts), WORD)
    fits = tried & texts.str.contains(f"(?i)^{pattern}$").to_numpy() if tried.any() else tried
    if not fits.any():
        return values, notations
    parts = texts.filter(fits).str.to_lowercase().str.extract_groups(f"^{pattern}$").struct.unnest()

    def field(name: str, absent: int, words: Sequence[str] = ()) -> Ints:
        if name not in parts.columns:
            return np.full(parts.height, absent)
        text = parts[name].replace({word.lower(): str(i) for i, word in enumerate(words, start=1)})
        return text.cast(pl.Int64, strict=False).fill_null(0).to_numpy()

    year, month, date = field("year", 1970), field("month", 1, _MONTHS), field("day", 1)
    if "%y" in family:
        year = FIRST_SHORT_YEAR + (year - FIRST_SHORT_YEAR) % 100
    months = 12 * (year - 1970) + month - 1
    first, after = (
        (months + i).astype("datetime64[M]").astype("datetime64[D]").astype(np.int64)
        for i in (0, 1)
    )
    exists = (month >= 1) & (month <= 12) & (date >= 1) & (date <= after - first)
    hour, half = field("hour", 0), field("half", 0, ("am", "pm"))
    hour = np.where(half > 0, hour % 12 + 12 * (half - 1), hour)
    clock = 3_600 * hour + 60 * field("minute", 0) + field("second", 0)
    monthly = family in _MONTHLY
    seconds = months * MONTH if monthly else (first + date - 1) * DAY + clock
    values[fits] = np.where(exists, seconds, np.nan)
    coarsest = NOTATIONS.index(Notation(family, MONTH if monthly else DAY))
    notations[fits] = coarsest + ((clock > 0) | (family == CLOCK)) + (clock % 60 > 0)
    return values, notations
