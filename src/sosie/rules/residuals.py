"""Draw a column as its residual from a base: a difference, a ratio, whether the two are tied, or
an exception's miss. A leaf of k people is too wide to keep so close a relation."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from sosie.arrays import Floats
from sosie.disclosure.floors import FLOORS
from sosie.rules.rule import Derivation, Recoding
from sosie.rules.sparse_fit import pursue, simple_powers, standardise
from sosie.rules.support import SCREEN_ROWS
from sosie.stats.levels import FEW_LEVELS, count_values, holders
from sosie.table.columns.precision import describe_numbers
from sosie.table.columns.schema import DAY, Column, Kind, Table

MAX_POWER = 3
"""Volumes are the highest power that tables commonly hold."""
NARROW = 0.1
"""A residual is drawn in its column's place if it has this share of the column's spread. That is
narrower than a leaf in a table of a few hundred people."""
FINE = 1e-4
"""Rounding to a smaller share of a value is a matter of its last digits."""

Base = Callable[[Floats], Floats]


def _with_residual(
    j: int,
    reads: Sequence[int],
    base: Base,
    column: Column,
    residuals: Floats,
    join: Callable[[Floats, Floats], Floats],
    is_partial: bool = False,
) -> Recoding:
    """Column j is `join` of its base and its residual. If `is_partial`, only where it has one."""
    return Recoding(
        (column,),
        residuals[None],
        {j: lambda values, drawn: join(base(values), drawn.sum(axis=0))},
        tuple(i for i in reads if i != j),
        lambda values, drawn: ~np.isnan(base(values) + (drawn[0] if is_partial else 0)),
        is_partial,
    )


def looseness(own: Floats, base: Floats) -> float:
    """The spread of the difference, as a share of the column's own."""
    both = ~np.isnan(own - base)
    if not both.any():
        return np.inf
    whole, apart = (np.subtract(*np.quantile(v[both], [0.9, 0.1])) for v in (own, own - base))
    return float(apart / whole) if whole else np.inf


def as_offset(table: Table, j: int, source: int, base: Base, least: float = -np.inf) -> Recoding:
    """Column j as `base`, a function of column `source`, plus a difference of at least `least`."""
    target = table.columns[j]
    room = replace(target, name=f"{target.name} - {table.names[source]}", kind=Kind.NUMBER)
    values = room.snap(np.maximum(table.values[j] - base(table.values), least))
    offset = _with_residual(j, [source], base, room, values, lambda a, b: target.snap(a + b))
    if target.kind is Kind.DATE and target.step < DAY == table.columns[source].step:
        # From a day to a time: the days and the time of day are drawn apart, and keep their heaps.
        parts = replace(room, step=DAY), replace(room, name=f"time of {target.name}")
        return replace(offset, columns=parts, values=np.stack([values // DAY * DAY, values % DAY]))
    return offset


def as_misses(table: Table, columns: Sequence[int], base: Base, misses: Floats) -> Recoding:
    """The first column as it is given, but its base plus a miss in the rows that have one.

    A tie is a miss of 0. Misses are guarded like any number, so nobody's own shows.
    """
    target = table.columns[j := columns[0]]
    column = replace(target, name=f"miss of {target.name}", kind=Kind.NUMBER, labels=())
    return _with_residual(j, columns, base, column, misses, lambda a, b: target.snap(a + b), True)


def near_products(
    table: Table, steps: Sequence[Derivation], rng: np.random.Generator
) -> Iterator[Recoding]:
    """Columns that `steps` leave free and that are nearly a product of others, as total charges
    are about the monthly charge times the months. Those with the most values come first."""
    few = table.head(SCREEN_ROWS)
    copies = {step.columns[0] for step in steps if len(step.columns) == 2}
    taken = {step.columns[0] for step in steps if not step.is_partial}
    levels = [count_values(values).values for values in few.values]
    amounts = [
        j
        for j, column in enumerate(few.columns)
        if not (column.is_label or column.kind is Kind.DATE or j in copies)
        and len(levels[j]) > FEW_LEVELS
        and levels[j][0] >= 0
    ]
    scores = None
    for j in sorted(set(amounts) - taken, key=lambda j: -len(levels[j])):
        if len(amounts) < 3 or few.columns[j].is_survey_weight:
            continue
        scores = scores or standardise(_logs(few.values[amounts]))
        slopes = pursue(scores, amounts.index(j))
        powers = simple_powers({amounts[i]: slope for i, slope in slopes.items()})
        # With one factor, a drawn difference or the slopes within leaves do better.
        is_simple = len(powers) > 1 and max(map(abs, powers.values())) <= MAX_POWER
        if is_simple and (ratio := _as_ratio(table, j, powers, FLOORS.draw_one(rng))):
            yield ratio
            amounts.remove(j)
            scores = None


def _as_ratio(table: Table, j: int, powers: dict[int, float], floor: int) -> Recoding | None:
    """None if the product is too loose, or would lose the column's common or round values."""

    def product(values: Floats) -> Floats:
        return np.exp([*powers.values()] @ _logs(values[[*powers]]))

    target, own, base = table.columns[j], table.values[j], product(table.values)
    known = own[(own > 0) & (base > 0)]
    if looseness(_logs(own), np.log(base)) >= NARROW:
        return None
    # Cents in single precision lie on no exact grid.
    places = np.arange(-1, 7)
    is_round = np.array([np.isclose(known.round(d), known, 2e-7, 0) for d in places])
    decimals = int(np.argmax(np.r_[is_round[1:].mean(axis=1) >= 0.95, True]))
    is_coarse = (places[:, None] < decimals) & (0.1 ** places[:, None] > FINE * known)
    is_heaped = (is_round & is_coarse).any(axis=0).mean() > 0.2
    if is_heaped or holders(known).max() >= max(floor, len(known) / 100):
        return None
    if not target.step and decimals < 7:
        target = replace(target, step=10.0**-decimals, decimals=decimals)
    ratios, is_exact, usual = own / base, own == target.snap(base), np.nan
    # A tree cannot see a value in the middle of a column, but it does see who has none.
    if is_exact.sum() >= FLOORS.keep > np.sum(np.isnan(own) & (base > 0)):
        ratios, usual = np.where(is_exact, np.nan, ratios), 1.0

    def join(start: Floats, drawn: Floats) -> Floats:
        return target.snap(start * np.nan_to_num(drawn, nan=usual))

    column = describe_numbers(f"{target.name} / its factors", ratios)
    return _with_residual(j, [*powers], product, column, ratios, join)


def _logs(values: Floats) -> Floats:
    return np.log(np.where(values > 0, values, np.nan))
