"""Pool the labels and round away the digits that only a few people have, before any fit."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from sosie.arrays import Floats
from sosie.disclosure.families import pool_labels
from sosie.disclosure.floors import FLOORS
from sosie.disclosure.holders import Holders
from sosie.disclosure.rounding import to_tens
from sosie.notes import Note
from sosie.stats.levels import Levels, count_values, merge_levels
from sosie.synthesis.totals import TableTotals, slots, sum_keys
from sosie.table.columns.precision import likely_grids
from sosie.table.columns.schema import POOLED, Column, Kind, Table
from sosie.table.columns.thresholds import FEW_LEVELS


@dataclass(frozen=True)
class Guarded:
    """A table without its rare labels and digits, and the whole table's totals on its grids."""

    table: Table
    totals: TableTotals
    notes: tuple[Note, ...]


def guard(real: Table, k: int, totals: TableTotals, rng: np.random.Generator) -> Guarded:
    columns, values = list(real.columns), real.values.copy()
    numbers, notes = dict(totals.numbers), []
    keys = totals.keys or sum_keys(real, totals.generator("keys"))
    for j, column in enumerate(real.columns):
        name, shared = column.name, totals.generator("floors", column.name)
        if not column.is_label:
            levels = numbers.get(name) or count_values(values[j])
            columns[j] = common_grid(column, levels, FLOORS.at(k).draw_one(shared))
            on_grid = _rounded(levels.values, columns[j], levels.values)
            if columns[j] != column and (on_grid != levels.values).any():
                values[j] = _rounded(values[j], columns[j], levels.values)
                text = f"Rounded the few values of {column.owner!r} that were finer than the rest."
                notes.append(Note("rounded", text, column.owner))
                if name in numbers:
                    numbers[name] = merge_levels([Levels(on_grid, levels.counts)])
        holders = Holders.of_totals(totals.counts[j], keys[j])
        columns[j], said = pool_rare(columns[j], values[j], holders, k, rng)
        notes += said
    return Guarded(Table(tuple(columns), values), replace(totals, numbers=numbers), tuple(notes))


def _rounded(values: Floats, column: Column, levels: Floats) -> Floats:
    """On the column's grid. Among a few `levels`, rounding must not make up another one."""
    snapped, held = column.snap(values), levels[column.snap(levels) == levels]
    if len(levels) > FEW_LEVELS or not len(held):
        return snapped
    nearest = held[np.searchsorted((held[1:] + held[:-1]) / 2, snapped)]
    return np.where(np.isnan(values), np.nan, nearest)


def common_grid(column: Column, levels: Levels, floor: int) -> Column:
    """The column on the coarsest grid that all but a few people, and under a tenth, are on.

    Otherwise one income of 43,217 among thousands would take every row off the grid.
    """
    values, counts = levels
    few = min(floor, counts[values != 0].sum() / 10)
    every = 1 + len(values) // 100
    for coarse in likely_grids(column, values[::every], counts[::every], few):
        odd = coarse.snap(values) != values
        # That under five values share a divisor makes no grid.
        is_plain = coarse.step * 10**coarse.decimals == 1 or np.sum(~odd) >= 5
        if counts[odd].sum() < few and (is_plain or coarse.kind is Kind.DATE):
            return coarse
    return column


def pool_rare(
    column: Column, cells: Floats, holders: Holders, k: int, rng: np.random.Generator
) -> tuple[Column, list[Note]]:
    """Change `cells` so that no label, nor being missing or known, is rarer than its floor.

    A rare code becomes its family, and other rare labels become one pooled label. Where that is
    still too rare, its holders are given the value of somebody else, drawn at random.
    """
    name, size = column.owner, len(column.labels) if column.is_label else 1
    held, is_common = holders.count(np.arange(size + 1), k)
    is_rare = ~is_common & (held > 0)
    if not is_rare.any():
        return column, []
    slot, left = slots(column, cells), np.append(is_rare[:-1], False)
    people, notes = holders.count(left - 1, k)[0][0], []
    said = f"about {to_tens(people):,}" if people >= FLOORS.show else "a few"
    labels = pl.Series(column.labels, dtype=pl.String).extend_constant(None, 2)[: size + 1]
    wider = pool_labels(labels.set(pl.Series(~left), None), holders, k)
    if added := wider.drop_nulls().unique().sort().to_list():
        column = replace(column, labels=tuple(dict.fromkeys((*column.labels, *added))))
        places = wider.cast(pl.Enum(column.labels)).to_physical().cast(pl.Float64).to_numpy()
        cells[left[slot]] = places[slot[left[slot]]]
        given = (
            POOLED if added == [POOLED] else f"their first characters and a star, or else {POOLED}"
        )
        text = f"Pooled labels too rare to show in {name!r} as {given}: {said} {holders.unit}."
        notes.append(Note("pooled", text, name))
    elif people:
        text = f"Replaced values too rare to show in {name!r}: {said} {holders.unit}."
        notes.append(Note("replaced", text, name))
    if is_rare[-1]:
        notes.append(Note("filled", f"Filled in the few missing values of {name!r}.", name))
    hidden = (is_rare & wider.is_null().to_numpy())[slot]
    # The last few join a family if there is one. Beside common codes, their pooled names would
    # tell them apart.
    in_families = left[slot] & ~hidden
    for rows, donors in ((hidden, ~hidden), (hidden & left[slot], in_families)):
        if rows.any() and donors.any():
            cells[rows] = rng.choice(cells[donors], rows.sum())
    cells[:] = np.nan if hidden.all() else cells
    return column, notes
