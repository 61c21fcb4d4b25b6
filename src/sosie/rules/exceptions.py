"""Let as many synthetic rows break a rule as real ones do.

One more column is drawn, which says whether a row is an exception and by how much. Its labels
stand for averages over many exceptions, so that nobody's own error shows.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from sosie.arrays import Bools, Floats, Ints
from sosie.disclosure.bounds import blurred_means
from sosie.disclosure.floors import FEW_PEOPLE
from sosie.disclosure.outliers import clip_outliers
from sosie.rules.conditions import Conditional
from sosie.rules.follows import Follows
from sosie.rules.order import Order
from sosie.rules.rule import Derivation, Phrase, Recoding, Rule
from sosie.table.columns.schema import Column, Kind, Table

MAX_AMOUNTS = 6

_Move = Callable[[Floats, Ints], Floats]


@dataclass(frozen=True, repr=False, eq=False)
class _Miss(Derivation):
    """Where the last of `columns` is not 0, `move` takes the first off the rule."""

    move: _Move

    def decide(self, values: Floats) -> tuple[Floats, Bools]:
        codes = np.nan_to_num(values[self.columns[-1]]).astype(np.int64)
        moved = self.move(values, codes)
        return moved, (codes > 0) & ~np.isnan(moved)


def recode_exceptions(rule: Rule, table: Table, rng: np.random.Generator) -> Recoding | None:
    """None if too few people of this table are exceptions."""
    if isinstance(rule, Order):
        j, found = rule.columns[1], _by_amount(table, rule, rule.columns[1], rule.start, rng)
    elif isinstance(rule, Follows):
        j, found = rule.columns[0], _by_level(table, rule, rng)
    elif isinstance(rule, Derivation):
        j = rule.columns[0]
        found = _by_amount(table, rule, j, lambda v: np.where(*rule.decide(v)[::-1], np.nan), rng)
    else:
        return None
    if found is None:
        return None
    codes, move = found
    labels = tuple(map(str, range(codes.max() + 1)))
    reads = (*(i for i in rule.columns if i != j), len(table.columns))
    step = _Miss("", Phrase(), (j, *reads), True, move, is_partial=True)
    return Recoding(
        (Column(rule.text, Kind.LABEL, labels=labels),), codes[None].astype(float), [step]
    )


def _by_amount(
    table: Table, rule: Rule, j: int, base: Callable[[Floats], Floats], rng: np.random.Generator
) -> tuple[Ints, _Move] | None:
    misses = table.values[j] - base(table.values)
    people = np.flatnonzero(rule.exceptions(table) & ~np.isnan(misses))
    if len(people) < FEW_PEOPLE or table.columns[j].is_label:
        return None
    below = misses[people] < 0
    if min(below.sum(), (~below).sum()) < FEW_PEOPLE:
        below[:] = below.mean() > 0.5
    codes, amounts = np.zeros(table.rows, np.int64), np.zeros(1)
    for sign, side in ((-1, people[below]), (1, people[~below])):
        if len(side):
            side = side[np.argsort(np.abs(misses[side]), kind="stable")]
            count = np.clip(len(side) // (2 * FEW_PEOPLE), 1, MAX_AMOUNTS)
            groups = np.arange(len(side)) * count // len(side)
            codes[side] = len(amounts) + groups
            sizes = blurred_means(clip_outliers(np.abs(misses[side])), groups, rng)
            amounts = np.r_[amounts, sign * sizes]
    if isinstance(rule, Conditional):
        # Otherwise the share would hang on whether a tree finds the condition.
        inside = rule.condition(table.values)
        codes[~inside] = rng.choice(codes[inside], int(np.sum(~inside)))
    column = table.columns[j]
    return codes, lambda values, drawn: column.snap(base(values) + amounts[drawn])


def _by_level(table: Table, rule: Follows, rng: np.random.Generator) -> tuple[Ints, _Move] | None:
    """Exceptions that share no pair of values go to people chosen at random, since a pair that
    one person has would show. They get the next common value, or the one before."""
    own = table.values[rule.columns[0]]
    levels, counts = np.unique(own[~np.isnan(own)], return_counts=True)
    levels, count = levels[counts >= FEW_PEOPLE], int(np.sum(rule.wrong(table.values)))
    if count < FEW_PEOPLE or len(levels) < 2:
        return None
    codes = np.zeros(table.rows, np.int64)
    codes[rng.choice(table.rows, count, replace=False)] = 1

    def move(values: Floats, _: Ints) -> Floats:
        at = np.searchsorted(levels, values[rule.columns[0]])
        return levels[np.where(at + 1 < len(levels), at + 1, len(levels) - 2)]

    return codes, move
