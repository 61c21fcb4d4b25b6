"""A column is filled in exactly where a number lies in some band: asked from age 65, say."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from sosie.arrays import Bools, Floats
from sosie.rules.follows import Follows, discover_follows, fit_follows
from sosie.rules.rule import MIN_SUPPORT, Rule, spell
from sosie.table.columns.schema import Column, Kind, Table


@dataclass(frozen=True, repr=False, eq=False)
class MissingBands(Rule):
    """`bands` is about two rows of values: whether the column is missing, and the number."""

    bands: Follows

    def broken(self, values: Floats) -> Bools:
        return self.bands.broken(_pair(values, *self.columns))


def fit_missing_bands(table: Table, child: int, parent: int) -> MissingBands:
    name, source = table.names[child], table.names[parent]
    pair = Table(
        (Column(name, Kind.WHOLE), table.columns[parent]), _pair(table.values, child, parent)
    )
    text, meaning = (
        f"gaps of {spell(name)} follow {spell(source)}",
        f"{source} says where {name} is empty.",
    )
    return MissingBands(text, meaning, (child, parent), fit_follows(pair, 0, 1))


def discover_missing_bands(table: Table, explained: set[frozenset[int]]) -> Iterator[MissingBands]:
    missing = np.isnan(table.values)
    incomplete = np.flatnonzero(missing.sum(axis=1) >= MIN_SUPPORT).tolist()
    flags = tuple(Column(table.names[j], Kind.WHOLE) for j in incomplete)
    wider, found = (
        Table(flags + table.columns, np.vstack([missing[incomplete], table.values])),
        set(),
    )
    for rule in discover_follows(wider, children=len(incomplete)) if incomplete else ():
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
            yield fit_missing_bands(table, child, parent)


def _pair(values: Floats, child: int, parent: int) -> Floats:
    return np.stack([np.isnan(values[child]), values[parent]])
