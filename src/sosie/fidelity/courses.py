"""Mean courses over time, real beside synthetic, as figures that are safe to show."""

from dataclasses import dataclass

import numpy as np

from sosie.arrays import Floats, Ints
from sosie.disclosure.floors import FLOORS
from sosie.disclosure.outliers import clip_outliers
from sosie.disclosure.rounding import round_step, to_half_error
from sosie.table import Table
from sosie.table.columns.schema import DAY, Kind
from sosie.table.linked.profiles import Profiles, Summary
from sosie.table.linked.study import Study

MOST_COURSES = 18
MOST_POINTS = 9
LEAST_PEOPLE = 2 * FLOORS.show


@dataclass(frozen=True)
class Course:
    """The mean of people's own means near each of the `times`; None where they are too few."""

    name: str
    axis: str
    times: tuple[str, ...]
    real: list[float | None]
    synthetic: list[float | None]
    is_share: bool


def trace_courses(real: Profiles, made: Table) -> tuple[Course, ...]:
    """Those of numbers first, then the shares of labels."""
    courses = []
    for measure in sorted(real.measures, key=lambda measure: measure.code is not None):
        i = measure.place.level
        if not {Summary.MEAN, Summary.SHARE} & set(measure.summaries):
            continue
        axis, times = _times(real.study, i)
        person, known = real.study.above(i), ~np.isnan(times)
        means = np.sort(_own_means(times[known], person[known]))
        if len(means) < 2 * LEAST_PEOPLE:
            continue
        low, high = np.quantile(times[known], [0.02, 0.98])
        # The axis reaches no further than ten people do.
        firsts, lasts = np.full((2, real.rows), np.nan)
        np.fmin.at(firsts, person, times)
        np.fmax.at(lasts, person, times)
        low, high = max(low, np.sort(firsts)[FLOORS.show]), min(high, -np.sort(-lasts)[FLOORS.show])
        if high <= low:
            continue
        step = round_step(
            max((high - low) / (MOST_POINTS - 1), float(not (times[known] % 1).any()))
        )
        ticks = np.arange(np.round(low / step), np.round(high / step) + 1)
        sides = []
        for study in (real.study, made.study):
            near, values, whose = (
                np.round(_times(study, i)[1] / step),
                measure.values(study),
                study.above(i),
            )
            chosen = ((near == tick) & ~np.isnan(values) for tick in ticks)
            sides.append([_safe_mean(_own_means(values[rows], whose[rows])) for rows in chosen])
        if all(sum(value is not None for value in side) > 1 for side in sides):
            shown = tuple(f"{tick * step + 0:g}" for tick in ticks)
            is_share = measure.code is not None
            courses.append(Course(measure.name, axis, shown, sides[0], sides[1], is_share))
    return tuple(courses[:MOST_COURSES])


def _times(study: Study, i: int) -> tuple[str, Floats]:
    level = study.levels[i]
    if level.clock is None:
        return "place among the rows", level.position.astype(np.float64) + 1
    column, times = level.table.columns[level.clock.time], level.table.values[level.clock.time]
    if column.kind is not Kind.DATE:
        return column.name, times
    return f"days since the first {column.name}", (
        times - times[np.arange(len(times)) - level.position]
    ) / DAY


def _own_means(values: Floats, person: Ints) -> Floats:
    counts = np.bincount(person)
    return np.bincount(person, values)[counts > 0] / counts[counts > 0]


def _safe_mean(values: Floats) -> float | None:
    if len(values) < LEAST_PEOPLE or np.sum(values != np.median(values)) < FLOORS.show:
        return None
    values = clip_outliers(values)
    return to_half_error(float(values.mean()), float(values.std() / np.sqrt(len(values))))
