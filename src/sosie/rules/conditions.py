"""Statements about a row, such as `recur = 0`, and rules that hold only where one is true."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import reduce
from itertools import pairwise
from typing import Self

import numpy as np

from sosie.arrays import Bools, Floats
from sosie.errors import InputError
from sosie.rules.expressions import NAME, column_named, parse_expression
from sosie.rules.rule import Check, Derivation, Phrase, Rule, spell
from sosie.table.columns.precision import describe_numbers
from sosie.table.columns.schema import Column, Kind, Table

_QUOTED = r"'(?:[^']|'')*'|\"[^\"]*\""
_LITERAL = re.compile(rf"`(?:[^`]|``)*`|{_QUOTED}")
_PRESENCE = re.compile(rf"\s*({NAME})\s+is\s+(missing|known|not\s+missing)\s*")
_LABEL = re.compile(rf"\s*({NAME})\s*(==?|!=)\s*({_QUOTED}|[^\s'\"`]+)\s*")
_COMPARISON = r"<=|>=|==|!=|<|>|="
_SIGNS = {"<": [-1], "<=": [-1, 0], "=": [0], "==": [0], "!=": [-1, 1], ">=": [0, 1], ">": [1]}
TRUE, UNKNOWN, FALSE = 1.0, 0.5, 0.0
"""Kleene's three values of truth: `and` is then the minimum, and `or` the maximum."""


@dataclass(frozen=True, repr=False)
class Condition:
    """`truth` is `UNKNOWN` in a row where a missing value leaves the answer open."""

    text: str
    columns: tuple[int, ...]
    truth: Callable[[Floats], Floats]

    def __call__(self, values: Floats) -> Bools:
        return self.truth(values) == TRUE

    def select(self, table: Table) -> Table:
        """The rows that meet it, on their own grids: each test is rounded in its own way."""

        def on_grid(column: Column, own: Floats) -> Column:
            found = describe_numbers("", own) if column.kind is Kind.NUMBER else column
            is_coarser = found.decimals < column.decimals and not np.isnan(own).all()
            grid = found if is_coarser else column
            return replace(column, step=grid.step, decimals=grid.decimals)

        values = table.take(self(table.values)).values
        return Table(tuple(map(on_grid, table.columns, values)), values)


@dataclass(frozen=True, repr=False, eq=False)
class Conditional(Rule):
    """`rule` was fitted on the rows that meet `condition`, and binds only those."""

    rule: Rule
    condition: Condition

    def broken(self, values: Floats) -> Bools:
        return self.rule.broken(values) & self.condition(values)

    def exceptions(self, table: Table) -> Bools:
        return self.rule.exceptions(table) & self.condition(table.values)

    def groups(self, values: Floats) -> Floats:
        return np.where(self.condition(values), self.rule.groups(values), -np.inf)

    def refit(self, table: Table, rng: np.random.Generator) -> Self:
        inside = self.condition.select(table)
        return replace(self, rule=self.rule.refit(inside, rng)) if inside.rows else self


@dataclass(frozen=True, repr=False, eq=False)
class ConditionalDerivation(Conditional, Derivation):
    rule: Derivation

    def decide(self, values: Floats) -> tuple[Floats, Bools]:
        answers, decided = self.rule.decide(values)
        return answers, decided & self.condition(values)


def only_if(rule: Rule, condition: Condition) -> Conditional:
    text = f"{rule.text} if {condition.text}"
    phrase = Phrase("Where {}, {}", condition.text, str(rule.phrase))
    columns = tuple(dict.fromkeys(rule.columns + condition.columns))
    if isinstance(rule, Derivation) and rule.columns[0] not in condition.columns:
        fields = text, phrase, columns, rule.own_missing, rule, condition
        return ConditionalDerivation(*fields, is_partial=True)
    return Conditional(text, phrase, columns, rule, condition)


