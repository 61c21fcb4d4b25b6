"""Prepare the rules for a synthesis: fit them to its table, and propose which columns to compute
from others rather than draw."""

from collections.abc import Iterator, Sequence
from itertools import chain, starmap

import numpy as np

from sosie.arrays import Bools, Floats, Ints
from sosie.rules.cell_parts import with_part_rules
from sosie.rules.computed import Computed
from sosie.rules.conditions import ConditionalDerivation
from sosie.rules.description_length import saving
from sosie.rules.lookup_keys import column_key
from sosie.rules.lookups import Lookup, fit_lookup
from sosie.rules.rule import Derivation, Phrase, Recoding, Rule, Step, fitting, once_each, pairs_in
from sosie.rules.support import Evidence
from sosie.stats.levels import is_categorical
from sosie.table.columns.schema import Table

MAX_LINKED = 12
"""Among more columns that lookups link, only the first so many stand in for a pooled key."""

Proposal = Derivation | Recoding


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
) -> list[Proposal]:
    """First what holds only if it is computed. Then, by the bits that they save, the ties and the
    recodings, which give way to each other. `more` are asked for by no rule.

    Drawing again soon meets a flag's rule, but never makes two measures equal. So the flags come
    last if that lets more ties be computed.
    """
    partial = (rule for rule in rules if isinstance(rule, ConditionalDerivation))
    ties = [rule for rule in partial if isinstance(rule.rule, Computed) and rule.rule.is_copy]
    steps: list[Proposal] = [r for r in rules if isinstance(r, Derivation) and r not in ties]
    others: list[Proposal] = [*ties, *more]
    others += [recoding for rule in rules if (recoding := rule.recode(table, floor, rng))]
    usual = [*steps, *sorted(others, key=lambda proposal: -saving(proposal, table))]

    def ties_met(proposals: list[Proposal]) -> int:
        each = (p.steps(len(table.columns)) if isinstance(p, Recoding) else [p] for p in proposals)
        joined = pairs_in(fitting(chain.from_iterable(each)))
        return sum(frozenset(tie.columns[:2]) in joined for tie in ties)

    return (
        max(usual, sorted(usual, key=lambda p: _is_flag(p, table)), key=ties_met) if ties else usual
    )


def _is_flag(proposal: Proposal, table: Table) -> bool:
    """Whether it gets one of a few answers from measures, such as whether a relapse came first."""
    if not isinstance(proposal, Lookup):
        return False
    is_answer, *are_answers = (is_categorical(table, j) for j in proposal.columns)
    return is_answer and not all(are_answers)
