"""Which columns are drawn, and how the others are computed from them so that the rules hold.

A sweep cannot move two columns that determine each other, so a result is not drawn. Nor is a
column for which a rule offers a simpler one, such as the later date of two.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from sosie.arrays import Bools, Floats
from sosie.disclosure.bounds import inner_range
from sosie.disclosure.floors import ENOUGH_PEOPLE, FEW_PEOPLE
from sosie.rules.calendar import OpenTimes
from sosie.rules.computed import Computed
from sosie.rules.conditions import Conditional
from sosie.rules.discovery import outlines
from sosie.rules.exceptions import recode_exceptions
from sosie.rules.follows import Follows
from sosie.rules.order import Order
from sosie.rules.parts import with_part_rules
from sosie.rules.rule import Derivation, Phrase, Recoding, Rule, in_order
from sosie.rules.support import draw_floor
from sosie.stats.levels import count_values, holders, is_categorical, level_of
from sosie.synthesis.checks.combinations import hide_lone_pairs
from sosie.synthesis.checks.strata import weight_ranges
from sosie.synthesis.generator.proportions import near_products
from sosie.synthesis.marginals.grids import LastDigits, fit_last_digits
from sosie.table.columns.schema import Kind, Table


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


@dataclass(frozen=True, repr=False, eq=False)
class _Excused(Rule):
    """A rule that does not bind the rows that the last of `columns` marks."""

    rule: Rule

    def broken(self, values: Floats) -> Bools:
        return self.rule.broken(values) & ~(values[self.columns[-1]] > 0)

    def extended_to(self, other: Rule) -> Rule:
        """An exception may be a pair of values that another guard on the same columns bars."""
        if (
            other.text
            or isinstance(other, _Excused)
            or set(other.columns) != set(self.rule.columns)
        ):
            return other
        return replace(self, text="", rule=other)


@dataclass(frozen=True, repr=False, eq=False)
class Stage:
    """What can be computed and checked once one more column is drawn.

    `sources` gives, for each column of the whole table that is set here, its place among the drawn.
    """

    sources: dict[int, int]
    steps: list[Derivation]
    rules: list[Rule]
    endings: dict[int, LastDigits]

    def fill(self, values: Floats, drawn: Floats) -> Bools:
        """Set this stage's columns in `values`, and say which rows then break one of its rules."""
        for step in self.steps:
            values[step.columns[0]] = np.nan
        for j, place in self.sources.items():
            values[j] = self._ended(j, drawn[place])
        for step in self.steps:
            values[step.columns[0]] = self._ended(step.columns[0], step.apply(values))
        broken = np.zeros(values.shape[1], bool)
        for rule in self.rules:
            broken |= rule.broken(values)
        return broken

    def _ended(self, j: int, values: Floats) -> Floats:
        return self.endings[j].apply(values) if j in self.endings else values


@dataclass(frozen=True, eq=False)
class Plan:
    """`whole` is the table, then the added columns; `drawn` lists those of its columns that
    are drawn. The `rules` were found or declared, the `outlines` are bounds that nobody asked for,
    and the `guards` keep out what must never show."""

    whole: Table
    width: int
    drawn: list[int]
    steps: list[Derivation]
    rules: list[Rule]
    outlines: list[Rule]
    guards: list[Rule]
    endings: dict[int, LastDigits]

    @property
    def parts(self) -> list[tuple[int, ...]]:
        """The pairs of amounts of which one is part of the other, such as a loan and a price."""
        return [
            rule.columns
            for rule in self.rules
            if isinstance(rule, Order)
            and self.whole.columns[rule.columns[0]].kind is not Kind.DATE
            and np.sum(self.whole.values[list(rule.columns)].min(axis=0) > 0) >= ENOUGH_PEOPLE
        ]

    def stages(self, order: Sequence[int]) -> list[Stage]:
        """One for each drawn column, if they are drawn in this order."""
        ready = np.zeros(len(self.whole.columns), np.int64)
        ready[np.array(self.drawn)[order]] = np.arange(len(order))
        for step in self.steps:
            ready[step.columns[0]] = ready[list(step.columns)].max()
        stages = [Stage({self.drawn[j]: j}, [], [], self.endings) for j in order]
        for place, j in enumerate(self.drawn):
            stages[ready[j]].sources[j] = place
        for step in self.steps:
            stages[ready[step.columns[0]]].steps.append(step)
        for rule in (*self.rules, *self.outlines, *self.guards):
            stages[ready[list(rule.columns)].max()].rules.append(rule)
        return stages


class _Steps:
    """The steps so far, and the table with the columns that they added."""

    def __init__(self, table: Table) -> None:
        self.table, self.steps = table, list[Derivation]()

    def add(self, steps: Sequence[Derivation]) -> bool:
        """False, and nothing changes, if the steps do not fit with the others."""
        fits = in_order([*self.steps, *steps]) is not None
        self.steps += steps if fits else []
        return fits

    def recode(self, recoding: Recoding | None) -> bool:
        if recoding is None or not self.add(recoding.steps):
            return False
        self.table = recoding.widen(self.table)
        return True


