"""The grids that a column's numbers lie on: its own, and the rounder ones that people report."""

from dataclasses import dataclass

import numpy as np

from sosie.arrays import Floats, Ints
from sosie.disclosure.floors import FLOORS
from sosie.stats.levels import Levels, count_values
from sosie.table.columns.precision import CLOCK_STEPS, LONG, is_single
from sosie.table.columns.schema import Column, Kind, Table

DIGITS = 7
"""Single precision holds about so many, and statistical programs write as many by default."""
ROUND_STEPS = [m * 10.0**e for e in range(-9, 15) for m in (1, 2, 5)]
"""The steps that people round to."""
MIN_Z = (3.0, 5.0)
"""A grid needs so many standard errors of evidence. They are drawn, so that nobody decides it."""


@dataclass(frozen=True, repr=False)
class Grids:
    """From the finest, which all values are put on, to the roundest. A step of 0 is no grid.

    A value is on a grid if it lies within `slack` of one of its points.
    """

    column: Column
    origins: Floats
    steps: Floats
    slack: float

    def nearest(self, values: Floats, grid: Ints | int = 0, skip: int = 0) -> Floats:
        """The nearest point of each value's grid, or with a `skip` of 1 that on its other side."""
        origin, step = self.origins[grid], self.steps[grid]
        turns = (values - origin) / np.where(step > 0, step, 1)
        turns = turns.round() + skip * np.copysign(1, turns - turns.round())
        # Twelve decimals drop the error of the product, as in 3 * 0.1.
        return self.column.snap(np.where(step > 0, (origin + step * turns).round(12), values))

    def roundest(self, values: Floats) -> Ints:
        """The last grid that each value is on, or 0."""
        found = np.zeros(len(values), np.int64)
        for grid in range(1, len(self.steps)):
            found[_distance(values, self.origins[grid], self.steps[grid]) <= self.slack] = grid
        return found

    def round(self, values: Floats, wanted: Ints, bounds: list[Floats]) -> Floats:
        """Each value on its `wanted` grid and on no rounder one, as far as the `bounds` allow."""
        low, high = map(self.nearest, bounds)
        rounded, todo = self.nearest(values), np.arange(len(values))
        for skip in (0, 1, -1) if len(self.steps) > 1 else ():
            tried = self.nearest(values[todo], wanted[todo], skip)
            fits = (low[todo] <= tried) & (tried <= high[todo])
            exact = fits & (self.roundest(tried) == wanted[todo])
            taken = exact if skip else fits
            rounded[todo[taken]], todo = tried[taken], todo[~exact]
        return rounded


