"""Draw a column that is nearly a product of others as its ratio to that product.

Total charges are about the monthly charge times the months, and an hourly wage was rounded. That is
no rule, but it is tighter than a leaf of k people is wide.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from sosie.arrays import Bools, Floats
from sosie.disclosure.floors import ENOUGH_PEOPLE
from sosie.rules.offsets import looseness
from sosie.rules.rule import Derivation, Phrase, Recoding
from sosie.rules.sparse_fit import pursue, simple_powers, standardise
from sosie.rules.support import draw_floor
from sosie.stats.levels import FEW_LEVELS, count_values, holders
from sosie.synthesis.marginals.grids import find_grids
from sosie.table.columns.precision import MOST_DECIMALS, describe_numbers
from sosie.table.columns.schema import Column, Kind, Table

SEARCH_ROWS = 1_000
MAX_POWER = 3
TIGHT = 0.1
"""The ratio's spread, as a share of the column's own, both in logarithms."""
ON_GRID = 0.95
FINE = 1e-4
"""Rounding to a smaller share of a value is a matter of its last digits."""
MOST_ROUND = 0.1

Powers = dict[int, float]


@dataclass(frozen=True, repr=False, eq=False)
class _Proportion(Derivation):
    """The first column is the product of the `powers` and the last column, for which
    `if_missing` stands in."""

    powers: Powers
    target: Column
    if_missing: float

    def decide(self, values: Floats) -> tuple[Floats, Bools]:
        base = _product(self.powers, values)
        ratios = np.nan_to_num(values[self.columns[-1]], nan=self.if_missing)
        return self.target.snap(base * ratios), ~np.isnan(base)


@dataclass(frozen=True, repr=False)
class NearProduct:
    """`target` is column `j`, on the grid that its values show."""

    j: int
    target: Column
    powers: Powers

    def recode(self, table: Table) -> Recoding:
        name = f"{self.target.name} / its factors"
        columns = self.j, *self.powers, len(table.columns)
        own, base = table.values[self.j], _product(self.powers, table.values)
        ratios, is_exact, if_missing = own / base, own == self.target.snap(base), np.nan
        # A tree cannot see a value in the middle of a column, but it does see who has none.
        if is_exact.sum() >= ENOUGH_PEOPLE > np.sum(np.isnan(own) & (base > 0)):
            ratios, if_missing = np.where(is_exact, np.nan, ratios), 1.0
        step = _Proportion("", Phrase(), columns, False, self.powers, self.target, if_missing)
        return Recoding((describe_numbers(name, ratios),), ratios[None], [step])


def near_products(
    table: Table, steps: Sequence[Derivation], rng: np.random.Generator
) -> Iterator[NearProduct]:
    """Among the columns that `steps` leave free. Those with the most values come first."""
    few = table.head(SEARCH_ROWS)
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
        if len(powers) < 2 or max(map(abs, powers.values())) > MAX_POWER:
            continue
        base = _product(powers, table.values)
        is_tight = looseness(_logs(table.values[j]), _logs(base)) < TIGHT
        if is_tight and (
            target := _without_heaps(table.columns[j], table.values[j, base > 0], rng)
        ):
            yield NearProduct(j, target, powers)
            amounts.remove(j)
            scores = None


def _without_heaps(column: Column, values: Floats, rng: np.random.Generator) -> Column | None:
    """The column on its grid, or None if a product would lose its common or round values."""
    ordered = np.sort(values[values > 0])
    if holders(ordered).max() >= max(draw_floor(rng), len(ordered) / 100):
        return None
    grids = find_grids(column, count_values(ordered), draw_floor(rng), rng)
    units = grids.steps[grids.roundest(ordered)]
    # Cents that were stored in single precision lie on no grid, and are heaped at every cent.
    if not column.step and np.mean(units > 0) >= ON_GRID:
        column = replace(column, step=float(units[units > 0].min()), decimals=MOST_DECIMALS)
    is_round = units > np.maximum(column.step, FINE * ordered)
    return column if is_round.mean() < MOST_ROUND else None


def _product(powers: Powers, values: Floats) -> Floats:
    """Missing unless all factors are above 0."""
    factors = values[list(powers)]
    exponents = np.array([*powers.values()])[:, None]
    return np.asarray((np.where(factors > 0, factors, np.nan) ** exponents).prod(axis=0))


def _logs(values: Floats) -> Floats:
    return np.log(np.where(values > 0, values, np.nan))
