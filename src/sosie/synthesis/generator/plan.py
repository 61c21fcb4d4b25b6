"""Which columns are drawn, and how the others are computed from them so that the rules hold.

The result of a formula is not drawn. Nor is a column for which a rule offers a simpler one: the
later of two dates is computed from the earlier and a drawn difference.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sosie.arrays import Bools, Floats
from sosie.disclosure.bounds import inner_range
from sosie.disclosure.floors import FLOORS
from sosie.rules.bounds import loose_bounds
from sosie.rules.exceptions import recode_exceptions
from sosie.rules.learning import learn_rules, proposals_of
from sosie.rules.lookups import Lookup
from sosie.rules.order import Order, date_offsets
from sosie.rules.rule import Check, Derivation, Phrase, Recoding, Rule, in_order
from sosie.stats.levels import holders, is_categorical, level_of
from sosie.synthesis.checks.combinations import hide_lone_pairs
from sosie.synthesis.checks.strata import weight_ranges
from sosie.synthesis.generator.ratios import near_products
from sosie.synthesis.marginals.grids import LastDigits, fit_last_digits
from sosie.table.columns.schema import Kind, Table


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
    are drawn. The `rules` were found or declared, the `loose_bounds` are listed nowhere,
    and the `guards` keep out what must never show."""

    whole: Table
    width: int
    drawn: list[int]
    steps: list[Derivation]
    rules: list[Rule]
    loose_bounds: list[Rule]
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
            and np.sum(self.whole.values[list(rule.columns)].min(axis=0) > 0) >= FLOORS.keep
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
        for rule in (*self.rules, *self.loose_bounds, *self.guards):
            stages[ready[list(rule.columns)].max()].rules.append(rule)
        return stages


def make_plan(
    real: Table,
    rules: Sequence[Rule],
    floor: int,
    rng: np.random.Generator,
    is_bounded: bool = True,
) -> Plan:
    """`real` has no rare label left; `floor` is the fewest people behind a value that shows."""
    kept, steps = learn_rules(real, None, rules, floor, rng), list[Derivation]()
    checks, columns, rows = [*kept], [*real.columns], [real.values]

    def add(proposal: Derivation | Recoding) -> bool:
        """False, and nothing changes, if it does not fit with the steps so far."""
        more = proposal.steps(len(columns)) if isinstance(proposal, Recoding) else [proposal]
        if fits := in_order([*steps, *more]) is not None:
            steps.extend(more)
            if isinstance(proposal, Recoding):
                columns.extend(proposal.columns)
                rows.append(proposal.values)
        return fits

    unlisted = [*near_products(real, kept, rng), *date_offsets(real, kept)] if is_bounded else []
    for proposal in proposals_of(real, kept, floor, unlisted, rng):
        add(proposal)
    for rule in kept:
        if rule.has_exceptions and (misses := recode_exceptions(rule, real, rng)):
            # Where a formula gives the later of two, an order's exceptions are left to the trees.
            has_formula = any(step.text and step.columns[0] in misses.results for step in steps)
            if (isinstance(rule, Order) and has_formula) or not add(misses):
                checks.remove(rule)
            else:
                checks = [_excused(check, rule, len(columns) - 1) for check in checks]
    whole, steps = Table(tuple(columns), np.vstack(rows)), in_order(steps) or []
    # Where a rule has no answer for some people, its column is drawn too, then overwritten.
    computed = {step.columns[0] for step in steps if _answers_all(step, whole, floor)}
    drawn = [j for j in range(len(columns)) if j not in computed]
    firsts = {step.columns[0]: step for step in reversed(steps)}
    checks += [_showable(real, step, floor, rng) for step in firsts.values()]
    bounds = [*(loose_bounds(real, kept, rng) if is_bounded else ()), *weight_ranges(real, rng)]
    whole.values[drawn] = hide_lone_pairs(whole.select(drawn), rng).values
    listed, guards = ([c for c in checks if bool(c.text) is has_text] for has_text in (True, False))
    endings = fit_last_digits(real, rng)
    return Plan(whole, len(real.columns), drawn, steps, listed, bounds, guards, endings)


def _excused(check: Rule, rule: Rule, marks: int) -> Rule:
    """`check` without the rows that column `marks` makes exceptions to `rule`, if it is that rule
    or a guard on the same columns."""

    def test(values: Floats) -> Bools:
        return check.broken(values) & np.isnan(values[marks])

    if check is rule or (not check.text and {*check.columns} == {*rule.columns}):
        return Check(check.text, check.phrase, (*check.columns, marks), test)
    return check


def _answers_all(step: Derivation, table: Table, floor: int) -> bool:
    if step.own_missing or step.is_partial:
        return False
    left_open = ~step.decide(table.values)[1] & ~np.isnan(table.values[step.columns[0]])
    return bool(np.sum(left_open & ~step.broken(table.values)) < min(floor, table.rows / 20))


def _showable(table: Table, step: Derivation, floor: int, rng: np.random.Generator) -> Check:
    """A computed column is guarded as a drawn one: no rare level, extreme or new missing value."""
    values = table.values[j := step.columns[0]]
    common = values if table.columns[j].is_label else values[holders(values) >= floor]
    if len(common) and (isinstance(step, Lookup) or is_categorical(table, j)):
        levels = np.unique(common)
        return Check("", Phrase(), (j,), lambda v: level_of(levels, v[j]) < 0)
    known, common = values[~np.isnan(values)], common[~np.isnan(common)]
    inner = np.r_[inner_range(known, floor, rng), common] if len(known) else known
    low, high = inner.min(initial=np.inf), inner.max(initial=-np.inf)
    gap = np.nan if len(known) < len(values) else np.inf
    return Check("", Phrase(), (j,), lambda v: (v[j] < low) | (np.nan_to_num(v[j], nan=gap) > high))
