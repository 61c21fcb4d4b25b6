"""A column is filled in exactly where a number lies in some band: asked from age 65, say."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from sosie.arrays import Bools, Floats
from sosie.table.data import Table
from sosie.table.rules.follows import Follows, discover_follows, fit_follows
from sosie.table.rules.rule import MIN_SUPPORT, Rule, spell
from sosie.table.schema import Column, Kind


@dataclass(frozen=True, repr=False, eq=False)
class GapBands(Rule):
    """`bands` is about two rows of values: the column's flag for a gap, and the number."""

    bands: Follows

    def broken(self, values: Floats) -> Bools:
        return self.bands.broken(_pair(values, *self.columns))


def fit_gap_bands(table: Table, child: int, parent: int) -> GapBands:
    name, source = table.names[child], table.names[parent]
    pair = Table(
        (Column(name, Kind.WHOLE), table.columns[parent]), _pair(table.values, child, parent)
    )
    text, meaning = (
        f"gaps of {spell(name)} follow {spell(source)}",
        f"{source} says where {name} is empty.",
    )
    return GapBands(text, meaning, (child, parent), fit_follows(pair, 0, 1))


def discover_gap_bands(table: Table, explained: set[frozenset[int]]) -> Iterator[GapBands]:
    gaps = np.isnan(table.values)
    gappy = np.flatnonzero(gaps.sum(axis=1) >= MIN_SUPPORT).tolist()
    flags = tuple(Column(table.names[j], Kind.WHOLE) for j in gappy)
    wider, found = Table(flags + table.columns, np.vstack([gaps[gappy], table.values])), set()
    for rule in discover_follows(wider, children=len(gappy)) if gappy else ():
        child, parent = gappy[rule.columns[0]], rule.columns[1] - len(gappy)
        # A single band is the parent's own gaps against its answers, which is a rule of pairs.
        is_banded = rule.banded and np.sum(rule.lows < np.inf) > 1
        if (
            is_banded
            and parent >= 0
            and child not in found
            and frozenset((child, parent)) not in explained
        ):
            found.add(child)
            yield fit_gap_bands(table, child, parent)


def _pair(values: Floats, child: int, parent: int) -> Floats:
    return np.stack([np.isnan(values[child]), values[parent]])
