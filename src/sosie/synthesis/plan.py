"""Which columns are drawn, and how the others are computed from them so that the rules hold.

A sweep cannot move two columns that determine each other, and a leaf of k people is too wide
to keep a stay of three days between two dates. So results and later dates are not drawn.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from sosie.arrays import Bools, Floats
from sosie.disclosure.floors import FEW_PEOPLE
from sosie.disclosure.outliers import clip_outliers
from sosie.rules import Derivation, Rule, in_order
from sosie.rules.follows import Follows
from sosie.rules.order import Order
from sosie.stats.levels import holders, is_categorical, level_of
from sosie.table.columns.schema import Column, Kind, Table

TIGHT = {True: 0.8, False: 0.3}
"""For dates, and for numbers: a difference is drawn if its spread is this share of the column's."""


@dataclass(frozen=True, repr=False, eq=False)
class _Offset(Derivation):
    """The later column of an order, from the earlier and their difference, an added column."""

    order: Order
    target: Column

    def decide(self, values: Floats) -> tuple[Floats, Bools]:
        start = self.order.start(values)
        return self.target.snap(start + values[self.columns[2]]), ~np.isnan(start)

    def broken(self, values: Floats) -> Bools:
        return self.order.broken(values)


@dataclass(frozen=True, repr=False, eq=False)
class _Showable(Rule):
    """A computed column is guarded as a drawn one: no rare level, extreme or new missing value."""

    levels: Floats | None
    low: float
    high: float
    has_missing: bool

    def broken(self, values: Floats) -> Bools:
        own = values[self.columns[0]]
        if self.levels is not None:
            return level_of(self.levels, own) < 0
        return (own < self.low) | (own > self.high) | (np.isnan(own) & (not self.has_missing))


@dataclass(frozen=True, eq=False)
class Plan:
    """`whole` is the table, then the added differences; `drawn` lists those of its columns that
    are drawn, and `feeds[j]` says which of them column j depends on."""

    whole: Table
    width: int
    drawn: list[int]
    steps: list[Derivation]
    rules: list[Rule]
    feeds: Bools

    def complete(self, drawn: Floats) -> Floats:
        """The table's columns, from the drawn ones."""
        values = np.full((len(self.whole.columns), drawn.shape[1]), np.nan)
        values[self.drawn] = drawn
        for step in self.steps:
            values[step.columns[0]] = step.apply(values)
        return values[: self.width]

    def faults(self, values: Floats) -> Bools:
        """For each drawn column and each completed row, whether it feeds a rule that is broken."""
        faults = np.zeros((len(self.drawn), values.shape[1]), bool)
        for rule in self.rules:
            feeding = self.feeds[list(rule.columns)].any(axis=0)
            faults[np.ix_(feeding, rule.broken(values))] = True
        return faults


def make_plan(real: Table, rules: Sequence[Rule], floor: int) -> Plan:
    """`real` has no rare label left; `floor` is the fewest people behind a value that shows."""
    kept = [rule.refit(real) if isinstance(rule, Derivation) else rule for rule in rules]
    steps = [rule for rule in kept if isinstance(rule, Derivation)]
    whole = real
    for order in sorted(
        (r for r in kept if isinstance(r, Order)), key=lambda r: _looseness(real, r)
    ):
        if _looseness(real, order) < TIGHT[real.columns[order.columns[1]].kind is Kind.DATE]:
            offset, widened = _as_offset(whole, order)
            if in_order([*steps, offset]) is not None:
                steps, whole = [*steps, offset], widened
    steps = in_order(steps) or []
    # Where a rule has no answer for some people, its column is drawn too, then overwritten.
    computed = {s.columns[0] for s in steps if not s.own_missing and _answers_all(s, whole)}
    drawn = [j for j in range(len(whole.columns)) if j not in computed]
    feeds = np.eye(len(whole.columns), dtype=bool)[:, drawn]
    for step in steps:
        feeds[step.columns[0]] = feeds[list(step.columns)].any(axis=0)
    guards = [_showable(real, step, floor) for step in steps]
    return Plan(whole, len(real.columns), drawn, steps, [*kept, *guards], feeds)


def _answers_all(step: Derivation, table: Table) -> bool:
    own = table.values[step.columns[0]]
    return bool(
        np.sum(~step.decide(table.values)[1] & ~np.isnan(own)) < min(FEW_PEOPLE, table.rows / 20)
    )


def _looseness(real: Table, order: Order) -> float:
    later = real.values[order.columns[1]]
    room = later - order.start(real.values)
    both = ~np.isnan(room)
    if both.sum() < 2 * FEW_PEOPLE:
        return np.inf
    own, apart = (np.subtract(*np.quantile(v[both], [0.9, 0.1])) for v in (later, room))
    return float(apart / own) if own else np.inf


def _as_offset(table: Table, order: Order) -> tuple[_Offset, Table]:
    earlier, later = order.columns
    target, start = table.columns[later], order.start(table.values)
    room = replace(target, name=f"{target.name} - {table.names[earlier]}", kind=Kind.NUMBER)
    values = room.snap(np.maximum(table.values[later] - start, order.strict * target.step))
    offset = _Offset("", "", (later, earlier, len(table.columns)), False, order, target)
    return offset, Table((*table.columns, room), np.vstack([table.values, values]))


def _showable(real: Table, step: Derivation, floor: int) -> _Showable:
    j = step.columns[0]
    values = real.values[j]
    common = values if real.columns[j].is_label else values[holders(values) >= floor]
    if len(common) and (isinstance(step, Follows) or is_categorical(real, j)):
        return _Showable("", "", (j,), np.unique(common), 0, 0, False)
    known = values[~np.isnan(values)]
    inner = np.r_[clip_outliers(known, floor), common[~np.isnan(common)]]
    low, high = (inner.min(), inner.max()) if len(inner) else (np.inf, -np.inf)
    return _Showable("", "", (j,), None, low, high, len(known) < len(values))
