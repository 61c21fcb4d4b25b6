"""What must hold among the parts of one column, for them to make a cell again.

These follow from how the column was read, so they are neither listed nor declared.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from sosie.arrays import Bools, Floats, Ints
from sosie.rules.order import Order
from sosie.rules.rule import Derivation, Phrase, Rule, in_order
from sosie.table.columns.schema import Table


@dataclass(frozen=True, repr=False, eq=False)
class _Filled(Rule):
    """The parts that are filled together are as in real cells: a number or a word, never both."""

    patterns: Ints

    def broken(self, values: Floats) -> Bools:
        return ~np.isin(_patterns(values, self.columns), self.patterns)


@dataclass(frozen=True, repr=False, eq=False)
class _Count(Derivation):
    def decide(self, values: Floats) -> tuple[Floats, Bools]:
        return values[list(self.columns[1:])].sum(axis=0), np.ones(values.shape[1], bool)


@dataclass(frozen=True, repr=False, eq=False)
class _Alone(Rule):
    """An option such as "none of these" is ticked with no other. The second column counts ticks."""

    def broken(self, values: Floats) -> Bools:
        option, count = values[list(self.columns)]
        return (option == 1) & (count > 1)


def with_part_rules(table: Table, rules: Sequence[Rule], floor: int) -> list[Rule]:
    """`floor` is the fewest people behind a way of filling a cell."""
    joined = [*rules]
    for rule in _part_rules(table, floor):
        steps = (r for r in (*joined, rule) if isinstance(r, Derivation))
        if in_order(steps) is not None:
            joined.append(rule)
    return joined


def _part_rules(table: Table, floor: int) -> Iterator[Rule]:
    for owner in dict.fromkeys(column.part_of for column in table.columns if column.part_of):
        parts = tuple(j for j, column in enumerate(table.columns) if column.owner == owner)
        if table.columns[parts[-1]].is_option:
            yield _Count("", Phrase(), parts, False)
            for option in parts[1:]:
                alone = _Alone("", Phrase(), (option, parts[0]))
                if alone.broken(table.values).sum() < min(floor, table.values[option].sum() / 20):
                    yield alone
        else:
            patterns, counts = np.unique(_patterns(table.values, parts), return_counts=True)
            yield _Filled("", Phrase(), parts, patterns[counts >= min(floor, counts.max())])


def _patterns(values: Floats, columns: tuple[int, ...]) -> Ints:
    return np.asarray(2 ** np.arange(len(columns)) @ np.isnan(values[list(columns)]))


def without_counts(table: Table) -> Table:
    """The table to seek rules in. A count of ticks is blanked, since its options explain it."""
    lists = {column.part_of for column in table.columns if column.is_option}
    counts = np.array([name in lists for name in table.names])
    return Table(table.columns, np.where(counts[:, None], 0, table.values)) if lists else table


def goes_without_saying(table: Table, rule: Rule) -> bool:
    """Whether the rule only says how the parts of one cell fit together."""
    columns = [table.columns[j] for j in rule.columns]
    is_within = len(columns) > 1 and len({column.owner for column in columns}) == 1
    is_telling = isinstance(rule, Order) or all(column.is_option for column in columns)
    return is_within and not is_telling
