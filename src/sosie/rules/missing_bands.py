"""A column is filled in exactly where a number lies in some band: asked from age 65, say."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from sosie.arrays import Bools, Floats
from sosie.rules.follows import Follows, discover_follows, fit_follows
from sosie.rules.rule import Phrase, Rule, spell
from sosie.rules.support import MIN_SUPPORT, draw_floor
from sosie.table.columns.schema import Column, Kind, Table


@dataclass(frozen=True, repr=False, eq=False)
class MissingBands(Rule):
    """`bands` is about two rows of values: whether the column is missing, and the number."""

    bands: Follows

    def broken(self, values: Floats) -> Bools:
        return self.bands.broken(_pair(values, *self.columns))

    def exceptions(self, table: Table) -> Bools:
        return self.bands.wrong(_pair(table.values, *self.columns))

    def refit(self, table: Table, rng: np.random.Generator) -> "MissingBands":
        bands = replace(self.bands, has_exceptions=self.has_exceptions)
        return replace(self, bands=bands.refit(_pair_table(table, *self.columns), rng))


def fit_missing_bands(table: Table, child: int, parent: int, floor: int) -> MissingBands:
    name, source = table.names[child], table.names[parent]
    return MissingBands(
        f"gaps of {spell(name)} follow {spell(source)}",
        Phrase("{} decides who has a value in {}", source, name),
        (child, parent),
        fit_follows(_pair_table(table, child, parent), 0, 1, floor),
    )


def discover_missing_bands(
    table: Table, explained: set[frozenset[int]], rng: np.random.Generator
) -> Iterator[MissingBands]:
    missing = np.isnan(table.values)
    incomplete = np.flatnonzero(missing.sum(axis=1) >= MIN_SUPPORT).tolist()
    flags = tuple(Column(table.names[j], Kind.WHOLE) for j in incomplete)
    wider, found = (
        Table(flags + table.columns, np.vstack([missing[incomplete], table.values])),
        set(),
    )
    for rule in discover_follows(wider, rng, children=len(incomplete)) if incomplete else ():
        child, parent = incomplete[rule.columns[0]], rule.columns[1] - len(incomplete)
        # A single band only says whether the parent is missing, which is an exclusion.
        is_banded = rule.banded and np.sum(rule.lows < np.inf) > 1
        if (
            is_banded
            and parent >= 0
            and child not in found
            and frozenset((child, parent)) not in explained
        ):
            found.add(child)
            yield fit_missing_bands(table, child, parent, draw_floor(rng))


def _pair(values: Floats, child: int, parent: int) -> Floats:
    return np.stack([np.isnan(values[child]), values[parent]])


def _pair_table(table: Table, child: int, parent: int) -> Table:
    columns = Column(table.names[child], Kind.WHOLE), table.columns[parent]
    return Table(columns, _pair(table.values, child, parent))
