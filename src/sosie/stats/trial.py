"""Find a clinical trial's arm and endpoints in a table; Kaplan-Meier and log-rank scores for them.

A survival model that the user named says what they are. Otherwise they are recognised by what they
hold, and names only choose among the columns that fit.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from scipy.special import chdtrc

from sosie.arrays import Bools, Floats
from sosie.disclosure.floors import FLOORS
from sosie.errors import InputError
from sosie.phrases import listed
from sosie.stats.design import Coding, fit_coding, make_sample
from sosie.stats.formulas import Formula, in_one_unit, parse_formula, spell_name
from sosie.stats.levels import count_values, is_categorical
from sosie.table.columns.headings import NO_TIME
from sosie.table.columns.schema import DAY, Kind, Table
from sosie.table.columns.thresholds import NEARLY_ALL

MOST_ARMS = 6
"""A judgement: trials seldom have more, while columns of sites and regions often do."""
ARM = re.compile(r"trt|treat|therap|random|allocat|interven|\b(arms?|rx)\b|^(study )?gr(ou)?p$")
TIME = re.compile(rf"{NO_TIME}\w*time|days|weeks|months|follow|surv|duration")
EVENT = re.compile(r"event|death|dead|died|relaps|recur|progress|cens|^(vital |\w{,3} ?)status$")


@dataclass(frozen=True, eq=False)
class Status:
    """An endpoint given as a time and a status, which `coding` reads."""

    coding: Coding

    @property
    def names(self) -> tuple[str, ...]:
        return self.coding.formula.names[::-1]

    @property
    def what(self) -> str:
        return repr(self.names[0])

    @property
    def axis(self) -> str:
        return self.names[-1]

    def read(self, table: Table) -> tuple[Floats, Bools]:
        """Each person's time, NaN if unknown, and whether it ends with the event."""
        sample, complete = make_sample(self.coding, table)
        times, events = np.full(table.rows, np.nan), np.zeros(table.rows, bool)
        times[complete], events[complete] = sample.outcome, sample.events
        return times, events


@dataclass(frozen=True)
class Dates:
    """An endpoint given as the first of some dates, which are missing for the censored.

    They are followed from `start` to `end` or, if that is the start too, to the last date of all.
    """

    events: tuple[str, ...]
    start: str
    end: str

    @property
    def names(self) -> tuple[str, ...]:
        return (*self.events, self.start, self.end)

    @property
    def what(self) -> str:
        named = [*map(repr, self.events[:2]), *["the other event dates"] * (len(self.events) > 2)]
        return "the first of " * (len(named) > 1) + listed(named)

    @property
    def axis(self) -> str:
        return f"days since {self.start}"

    def read(self, table: Table) -> tuple[Floats, Bools]:
        dates = table.values[[table.names.index(name) for name in self.names]]
        first = np.fmin.reduce(dates[:-2])
        end = np.fmax.reduce(dates, axis=None) if self.end == self.start else dates[-1]
        return (np.where(np.isnan(first), end, first) - dates[-2]) / DAY, ~np.isnan(first)


Endpoint = Status | Dates


@dataclass(frozen=True)
class Trial:
    """The first of the `endpoints`, if there are any, is taken for the primary one."""

    arm: str
    endpoints: tuple[Endpoint, ...]

    def within(self, names: Sequence[str]) -> "Trial | None":
        """What is left of it among these columns."""
        endpoints = tuple(e for e in self.endpoints if set(e.names) <= set(names))
        return Trial(self.arm, endpoints) if self.arm in names else None


def find_trial(real: Table, formulas: Sequence[Formula] = ()) -> Trial | None:
    """None if no column could be the arm. Without a model or a name, its groups must be equal."""
    own = [j for j, name in enumerate(real.names) if real.behind(name) == name]
    models = [f for f in formulas if f.event and not (f.entry or f.level)]
    sizes = {real.names[j]: n for j in own if len(n := _group_sizes(real, j)) > 1}
    uneven = {name: ((n - n.mean()) ** 2).sum() / n.mean() for name, n in sizes.items()}
    even = [name for name, n in sizes.items() if chdtrc(len(n) - 1, uneven[name]) > 0.05]
    even = sorted((n for n in even if not _named(EVENT, [n])), key=uneven.__getitem__)
    arms = [factor.column for model in models for factor in model.factors[:1]]
    arms += _named(ARM, sizes)
    arm = next((name for name in (*arms, *even) if name in sizes), None)
    if arm is None:
        return None
    named = [Status(fit_coding(replace(model, terms=()), real)) for model in models]
    found: Sequence[Endpoint] = named or [*_statuses(real, own, arm), *_dates(real, own)]
    return Trial(arm, tuple({e.names: e for e in found if arm not in e.names}.values()))


