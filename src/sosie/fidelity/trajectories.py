"""For people with several rows: each measure's mean over time in both tables, safe to show."""

from dataclasses import dataclass

import numpy as np

from sosie.arrays import Floats, Ints
from sosie.disclosure.floors import FLOORS
from sosie.disclosure.outliers import clip_outliers
from sosie.disclosure.rounding import round_step, to_half_error
from sosie.fidelity.display_bins import MOST_BARS, MOST_LISTED
from sosie.table import Table
from sosie.table.columns.schema import DAY, Kind
from sosie.table.linked.profiles import Profiles, Summary
from sosie.table.linked.study import Study

LEAST_PEOPLE = 2 * FLOORS.show
"""A mean needs people on both sides of it."""


@dataclass(frozen=True)
class Trajectory:
    """The mean of people's own means near each of the `times`; None where they are too few."""

    name: str
    axis: str
    times: tuple[str, ...]
    real: list[float | None]
    synthetic: list[float | None]
    is_share: bool


def trace_trajectories(real: Profiles, made: Table) -> tuple[Trajectory, ...]:
    """Those of numbers first, then the shares of labels."""
    found = []
    for measure in sorted(real.measures, key=lambda measure: measure.code is not None):
        i = measure.place.level
        if not {Summary.MEAN, Summary.SHARE} & set(measure.summaries):
            continue
        axis, times = _times(real.study, i)
        if not (grid := _grid(times, real.study.above(i))):
            continue
        (step, ticks), sides = grid, []
        for study in (real.study, made.study):
            near, values = np.round(_times(study, i)[1] / step), measure.values(study)
            chosen, person = ((near == tick) & ~np.isnan(values) for tick in ticks), study.above(i)
            sides.append([_safe_mean(values[rows], person[rows]) for rows in chosen])
        if all(sum(value is not None for value in side) > 1 for side in sides):
            shown = tuple(f"{tick * step + 0:g}" for tick in ticks)
            is_share = measure.code is not None
            found.append(Trajectory(measure.name, axis, shown, sides[0], sides[1], is_share))
    return tuple(found[:MOST_LISTED])


def _grid(times: Floats, person: Ints) -> tuple[float, Floats] | None:
    """A round step, and its multiples that are drawn. They reach no further than ten people do."""
    times, person = times[~np.isnan(times)], person[~np.isnan(times)]
    if len(np.unique(person)) < 2 * LEAST_PEOPLE:
        return None
    firsts, lasts = np.full((2, person.max() + 1), np.nan)
    np.fmin.at(firsts, person, times)
    np.fmax.at(lasts, person, times)
    low, high = np.quantile(times, [0.02, 0.98])
    low, high = max(low, np.sort(firsts)[FLOORS.show]), min(high, -np.sort(-lasts)[FLOORS.show])
    if high <= low:
        return None
    step = round_step(max((high - low) / (MOST_BARS - 1), float(not (times % 1).any())))
    return step, np.arange(np.round(low / step), np.round(high / step) + 1)


def _times(study: Study, i: int) -> tuple[str, Floats]:
    level = study.levels[i]
    if level.clock is None:
        return "place among the rows", level.position.astype(np.float64) + 1
    column, times = level.table.columns[level.clock.time], level.table.values[level.clock.time]
    if column.kind is not Kind.DATE:
        return column.name, times
    first = times[np.arange(len(times)) - level.position]
    return f"days since the first {column.name}", (times - first) / DAY


def _safe_mean(rows: Floats, person: Ints) -> float | None:
    counts = np.bincount(person)
    values = np.bincount(person, rows)[counts > 0] / counts[counts > 0]
    if len(values) < LEAST_PEOPLE or np.sum(values != np.median(values)) < FLOORS.show:
        return None
    values = clip_outliers(values)
    return to_half_error(float(values.mean()), float(values.std() / np.sqrt(len(values))))
