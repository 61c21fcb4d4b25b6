"""A column is filled in exactly where a number lies in some band: asked from age 65, say."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from sosie.arrays import Bools, Floats
from sosie.rules.description_length import best_first
from sosie.rules.lookup_keys import column_key
from sosie.rules.lookups import Lookup, discover_lookups, fit_lookup
from sosie.rules.rule import Pairs, Phrase, Rule, spell
from sosie.rules.support import MIN_SUPPORT, Evidence
from sosie.table.columns.schema import Column, Kind, Table


@dataclass(frozen=True, repr=False, eq=False)
class MissingBands(Rule):
    """`bands` is about two rows of values: whether the column is missing, and the number."""

    bands: Lookup

    def broken(self, values: Floats) -> Bools:
        own, number = values[list(self.columns)]
        return self.bands.broken(np.stack([np.isnan(own), number]))

    def exceptions(self, table: Table) -> Bools:
        return self.bands.exceptions(_pair_table(table, *self.columns))

    def refit(self, table: Table, rng: np.random.Generator) -> "MissingBands":
        bands = replace(self.bands, has_exceptions=self.has_exceptions)
        return replace(self, bands=bands.refit(_pair_table(table, *self.columns), rng))


def fit_missing_bands(table: Table, child: int, parent: int, evidence: Evidence) -> MissingBands:
    name, source = table.names[child], table.names[parent]
    pair, text = _pair_table(table, child, parent), f"gaps of {spell(name)} follow {spell(source)}"
    phrase = Phrase("{} decides who has a value in {}", source, name)
    bands = fit_lookup(pair, 0, column_key(pair, 1), evidence)
    return MissingBands(text, phrase, (child, parent), bands)


def discover_missing_bands(
    table: Table, explained: Pairs, rng: np.random.Generator
) -> Iterator[MissingBands]:
    """Lookups for one more column each, which says who lacks a value."""
    missing, width = np.isnan(table.values), len(table.columns)
    left = dict(enumerate(np.flatnonzero(missing.sum(axis=1) >= MIN_SUPPORT).tolist(), width))
    flags = tuple(Column(table.names[j], Kind.WHOLE) for j in left.values())
    wider = Table(table.columns + flags, np.vstack([table.values, missing[[*left.values()]]]))
    keys = [column_key(table, j) for j, column in enumerate(table.columns) if not column.is_label]
    found = best_first(discover_lookups(wider, [*left], keys, rng) if left else (), wider)
    for rule in sorted(found, key=lambda rule: rule.columns[0]):
        flag, parent = rule.columns
        if rule.has_cuts and flag in left and frozenset((left[flag], parent)) not in explained:
            yield fit_missing_bands(table, left.pop(flag), parent, Evidence.draw(rng))


def _pair_table(table: Table, child: int, parent: int) -> Table:
    columns = Column(table.names[child], Kind.WHOLE), table.columns[parent]
    return Table(columns, np.stack([np.isnan(table.values[child]), table.values[parent]]))
