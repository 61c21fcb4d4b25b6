"""Propose rules that have other constants in each group of rows, such as each test of a
laboratory: a factor between two units, a fixed difference, or the limits of a flag."""

from collections.abc import Iterator, Sequence

import numpy as np

from sosie.arrays import Ints
from sosie.rules.arithmetic import best_that_holds, spell_sums
from sosie.rules.conditions import only_if, parse_condition, spell_group
from sosie.rules.expressions import unit_of
from sosie.rules.lookup_keys import column_key
from sosie.rules.lookups import discover_lookups
from sosie.rules.regions import MIN_SCALE, separation
from sosie.rules.rule import Derivation, once_each
from sosie.rules.sparse_fit import CLOSE, pursue, rank_correlations, standardise
from sosie.rules.support import MAX_FOUND, MIN_SUPPORT, PROBE_ROWS, SCREEN_ROWS, Evidence
from sosie.stats.levels import count_values, is_categorical
from sosie.table.columns.schema import Table

MAX_GROUPINGS = 4
"""Four columns are tried as the groups, since a test has a code, a name and a unit at least."""
PROBED = 3
"""Pairs of columns are sought in so many of the largest groups, and then tried in all."""


def discover_within_groups(
    table: Table, person: Ints | None, free: Sequence[int], rng: np.random.Generator
) -> Iterator[Derivation]:
    """For the `free` columns. The groups are those that set some measure apart the most."""
    few = table.head(SCREEN_ROWS)
    labels = [j for j in range(len(table.columns)) if is_categorical(few, j)]
    measures = [j for j in range(len(table.columns)) if j not in labels]
    scores = np.argsort(np.argsort(few.values[measures])).astype(float)
    apart = {g: separation(scores, few.values[g]) / (few.rows**3 / 12) for g in labels if measures}
    for g in sorted(apart, key=lambda g: -apart[g].max())[:MAX_GROUPINGS]:
        levels, counts = count_values(table.values[g])
        largest = levels[np.argsort(-counts, kind="stable")[: np.sum(counts >= MIN_SUPPORT)]]
        pairs: set[tuple[int, int]] = set()
        for level in largest[:PROBED]:
            probe = table.take(np.flatnonzero(table.values[g] == level)[:PROBE_ROWS])
            close = np.argwhere(np.abs(rank_correlations(probe.values[measures])) > CLOSE)
            pairs |= {(measures[a], measures[b]) for a, b in close if measures[a] in free}
            # Limits differ by group only where the measure itself does.
            if keys := [column_key(table, measures[i]) for i in np.flatnonzero(apart[g] > 0.5)]:
                found = discover_lookups(probe, sorted({*labels} & {*free}), keys, rng)
                pairs |= {(rule.columns[0], rule.columns[1]) for rule in found if rule.banded}
        for level in largest[:MAX_FOUND] if pairs else ():
            condition = parse_condition(table, spell_group(table, g, level))
            owner = None if person is None else person[condition(table.values)]
            for rule in _inside(condition.select(table), owner, sorted(pairs), rng):
                if isinstance(bound := only_if(rule, condition), Derivation):
                    yield bound


def _inside(
    table: Table, person: Ints | None, pairs: list[tuple[int, int]], rng: np.random.Generator
) -> Iterator[Derivation]:
    people = once_each(table, person)
    for j, source in pairs:
        pair = np.array([people.values[i] / unit_of(table, i) for i in (j, source)])
        if table.columns[j].is_label or len(np.unique(pair[0])) < MIN_SCALE:
            found = discover_lookups(table, [j], [column_key(table, source)], rng, person)
            yield from (rule for rule in found if rule.has_cuts)
        elif slopes := pursue(standardise(pair), 0):
            spellings = spell_sums(people, j, {source: slopes[1]})
            yield from best_that_holds(people, j, spellings, Evidence.draw(rng))
