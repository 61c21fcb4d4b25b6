"""Rules among the parts into which a column was split, such as a number and its unit, or the
options of a multiple choice. Without them, synthetic parts might not make a cell again.

These follow from how the column was read, so they are neither listed nor declared.
"""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from sosie.arrays import Bools, Floats, Ints
from sosie.rules.order import Order
from sosie.rules.rule import Check, Derivation, Phrase, Rule, Step, in_order
from sosie.table.columns.schema import Table


def with_part_rules(table: Table, rules: Sequence[Rule], floor: int) -> list[Rule]:
    """`floor` is the fewest people behind a way of filling a cell."""
    steps, own = [r for r in rules if isinstance(r, Derivation)], _part_rules(table, floor)
    return [*rules, *(r for r in own if not isinstance(r, Step) or in_order([*steps, r]))]


def _part_rules(table: Table, floor: int) -> Iterator[Rule]:
    for owner in dict.fromkeys(column.part_of for column in table.columns if column.part_of):
        parts = tuple(j for j, column in enumerate(table.columns) if column.owner == owner)
        if table.columns[parts[-1]].is_option:
            yield Step("", Phrase(), parts, False, partial(_ticks, parts[1:]))
            for option in parts[1:]:
                # An option such as "none of these" is ticked with no other.
                test = partial(_has_company, option, parts[0])
                if test(table.values).sum() < min(floor, table.values[option].sum() / 20):
                    yield Check("", Phrase(), (option, parts[0]), test)
        else:
            # Parts are filled together as in real cells: a number or a word, never both.
            patterns, counts = np.unique(_patterns(table.values, parts), return_counts=True)
            common = patterns[counts >= min(floor, counts.max())]
            yield Check("", Phrase(), parts, partial(_is_odd, parts, common))


def _ticks(options: tuple[int, ...], values: Floats) -> tuple[Floats, Bools]:
    return values[list(options)].sum(axis=0), np.ones(values.shape[1], bool)


def _has_company(option: int, count: int, values: Floats) -> Bools:
    return np.asarray((values[option] == 1) & (values[count] > 1))


def _is_odd(parts: tuple[int, ...], common: Ints, values: Floats) -> Bools:
    return ~np.isin(_patterns(values, parts), common)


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
