"""Rules of the calendar: days and hours that never occur, and a date in three columns."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import permutations

import numpy as np
import polars as pl

from sosie.arrays import Bools, Floats, Ints
from sosie.errors import InputError
from sosie.phrases import listed
from sosie.rules.rule import Derivation, Phrase, Recoding, Rule, spell
from sosie.rules.support import draw_floor, least_support
from sosie.table.columns.date_spelling import MONTH
from sosie.table.columns.dates import month_numbers
from sosie.table.columns.schema import DAY, Column, Kind, Table

HOUR = 3_600.0
CHANCE = 1e-4
"""Chance would leave so many weekdays, days or hours empty in one column out of ten thousand."""
_UNKNOWN = (77, 88, 97, 98, 99)
_CYCLES = {"weekdays": 7, "days of the month": 31, "hours": 24}


@dataclass(frozen=True, repr=False, eq=False)
class OpenTimes(Rule):
    """`occurs` says which weekdays, which days of the month and which hours do."""

    occurs: tuple[Bools, ...]

    def broken(self, values: Floats) -> Bools:
        own = values[self.columns[0]]
        return ~np.isnan(own) & ~_is_open(self.occurs, np.nan_to_num(own))

    def recode(self, table: Table, floor: int, rng: np.random.Generator) -> Recoding | None:
        """The time is drawn on a clock that stops while nothing occurs."""
        column, own = table.columns[self.columns[0]], table.values[self.columns[0]]
        if np.isnan(own).all():
            return None
        days = np.arange(np.nanmin(own) // DAY - 31, np.nanmax(own) // DAY + 32) * DAY
        days = days[_is_open(self.occurs[:2], days)]
        hours = np.flatnonzero(self.occurs[2]).astype(np.float64) * HOUR
        day = np.minimum(np.searchsorted(days, own // DAY * DAY), len(days) - 1)
        hour = np.minimum(np.searchsorted(hours, own % DAY // HOUR * HOUR), len(hours) - 1)
        elapsed = (day * len(hours) + hour) * HOUR + own % HOUR
        step = _FromOpenTime(
            "", Phrase(), (self.columns[0], len(table.columns)), False, days, hours, column
        )
        drawn = replace(column, name=self.text, part_of="")
        return Recoding((drawn,), elapsed[None], [step])


@dataclass(frozen=True, repr=False, eq=False)
class _FromOpenTime(Derivation):
    days: Floats
    hours: Floats
    target: Column

    def decide(self, values: Floats) -> tuple[Floats, Bools]:
        elapsed = values[self.columns[1]]
        day, hour = np.divmod(np.nan_to_num(elapsed // HOUR).astype(np.int64), len(self.hours))
        moments = self.days.take(day, mode="clip") + self.hours[hour] + elapsed % HOUR
        return self.target.snap(moments), np.ones(len(elapsed), bool)

    def broken(self, values: Floats) -> Bools:
        return np.zeros(values.shape[1], bool)


def _places(seconds: Floats) -> tuple[Ints, Ints, Ints]:
    """Each moment's place in each of the cycles."""
    days = (seconds // DAY).astype(np.int64).astype("datetime64[D]")
    in_month = (days - days.astype("datetime64[M]")).astype(np.int64)
    return days.astype(np.int64) % 7, in_month, (seconds % DAY // HOUR).astype(np.int64)


def _is_open(occurs: tuple[Bools, ...], seconds: Floats) -> Bools:
    pairs = zip(occurs, _places(seconds), strict=False)
    return np.all([allowed[place] for allowed, place in pairs], axis=0)


def fit_open_times(table: Table, j: int, floor: int) -> OpenTimes:
    column, name = table.columns[j], table.names[j]
    if column.kind is not Kind.DATE:
        raise InputError(f"column {name!r} holds no dates")
    known = table.values[j][~np.isnan(table.values[j])]
    occurs = [np.ones(size, bool) for size in _CYCLES.values()]
    if len(known) and column.step != MONTH:
        # People who share a day are one piece of evidence about days, and a short period none.
        span, days = np.ptp(known) / DAY, len(np.unique(known // DAY))
        evidence = days * (span > 21), days * (span > 93), len(np.unique(known)) * (span > 2)
        for cycle, place in enumerate(_places(known)[: 2 + (column.step < DAY)]):
            counts = np.bincount(place, minlength=len(occurs[cycle]))
            occurs[cycle] = ~_never(counts, evidence[cycle], floor)
    closed = [cycle for cycle, allowed in zip(_CYCLES, occurs, strict=True) if not allowed.all()]
    phrase = Phrase("{} keeps to the {} that occur", name, listed(closed or ["days"]))
    return OpenTimes(f"calendar of {spell(name)}", phrase, (j,), tuple(occurs))


def _never(counts: Ints, evidence: int, floor: int) -> Bools:
    """The places that a few people at most have, if chance would not leave so many empty."""
    empty = (counts < floor) & (counts <= counts.sum() / len(counts) / 10)
    size, share = len(counts), empty.mean()
    if not empty.any() or evidence * share < min(least_support(floor), evidence / 2):
        return np.zeros(size, bool)
    strays = min(int(counts[empty].sum()), evidence)
    ways = math.log(math.comb(size, int(empty.sum())) * math.comb(evidence, strays))
    chance = ways + strays * math.log(share) + (evidence - strays) * math.log1p(-share)
    return empty & (chance < math.log(CHANCE))


@dataclass(frozen=True, repr=False, eq=False)
class ValidDate(Rule):
    """The columns are a year, a month and a day. For labels, `numbers` gives each one's number."""

    numbers: tuple[Floats | None, ...]

    def broken(self, values: Floats) -> Bools:
        year, month, day = (
            _as_numbers(values[j], own) for j, own in zip(self.columns, self.numbers, strict=True)
        )
        is_month = (month >= 1) & (month <= 12)
        months = np.where(is_month, (np.nan_to_num(year, nan=2000) - 1970) * 12 + month - 1, 0)
        first = months.astype(np.int64).astype("datetime64[M]")
        length = ((first + 1).astype("datetime64[D]") - first).astype(np.int64)
        # A day such as 99 is a code for an unknown one.
        return is_month & (day > length) & (day <= 31)


def make_valid_date(table: Table, year: int, month: int, day: int) -> ValidDate:
    names = [table.names[j] for j in (year, month, day)]
    return ValidDate(
        f"valid date of {', '.join(map(spell, names))}",
        Phrase("{} make a valid date", listed(names)),
        (year, month, day),
        tuple(_label_numbers(table.columns[j]) for j in (year, month, day)),
    )


def _label_numbers(column: Column) -> Floats | None:
    if not column.is_label:
        return None
    labels = pl.Series(column.labels, dtype=pl.String)
    return labels.cast(pl.Float64, strict=False).fill_null(month_numbers(labels)).to_numpy()


def _as_numbers(values: Floats, numbers: Floats | None) -> Floats:
    if numbers is None:
        return values
    codes = np.nan_to_num(values, nan=len(numbers)).astype(np.int64)
    return np.append(numbers, np.nan).take(codes, mode="clip")


def discover_calendar(table: Table, rng: np.random.Generator) -> Iterator[Rule]:
    roles = {}
    for j, column in enumerate(table.columns):
        if column.kind is Kind.DATE:
            rule = fit_open_times(table, j, draw_floor(rng))
            if not all(allowed.all() for allowed in rule.occurs):
                yield rule
        elif role := _role(column, table.values[j]):
            roles[j] = role
    for day in [j for j, role in roles.items() if role == "day"]:
        near = sorted((j for j in roles if 0 < abs(j - day) <= 3), key=lambda j: abs(j - day))
        for year, month in permutations(near, 2):
            if (roles[year], roles[month]) == ("year", "month"):
                date = make_valid_date(table, year, month, day)
                if _is_date(date, table, draw_floor(rng)):
                    yield date
                    break


def _role(column: Column, values: Floats) -> str | None:
    """Whether the values look like years, months or days, a few codes for unknown ones aside."""
    if (column.kind is Kind.NUMBER and column.step != 1) or len(column.labels) > 200:
        return None
    numbers = _as_numbers(values[:2_000], _label_numbers(column))
    numbers = numbers[~np.isnan(numbers)]
    for role, low, high, levels in (
        ("month", 1, 12, 6),
        ("day", 1, 31, 24),
        ("year", 1500, 2200, 1),
    ):
        within = numbers[(numbers >= low) & (numbers <= high)]
        are_codes = role == "year" or np.isin(numbers[numbers > high], _UNKNOWN).all()
        if len(within) > 0.8 * len(numbers) and len(np.unique(within)) >= levels and are_codes:
            return role
    return None


def _is_date(rule: ValidDate, table: Table, floor: int) -> bool:
    """Among unrelated numbers, about one row in fifty would be no date."""
    return bool(rule.broken(table.values).sum() < min(floor, 1 + table.rows / 250))
