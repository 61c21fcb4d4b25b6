"""Describe a column of numbers or dates: its kind, and the grid that its values lie on."""

from dataclasses import replace
from itertools import compress

import numpy as np

from sosie.arrays import Floats, Ints
from sosie.disclosure.floors import FLOORS
from sosie.errors import InputError
from sosie.table.columns.schema import DAY, Column, Kind

EXACT = 2.0**53
"""Floats hold every whole number below this."""

MOST_DECIMALS = 12
"""A float holds 15 digits, which leaves three before the decimal mark."""
LONG = 4
"""A number with so many decimals was probably computed, and cut off at some digit."""
_ROUND_STEPS = sorted({m * 10**e for m in (1, 2, 5, 25) for e in range(15)}, reverse=True)
_GRIDS = [(float(step), 0) for step in _ROUND_STEPS] + [
    (m / 10**decimals, decimals)
    for decimals in range(1, MOST_DECIMALS + 1)
    for m in ((5, 2, 1) if decimals == 1 else (25, 5, 2, 1))
]
"""Steps, each with the decimals that it takes to write it."""
_GRIDS.sort(reverse=True)
CLOCK_STEPS = (DAY, 3600.0, 1800.0, 900.0, 300.0, 60.0)


def describe_numbers(name: str, values: Floats) -> Column:
    if np.isinf(values).any():
        raise InputError(
            f"Column {name!r} holds an infinite number. Correct it, or leave its cell empty."
        )
    known = values[~np.isnan(values)]
    column = _decimal_grid(Column(name, Kind.NUMBER, has_missing=len(known) < len(values)), known)
    if column.step == 0 or not len(known):
        return column
    if column.decimals == 0:
        column = replace(column, kind=Kind.WHOLE)
    # A grid that rests on a few people would round synthetic values back onto theirs.
    if np.count_nonzero(known) < FLOORS.show:
        return column
    scale = 10**column.decimals
    divisor = int(np.gcd.reduce(np.round(known * scale).astype(np.int64)))
    coarse = replace(column, step=next(s for s in _ROUND_STEPS if divisor % s == 0) / scale)
    return coarse if _fits(coarse, known) else column


def describe_dates(name: str, seconds: Floats) -> Column:
    known = seconds[~np.isnan(seconds)]
    column = Column(name, Kind.DATE, has_missing=len(known) < len(seconds))
    for step in CLOCK_STEPS:
        if not (known % step).any():
            return replace(column, step=step)
    return _decimal_grid(column, known)


def is_single(column: Column, values: Floats) -> bool:
    """Whether numbers that lie on no grid were stored in single precision, as Stata does."""
    known = values[~np.isnan(values)]
    if column.step or np.abs(known).max(initial=0) > 1e38:
        return False
    return bool(np.allclose(known.astype(np.float32), known, rtol=1e-14, atol=0))


def coarser_grids(column: Column) -> list[Column]:
    """The column on each round grid that holds fewer values than its own, the coarsest first."""
    return [replace(column, step=s, decimals=d) for s, d in _coarser_steps(column)]


def likely_grids(column: Column, probes: Floats, holders: Ints, misses: float) -> list[Column]:
    """The `coarser_grids`, but for those that plainly miss so many `holders` of `probes`."""
    grids = _coarser_steps(column)
    with np.errstate(over="ignore", invalid="ignore"):
        steps = probes / np.array([step for step, _ in grids])[:, None]
        missed = (np.abs(steps - np.rint(steps)) > 1e-9 * np.abs(steps)) @ holders
    return [replace(column, step=s, decimals=d) for s, d in compress(grids, missed < misses)]


def _coarser_steps(column: Column) -> list[tuple[float, int]]:
    grids = [(step, 0) for step in CLOCK_STEPS] if column.kind is Kind.DATE else _GRIDS
    return [grid for grid in grids if grid[0] > column.step]


def _decimal_grid(column: Column, known: Floats) -> Column:
    largest = float(np.abs(known).max(initial=0))
    for decimals in range(MOST_DECIMALS + 1):
        if largest >= EXACT / 10**decimals:
            break
        candidate = replace(column, step=1 / 10**decimals, decimals=decimals)
        if _fits(candidate, known[:100]) and _fits(candidate, known):
            return candidate
    return replace(column, step=0.0, decimals=17)


def _fits(column: Column, known: Floats) -> bool:
    return bool((column.snap(known) == known).all())
