"""A column that is arithmetic on others, within rounding."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from sosie.arrays import Bools, Floats
from sosie.disclosure.floors import FEW_PEOPLE
from sosie.rules.expressions import Expression, parse_expression, unit_of
from sosie.rules.rule import Derivation, differs, spell
from sosie.table.columns.schema import Column, Table

AGREEMENT = 0.9


@dataclass(frozen=True, repr=False, eq=False)
class Computed(Derivation):
    """`on_missing` says what a missing parent does to the result in the real table."""

    target: Column
    unit: float
    expression: Expression
    on_missing: Literal["missing", "zero", "nothing"]

    def decide(self, values: Floats) -> tuple[Floats, Bools]:
        parents = values[list(self.columns[1:])]
        if self.on_missing == "zero":
            filled = np.where(np.isnan(parents).all(axis=0), np.nan, np.nan_to_num(parents))
            parents = filled if self.target.has_missing else np.nan_to_num(parents)
        exact = self.expression(dict(zip(self.columns[1:], parents, strict=True))) * self.unit
        return self.target.snap(exact), ~np.isnan(exact) | (self.on_missing != "nothing")

    def broken(self, values: Floats) -> Bools:
        own, given = values[self.columns[0]], self.apply(values)
        return differs(own, given) & ~(np.abs(own - given) <= self.rounding(own))

    def refit(self, table: Table) -> "Computed":
        return replace(self, target=table.columns[self.columns[0]])

    def rounding(self, own: Floats) -> Floats:
        """How far a value may lie from the exact result. Long decimals are only so accurate."""
        return 0.5001 * self.target.step + 2e-7 * np.abs(own) * (self.target.decimals > 6)

    def inherited_rounding(self, table: Table) -> Floats:
        """How far the result may move if the parents were rounded after it was computed."""
        parents = {j: table.values[j] for j in self.columns[1:]}
        exact = self.expression(parents)
        shifted = ({**parents, j: v + table.columns[j].step / 2} for j, v in parents.items())
        moves = [np.abs(self.expression(each) - exact) for each in shifted]
        return 1.05 * self.unit * np.sum(moves, axis=0)


def fit_computed(table: Table, j: int, text: str) -> Computed:
    """The rule that column j equals the expression in `text`."""
    expression, name = parse_expression(table, text), table.names[j]
    parents = ", ".join(table.names[i] for i in expression.units)
    rule = Computed(
        f"{spell(name)} = {text.strip()}",
        f"{name} is computed from {parents}.",
        (j, *expression.units),
        True,
        table.columns[j],
        unit_of(table, j),
        expression,
        "nothing",
    )
    undefined = table.values[:, np.isnan(expression(table.values))]
    readings = (replace(rule, on_missing="missing"), replace(rule, on_missing="zero"))
    if undefined.size:
        rule = next((r for r in readings if r.broken(undefined).mean() <= 1 - AGREEMENT), rule)
    stray_missing = np.sum(np.isnan(table.values[j]) & ~np.isnan(rule.decide(table.values)[0]))
    return replace(rule, own_missing=bool(stray_missing >= FEW_PEOPLE))
