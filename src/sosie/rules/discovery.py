"""Search a table for every kind of rule, and keep a set that fits together."""

from itertools import chain, combinations

import numpy as np

from sosie.rules.arithmetic import discover_computed
from sosie.rules.exclusions import discover_limits
from sosie.rules.follows import discover_follows
from sosie.rules.missing_bands import discover_missing_bands
from sosie.rules.order import discover_orders
from sosie.rules.rule import Derivation, Rule, in_order
from sosie.table.columns.schema import Table

SAMPLE = 20_000


def discover_rules(table: Table) -> tuple[Rule, ...]:
    # The seed is fixed so that `inspect` shows the very rules that `synthesize` keeps.
    chosen = np.random.default_rng(0).choice(table.rows, min(table.rows, SAMPLE), replace=False)
    sample = table.take(chosen)
    derivations: list[Derivation] = []
    for rule in chain(discover_computed(sample), discover_follows(sample)):
        if in_order([*derivations, rule]) is not None:
            derivations.append(rule)
    explained = {frozenset(pair) for rule in derivations for pair in combinations(rule.columns, 2)}
    orders = [rule for rule in discover_orders(sample) if frozenset(rule.columns) not in explained]
    bands = list(discover_missing_bands(sample, explained))
    explained |= {frozenset(rule.columns) for rule in bands}
    return (*derivations, *orders, *bands, *discover_limits(sample, table, explained))
