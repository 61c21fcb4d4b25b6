"""Rows without a time keep their place in a history, under a stand-in time that is never shown.

Whether a row has its time is learnt and drawn as one more column, its mark. So the dated rows stay
in order however many others there are, and an undated row keeps its values and its number.
"""

from collections.abc import Mapping

import numpy as np

from sosie.arrays import Bools, Floats, Ints
from sosie.synthesis.linked.guards import fit_veil, with_table
from sosie.synthesis.linked.timeline import bounds_of, fit_ruler, never
from sosie.table.columns.precision import describe_numbers
from sosie.table.columns.schema import Column, Kind, Table
from sosie.table.linked.study import Level, Study


def with_stand_ins(study: Study, i: int, k: int, rng: np.random.Generator) -> Study:
    """With a time in every row of level i, at waits like the real ones from its neighbours."""
    level = study.levels[i]
    if not level.clock or not (lost := np.isnan(_times(level))).any():
        return study
    ruler, span = fit_ruler(study, i, k, rng)
    # One entry for each row or, for intervals, for each start and each stop in turn.
    ticks = np.where(lost, np.nan, ruler.ticks(_times(level))).T.ravel()
    owner, person = (whose.repeat(len(lost)) for whose in (level.owner, study.above(i)))
    steps = np.where(np.roll(owner, 1) == owner, ticks - np.roll(ticks, 1), np.nan)
    for part in range(len(lost)):
        own = slice(part, None, len(lost))
        steps[own] = _like(steps[own], person[own], k, rng)
    low, high = bounds_of(study, level.parent, level.clock, ruler)
    low, high = np.maximum(low, span[0]), np.minimum(high, span[1])
    is_first = np.r_[True, owner[1:] != owner[:-1]]
    has_none = is_first & (np.bincount(owner, ~np.isnan(ticks)) == 0)[owner]
    ticks[has_none] = _like(ticks[is_first], person[is_first], k, rng)[has_none[is_first]]
    ticks = _between(ticks, np.maximum(steps, 1), owner).clip(low[owner], high[owner])
    values, columns = level.table.values.copy(), list(level.clock.columns)
    values[columns] = np.where(lost, ruler.times(ticks).reshape(-1, len(lost)).T, values[columns])
    return with_table(study, i, Table(level.table.columns, values))


def marks_of(level: Level) -> dict[int, Table]:
    """For each of the clock's columns that some rows lack, a column that the same rows lack."""
    marks = {}
    for j in level.clock.columns if level.clock else ():
        if np.isnan(values := level.table.values[j]).any():
            column = Column(level.table.columns[j].name, Kind.LABEL, True, labels=("known",))
            marks[j] = Table((column,), 0 * values[None])
    return marks


def as_shown(values: Floats, marks: Mapping[int, int]) -> Floats:
    """Without the stand-ins. `marks` gives the place of each time's mark among the values."""
    shown = values.copy() if marks else values
    for j, mark in marks.items():
        shown[j, np.isnan(values[mark])] = np.nan
    return shown


def ties(level: Level) -> Bools:
    """The rows that are at the time of their owner's last dated row."""
    tied = np.zeros(level.table.rows, bool)
    if level.clock:
        times = level.table.values[level.clock.time]
        dated = np.flatnonzero(~np.isnan(times))
        tied[dated[1:]] = (np.diff(times[dated]) == 0) & (np.diff(level.owner[dated]) == 0)
    return tied


def has_ties(study: Study, i: int) -> bool:
    """A stand-in may share its neighbour's time, so the waits alone do not rule a tie out."""
    return not never(ties(study.levels[i]), study.above(i))


def _times(level: Level) -> Floats:
    assert level.clock
    return level.table.values[list(level.clock.columns)]


def _like(values: Floats, person: Ints, k: int, rng: np.random.Generator) -> Floats:
    """As many whole numbers, drawn from the known ones behind their veil.

    A real value that was lent to others would seem to be held by more people than it is.
    """
    known = values[~np.isnan(values)]
    if not len(known):
        return np.zeros(len(values))
    veil = fit_veil(describe_numbers("", values), values, person, k, rng)
    return np.nan_to_num(np.round(veil(rng.choice(known, len(values)), rng)))


def _between(ticks: Floats, steps: Floats, owner: Ints) -> Floats:
    """Fill in each owner's missing ticks by these steps, stretched to fit between two known ones.

    >>> ticks, steps = np.array([np.nan, 10, np.nan, 20, np.nan]), np.array([1.0, 5, 1, 3, 2])
    >>> _between(ticks, steps, np.zeros(5, int)).tolist()
    [5.0, 10.0, 13.0, 20.0, 22.0]
    """
    at, known, walked = np.arange(len(ticks)), ~np.isnan(ticks), np.cumsum(steps)
    before = np.maximum.accumulate(np.where(known, at, 0))
    after = np.minimum.accumulate(np.where(known, at, at[-1])[::-1])[::-1]
    has_before, has_after = (known[n] & (owner[n] == owner) for n in (before, after))
    nearest = np.where(has_before, before, after)
    outer = ticks[nearest] + walked - walked[nearest]
    share = (walked - walked[before]) / np.maximum(walked[after] - walked[before], 1)
    gap = ticks[after] - ticks[before]
    # Each row gets a tick of its own first, where there are enough.
    least = gap >= after - before
    inner = ticks[before] + least * (at - before) + share * (gap - least * (after - before))
    return np.asarray(np.floor(np.where(has_before & has_after, inner, outer) + 0.5))
