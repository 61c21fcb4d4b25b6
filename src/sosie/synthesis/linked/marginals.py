"""What values a column of rows may show: the flat table's pooling and curve, counting people."""

from dataclasses import dataclass

import numpy as np

from sosie.arrays import Bools, Floats, Ints
from sosie.disclosure.floors import FLOORS
from sosie.disclosure.holders import Holders, draw_keys
from sosie.notes import Note
from sosie.stats.levels import count_values
from sosie.stats.parallel import compiled
from sosie.synthesis.marginals.curve import Curve, fit_curve
from sosie.synthesis.marginals.pooling import common_grid, pool_rare
from sosie.synthesis.totals import slots
from sosie.table.columns.precision import coarser_grids
from sosie.table.columns.schema import Column, Table
from sosie.table.linked.study import count_people, once_per_person


def guard_rows(
    table: Table, person: Ints, k: int, rng: np.random.Generator
) -> tuple[Table, list[Note]]:
    """Without the labels, and the missing values, that too few people have."""
    columns, values, notes = list(table.columns), table.values.copy(), []
    keys = draw_keys(person.max(initial=0) + 1, rng)
    for j, column in enumerate(table.columns):
        holders = Holders.of_rows(slots(column, values[j]), person, keys)
        columns[j], said = pool_rare(column, values[j], holders, k, rng)
        notes += said
    return Table(tuple(columns), values), notes


@dataclass(frozen=True, repr=False)
class RowCurve:
    """What stands in for a real row's number. `entries` are the values that the curve rests on."""

    curve: Curve
    entries: Floats

    def __call__(self, values: Floats, rng: np.random.Generator) -> Floats:
        if not len(self.entries):
            return np.full(len(values), np.nan)
        nearest = np.searchsorted((self.entries[1:] + self.entries[:-1]) / 2, values)
        nearest = np.searchsorted(self.entries, self.entries[nearest])
        return np.where(np.isnan(values), np.nan, self.curve.read(nearest, rng))


def fit_row_curve(
    column: Column, values: Floats, person: Ints, k: int, rng: np.random.Generator
) -> RowCurve:
    """A value stays if enough people hold it, and each average on the curve is of k people."""
    floor = FLOORS.at(k).draw_one(rng)
    if count_people(person, ~np.isnan(values)) < floor:
        return RowCurve(fit_curve(column, np.array([np.nan]), k, rng), np.empty(0))
    column = common_grid(column, count_values(_finest(column, values, person)), floor)
    entries, holders = once_per_person(column.snap(values), person)
    _, level, people = np.unique(entries, return_inverse=True, return_counts=True)
    kept = people[level] >= FLOORS.keep
    rare = np.flatnonzero(~kept)
    # The upper half is thinned from the top first, so that both tails keep each person's extreme.
    upper = rare[len(rare) // 2 :][::-1]
    rare = np.r_[rare[: len(rare) // 2], upper[_far_apart(holders[upper], k)][::-1]]
    kept[rare[_far_apart(holders[rare], k)]] = True
    return RowCurve(fit_curve(column, entries[kept], k, rng), entries[kept])


def _finest(column: Column, values: Floats, person: Ints) -> Floats:
    """For each person, the value that needs the finest grid."""
    known = ~np.isnan(values)
    levels, level = np.unique(values[known], return_inverse=True)
    misses = np.zeros(len(levels))
    for grid in coarser_grids(column):
        misses += grid.snap(levels) != levels
    order = np.argsort(-misses[level], kind="stable")
    return values[known][order[np.unique(person[known][order], return_index=True)[1]]]


@compiled(allocates=True)
def _far_apart(person: Ints, k: int) -> Bools:
    """Which entries to keep, so that any k in a row are of k different people."""
    kept, count = np.zeros(len(person), np.bool_), 0
    latest = np.full(person.max() + 1 if len(person) else 0, -k)
    for i in range(len(person)):
        if count - latest[person[i]] >= k:
            kept[i], latest[person[i]] = True, count
            count += 1
    return kept
