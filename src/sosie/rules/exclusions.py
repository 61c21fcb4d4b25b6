"""Answers that never go together (structural zeros), as in `sex limits pregnant`.

A missing value is an answer too.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from sosie.arrays import Bools, Floats, Ints
from sosie.rules.regions import Regions, Scan, regions_in
from sosie.rules.rule import Pairs, Phrase, Rule, spell
from sosie.rules.support import MIN_SUPPORT, Evidence
from sosie.table.columns.schema import Table

MAX_EXCLUSIONS = 200
"""The most that are listed. The others are left out of a release all the same, as thin pairs."""
SURE = 60
"""An empty cell in which so many are expected makes a rule, however large the table."""


@dataclass(frozen=True, repr=False, eq=False)
class Limits(Rule):
    """Nobody is in both regions of any of the `pairs`."""

    regions: Regions
    pairs: Ints

    def breaches(self, values: Floats) -> Iterator[Bools]:
        holds = {i: self.regions.holds(i, values) for i in np.unique(self.pairs)}
        return (holds[one] & holds[other] for one, other in self.pairs)

    def broken(self, values: Floats) -> Bools:
        return reduce(np.logical_or, self.breaches(values), np.zeros(values.shape[1], bool))


def _empty_cells(scan: Scan, evidence: Evidence) -> Bools:
    """For each two regions, whether so few people are in both that a rule may speak of it."""
    expected = scan.expected_nearby()
    most = np.minimum(evidence.slips + expected / 30, expected / 10).clip(max=evidence.floor - 1)
    return (expected >= MIN_SUPPORT / 2) & (scan.seen <= most)


def limits_of(regions: Regions, pairs: Ints, a: int, b: int) -> Limits:
    """The guard that leaves out those of the `pairs` that are in these two columns."""
    is_own = (np.sort(regions.owners[pairs]) == sorted((a, b))).all(axis=1)
    return Limits("", Phrase(), (a, b), regions, pairs[is_own])


def fit_limits(table: Table, a: int, b: int, evidence: Evidence) -> Limits:
    regions = regions_in(table.select([a, b]))
    regions = replace(regions, owners=np.array([a, b])[regions.owners])
    empty = _empty_cells(Scan(regions, table.rows, regions.count_pairs(table)), evidence)
    return _listed(limits_of(regions, np.argwhere(empty), a, b), table)


def discover_limits(
    scan: Scan, table: Table, explained: Pairs, rng: np.random.Generator
) -> Iterator[Limits]:
    """The thin pairs that are too empty for chance, and that the whole `table` confirms."""
    thin, sizes = _empty_cells(scan, evidence := Evidence.draw(rng)), np.diag(scan.seen)
    expected, on_scale = scan.expected(), scan.regions.on_scale
    by_chance = evidence.surprise(int(np.sum(expected >= MIN_SUPPORT / 2)))
    # In a large table, a mere correlation empties the cell of two small groups.
    least = (np.maximum.outer(sizes, sizes) < scan.rows / 3) * min(SURE, scan.rows / 100)
    least[np.ix_(on_scale, on_scale)] = SURE
    # Each exception after the first takes away from the evidence.
    support = expected - np.maximum(scan.seen - 1, 0) * np.log1p(expected)
    support *= thin & (support >= by_chance) & (expected >= least)
    pairs = np.argwhere(thin)
    for a, b in scan.emptiest(support, explained, MAX_EXCLUSIONS):
        rule = limits_of(scan.regions, pairs, a, b)
        if any(holds := [rows.sum() < evidence.floor for rows in rule.breaches(table.values)]):
            yield _listed(replace(rule, pairs=rule.pairs[holds]), table)


def _listed(rule: Limits, table: Table) -> Limits:
    a, b = (table.names[j] for j in rule.columns)
    lows = rule.regions.lows[rule.pairs]
    gaps = rule.pairs[np.isnan(lows) & np.isinf(lows[:, ::-1])]
    with_first, with_second = np.isin(rule.columns, rule.regions.owners[gaps])
    phrase = Phrase("Some values of {} rule out some of {}", a, b)
    if with_first and with_second:
        phrase = Phrase("{} is missing in the same rows as {}", a, b)
    elif with_first or with_second:
        phrase = Phrase("A missing {} means a missing {}", *((a, b) if with_first else (b, a)))
    return replace(rule, text=f"{spell(a)} limits {spell(b)}", phrase=phrase)
