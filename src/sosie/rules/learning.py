"""Prepare the rules for a synthesis: fit them to its table, and propose which columns to compute
from others rather than draw."""

from collections.abc import Iterator, Sequence
from itertools import starmap

import numpy as np

from sosie.arrays import Bools, Floats, Ints
from sosie.rules.cell_parts import with_part_rules
from sosie.rules.computed import Computed
from sosie.rules.conditions import ConditionalDerivation
from sosie.rules.description_length import saving
from sosie.rules.lookup_keys import column_key
from sosie.rules.lookups import Lookup, fit_lookup
from sosie.rules.rule import Derivation, Phrase, Recoding, Rule, Step, once_each
from sosie.rules.support import Evidence
from sosie.stats.levels import is_categorical
from sosie.table.columns.schema import Table

MAX_LINKED = 12
"""Among more columns that lookups link, only the first so many stand in for a pooled key."""


def learn_rules(
    table: Table, person: Ints | None, rules: Sequence[Rule], floor: int, rng: np.random.Generator
) -> list[Rule]:
    """Where people have several rows, `person` says whose each is."""
    if person is not None:
        shuffled = rng.permutation(table.rows)
        table, person = table.take(shuffled), person[shuffled]
    rules = with_part_rules(once_each(table, person), rules, floor)
    kept = [rule.refit(once_each(table, person, rule.groups(table.values)), rng) for rule in rules]
    return [*kept, *_behind_pooled_keys(table, person, kept, Evidence(floor, 0))]


def _behind_pooled_keys(
    table: Table, person: Ints | None, rules: Sequence[Rule], evidence: Evidence
) -> Iterator[Step]:
    """Where a code is pooled but its name shows, the name must still give the class. So a lookup
    without an answer falls back on each other column that lookups link to it."""
    lookups, linked = dict[int, Lookup](), dict[int, set[int]]()
    for rule in rules:
        if isinstance(rule, Lookup) and len(rule.columns) == 2 and not rule.has_exceptions:
            (j, parent), lookups[rule.columns[0]] = rule.columns, rule
            family = linked.get(j, {j}) | linked.get(parent, {parent})
            linked |= dict.fromkeys(family, family)
    found: list[tuple[Lookup, Lookup]] = []
    for j, rule in lookups.items():
        is_open = ~rule.decide(table.values)[1] & ~np.isnan(table.values[j])
        for other in sorted(linked[j] - {*rule.columns})[: MAX_LINKED * is_open.any()]:
            key = column_key(table, other)
            people = once_each(table, person, key.of(table.values))
            second = fit_lookup(people, j, key, evidence, banded=False, strict=True)
            if (is_open & second.decide(table.values)[1]).any():
                found.append((rule, second))
    return starmap(_fallback, sorted(found, key=lambda pair: -saving(pair[1], table)))


def _fallback(first: Lookup, second: Lookup) -> Step:
    def compute(values: Floats) -> tuple[Floats, Bools]:
        answers, decided = second.decide(values)
        return answers, decided & ~first.decide(values)[1]

    columns = *first.columns, second.columns[1]
    return Step("", Phrase(), columns, second.own_missing, compute, is_partial=True)


def proposals_of(
    table: Table, rules: Sequence[Rule], floor: int, more: list[Recoding], rng: np.random.Generator
) -> list[Derivation | Recoding]:
    """First what holds only if it is computed. Then, by the bits that they save, the ties, the
    flags and the recodings, which may give way to each other. `more` are asked for by no rule."""
    partial = (rule for rule in rules if isinstance(rule, ConditionalDerivation))
    ties = [rule for rule in partial if isinstance(rule.rule, Computed) and rule.rule.is_copy]
    flags = [rule for rule in rules if isinstance(rule, Lookup) and is_flag(rule, table)]
    steps = [r for r in rules if isinstance(r, Derivation) and r not in (*ties, *flags)]
    others: list[Derivation | Recoding] = [*ties, *flags, *more]
    others += [recoding for rule in rules if (recoding := rule.recode(table, floor, rng))]
    return [*steps, *sorted(others, key=lambda proposal: -saving(proposal, table))]


def is_flag(rule: Derivation, table: Table) -> bool:
    """Whether it gives one of a few answers by comparing measures, such as whether a relapse came
    before death. Drawing again soon meets such a rule, but never a tie that depends on its flag."""
    is_measured = any(not is_categorical(table, j) for j in rule.columns[1:])
    return isinstance(rule, Lookup) and is_measured and is_categorical(table, rule.columns[0])
