"""Rules of the calendar: days and hours that never occur, and a date in three columns."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import permutations

import numpy as np
import polars as pl

from sosie.arrays import Bools, Floats, Ints
from sosie.disclosure.floors import FLOORS
from sosie.phrases import listed
from sosie.rules.expressions import DATE_PARTS, day_of
from sosie.rules.rule import Check, Phrase, Recoding, Rule, spell
from sosie.rules.support import SEARCH_ROWS, Evidence
from sosie.table.columns.date_spelling import MONTH
from sosie.table.columns.dates import month_numbers
from sosie.table.columns.schema import DAY, Column, Kind, Table

HOUR = DAY / 24
"""In seconds."""
_ROLES = {"month": (1, 12, 6), "day": (1, 31, 24), "year": (1500, 2200, 1)}
"""The range of each, and the fewest different values."""
_CYCLES = {"weekdays": 7, "days of the month": 31, "hours": 24}


def _in_open_time(j: int, occurs: list[Bools], table: Table, *_: object) -> Recoding | None:
    """The time is drawn on a clock that stops while nothing occurs."""
    column, own = table.columns[j], table.values[j]
    if np.isnan(own).all():
        return None
    days = np.arange(np.nanmin(own) // DAY - 31, np.nanmax(own) // DAY + 32) * DAY
    days, hours = days[_is_open(occurs[:2], days)], np.arange(24.0)[occurs[2]] * HOUR
    day = np.minimum(np.searchsorted(days, own // DAY * DAY), len(days) - 1)
    hour = np.minimum(np.searchsorted(hours, own % DAY // HOUR * HOUR), len(hours) - 1)
    elapsed = (day * len(hours) + hour) * HOUR + own % HOUR

    def moments(_: Floats, drawn: Floats) -> Floats:
        day, hour = np.divmod(np.nan_to_num(drawn[0] // HOUR).astype(np.int64), len(hours))
        return column.snap(days.take(day, mode="clip") + hours[hour] + drawn[0] % HOUR)

    clock = replace(column, name=f"open time of {column.name}", part_of="")
    return Recoding((clock,), elapsed[None], {j: moments})


def _places(seconds: Floats) -> list[Ints]:
    """Each moment's place in each of the cycles."""
    days = np.nan_to_num(seconds) / DAY
    weekday, day, hour = (DATE_PARTS[part](days).astype(int) for part in ("weekday", "day", "hour"))
    return [weekday - 1, day - 1, hour]


def _is_open(occurs: list[Bools], seconds: Floats) -> Bools:
    pairs = zip(occurs, _places(seconds), strict=False)
    return np.all([allowed[place] for allowed, place in pairs], axis=0) | np.isnan(seconds)


def fit_open_times(table: Table, j: int, evidence: Evidence) -> tuple[Check, bool]:
    """The rule, and whether any weekday, day of the month or hour never occurs."""
    column, name = table.columns[j], table.names[j]
    known = table.values[j][~np.isnan(table.values[j])]
    occurs = [np.ones(size, bool) for size in _CYCLES.values()]
    if len(known) and column.step != MONTH:
        # People who share a day are one piece of evidence about days, and a short period none.
        span, days = np.ptp(known) / DAY, len(np.unique(known // DAY))
        distinct = days * (span > 21), days * (span > 93), len(np.unique(known)) * (span > 2)
        for cycle, place in enumerate(_places(known)[: 2 + (column.step < DAY)]):
            counts = np.bincount(place, minlength=len(occurs[cycle]))
            occurs[cycle] = ~_never(counts, distinct[cycle], evidence)
    closed = [cycle for cycle, allowed in zip(_CYCLES, occurs, strict=True) if not allowed.all()]
    phrase = Phrase("{} keeps to the {} that occur", name, listed(closed or ["days"]))
    text, recode = f"calendar of {spell(name)}", partial(_in_open_time, j, occurs)
    return Check(text, phrase, (j,), lambda v: ~_is_open(occurs, v[j]), recode), bool(closed)


def _never(counts: Ints, distinct: int, evidence: Evidence) -> Bools:
    """The places that a few people at most have, if chance would not leave so many empty."""
    empty = (counts < evidence.floor) & (counts <= counts.sum() / len(counts) / 10)
    size, share = len(counts), empty.mean()
    if not empty.any() or distinct * share < min(evidence.support, distinct / 2):
        return np.zeros(size, bool)
    slips = min(int(counts[empty].sum()), distinct)
    ways = math.log(math.comb(size, int(empty.sum())) * math.comb(distinct, slips))
    chance = ways + slips * math.log(share) + (distinct - slips) * math.log1p(-share)
    return empty & (chance < -evidence.surprise(size))


def make_valid_date(table: Table, *columns: int) -> Check:
    """The columns are a year, a month and a day."""
    names = [table.names[j] for j in columns]
    numbers = [(j, _label_numbers(table.columns[j])) for j in columns]

    def is_invalid(values: Floats) -> Bools:
        year, month, day = (as_numbers(values[j], own) for j, own in numbers)
        spills = DATE_PARTS["day"](day_of(np.nan_to_num(year, nan=2000), month, day)) < day
        # A day such as 99 is a code for an unknown one.
        return spills & (month >= 1) & (month <= 12) & (day <= 31)

    phrase = Phrase("{} make a valid date", listed(names))
    return Check(f"valid date of {', '.join(map(spell, names))}", phrase, columns, is_invalid)


def _label_numbers(column: Column) -> Floats | None:
    if not column.is_label:
        return None
    labels = pl.Series(column.labels, dtype=pl.String)
    return labels.cast(pl.Float64, strict=False).fill_null(month_numbers(labels)).to_numpy()


def as_numbers(values: Floats, numbers: Floats | None) -> Floats:
    """Labels as the `numbers` that they stand for; without those, the values are numbers."""
    if numbers is None:
        return values
    codes = np.nan_to_num(values, nan=len(numbers)).astype(np.int64)
    return np.append(numbers, np.nan).take(codes, mode="clip")


def discover_calendar(table: Table, rng: np.random.Generator) -> Iterator[Rule]:
    roles = {}
    for j, column in enumerate(table.columns):
        if column.kind is Kind.DATE:
            rule, has_gaps = fit_open_times(table, j, Evidence.draw(rng))
            yield from [rule] * has_gaps
        elif role := _role(column, table.values[j]):
            roles[j] = role
    for day in [j for j, role in roles.items() if role == "day"]:
        near = sorted((j for j in roles if 0 < abs(j - day) <= 3), key=lambda j: abs(j - day))
        for year, month in permutations(near, 2):
            if (roles[year], roles[month]) == ("year", "month"):
                date = make_valid_date(table, year, month, day)
                # Among unrelated numbers, about one row in fifty would be no date.
                if date.broken(table.values).sum() < min(
                    FLOORS.draw_one(rng), 1 + table.rows / 250
                ):
                    yield date
                    break


def _role(column: Column, values: Floats) -> str | None:
    """Whether the values look like years, months or days, a few codes for unknown ones aside."""
    if (column.kind is Kind.NUMBER and column.step != 1) or len(column.labels) > 200:
        return None
    numbers = as_numbers(values[:SEARCH_ROWS], _label_numbers(column))
    numbers = numbers[~np.isnan(numbers)]
    for role, (low, high, levels) in _ROLES.items():
        within = numbers[(numbers >= low) & (numbers <= high)]
        if len(within) > 0.8 * len(numbers) and len(np.unique(within)) >= levels:
            return role
    return None
