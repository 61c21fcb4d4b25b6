"""Decide whether a column of text holds dates or times, and in which of the ways of `dates`.

Most rows must be valid in one way. Digits alone, such as `202103` or `0830`, could be so by chance,
so nearly all of them must be valid, and vary as dates or times do.
"""

import re
from dataclasses import dataclass, replace
from datetime import date

import numpy as np
import polars as pl

from sosie.arrays import Bools, Floats, Ints
from sosie.disclosure.floors import FLOORS
from sosie.errors import InputError, Question
from sosie.notes import Note
from sosie.table.columns import dates, headings
from sosie.table.columns.cells import Cells, commonest, fields_of, sample_of
from sosie.table.columns.date_spelling import FIRST_SHORT_YEAR, DateSpelling
from sosie.table.columns.options import DateOrder, ReadOptions
from sosie.table.columns.thresholds import LEAST_COUNT, LONGEST_SCALE, NEARLY_ALL

_DIGIT_DATES = (
    *("%Y%m", "%m%Y", "%y%m%d", "%d%m%y", "%m%d%y", "%Y%m%d", "%d%m%Y", "%m%d%Y", "%Y%m%d%H"),
    *("%Y%m%d%H%M", "%d%m%Y%H%M", "%Y%m%d%H%M%S", "%d%m%Y%H%M%S"),
    *("%Y%m%dT%H%M%S", "%Y%m%d_%H%M%S", "%Y%m%d %H%M%S"),
)
_DIGIT_TIMES = ("%H%M", "%H.%M", "%H%M%S")
_ORDERS = (("year", "month", "day"), ("day", "month", "year"), ("month", "day", "year"))


@dataclass(frozen=True, eq=False, repr=False)
class Dates:
    """One value for each word of a column, NaN where it is no date."""

    seconds: Floats
    spelling: DateSpelling
    notes: tuple[Note, ...] = ()


