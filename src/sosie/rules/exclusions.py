"""Answers that never go together, though many would be expected. Missing is an answer too."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from sosie.arrays import Bools, Floats, Ints
from sosie.disclosure.floors import FEW_PEOPLE
from sosie.rules.regions import Scan, regions_in, states_of
from sosie.rules.rule import Phrase, Rule, spell
from sosie.rules.support import draw_floor, strays
from sosie.table.columns.schema import Table

MAX_RULES = 200
SURE = 60
"""An empty cell in which so many are expected makes a rule, however large the table."""


@dataclass(frozen=True, repr=False, eq=False)
class Limits(Rule):
    """`forbidden` has a row for each state of the first column, and a column for each state of
    the second."""

    levels: tuple[Floats, ...]
    forbidden: Bools

    def states(self, values: Floats) -> tuple[Ints, ...]:
        return tuple(map(states_of, self.levels, (values[j] for j in self.columns)))

    def broken(self, values: Floats) -> Bools:
        return self.forbidden[self.states(values)]


def _empty_cells(scan: Scan, floor: int) -> Bools:
    """For each two regions, whether so few people are in both that a rule may speak of it."""
    expected = scan.expected_nearby()
    most = np.minimum(strays(floor) + expected / 30, expected / 10).clip(max=floor - 1)
    return (expected >= FEW_PEOPLE) & (scan.seen <= most)


def limits_of(scan: Scan, thin: Bools, a: int, b: int) -> Limits:
    """The guard that leaves out the `thin` pairs of two columns."""
    (rows, one), (columns, other) = scan.regions.states(a), scan.regions.states(b)
    own = thin[np.ix_(scan.regions.owners == a, scan.regions.owners == b)]
    return Limits("", Phrase(), (a, b), (rows, columns), 1.0 * one.T @ own @ other > 0)


def fit_limits(table: Table, a: int, b: int, rng: np.random.Generator) -> Limits:
    regions = regions_in(pair := table.select([a, b]))
    scan = Scan(regions, table.rows, regions.count_pairs(pair))
    rule = limits_of(scan, _empty_cells(scan, draw_floor(rng)), 0, 1)
    return _listed(replace(rule, columns=(a, b)), table)


def discover_limits(
    scan: Scan, table: Table, explained: set[frozenset[int]], rng: np.random.Generator
) -> Iterator[Limits]:
    """The thin pairs that are too empty for chance, and that the whole `table` confirms."""
    thin, sizes = _empty_cells(scan, floor := draw_floor(rng)), np.diag(scan.seen)
    expected, on_scale = scan.expected(), scan.regions.on_scale
    # Of so many empty cells tried, chance then leaves one about once in 400 tables.
    by_chance = 6 + np.log1p(np.sum(expected >= FEW_PEOPLE) / 2) + (floor - FEW_PEOPLE) / 2
    # In a large table, a mere correlation empties the cell of two small groups.
    least = (np.maximum.outer(sizes, sizes) < scan.rows / 3) * min(SURE, scan.rows / 100)
    least[np.ix_(on_scale, on_scale)] = SURE
    # Each exception after the first takes away from the evidence.
    support = expected - np.maximum(scan.seen - 1, 0) * np.log1p(expected)
    support *= thin & (support >= by_chance) & (expected >= least)
    for a, b in scan.emptiest(support, explained, MAX_RULES):
        rule = limits_of(scan, thin, a, b)
        counts = np.zeros(rule.forbidden.shape)
        np.add.at(counts, rule.states(table.values[:, rule.broken(table.values)]), 1)
        if (forbidden := rule.forbidden & (counts < floor)).any():
            yield _listed(replace(rule, forbidden=forbidden), table)


def _listed(rule: Limits, table: Table) -> Limits:
    a, b = (table.names[j] for j in rule.columns)
    with_first, with_second = rule.forbidden[-1, -2], rule.forbidden[-2, -1]
    phrase = Phrase("Some values of {} rule out some of {}", a, b)
    if with_first and with_second:
        phrase = Phrase("{} is missing in the same rows as {}", a, b)
    elif with_first or with_second:
        phrase = Phrase("A missing {} means a missing {}", *((a, b) if with_first else (b, a)))
    return replace(rule, text=f"{spell(a)} limits {spell(b)}", phrase=phrase)
