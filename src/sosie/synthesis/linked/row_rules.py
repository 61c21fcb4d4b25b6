"""The rules within a row and its person. They are found among people, and must hold in all rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from sosie.arrays import Bools, Floats
from sosie.disclosure.floors import FLOORS
from sosie.errors import InputError
from sosie.rules import Derivation, Rule, find_rules
from sosie.rules.exceptions import with_drawn_exceptions
from sosie.rules.learning import learn_rules
from sosie.rules.parsing import MAX_BROKEN
from sosie.rules.rule import fitting
from sosie.rules.support import ERROR_SHARE
from sosie.table.columns.schema import Kind, Table
from sosie.table.linked.profiles import with_counts
from sosie.table.linked.study import Study, count_people


def find_study_rules(
    study: Study, declared: tuple[str, ...] | None, seed: int | None
) -> list[tuple[Rule, ...]]:
    """For the people with their numbers of rows, then for each level joined to those above it."""
    rng, found = np.random.default_rng(seed), list[tuple[Rule, ...]]()
    tables = [with_counts(study, 0), *map(study.joined, range(1, len(study.levels)))]
    if len(tables) == 1:
        return [find_rules(tables[0], declared, seed)]
    if declared is not None:
        return _deal_out(declared, study, tables, seed)
    for i, table in enumerate(tables):
        person, first = study.above(i), len(table.columns) - len(study.levels[i].table.columns)
        if i and (first == len(table.columns) or len(np.unique(person)) < 2 * FLOORS.show):
            found.append(())
        else:
            accepts = partial(_suits, study, i, table, FLOORS.draw_one(rng))
            rules = find_rules(table, None, seed, person if i else None, accepts)
            found.append(tuple(rule for rule in rules if not i or max(rule.columns) >= first))
    return found


def _deal_out(
    texts: Sequence[str], study: Study, tables: Sequence[Table], seed: int | None
) -> list[tuple[Rule, ...]]:
    """A declared rule is that of each level that obeys it and has one of its columns."""
    dealt: list[tuple[Rule, ...]] = [()] * len(tables)
    for text in texts:
        errors = []
        for i, (level, table) in enumerate(zip(study.levels, tables, strict=True)):
            first = len(table.columns) - len(level.table.columns) if i else 0
            try:
                (rule,) = find_rules(table, (text,), seed)
                dealt[i] += (rule,) * (max(rule.columns) >= first)
            except InputError as error:
                errors.append(error)
        if len(errors) == len(tables):
            raise errors[-1]
    return dealt


def _suits(study: Study, i: int, table: Table, floor: int, rule: Rule) -> bool:
    level, is_derived = study.levels[i], isinstance(rule, Derivation)
    if not i:
        # That a table mostly has more of a person's rows than another only says that it is larger.
        is_of_counts = min(rule.columns) >= len(level.table.columns)
        return is_derived or not (is_of_counts and rule.has_exceptions)
    first, j = len(table.columns) - len(level.table.columns), rule.columns[0]
    if max(rule.columns) < first:
        return True
    # A row's dates, and the label that says what it measures, follow from no other kind of column.
    kinds = [table.columns[h].kind for h in rule.columns]
    is_drawn = kinds[0] is Kind.DATE or j - first in level.scaled_by.values()
    if is_derived and (j < first or (is_drawn and len({*kinds}) > 1)):
        return False
    broken = rule.exceptions(table)
    is_exact = count_people(study.above(i), broken) < floor
    return (is_derived or is_exact) and broken.mean() <= ERROR_SHARE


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
    table, person, level = study.joined(i), study.above(i), study.levels[i]
    first = len(table.columns) - len(level.table.columns)
    kept = [
        with_drawn_exceptions(rule, table, person, rng) if rule.has_exceptions else rule
        for rule in learn_rules(table, person, rules, FLOORS.at(k).draw_one(rng), rng)
        if max(rule.columns) >= first
        # Real rows between a rule's blurred bands break it, but do not contradict it.
        if rule.exceptions(table).mean() <= (MAX_BROKEN if rule.text else 0.5)
    ]
    drawn = [*range(first), *(first + j for j in (level.clock.columns if level.clock else ()))]
    steps = (r for r in kept if isinstance(r, Derivation) and r.columns[0] not in drawn)
    return RowRules(fitting(steps), [rule for rule in kept if not rule.has_exceptions])
