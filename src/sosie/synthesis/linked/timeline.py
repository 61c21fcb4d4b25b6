"""Keep a history's times in order and within their bounds, such as entry and death.

Time is counted in whole ticks, so that each row can leave room for those that are still to come.
"""

from dataclasses import dataclass

import numpy as np

from sosie.arrays import Bools, Floats, Ints
from sosie.disclosure.floors import FLOORS
from sosie.synthesis.linked.anchors import RowStates
from sosie.synthesis.linked.marginals import fit_row_curve
from sosie.table.columns.schema import Column
from sosie.table.linked.study import Clock, Place, Study, count_people, holders_of
from sosie.table.linked.timing import STRAYS

MOST_WAVES = 200
"""More common times than this are those of a dense calendar, and no schedule."""
FINEST = 1e-9
"""The tick of a time that lies on no grid, as a share of its span."""


@dataclass(frozen=True, repr=False)
class Timeline:
    """The times at which a history's rows may lie, counted in ticks.

    A tick is one `unit` or, if nearly all rows are at times that many share, one of the `waves`.
    No time is outside the `span`. `starts` and `ends` are columns of the parent row, such as
    admission and discharge, each with how far real rows may overstep it. `least` holds the fewest
    ticks before each of the clock's columns, from the one before. Rows without a time take no room,
    so none is then kept.
    """

    clock: Clock
    column: Column
    unit: float
    waves: Floats | None
    span: tuple[float, float]
    starts: dict[int, float]
    ends: dict[int, float]
    least: tuple[int, ...]
    keeps_room: bool

    def ticks(self, times: Floats, side: int = 0) -> Floats:
        """The nearest; for `side` 1 the last that is not after, for -1 the first not before."""
        if self.waves is None:
            exact = times / self.unit
        else:
            around = np.r_[self.waves[0] - self.unit, self.waves, self.waves[-1] + self.unit]
            exact = np.interp(times, around, np.arange(-1, len(around) - 1))
        return np.asarray(np.round(exact - side * (0.5 - 1e-4)))

    def times(self, ticks: Floats) -> Floats:
        if self.waves is None:
            return self.column.snap(ticks * self.unit)
        return np.interp(ticks, np.arange(len(self.waves)), self.waves)

    def bounds(self, above: Floats) -> tuple[Floats, Floats]:
        """The first and the last time allowed to the rows of each parent."""
        low, high = (np.full(above.shape[1], time) for time in self.span)
        for place, slack in self.starts.items():
            low = np.fmax(low, above[place] - slack)
        for place, slack in self.ends.items():
            high = np.fmin(high, above[place] + slack)
        return low, high

    def most_rows(self, above: Floats) -> Floats:
        low, high = self.bounds(above)
        spare = self.ticks(high, 1) - self.ticks(low, -1) + self.least[0]
        if sum(self.least) and self.keeps_room:
            return np.maximum(spare // sum(self.least), 0)
        return np.where(spare < self.least[0], 0, np.inf)

    def room(self, rows: RowStates, j: int) -> Floats:
        """The first and last ticks for column j that keep the order and leave room for the rest."""
        low, high = self.bounds(rows.above)
        part = self.clock.columns.index(j)
        before = np.fmax.reduce(rows.last[: len(self.least)])
        low = np.fmax(self.ticks(low, -1), self.ticks(before) + self.least[0])
        if part:
            low = np.fmax(low, self.ticks(rows.values[self.clock.time]) + self.least[1])
        needed = rows.left * sum(self.least) * self.keeps_room + sum(self.least[part + 1 :])
        return np.array([low, self.ticks(high, 1) - needed])

    def settle(
        self, times: Floats, failed: Bools, room: Floats, left: Ints, rng: np.random.Generator
    ) -> tuple[Floats, Bools]:
        """The times on their ticks, with those that `failed` placed at random before the rows
        `left`; and the rows that have no room, and may not go without a time."""
        spare = room[1] - room[0] + 1
        anywhere = room[0] + np.floor(spare * rng.beta(1, left + 1))
        ticks, is_full = np.where(failed, anywhere, self.ticks(times)), failed & (spare <= 0)
        ticks[is_full & (not self.keeps_room)] = np.nan
        return self.times(ticks), is_full & self.keeps_room


def fit_timeline(study: Study, i: int, k: int, rng: np.random.Generator) -> Timeline | None:
    level, person = study.levels[i], study.above(i)
    if (clock := level.clock) is None:
        return None
    times = level.table.values[list(clock.columns)]
    column = min((level.table.columns[j] for j in clock.columns), key=lambda c: c.step)
    every, everybody = times.T.ravel(), person.repeat(len(times))
    levels, people = holders_of(every, everybody)
    waves = levels[people >= FLOORS.at(k).draw(rng, len(levels))]
    strays = np.mean(~np.isin(every[~np.isnan(every)], waves))
    curve = fit_row_curve(column, every, everybody, k, rng).curve
    unit = curve.column.step or FINEST * (np.ptp(curve.limits) or 1)
    steps = np.diff(every, prepend=np.nan).reshape(-1, len(times)).T
    steps[0, level.position == 0] = np.nan
    places = study.places(level.parent)

    def slack(place: Place, side: int) -> float:
        """An end that is a day lasts until its midnight."""
        return clock.slack.get(place, 0) + (side > 0) * max(study.column(place).step - unit, 0)

    return Timeline(
        clock,
        curve.column,
        unit,
        waves if len(waves) <= MOST_WAVES and strays <= 2 * STRAYS else None,
        curve.limits,
        {places.index(place): slack(place, -1) for place in clock.starts},
        {places.index(place): slack(place, 1) for place in clock.ends},
        tuple(int(_always_later(own, person)) for own in steps),
        not np.isnan(every).any(),
    )


def _always_later(steps: Floats, person: Ints) -> bool:
    """Whether so few real rows are at the time before that no new row should be."""
    is_rare = np.sum(steps <= 0) <= 2 * STRAYS * np.sum(~np.isnan(steps))
    return bool(is_rare) and count_people(person, steps <= 0) < FLOORS.show
