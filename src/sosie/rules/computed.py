"""A column that is arithmetic on others, within rounding."""

import re
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from sosie.arrays import Bools, Floats
from sosie.rules.expressions import NAME, Expression, parse_expression, unit_of
from sosie.rules.rule import Derivation, Phrase, spell
from sosie.rules.support import SCREEN_ROWS, Evidence
from sosie.table.columns.precision import LONG
from sosie.table.columns.schema import Column, Table

SUBTRACTION = 1.5
"""Bits a row. A difference may fall below 0, so a total is better computed than its largest part,
which has about as many bits."""


@dataclass(frozen=True, repr=False, eq=False)
class Computed(Derivation):
    """`on_missing` says what a missing parent does to the result in the real table. Near zero,
    a long number may be off by `slack`, since its terms and constants have only seven digits.
    `otherwise` is what the table has where the formula gives nothing, as for the logarithm of 0."""

    target: Column
    unit: float
    formula: str
    is_copy: bool
    expression: Expression
    on_missing: Literal["missing", "zero", "nothing"]
    slack: float
    otherwise: float = np.nan

    def exact(self, values: Floats) -> Floats:
        parents = values[list(self.columns[1:])]
        if self.on_missing == "zero":
            filled = np.where(np.isnan(parents).all(axis=0), np.nan, np.nan_to_num(parents))
            parents = filled if self.target.has_missing else np.nan_to_num(parents)
        exact = self.expression(dict(zip(self.columns[1:], parents, strict=True))) * self.unit
        return np.where(np.isnan(exact) & ~np.isnan(parents).any(axis=0), self.otherwise, exact)

    def decide(self, values: Floats) -> tuple[Floats, Bools]:
        exact = self.exact(values)
        return self.target.snap(exact), ~np.isnan(exact) | (self.on_missing != "nothing")

    def broken(self, values: Floats, leeway: Floats | float = 0.0) -> Bools:
        own = values[self.columns[0]]
        is_near = np.abs(own - self.exact(values)) <= self.rounding(own) + self.slack + leeway
        return super().broken(values) & ~is_near

    def exceptions(self, table: Table) -> Bools:
        return self.broken(table.values, self.inherited_rounding(table))

    def allow_exceptions(self, table: Table, floor: int) -> Self:
        undefined = np.isnan(self.expression(table.values))
        if self.on_missing == "missing" and np.sum(self.exceptions(table) & undefined) >= floor:
            return replace(self.excepted(), on_missing="nothing")
        return super().allow_exceptions(table, floor)

    def refit(self, table: Table, rng: np.random.Generator) -> "Computed":
        return replace(self, target=table.columns[self.columns[0]])

    def cost(self, table: Table) -> float:
        subtracts = re.search(r"- ?([\d./]+ \* )?x", plain := re.sub(NAME, "x", self.formula))
        is_risky = bool(subtracts) and not (table.values[self.columns[0]] / self.unit < 0).any()
        return 4.0 * len(plain) + SUBTRACTION * table.rows * is_risky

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


def make_computed(table: Table, j: int, text: str) -> Computed:
    """The rule that column j equals the expression in `text`."""
    expression, name = parse_expression(table, text), table.names[j]
    is_copy = bool(re.fullmatch(rf"{NAME}|floor\((?:{NAME})\)", text.strip()))
    sizes = np.abs(table.values[j, :SCREEN_ROWS]) * (table.columns[j].decimals >= LONG)
    return Computed(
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
        3e-6 * float(np.median(sizes[sizes > 0])) if (sizes > 0).any() else 0.0,
    )


def fit_computed(table: Table, j: int, text: str, evidence: Evidence) -> Computed:
    """With what the table has where a term is missing or the formula gives nothing."""
    rule = make_computed(table, j, text)
    is_undefined = np.isnan(rule.expression(table.values))
    is_complete = ~np.isnan(table.values[list(rule.columns)]).any(axis=0)
    stored, counts = np.unique(table.values[j, is_undefined & is_complete], return_counts=True)
    if counts.max(initial=0) >= max(
        evidence.floor, counts.sum() - evidence.tolerated(counts.sum())
    ):
        rule = replace(rule, otherwise=float(stored[counts.argmax()]))
        is_undefined &= ~is_complete
    undefined = table.values[:, is_undefined]
    readings = (replace(rule, on_missing="missing"), replace(rule, on_missing="zero"))
    if undefined.size:
        most = min(evidence.tolerated(undefined.shape[1]), undefined.shape[1] / 3)
        rule = next((r for r in readings if r.broken(undefined).sum() <= most), rule)
    return rule.allow_own_missing(table, evidence.floor)
