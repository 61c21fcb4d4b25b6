"""Two numbers or dates that are often exactly equal, and the condition under which they are."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from sosie.arrays import Bools, Floats
from sosie.rules.computed import fit_computed
from sosie.rules.conditions import only_if, parse_condition, spell_group
from sosie.rules.expressions import unit_of
from sosie.rules.offsets import as_offset, looseness
from sosie.rules.rule import Derivation, Phrase, Recoding, Rule, spell
from sosie.rules.states import groups_of, levels_of
from sosie.rules.support import MIN_SUPPORT, MOST_ERRORS, draw_floor, least_support, strays
from sosie.table.columns.schema import Column, Kind, Table

SCREEN_ROWS = 500
CONDITION_ROWS = 5_000
TIED_SHARE = 0.08
RARE_SHARE = 0.05
MAX_TIES = 40
MAX_CODES = 12
ERROR_SHARE = 0.04
TIGHT = 0.5
MIN_LEVELS = 8
COARSE_SHARE = 0.2


@dataclass(frozen=True, repr=False, eq=False)
class Tie(Rule):
    """No row can break it. To keep the share of ties, it has the difference drawn if that is
    small, and otherwise whether the two are equal, which leaves the column its own heaps."""

    def broken(self, values: Floats) -> Bools:
        return np.zeros(values.shape[1], bool)

    def recode(self, table: Table, floor: int, rng: np.random.Generator) -> Recoding:
        j, source = self.columns
        own, base = table.values[j], table.values[source]
        apart = own != base
        if looseness(own[apart], base[apart]) < TIGHT:
            return as_offset(table, j, source, lambda values: values[source])
        flag = Column(f"{table.names[j]} = {table.names[source]}", Kind.WHOLE)
        step = _Copy("", Phrase(), (j, source, len(table.columns)), False, is_partial=True)
        return Recoding((flag,), 1.0 - apart[None], [step])


@dataclass(frozen=True, repr=False, eq=False)
class _Copy(Derivation):
    """The first column is the second, where the third says so."""

    def decide(self, values: Floats) -> tuple[Floats, Bools]:
        base = values[self.columns[1]]
        return base, (values[self.columns[2]] > 0) & ~np.isnan(base + values[self.columns[0]])


def make_tie(table: Table, j: int, source: int) -> Tie:
    a, b = table.names[j], table.names[source]
    text = f"{spell(a)} often equals {spell(b)}"
    return Tie(text, Phrase("{} often equals {}", a, b), (j, source))


def are_tied(
    one: Floats, other: Floats, step: float, floor: int, share: float = RARE_SHARE
) -> bool:
    """Whether many people tie on a value of at most this `share`, and far more than just miss."""
    both = ~np.isnan(one + other)
    one, other = one[both], other[both]
    _, value, counts = np.unique(one, return_inverse=True, return_counts=True)
    rare = counts[value] <= max(share * len(one), 2)
    ties = np.sum(rare & (one == other))
    near = np.sum(rare & (one != other) & (np.abs(one - other) <= 1.5 * step))
    return bool(ties >= max(TIED_SHARE * len(one) + floor - 12, least_support(floor), 2 * near))


def discover_ties(
    table: Table,
    computed: set[frozenset[int]],
    ordered: set[frozenset[int]],
    rng: np.random.Generator,
) -> Iterator[Rule]:
    """An order keeps its own ties, so for a pair that is `ordered` only the condition is sought."""
    found = 0
    for source, j in _screen(table):
        floor, pair = draw_floor(rng), frozenset((source, j))
        step = max(table.columns[i].step for i in pair)
        # Where a condition explains the ties, they need not be on values as rare.
        if pair in computed or not are_tied(
            table.values[j], table.values[source], step, floor, COARSE_SHARE
        ):
            continue
        left = np.ones(table.rows, bool)
        if text := _condition(table.head(CONDITION_ROWS), source, j, floor):
            condition = parse_condition(table, text)
            left = ~condition(table.values)
            inner = fit_computed(table.take(~left), source, spell(table.names[j]), floor)
            yield only_if(inner, condition)
        is_fine = min(len(np.unique(table.values[i])) for i in pair) > MAX_CODES
        if (
            is_fine
            and pair not in ordered
            and are_tied(table.values[j, left], table.values[source, left], step, floor)
        ):
            yield make_tie(table, j, source)
        if (found := found + 1) == MAX_TIES:
            return


def _screen(table: Table) -> Iterator[tuple[int, int]]:
    few = table.values[:, :SCREEN_ROWS]
    numeric = [
        j
        for j, column in enumerate(table.columns)
        if not column.is_label and len(np.unique(few[j])) >= MIN_LEVELS
    ]
    few = few[numeric]
    present = (~np.isnan(few)).astype(np.float32)
    both = present @ present.T
    for place, a in enumerate(numeric):
        ties = np.count_nonzero(few[place] == few[place + 1 :], axis=1)
        for i in np.flatnonzero(ties > 0.8 * TIED_SHARE * both[place, place + 1 :]):
            if unit_of(table, a) == unit_of(table, b := numeric[place + 1 + i]):
                yield a, b


def _condition(table: Table, a: int, b: int, floor: int) -> str:
    """The one group, or the two, in which all people tie and most ties lie."""
    table = table.take(~np.isnan(table.values[a] + table.values[b]))
    levels = [
        np.empty(0) if column.kind is Kind.DATE else levels_of(table, j, MAX_CODES)
        for j, column in enumerate(table.columns)
    ]
    groups, tied = groups_of(table, levels, MIN_SUPPORT), table.values[a] == table.values[b]
    flags = groups.flags(table.values)
    useful = np.flatnonzero(flags[:, tied].sum(axis=1) >= tied.sum() / 2)
    if not len(useful) or tied.all():
        return ""
    inside, outside = (flags[useful][:, rows] for rows in (tied, ~tied))
    ties, errors = inside @ inside.T, outside @ outside.T
    # Where most people tie, some group will hold nothing but ties by chance.
    evidence = -ties * np.log(tied.mean()) - np.maximum(errors - 1, 0) * np.log1p(ties)
    enough = (ties >= max(tied.sum() / 2, least_support(floor))) & (
        evidence > 6 + np.log(ties.size)
    )
    # A second group must be worth its place.
    worth = enough * ties * (1 + 0.05 * np.eye(len(ties)))
    for most in (strays(floor), strays(floor) + ERROR_SHARE * ties):
        if (scores := worth * (errors <= np.minimum(most, MOST_ERRORS * ties))).any():
            best = useful[np.unique(np.unravel_index(scores.argmax(), scores.shape))]
            return " and ".join(
                spell_group(table, groups.owners[g], groups.values[g]) for g in best
            )
    return ""