def make_plan(
    real: Table, rules: Sequence[Rule], floor: int, rng: np.random.Generator, outlined: bool = True
) -> Plan:
    """`real` has no rare label left; `floor` is the fewest people behind a value that shows."""
    floor += draw_floor(rng) - FEW_PEOPLE
    rules = with_part_rules(real, rules, floor)
    kept, made = [rule.refit(real, rng) for rule in rules], _Steps(real)
    derivations = [r for r in kept if isinstance(r, Derivation) and not _would_empty(r, real)]
    ties = [rule for rule in derivations if _is_tie(rule)]
    # A switch goes before lookups and differences: left to chance, the rows of one of its cases
    # would give way to those of the others.
    switches = [tie for tie in ties if _is_switch(tie, ties)]
    early = [*switches, *(rule for rule in derivations if rule not in ties)]
    for rule in sorted(early, key=lambda rule: _step_turn(rule, switches)):
        made.add([rule])
    for product in near_products(real, made.steps, rng) if outlined else ():
        made.recode(product.recode(made.table))
    for other in sorted(kept, key=lambda rule: _turn(rule, real)):
        made.recode(other.recode(made.table, floor, rng))
    # A lone tie comes last: where the difference is drawn, it holds by drawing that again.
    for rule in (tie for tie in ties if tie not in switches):
        made.add([rule])
    checks = [check for rule in kept if (check := _with_exceptions(rule, made, rng))]
    for excused in [check for check in checks if isinstance(check, _Excused)]:
        checks = [excused.extended_to(check) for check in checks]
    whole, steps = made.table, in_order(made.steps) or []
    # Where a rule has no answer for some people, its column is drawn too, then overwritten.
    computed = {step.columns[0] for step in steps if _answers_all(step, whole, floor)}
    drawn = [j for j in range(len(whole.columns)) if j not in computed]
    checks += [_showable(real, step, floor, rng) for step in steps]
    bounds = [*(outlines(real, kept, rng) if outlined else ()), *weight_ranges(real, rng)]
    values = whole.values.copy()
    values[drawn] = hide_lone_pairs(whole.select(drawn), rng).values
    endings = fit_last_digits(real, rng)
    return Plan(
        Table(whole.columns, values),
        len(real.columns),
        drawn,
        steps,
        [check for check in checks if check.text],
        bounds,
        [check for check in checks if not check.text],
        endings,
    )


def _would_empty(rule: Derivation, real: Table) -> bool:
    """Whether a lookup gives some common value only for codes that may be too rare to show.

    Those become other codes, so the value would vanish. Such a lookup is checked and not computed.
    """
    if not isinstance(rule, Follows) or rule.banded or rule.part:
        return False
    own, codes = real.values[list(rule.columns)]
    levels, counts = count_values(own)
    is_sure = np.isin(levels, own[holders(codes) >= ENOUGH_PEOPLE])
    return not real.columns[rule.columns[1]].is_label and any(counts[~is_sure] >= ENOUGH_PEOPLE)


def _turn(rule: Rule, real: Table) -> float:
    """Tight orders recode first. A date that follows from another needs no clock of its own."""
    if isinstance(rule, Order):
        return rule.looseness(real)
    return np.inf if isinstance(rule, OpenTimes) else 0


def _step_turn(rule: Derivation, switches: Sequence[Derivation]) -> tuple[bool, bool]:
    """Formulas, switches, lookups, and last the other rules for some rows only."""
    if rule in switches:
        return False, True
    return rule.is_partial or isinstance(rule, Follows), rule.is_partial


def _is_tie(rule: Derivation) -> bool:
    return isinstance(rule, Conditional) and isinstance(rule.rule, Computed) and rule.rule.is_copy


def _is_switch(tie: Derivation, ties: Sequence[Derivation]) -> bool:
    """Whether its column copies now one column and now another, as the price of a choice does."""
    return len({other.columns[1] for other in ties if other.columns[0] == tie.columns[0]}) > 1


def _with_exceptions(rule: Rule, made: _Steps, rng: np.random.Generator) -> Rule | None:
    """What to check of a rule. One whose exceptions cannot be drawn is left to the trees."""
    recoding = recode_exceptions(rule, made.table, rng) if rule.has_exceptions else None
    if recoding is None:
        return rule
    j = recoding.steps[0].columns[0]
    has_formula = isinstance(rule, Order) and any(s.text and s.columns[0] == j for s in made.steps)
    if has_formula or not made.recode(recoding):
        return None
    return _Excused(rule.text, rule.phrase, (*rule.columns, len(made.table.columns) - 1), rule)


def _answers_all(step: Derivation, table: Table, floor: int) -> bool:
    if step.own_missing or step.is_partial:
        return False
    values = table.values
    left_open = ~(step.decide(values)[1] | np.isnan(values[step.columns[0]]) | step.broken(values))
    return bool(left_open.sum() < min(floor, table.rows / 20))


def _showable(real: Table, step: Derivation, floor: int, rng: np.random.Generator) -> _Showable:
    j = step.columns[0]
    values = real.values[j]
    common = values if real.columns[j].is_label else values[holders(values) >= floor]
    if len(common) and (isinstance(step, Follows) or is_categorical(real, j)):
        return _Showable("", Phrase(), (j,), np.unique(common), 0, 0, False)
    known = values[~np.isnan(values)]
    if not len(known):
        return _Showable("", Phrase(), (j,), None, np.inf, -np.inf, True)
    inner = np.r_[inner_range(known, floor, rng), common[~np.isnan(common)]]
    return _Showable("", Phrase(), (j,), None, inner.min(), inner.max(), len(known) < len(values))