def find_grids(column: Column, levels: Levels, floor: int, rng: np.random.Generator) -> Grids:
    """The finest grid that nearly all rare values are on, and each that holds clearly more of them
    than chance would. Round steps are tried, and the commonest distance between two values."""
    rare = np.repeat(levels.values, levels.counts * (levels.counts < FLOORS.keep))
    rare, least = rare[:: 1 + len(rare) // 5_000], rng.uniform(*MIN_Z)  # So many are plenty.
    slack = 0.55 * column.step or 2 * np.abs(levels.values).max(initial=0) / 10**DIGITS
    tried = [(0.0, step) for step in (CLOCK_STEPS if column.kind is Kind.DATE else ROUND_STEPS)]
    grids, reach = [(0.0, column.step)], np.ptp(rare) if len(rare) else 0
    if even := _even_steps(levels.values[levels.counts > 1], slack):
        off = np.sum(_distance(rare, *even) > slack)
        grids = [even] if off <= max(min(floor - 1, len(rare) / 5), len(rare) / 20) else grids
        tried.append(even)
    finest = 1.5 * grids[0][1] or 100 * slack
    for origin, step in sorted((g for g in tried if finest < g[1] < reach), key=lambda g: g[1]):
        # Given the finer grids: half of the multiples of 5 are multiples of 10 by chance.
        finer = [(o, s) for o, s in grids if s and abs(step / s - round(step / s)) < 1e-6]
        among = rare[_distance(rare, *finer[-1]) <= slack] if finer else rare
        chance = (finer[-1][1] if finer else grids[0][1] or 2 * slack) / step
        found, expected = np.sum(_distance(among, origin, step) <= slack), chance * len(among)
        if found > max(2 * least + 4, expected + least * np.sqrt(expected * (1 - chance))):
            grids.append((origin, step))
    origins, steps = np.transpose(grids)
    return Grids(column, origins, steps, slack)


def _even_steps(values: Floats, slack: float) -> tuple[float, float] | None:
    """The origin and step of the commonest distance between these values, unless that is the
    column's own: ages of 47, 52 and 57, pounds in kilograms, or the standard scores of a test."""
    # Once rounded, equal gaps may differ by a step: an ounce is 28 or 29 whole grams.
    gaps = np.sort(np.diff(values))
    reach = gaps + np.where(gaps > 8 * slack, 2, 0.1) * slack
    alike = np.searchsorted(gaps, reach) - np.arange(len(gaps))
    if alike.max(initial=0) < 3 or gaps[alike.argmax()] < 3 * slack:
        return None
    # Where points are empty, a multiple of the step may be commoner than the step.
    best = np.argmax((alike >= max(3, alike.max() / 2)) & (gaps >= 3 * slack))
    usual = values[1:][(np.diff(values) >= gaps[best]) & (np.diff(values) < reach[best])]
    origin, step = usual[len(usual) // 2], gaps[best:][: alike[best]].mean()
    # A small error of the step adds up far from the origin, so the fit reaches out in stages.
    for far in (4, 16, 64, np.inf) if step > 8 * slack else ():
        turns = np.round((values - origin) / step)
        on = (np.abs(turns) <= far) & (_distance(values, origin, step) <= min(2 * slack, step / 4))
        if len(np.unique(turns[on])) > 1:
            step, origin = np.polyfit(turns[on], values[on], 1)
    short = float(f"{step:.3g}")  # A step of 0.1 is not to be 0.0999999.
    return (0.0, short) if _distance(usual, 0, short).max() < slack / 2 else (origin, step)


def _distance(values: Floats, origin: float, step: float) -> Floats:
    return np.abs(values - origin - step * np.round((values - origin) / step))


@dataclass(frozen=True, repr=False)
class LastDigits:
    """Long numbers end as the real ones do, and those within `slack` of a `common` one become it.

    A logarithm that is computed again would differ from the stored one, and not join on it.
    """

    is_single: bool
    is_rounded: bool
    common: Floats
    slack: float

    def apply(self, values: Floats) -> Floats:
        if self.is_single or self.is_rounded:
            values = values.astype(np.float32).astype(float) if self.is_single else _rounded(values)
        at = np.searchsorted((self.common[1:] + self.common[:-1]) / 2, values)
        nearest = np.append(self.common, np.nan)[at]
        return np.where(np.abs(values - nearest) <= self.slack, nearest, values)


def fit_last_digits(table: Table, rng: np.random.Generator) -> dict[int, LastDigits]:
    """For each column of long numbers."""
    found = {}
    for j, (column, values) in enumerate(zip(table.columns, table.values, strict=True)):
        if not column.is_label and column.decimals >= LONG and not np.isnan(values).all():
            levels, counts = count_values(values)
            floors, longer = FLOORS.draw(rng, len(levels) + 1), counts[_rounded(levels) != levels]
            # Never so much that two real values would be taken for one.
            nearest = np.diff(levels).min(initial=np.inf) / 3
            slack = min(20 * float(np.median(np.abs(levels))) / 10**DIGITS, nearest)
            is_rounded = bool(longer.sum() < min(floors[-1], counts.sum() / 10))
            common = levels[counts >= floors[:-1]]
            found[j] = LastDigits(is_single(column, values), is_rounded, common, slack)
    return found


def _rounded(values: Floats) -> Floats:
    """To `DIGITS` significant ones."""
    sizes = np.floor(np.log10(np.abs(np.where(values == 0, 1, values))))
    scale = 10 ** np.clip(DIGITS - 1 - sizes, 0, 22)
    return np.asarray(np.round(values * scale) / scale)