def read_dates(
    cells: Cells, options: ReadOptions, *, declared: bool = False, like: DateSpelling | None = None
) -> Dates | None:
    """`None` if the column is not mostly dates, or has none although `declared` to.

    `like` is the spelling of the same column in another table, and settles what is in doubt.
    """
    if not cells.words.str.contains("...").any() and not (declared or like):
        return None
    order = options.date_order
    if like and re.match(r"(%[aA]\W+)?%-?[dm]", like.pattern):
        order = "day-first" if re.search("%-?d.*%-?[mB]", like.pattern) else "month-first"
    reader = _Reader(cells, order, like, declared, too_few=cells.weights.sum() // 2)
    found = reader.months_or_times() or reader.days() or reader.digits()
    if found or not declared:
        return found
    reader = replace(reader, too_few=0)
    return reader.days() or reader.months_or_times() or reader.day_numbers()


@dataclass(frozen=True, eq=False, repr=False)
class _Reader:
    """Each method tries one way to read the cells, and gives None if `too_few` rows are valid."""

    cells: Cells
    order: DateOrder | None
    like: DateSpelling | None
    declared: bool
    too_few: int

    def months_or_times(self) -> Dates | None:
        for way in (*dates.MONTH_FORMATS, dates.TIME_FORMAT, *[dates.SHORT_MONTH] * self.declared):
            if self.cells.count(way) <= self.too_few:
                continue
            found = self._read(fields := fields_of(self.cells.words, way))
            if found and "%-m" in found.spelling.pattern and not self.declared:
                # `2021/2` may be a term, and `1850.3` is a number.
                last = dates.whole(fields["month"])[~np.isnan(found.seconds)].max()
                found = None if last < 10 or found.spelling.pattern == "%Y.%-m" else found
            if found:
                return found
        return None

    def days(self) -> Dates | None:
        cells, words = self.cells, self.cells.words
        if cells.share(dates.COMPACT) >= NEARLY_ALL:
            words = dates.unpacked(words, dates.COMPACT)
        elif cells.count(dates.DAY_FORMAT) + cells.count(dates.PACKED) <= self.too_few:
            return None
        both = dates.day_fields(words)
        first, second = map(dates.seconds_of, both)
        if cells.weights[~np.isnan(np.fmax(first, second))].sum() <= self.too_few:
            return None
        fields = both[self._is_month_first(first, second)]
        a, b, c = _ORDERS[np.bincount(dates.whole(fields["order"]), cells.weights).argmax()]
        fields = fields.with_columns(a=a, b=b, c=c).drop("order", a, b, c)
        return self._read(fields.rename({"a": a, "b": b, "c": c}))

    def digits(self) -> Dates | None:
        # Where a value is missing, pandas saves whole numbers with a decimal.
        ending = ".0" if self.cells.words.str.ends_with(".0").all() else ""
        cells = replace(self.cells, texts=self.cells.texts.str.strip_suffix(ending))
        settled = self.like.pattern.replace("%-", "%").removesuffix(".0") if self.like else ""
        patterns = _digit_dates(cells, self.declared)
        if settled in (*patterns, *_DIGIT_TIMES):
            patterns = [settled]
        elif not (patterns or settled):
            patterns = _digit_times(cells, self.declared)
        if not patterns:
            return None
        pattern, swapped = patterns[0], patterns[0].replace("%d%m", "%m%d")
        if swapped in patterns[1:] and pattern.startswith("%d"):
            if self.order is None:
                raise _order_unknown(cells, np.ones(len(cells.words), bool))
            pattern = swapped if self.order == "month-first" else pattern
        found = replace(self, too_few=0)._read(dates.digit_fields(cells.words, pattern))
        if found is None:
            return None
        lengths = dates.whole(cells.words.str.len_bytes())[~np.isnan(found.seconds)]
        if lengths.min() < dates.digit_width(pattern):
            pattern = "%-" + pattern[1:]
        return replace(found, spelling=replace(found.spelling, pattern=pattern + ending))

    def day_numbers(self) -> Dates | None:
        cells = replace(self.cells, texts=dates.spelt_out(self.cells.texts))
        said = (
            f"Column {cells.name!r} holds a spreadsheet's day numbers, read with 44197 as "
            "1 January 2021. They are written as dates."
        )
        found = replace(self, cells=cells).days()
        return found and replace(found, notes=(Note("day_numbers", said, cells.name),))

    def _read(self, fields: pl.DataFrame) -> Dates | None:
        name, weights, notes = self.cells.name, self.cells.weights, []
        years = fields.get_column("year", default=pl.Series(dtype=pl.String))
        first_year = self.like.first_year if self.like else _first_year(name, years)
        seconds = dates.seconds_of(fields, first_year)
        valid = ~np.isnan(seconds)
        if weights[valid].sum() <= self.too_few:
            return None
        if not self.declared and _are_school_years(fields.filter(valid)):
            return None
        spelling = dates.spelling_of(fields.filter(valid), weights[valid])
        if "%y" in spelling.pattern:
            span = f"{first_year} to {first_year + 99}"
            said = f"Column {name!r} has years of two digits, read as {span}."
            notes.append(Note("short_years", said, name))
        if (
            "zone" in fields.columns
            and (offsets := _offsets(fields["zone"], weights * valid)).any()
        ):
            said = f"Column {name!r} has several time zones, converted to its commonest."
            notes.append(Note("time_zones", said, name))
            seconds -= offsets
        return Dates(seconds.round(6), replace(spelling, first_year=first_year), tuple(notes))

    def _is_month_first(self, first: Floats, second: Floats) -> bool:
        """What the dates show that are valid in one order only, or else what the user said."""
        cells = self.cells
        by_day, by_month = np.isnan(second) > np.isnan(first), np.isnan(first) > np.isnan(second)
        for slips, others in ((by_day, by_month), (by_month, by_day)):
            # A few dates the other way round, among many, are typing errors.
            if cells.weights[slips].sum() < min(FLOORS.show, cells.weights[others].sum() / 10):
                slips[:] = False
        if by_day.any() != by_month.any():
            return bool(by_month.any())
        if self.order is None and by_day.any():
            raise InputError(
                f"Column {cells.name!r} has the day first ({cells.place(by_day)}) and the month "
                f"first ({cells.place(by_month)}). Spell its dates in one way."
            )
        if self.order is None and (unclear := np.abs(first - second) > 0).any():
            raise _order_unknown(cells, unclear)
        return self.order == "month-first"


def _order_unknown(cells: Cells, unclear: Bools) -> InputError:
    return InputError(
        f"In column {cells.name!r} ({cells.place(unclear)}), either the day or the month could "
        "come first. Give --date-order day-first or --date-order month-first.",
        question=Question(
            f"In the dates of {cells.name!r}, which comes first?",
            "date_order",
            {
                "day-first": "The day: 03/04 is 3 April",
                "month-first": "The month: 03/04 is March 4",
            },
        ),
    )


def _first_year(name: str, years: pl.Series) -> int:
    """The century of short years: the column's years stay together, and no birth is to come."""
    last = date.today().year if headings.named(name, headings.BIRTH) else None
    last = last or FIRST_SHORT_YEAR + 99
    short = years.filter(years.str.len_bytes() == 2).unique().cast(pl.Int64).to_numpy()
    held = np.sort(last - (last - short) % 100)
    # The gap before each year that somebody has. The first gap spans the end of the century.
    empty = np.diff(held, prepend=held[-1:] - 100)
    if not len(held) or empty[0] > 5 or empty.max() <= 5:
        return last - 99
    widest = int(empty.argmax())
    # A round year in the middle of the gap, which shows nobody's own.
    step = 10 if empty[widest] > 10 else 5
    return round((held[widest] - empty[widest] / 2 + 0.5) / step) * step - 100


def _are_school_years(fields: pl.DataFrame) -> bool:
    """`2010-11` and `2011-12` are no months."""
    if "day" in fields.columns or "month" not in fields.columns:
        return False
    year, month = dates.whole(fields["year"]), dates.whole(fields["month"])
    return bool(month.all() and (month == (year + 1) % 100).all())


def _offsets(zones: pl.Series, weights: Ints) -> Ints:
    """By how many seconds each zone is ahead of the commonest one."""
    usual = commonest(zones, weights)
    both = pl.concat([zones.fill_null(usual), pl.Series([usual])])
    sign, hours, minutes = fields_of(both, r"([-+])(\d\d):?(\d\d)?")
    ahead = dates.whole(sign + "1") * (dates.whole(hours) * 3600 + dates.whole(minutes) * 60)
    return ahead[:-1] - ahead[-1]


def _digit_dates(cells: Cells, declared: bool) -> list[str]:
    """The strftime patterns of dates that the column fits, the likeliest first."""
    sample, found = sample_of(cells.words), {}
    digits = sample.filter(sample.str.contains(r"^[0-9]{5,14}$|^[0-9]{8}[T_ ][0-9]{6}$"))
    if len(digits) * 2 <= len(sample) or (not declared and headings.names_no_value(cells.name)):
        return []
    named = declared or headings.named(cells.name, headings.DATE, headings.BIRTH)
    lengths = digits.str.len_bytes()
    for pattern in _DIGIT_DATES:
        width = dates.digit_width(pattern)
        if lengths.is_between(width - 1, width).sum() * 2 <= len(lengths):
            continue
        # With the day or the month first, some would have six digits. 42015 is a day's number.
        if ("%y" in pattern and not named) or (pattern.endswith("%y") and width not in lengths):
            continue
        fields = dates.digit_fields(sample, pattern).drop_nulls()
        years, months = fields["year"].n_unique(), fields["month"].n_unique()
        # Salaries of 52000 and 62000 are no months of the year 2000.
        varies = (
            len(fields) > LEAST_COUNT
            and (pattern != "%m%Y" or years > 2)
            and (months > 3 or width > 6)
        )
        if len(fields) >= NEARLY_ALL * len(sample) and (named or varies):
            found[pattern] = years if "%y" in pattern else 0
    # In 150321, the year is the pair of digits that varies least.
    return sorted(found, key=found.__getitem__)


def _digit_times(cells: Cells, declared: bool) -> list[str]:
    """Times spread over several hours and through each, and unlike serial numbers they repeat."""
    counts_days = headings.named(cells.name, headings.COUNTS_DAYS)
    is_unlikely = len(cells.words) <= LONGEST_SCALE or headings.names_no_value(cells.name)
    if not cells.mostly(r"^[0-9.]{1,6}$") or (not declared and (counts_days or is_unlikely)):
        return []
    for pattern in _DIGIT_TIMES:
        fields = dates.digit_fields(cells.words, pattern).with_columns(rows=cells.weights)
        hour, minute, *_, rows = map(dates.whole, fields.drop_nulls())
        # Six numbers in ten are valid by chance, so this asks for more than `NEARLY_ALL`.
        if len(rows) < 0.97 * len(fields):
            continue
        hours, quarters = (np.bincount(x, rows, 4) / rows.sum() for x in (hour, minute // 15))
        if (minute % 15).any():
            spread = quarters.min() >= 0.05 and len(rows) >= 25
        else:
            spread = quarters[2] >= 0.15
        repeat = "%S" in pattern or rows.max() > 1
        if declared or (spread and repeat and np.count_nonzero(hours) > 3 and hours.max() < 0.6):
            return [pattern]
    return []
