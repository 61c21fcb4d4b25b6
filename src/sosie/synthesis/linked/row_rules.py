"""The rules within a row and its person. They are found among people, and must hold in all rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sosie.arrays import Bools, Floats, Ints
from sosie.disclosure.floors import FEW_PEOPLE
from sosie.errors import InputError
from sosie.rules import Derivation, Rule, find_rules, in_order
from sosie.rules.parts import with_part_rules
from sosie.rules.support import draw_floor
from sosie.table.columns.schema import Table
from sosie.table.linked.profiles import with_counts
from sosie.table.linked.study import Study, count_people, one_row_per_person

MOST_BROKEN = 0.02


def find_study_rules(
    study: Study, declared: tuple[str, ...] | None, seed: int | None
) -> list[tuple[Rule, ...]]:
    """For the people with their numbers of rows, then for each level joined to those above it."""
    rng, found = np.random.default_rng(seed), []
    tables = [with_counts(study, 0), *map(study.joined, range(1, len(study.levels)))]
    texts = _deal_out(declared, tables, seed) if declared is not None else [None] * len(tables)
    for i, (table, own) in enumerate(zip(tables, texts, strict=True)):
        person, first = study.above(i), len(table.columns) - len(study.levels[i].table.columns)
        if own is not None:
            found.append(find_rules(table, own, seed))
        elif not i:
            rules, width = find_rules(table, None, seed), len(study.levels[0].table.columns)
            found.append(tuple(rule for rule in rules if not _is_accident(rule, width)))
        elif first == len(table.columns) or len(np.unique(person)) < 2 * FEW_PEOPLE:
            found.append(())
        else:
            rules = find_rules(table.take(one_row_per_person(person, rng)), None, seed)
            rules = tuple(rule for rule in rules if max(rule.columns) >= first)
            found.append(tuple(r for r in rules if _holds(r, table, person, draw_floor(rng))))
    return found


def _deal_out(
    texts: Sequence[str], tables: Sequence[Table], seed: int | None
) -> list[tuple[str, ...] | None]:
    """A declared rule is the people's if it can be; or else that of each level that obeys it."""
    dealt: list[list[str]] = [[] for _ in tables]
    for text in texts:
        errors = []
        for own, table in zip(dealt, tables, strict=True):
            try:
                find_rules(table, (text,), seed)
            except InputError as error:
                errors.append(error)
                continue
            own.append(text)
            if own is dealt[0]:
                break
        if len(errors) == len(tables):
            raise errors[-1]
    return [tuple(own) for own in dealt]


def _is_accident(rule: Rule, width: int) -> bool:
    """That one table mostly has more of a person's rows than another says only that it is larger.

    The numbers of rows come after the first `width` columns.
    """
    return min(rule.columns) >= width and rule.has_exceptions and not isinstance(rule, Derivation)


def _holds(rule: Rule, table: Table, person: Ints, floor: int) -> bool:
    broken = rule.broken(table.values)
    return count_people(person, broken) < floor and broken.mean() <= MOST_BROKEN


@dataclass(frozen=True, repr=False)
class RowRules:
    """`steps` compute columns of the row, and `checks` say which rows to draw again.

    Both read the values of the rows above, then the row's own.
    """

    steps: Sequence[Derivation]
    checks: Sequence[Rule]

    def complete(self, above: Floats, values: Floats) -> Floats:
        joined = np.vstack([above, values])
        for step in self.steps:
            joined[step.columns[0]] = step.apply(joined)
        return joined

    def broken(self, joined: Floats) -> Bools:
        """For each check, the rows that break it."""
        found = [rule.broken(joined) for rule in self.checks]
        return np.array(found, bool).reshape(len(found), joined.shape[1])


def fit_row_rules(
    study: Study, i: int, rules: Sequence[Rule], k: int, rng: np.random.Generator
) -> RowRules:
    """What a rule learns, such as a bound or a lookup, it learns from one row of each person."""
    table, person, level = study.joined(i), study.above(i), study.levels[i]
    first = len(table.columns) - len(level.table.columns)
    people = table.take(one_row_per_person(person, rng))
    refitted = [r.refit(people, rng) for r in with_part_rules(people, rules, min(k, FEW_PEOPLE))]
    checks = [
        rule
        for rule in refitted
        if max(rule.columns) >= first
        and not rule.has_exceptions
        and rule.broken(table.values).mean() <= (0.1 if rule.text else 0.5)
    ]
    timed = [first + j for j in level.clock.columns] if level.clock else []
    steps = [
        rule
        for rule in checks
        if isinstance(rule, Derivation)
        and rule.columns[0] >= first
        and rule.columns[0] not in timed
    ]
    return RowRules(in_order(steps) or [], checks)
