"""Search a table for every kind of rule, and keep a set that fits together.

First come the columns that follow from others: the finders propose, and the description length
chooses. Orders, ties, exclusions and bounds are then sought for the pairs that are left.
"""

from collections.abc import Callable, Iterable

import numpy as np

from sosie.arrays import Bools, Ints
from sosie.disclosure.floors import FLOORS
from sosie.rules.arithmetic import discover_computed
from sosie.rules.bounds import discover_bounds
from sosie.rules.calendar import discover_calendar
from sosie.rules.column_groups import discover_distinct, discover_one_hot
from sosie.rules.computed import Computed
from sosie.rules.conditions import Conditional
from sosie.rules.description_length import best_first
from sosie.rules.exclusions import discover_limits
from sosie.rules.lookup_keys import keys_of
from sosie.rules.lookups import Lookup, discover_lookups
from sosie.rules.missing_bands import discover_missing_bands
from sosie.rules.monotone import discover_monotone
from sosie.rules.order import discover_orders
from sosie.rules.regions import scan
from sosie.rules.rule import Derivation, Rule, in_order, is_implied, once_each, pairs_in
from sosie.rules.support import MIN_SUPPORT, SAMPLE, Evidence
from sosie.rules.ties import discover_ties
from sosie.rules.within_groups import discover_within_groups
from sosie.table.columns.schema import Table


def discover_rules(
    table: Table, person: Ints | None, accepts: Callable[[Rule], bool], rng: np.random.Generator
) -> list[Rule]:
    """Rules are sought in a sample, and their exceptions are counted in all people. Where those
    have several rows, only lookups and rules within groups are sought in more than one of each."""
    chosen = rng.permutation(table.rows)[: SAMPLE if person is None else None]
    rows, owner = table.take(chosen), None if person is None else person[chosen]
    whole = table if owner is None else once_each(rows, owner)
    sample, rows = (rows if owner is None else whole).head(SAMPLE), rows.head(SAMPLE)
    owner = None if owner is None else owner[:SAMPLE]

    def counted(rule: Rule) -> Table:
        """Rows in which each person is an exception once at most."""
        return table if person is None else once_each(table, person, rule.exceptions(table))

    def is_exact(rule: Rule) -> bool:
        return bool(rule.exceptions(counted(rule)).sum() < FLOORS.draw_one(rng))

    def with_exceptions(rules: Iterable[Rule]) -> list[Rule]:
        return [rule.allow_exceptions(counted(rule), FLOORS.draw_one(rng)) for rule in rules]

    groups: list[Rule] = [*filter(is_exact, discover_distinct(sample, rng))]
    derivations, decided = list[Derivation](), dict[int, Bools]()

    def admit(proposals: Iterable[Derivation]) -> list[int]:
        """Take the best that fit together, and return the columns that are still free."""
        grouped = {j for rule in groups for j in rule.columns}
        for rule in best_first(proposals, rows):
            j, inner = rule.columns[0], rule.rule if isinstance(rule, Conditional) else rule
            if j in grouped or in_order([*derivations, rule]) is None or not accepts(rule):
                continue
            if rule.is_partial:
                own = rule.decide(rows.values)[1]
                if np.sum(own & ~decided.get(j, np.False_)) < MIN_SUPPORT:
                    continue
                decided[j] = own | decided.get(j, False)
            is_plain = isinstance(rule, Lookup) and len(rule.columns) == 2
            if isinstance(inner, Computed) or is_plain or is_exact(rule):
                derivations.append(rule)
        return sorted({*range(len(table.columns))} - {rule.columns[0] for rule in derivations})

    keys = [*keys_of(rows, Evidence.draw(rng))]
    lookups = [*discover_lookups(rows, range(len(table.columns)), keys, rng, owner)]
    # A lookup on numeric codes has no answer for the rare ones, so it takes no tick from a choice.
    on_codes = [rule for rule in lookups if rule.key.is_number and not rule.banded]
    others = [rule for rule in lookups if rule not in on_codes]
    free = admit([*discover_computed(sample, rng), *others, *discover_monotone(sample, rng)])
    groups += filter(is_exact, discover_one_hot(sample, free, rng))
    free = admit(on_codes)
    # What holds for a column need not be said of its copies, squares and logarithms.
    for j, source, *more in (rule.columns for rule in derivations if isinstance(rule, Computed)):
        if not more and np.array_equal(*np.isnan(sample.values[[j, source]])):
            sample.values[j] = rows.values[j] = np.nan
    explained = pairs_in([*derivations, *groups])
    admit(discover_within_groups(rows, owner, free, rng))

    tied = pairs_in(derivations, 2)
    orders = [r for r in discover_orders(sample, rng) if frozenset(r.columns) not in explained]
    ties = [*discover_ties(sample, explained | tied, pairs_in(orders), rng)]
    bands = [*discover_missing_bands(sample, explained, rng)]
    rules = [*with_exceptions(derivations), *groups, *with_exceptions([*orders, *ties, *bands])]
    found, explained = scan(sample), explained | pairs_in(bands)
    # Thin pairs are left out whether they are listed or not, so the list may be brief.
    for limits in discover_limits(found.without_tails(), whole, {*explained}, rng):
        rules += [limits] * (not is_implied(limits, explained))
        explained.add(frozenset(limits.columns))
    skipped = pairs_in([*groups, *derivations, *bands, *ties])
    skipped |= pairs_in(order for order in orders if order.is_reached(sample))
    bounded = pairs_in(rule for rule in derivations if len(rule.columns) == 2)
    for bound in discover_bounds(sample, found, derivations, skipped, rng):
        if bound.clarity >= 1 and not is_implied(bound, bounded):
            rules.append(bound)
            bounded.add(frozenset(bound.columns))
    return [*rules, *discover_calendar(whole, rng)]
