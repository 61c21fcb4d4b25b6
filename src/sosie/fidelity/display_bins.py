"""Sort a column's values into the named bars of a chart, none of which rests on a few people."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from sosie.arrays import Floats, Ints
from sosie.disclosure.floors import FLOORS
from sosie.disclosure.rounding import round_step
from sosie.stats.levels import level_of
from sosie.table.columns.date_spelling import MONTH, month_starts
from sosie.table.columns.schema import DAY, Column, Kind, Table
from sosie.table.columns.thresholds import FEW_LEVELS

MOST_BARS = 12
"""The most labels, bins or times along a chart, which then fits beside others on a page."""
MOST_LISTED = 30
"""The most columns, charts or values that one part of a report lists: about a printed page."""
LEAST_DRAWN = 5 * FLOORS.show
"""A picture of several columns at once needs people for a few cells or crowds of ten."""
CALENDAR = (("s", 1), ("m", 60), ("h", 3_600), ("D", DAY), ("M", MONTH), ("Y", 12 * MONTH))


@dataclass(frozen=True, eq=False)
class Binned:
    """Each row's position in `names`. The last two bins are other values and missing values.

    No bin holds between one and nine real people, so none can be found by subtraction either.
    """

    names: tuple[str, ...]
    real: Ints
    synthetic: Ints
    ordered: bool


def bin_for_display(column: Column, real: Floats, synthetic: Floats) -> Binned:
    if column.kind is Kind.DATE and column.step == MONTH:
        real, synthetic = month_starts(real), month_starts(synthetic)
    known = np.sort(real[~np.isnan(real)])
    levels, counts = np.unique(known, return_counts=True)
    measured = not column.is_label and len(levels) > FEW_LEVELS
    edges = _edges(column, known) if measured else []
    both = np.append(real, synthetic)
    if edges:
        ends = [spell(column, edge) for edge in edges]
        under, before = ("before", "until") if column.kind is Kind.DATE else ("under", "to <")
        between = [
            low if column.kind is Kind.WHOLE and width == 1 else f"{low} {before} {high}"
            for (low, high), width in zip(pairwise(ends), np.diff(edges), strict=True)
        ]
        names = [f"{under} {ends[0]}", *between, f"from {ends[-1]}"]
        codes = np.searchsorted(edges, both, side="right")
    else:
        commonest = np.argsort(-counts, kind="stable")[:MOST_BARS]
        # A value of ten to fourteen people that the synthesis hid must stay hidden here.
        shown = counts >= np.where(np.isin(levels, synthetic), FLOORS.show, FLOORS.keep)
        named = levels[commonest[shown[commonest]]]
        named = named if column.is_label else np.sort(named)
        names = [spell(column, level) for level in named]
        codes = np.full(len(both), len(named))
        if len(named):
            order = np.argsort(named)
            codes = np.append(order, len(named))[level_of(named[order], both)]
    names += ["(other values)" if names else "(any value)", "(empty)"]
    true, made = np.split(np.where(np.isnan(both), len(names) - 1, codes), [len(real)])
    largest = np.bincount(true).argmax()
    for spare in (len(names) - 2, len(names) - 1):
        if np.sum(true == spare) < FLOORS.show:
            true[true == spare] = largest
            if np.sum(made == spare) < FLOORS.show:
                made[made == spare] = largest
    return Binned(tuple(names), true, made, not column.is_label)


def is_unticked(column: Column, synthetic: Floats) -> bool:
    """Whether it is an option that no synthetic row ticks. Its very name is then a hidden label."""
    return column.is_option and not np.any(synthetic == 1)


def unticked(made: Table) -> set[str]:
    columns = zip(made.columns, made.values, strict=True)
    return {column.name for column, values in columns if is_unticked(column, values)}


def is_time_of_day(column: Column, value: float) -> bool:
    """Bare times count from the start of 1970, and into its second day after midnight."""
    return column.kind is Kind.DATE and column.step < DAY and 0 <= value <= 2 * DAY


def spell(column: Column, value: float) -> str:
    """
    >>> spell(Column("seen", Kind.DATE), 1.7e9), spell(Column("pay", Kind.WHOLE), 25e3)
    ('2023-11-14 22:13:20', '25,000')
    """
    if column.is_label:
        return column.labels[int(value)]
    if column.kind is Kind.DATE:
        if is_time_of_day(column, value):
            return str(np.datetime64(round(value), "s"))[11:].removesuffix(":00")
        if column.step == MONTH:
            return str(np.datetime64(round(value / MONTH), "M"))
        moment = str(np.datetime64(round(value), "s"))
        return moment.removesuffix("T00:00:00").removesuffix(":00").replace("T", " ")
    # Without a separator under 10,000, so that years look like years.
    return f"{value + 0.0:,.15g}" if abs(value) >= 10_000 else f"{value + 0.0:.15g}"


def _edges(column: Column, known: Floats) -> list[float]:
    """Round values, never a person's own, with enough people between them and beyond them."""
    if not (inner := inner_range(known, max(FLOORS.show, len(known) // 100))):
        return []
    low, high = inner
    least = (high - low) / min(MOST_BARS, len(known) // FLOORS.show)
    if column.kind is Kind.DATE:
        grid = _calendar_grid(low, high, max(least, column.step))
    else:
        step = round_step(max(least, column.step))
        multiples = np.arange(np.floor(low / step), np.ceil(high / step) + 1)
        grid = np.array([float(f"{m * step:.15g}") for m in multiples])
    return spaced(grid, known, known)


def inner_range(ordered: Floats, tail: int = FLOORS.show) -> tuple[float, float] | None:
    """The range without the most extreme people, if as many again lie within it and they differ."""
    if len(ordered) < 3 * FLOORS.show or ordered[tail - 1] == ordered[-tail]:
        return None
    return float(ordered[tail - 1]), float(ordered[-tail])


def spaced(grid: Floats, counted: Floats, everybody: Floats) -> list[float]:
    """The edges that leave ten of the `counted` in each bin, and ten of `everybody` above.

    Both are sorted.
    """
    edges, passed = [], 0
    for edge, below in zip(grid, np.searchsorted(counted, grid), strict=True):
        if min(below - passed, len(everybody) - everybody.searchsorted(edge)) >= FLOORS.show:
            edges.append(float(edge))
            passed = below
    return edges


def _calendar_grid(low: float, high: float, least: float) -> Floats:
    unit, length = [(u, n) for u, n in CALENDAR if n <= 2 * max(least, 1)][-1]
    count = max(least / length, 1)
    wholes = {"M": (1, 2, 3, 6), "h": (1, 2, 3, 6, 12), "D": (1, 2, 7, 14, 28)}
    step = next((n for n in wholes.get(unit, ()) if n >= count), int(round_step(count)))
    kind = f"datetime64[{unit}]"
    first, last = np.array([low, high]).astype("datetime64[s]").astype(kind).astype(np.int64)
    grid = np.arange(first // step * step, last + step + 1, step)
    return grid.astype(kind).astype("datetime64[s]").astype(np.int64).astype(float)
