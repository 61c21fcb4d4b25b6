"""Let as many synthetic rows break a rule as real ones do. One more column is drawn, which says
whether a row is an exception and by how much."""

from dataclasses import replace

import numpy as np

from sosie.arrays import Bools, Floats, Ints
from sosie.disclosure.floors import FLOORS
from sosie.rules.conditions import Conditional
from sosie.rules.lookups import Lookup
from sosie.rules.order import Order
from sosie.rules.residuals import as_misses
from sosie.rules.rule import Derivation, Recoding, Rule, Step
from sosie.stats.levels import count_values, row_keys
from sosie.table.columns.schema import Table


def recode_exceptions(rule: Rule, table: Table, rng: np.random.Generator) -> Recoding | None:
    """None if too few people of this table are exceptions."""
    if isinstance(rule, Lookup):
        return _scattered(rule, table, rng)
    if not isinstance(rule, Order | Derivation):
        return None

    def base(values: Floats) -> Floats:
        if isinstance(rule, Order):
            return rule.start(values)
        return np.where(*rule.decide(values)[::-1], np.nan)

    columns = rule.columns[:: -1 if isinstance(rule, Order) else 1]
    misses = np.where(rule.exceptions(table), table.values[columns[0]] - base(table.values), np.nan)
    if np.sum(~np.isnan(misses)) < FLOORS.show or table.columns[columns[0]].is_label:
        return None
    if isinstance(rule, Conditional):
        # Otherwise the share would hang on whether a tree finds the condition.
        inside = rule.condition(table.values)
        misses[~inside] = rng.choice(misses[inside], int(np.sum(~inside)))
    return as_misses(table, columns, base, misses)


def _scattered(rule: Lookup, table: Table, rng: np.random.Generator) -> Recoding | None:
    """Exceptions that share no pair of values go to people chosen at random, since a pair that
    one person has would show. They get the next common value, or the one before."""
    j, count = rule.columns[0], int(np.sum(rule.exceptions(table)))
    levels, counts = count_values(table.values[j])
    if count < FLOORS.show or len(levels := levels[counts >= FLOORS.show]) < 2:
        return None

    def neighbours(values: Floats) -> Floats:
        at = np.searchsorted(levels, values[j])
        return levels[np.where(at + 1 < len(levels), at + 1, len(levels) - 2)]

    is_odd = rng.permutation(table.rows) < count
    return as_misses(table, rule.columns, neighbours, np.where(is_odd, 0, np.nan))


def with_drawn_exceptions(rule: Rule, table: Table, person: Ints, rng: np.random.Generator) -> Rule:
    """The rule for a table in which people have several rows, and some break it.

    If few people do, it is applied to every row. Otherwise about the real share of rows keep their
    drawn value. That share is a mean with random weights, so that it shows no one person.
    """
    if not isinstance(rule, Derivation):
        return rule
    shares = np.bincount(person, rule.exceptions(table)) / np.bincount(person).clip(1)
    if np.count_nonzero(shares) < FLOORS.draw_one(rng):
        return replace(rule, has_exceptions=False)
    share = np.sum(shares * rng.exponential(size=len(shares))) / len(np.unique(person))

    def compute(values: Floats) -> tuple[Floats, Bools]:
        answers, decided = rule.decide(values)
        return answers, decided & (row_keys(values) / 2.0**64 >= share)

    fields = rule.text, rule.phrase, rule.columns, rule.own_missing, compute
    return Step(*fields, has_exceptions=True, is_partial=rule.is_partial)
