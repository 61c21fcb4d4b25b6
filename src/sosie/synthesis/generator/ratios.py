"""Draw a column that is nearly a product of others as its ratio to that product.

It is no rule, since no row need obey it, but the trees alone would leave it far too loose.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from sosie.arrays import Floats
from sosie.disclosure.floors import FLOORS
from sosie.rules.residuals import NARROW, looseness, with_residual
from sosie.rules.rule import Derivation, Recoding, Rule
from sosie.rules.sparse_fit import pursue, simple_powers, standardise
from sosie.rules.support import SCREEN_ROWS
from sosie.stats.levels import count_values, holders
from sosie.table.columns.precision import describe_numbers
from sosie.table.columns.schema import Kind, Table
from sosie.table.columns.thresholds import FEW_LEVELS

MAX_POWER = 3
"""Volumes are the highest power that tables commonly hold."""
FINE = 1e-4
"""Rounding to a smaller share of a value is a matter of its last digits."""


def near_products(
    table: Table, rules: Sequence[Rule], rng: np.random.Generator
) -> Iterator[Recoding]:
    """Columns that the `rules` leave free and that are nearly a product of others, as total charges
    are about the monthly charge times the months. Those with the most values come first."""
    few, steps = table.head(SCREEN_ROWS), [rule for rule in rules if isinstance(rule, Derivation)]
    copies = {step.columns[0] for step in steps if len(step.columns) == 2 and not step.is_partial}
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
    return with_residual(j, [*powers], product, column, ratios, join)


def _logs(values: Floats) -> Floats:
    return np.log(np.where(values > 0, values, np.nan))