def make_statement(condition: Condition) -> Check:
    """A condition that is never false."""
    phrase = Phrase("{}", condition.text)
    return Check(condition.text, phrase, condition.columns, lambda v: condition.truth(v) == FALSE)


def spell_group(table: Table, j: int, value: float) -> str:
    """The condition for a value, any known value (infinity) or a missing one (NaN)."""
    name, column = spell(table.names[j]), table.columns[j]
    if not np.isfinite(value):
        return f"{name} is {'missing' if np.isnan(value) else 'known'}"
    if column.is_label:
        return "{} = '{}'".format(name, column.labels[int(value)].replace("'", "''"))
    return f"{name} = {value:.15g}"


def split_at(text: str, word: str) -> list[str]:
    """The parts around a comma outside brackets, or a word after a name or a value.

    >>> split_at("a = 'x or y' or b > 1", "or")
    ["a = 'x or y'", 'b > 1']
    """
    return _split(text, r",(?![^()]*\))" if word == "," else rf"(?<=[\w)])\s+{word}\s+")[::2]


def parse_condition(table: Table, text: str) -> Condition:
    """Comparisons, joined by `and` and, less tightly, by `or`."""
    for word, combine in (("or", np.maximum), ("and", np.minimum)):
        if len(parts := split_at(text, word)) > 1:
            return _joined(text, [parse_condition(table, part) for part in parts], combine)
    if presence := _PRESENCE.fullmatch(text):
        j, wanted = column_named(table, presence[1]), presence[2] == "missing"
        return Condition(text.strip(), (j,), lambda v: TRUE * (np.isnan(v[j]) == wanted))
    label = _LABEL.fullmatch(text)
    if label and table.columns[column_named(table, label[1])].is_label:
        return _on_label(table, text, *label.groups())
    return _comparison(table, text)


def _split(text: str, pattern: str) -> list[str]:
    """As `re.split` with one group, but blind to what stands in quotes."""
    masked = _LITERAL.sub(lambda literal: "x" * len(literal[0]), text)
    cuts = [0, *(at for found in re.finditer(pattern, masked) for at in found.span()), len(text)]
    return [text[a:b] for a, b in pairwise(cuts)]


def _joined(text: str, parts: list[Condition], combine: np.ufunc) -> Condition:
    columns = tuple(dict.fromkeys(j for part in parts for j in part.columns))
    return Condition(text.strip(), columns, lambda v: reduce(combine, (p.truth(v) for p in parts)))


def _on_label(table: Table, text: str, name: str, sign: str, spelt: str) -> Condition:
    j = column_named(table, name)
    label = {"'": spelt[1:-1].replace("''", "'"), '"': spelt[1:-1]}.get(spelt[0], spelt)
    if label not in table.columns[j].labels:
        raise InputError(f"column {table.names[j]!r} holds labels, and {label!r} is none of them")
    code = table.columns[j].labels.index(label)

    def truth(values: Floats) -> Floats:
        return np.where(np.isnan(values[j]), UNKNOWN, (values[j] == code) == (sign != "!="))

    return Condition(text.strip(), (j,), truth)


def _comparison(table: Table, text: str) -> Condition:
    if len(parts := _split(text, _COMPARISON)) != 3:
        raise InputError(
            "write `a follows b`, `a <= b` or `a = b + c`, with odd names in back quotes, and a "
            "condition as `if a = 'label'`, `if a > 5` or `if a is missing`"
        )
    left, right = (parse_expression(table, side, may_be_constant=True) for side in parts[::2])
    if not (columns := tuple(left.units | right.units)):
        raise InputError("it reads no column")

    def truth(values: Floats) -> Floats:
        one, other = left(values), right(values)
        signs = np.sign(one - other) * ~np.isclose(one, other, rtol=1e-12, atol=1e-12)
        return np.where(np.isnan(signs), UNKNOWN, np.isin(signs, _SIGNS[parts[1]]))

    return Condition(text.strip(), columns, truth)