def _named(words: re.Pattern[str], names: Iterable[str]) -> list[str]:
    """Those with one of the words. The shortest come first, as they say least besides."""
    return sorted((n for n in names if words.search(re.sub(r"[\W_]", " ", n.lower()))), key=len)


def _group_sizes(real: Table, j: int) -> Floats:
    """Those of the column's groups if they are few and hold nearly everybody, or else none."""
    counts = count_values(real.values[j]).counts if is_categorical(real, j) else np.empty(0)
    common = counts[counts >= FLOORS.keep].astype(float)
    return (
        common
        if len(common) <= MOST_ARMS and common.sum() >= NEARLY_ALL * real.rows
        else common[:0]
    )


def _statuses(real: Table, own: list[int], arm: str) -> Iterator[Status]:
    """A time that nearly everybody has, with the first status that a Cox model takes."""
    times = [
        real.names[j]
        for j in own
        if real.columns[j].kind in (Kind.NUMBER, Kind.WHOLE)
        and np.mean(real.values[j] >= 0) >= NEARLY_ALL
        and not is_categorical(real, j)
    ]
    for time, event in product(
        _named(TIME, times)[:1], _named(EVENT, (real.names[j] for j in own))
    ):
        with suppress(InputError):
            text = f"Surv({spell_name(time)}, {spell_name(event)}) ~ {spell_name(arm)}"
            model = in_one_unit(parse_formula(text, real.columns), real)
            yield Status(fit_coding(replace(model, terms=()), real))
            return


def _dates(real: Table, own: list[int]) -> Iterator[Dates]:
    """The first of all dates that many people lack, then each by itself."""
    dates = {real.names[j]: real.values[j] for j in own if real.columns[j].kind is Kind.DATE}
    held = {name: np.sum(~np.isnan(values)) for name, values in dates.items()}
    whole = [name for name in dates if held[name] >= NEARLY_ALL * real.rows]
    whole.sort(key=lambda name: np.nanmedian(dates[name]))
    events = sorted((n for n in dates if held[n] and n not in whole), key=lambda n: -held[n])
    for start in reversed(whole):
        later = [n for n in events if np.sum(dates[n] > dates[start]) >= NEARLY_ALL * held[n]]
        if 2 * sum(held[n] for n in later) > sum(held[n] for n in events):
            # The others count towards the first event, but too few people stand behind their names.
            common = [(name,) for name in later if held[name] >= FLOORS.keep]
            yield from (Dates(names, start, whole[-1]) for names in (tuple(later), *common))
            return


def _hazards(times: Floats, events: Bools) -> tuple[Floats, Floats]:
    """The times of the events, and the share of those at risk who have one at each."""
    known = np.sort(times[~np.isnan(times)])
    moments, counts = count_values(times[events])
    return moments, counts / (len(known) - np.searchsorted(known, moments))


def survival(times: Floats, events: Bools, at: float) -> float:
    """Kaplan and Meier's share of people who have had no event before this time.

    >>> survival(np.array([1.0, 2, 3, 4]), np.array([True, False, True, False]), 3.5)
    0.375
    """
    moments, shares = _hazards(times, events)
    return float(np.prod(1 - shares[moments < at]))


def log_rank_scores(times: Floats, events: Bools) -> Floats:
    """Each person's events less those expected. Their sum in an arm is the log-rank statistic.

    >>> log_rank_scores(np.array([1.0, 2, 3, 4]), np.array([True, False, True, False])).tolist()
    [0.75, -0.25, 0.25, -0.75]
    """
    moments, shares = _hazards(times, events)
    expected = np.r_[0, shares.cumsum()][np.searchsorted(moments, times, side="right")]
    return np.where(np.isnan(times), np.nan, events - expected)
