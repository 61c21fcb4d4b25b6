"""A column that is arithmetic on others, within rounding."""

import re
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from sosie.arrays import Bools, Floats, differs
from sosie.rules.expressions import Expression, parse_expression, unit_of
from sosie.rules.rule import Derivation, Phrase, spell
from sosie.rules.support import strays
from sosie.table.columns.precision import LONG
from sosie.table.columns.schema import Column, Table

AGREEMENT = 0.9
PROBES = 500
SINGLE_MAX = 1e38


@dataclass(frozen=True, repr=False, eq=False)
class Computed(Derivation):
    """`on_missing` says what a missing parent does to the result in the real table. Near zero,
    a long number may be off by `slack`, since its terms and constants have only seven digits.
    `via_single` says that it was held in single precision before it was rounded. `otherwise`
    is what the table has where the formula gives nothing, as for the logarithm of 0."""

    target: Column
    unit: float
    formula: str
    is_copy: bool
    expression: Expression
    on_missing: Literal["missing", "zero", "nothing"]
    slack: float
    via_single: bool = False
    otherwise: float = np.nan

    def decide(self, values: Floats) -> tuple[Floats, Bools]:
        parents = values[list(self.columns[1:])]
        if self.on_missing == "zero":
            filled = np.where(np.isnan(parents).all(axis=0), np.nan, np.nan_to_num(parents))
            parents = filled if self.target.has_missing else np.nan_to_num(parents)
        exact = self.expression(dict(zip(self.columns[1:], parents, strict=True))) * self.unit
        if not np.isnan(self.otherwise):
            exact = np.where(
                np.isnan(exact) & ~np.isnan(parents).any(axis=0), self.otherwise, exact
            )
        if self.via_single:
            exact = exact.clip(-SINGLE_MAX, SINGLE_MAX).astype(np.float32).astype(float)
        return self.target.snap(exact), ~np.isnan(exact) | (self.on_missing != "nothing")

    def broken(self, values: Floats) -> Bools:
        own, given = values[self.columns[0]], self.apply(values)
        return differs(own, given) & ~(np.abs(own - given) <= self.rounding(own) + self.slack)

    def exceptions(self, table: Table) -> Bools:
        own = table.values[self.columns[0]]
        misses = np.abs(self.decide(table.values)[0] - own)
        near = misses <= self.rounding(own) + self.inherited_rounding(table)
        return self.broken(table.values) & ~near

    def allow_exceptions(self, table: Table, floor: int) -> Self:
        undefined = np.isnan(self.expression(table.values))
        if self.on_missing == "missing" and np.sum(self.exceptions(table) & undefined) >= floor:
            return replace(self.excepted(), on_missing="nothing")
        return super().allow_exceptions(table, floor)

    def refit(self, table: Table, rng: np.random.Generator) -> "Computed":
        return replace(self, target=table.columns[self.columns[0]])

    def rounding(self, own: Floats) -> Floats:
        """How far a value may lie from the exact result. Long decimals are only so accurate."""
        return 0.5001 * self.target.step + 7e-7 * np.abs(own) * (self.target.decimals >= LONG)

    def inherited_rounding(self, table: Table, even_if_whole: bool = False) -> Floats:
        """How far the result may move if the parents were rounded after it was computed.

        Whole numbers and dates add up exactly; to allow them rounding would erase real noise.
        """
        columns = [table.columns[j] for j in self.columns[1:]]
        is_sum = not re.search(r"[*/^]|(log|log10|exp|sqrt)\s*\(", self.formula)
        if is_sum and not (even_if_whole or any(c.decimals for c in columns)):
            return np.zeros(table.rows)
        parents = {j: table.values[j] for j in self.columns[1:]}
        exact = self.expression(parents)
        # Many files hold numbers of seven significant digits, whatever their decimals.
        shifted = (
            {**parents, j: v + np.maximum(c.step / 2, 6e-7 * np.abs(v) * (c.decimals >= LONG))}
            for c, (j, v) in zip(columns, parents.items(), strict=True)
        )
        moves = [np.abs(self.expression(each) - exact) for each in shifted]
        return 1.05 * self.unit * np.sum(moves, axis=0)


def fit_computed(table: Table, j: int, text: str, floor: int) -> Computed:
    """The rule that column j equals the expression in `text`."""
    expression, name = parse_expression(table, text), table.names[j]
    is_copy = [spell(table.names[i]) for i in expression.units] == [text.strip()]
    sizes = np.abs(table.values[j, :PROBES])
    sizes = sizes[sizes > 0]
    rule = Computed(
        f"{spell(name)} = {text.strip()}",
        Phrase("{} equals {}" if is_copy else "{} is computed as {}", name, text.strip()),
        (j, *expression.units),
        True,
        table.columns[j],
        unit_of(table, j),
        text.strip(),
        is_copy,
        expression,
        "nothing",
        3e-6 * float(np.median(sizes)) if len(sizes) and table.columns[j].decimals >= LONG else 0.0,
    )
    if rule.slack:
        few, ways = table.values[:, :PROBES], (rule, replace(rule, via_single=True))
        rule = max(ways, key=lambda way: np.count_nonzero(way.decide(few)[0] == few[j]))
    is_undefined = np.isnan(expression(table.values))
    is_complete = ~np.isnan(table.values[list(rule.columns)]).any(axis=0)
    stored, counts = np.unique(table.values[j, is_undefined & is_complete], return_counts=True)
    if counts.max(initial=0) >= max(floor, AGREEMENT * counts.sum()):
        rule = replace(rule, otherwise=float(stored[counts.argmax()]))
        is_undefined &= ~is_complete
    undefined = table.values[:, is_undefined]
    readings = (replace(rule, on_missing="missing"), replace(rule, on_missing="zero"))
    if undefined.size:
        most = min((1 - AGREEMENT) * undefined.shape[1] + strays(floor), undefined.shape[1] / 3)
        rule = next((r for r in readings if r.broken(undefined).sum() <= most), rule)
    stray_missing = np.sum(np.isnan(table.values[j]) & ~np.isnan(rule.decide(table.values)[0]))
    return replace(rule, own_missing=bool(stray_missing >= floor))
