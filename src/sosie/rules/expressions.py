"""Arithmetic on columns. Python's parser reads it, and nothing but this module runs it."""

import ast
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from sosie.arrays import Floats
from sosie.errors import InputError
from sosie.table.columns.schema import DAY, Kind, Table

MAX_DEPTH = 200
"""Deeper nesting is refused, well before it would exhaust Python's stack."""
MAX_DATES = 20
"""The most columns of dates tried in pairs. An export seldom has more that belong together."""
NAME = r"`(?:[^`]|``)*`|[^\W\d]\w*"
_TOKEN = re.compile(rf"\d+\.?\d*(?:[eE][-+]?\d+)?|(?P<name>{NAME})(?P<call>\s*\()?")

Operands = Mapping[int, Floats]


def _part(name: str, days: Floats) -> Floats:
    """As polars has it: Monday is 1, and weeks are those of ISO 8601."""
    times = pl.Series(np.nan_to_num(days).clip(-1e7, 1e7).ravel() * DAY * 1e3 + 0.5).floor()
    parts = getattr(times.cast(pl.Int64).cast(pl.Datetime("ms")).dt, name)()
    return np.asarray(parts.to_numpy().reshape(days.shape) + 0 * days)


_PART_NAMES = ("year", "quarter", "month", "weekday", "week", "day", "hour")
DATE_PARTS = {name: partial(_part, name) for name in _PART_NAMES}


def completed_years(start: Floats, end: Floats) -> Floats:
    opening, closing = (32 * _part("month", days) + _part("day", days) for days in (start, end))
    return _part("year", end) - _part("year", start) - (closing < opening)


def day_of(year: Floats, month: Floats, day: Floats) -> Floats:
    months = np.nan_to_num((year - 1970) * 12 + month - 1).clip(-1e5, 1e5).astype("M8[M]")
    return months.astype("M8[D]").astype(np.int64) + day - 1


def _floor(values: Floats) -> Floats:
    """A whole number of hours, computed from days, may fall short in its last digits."""
    return np.floor(values + 1e-7)


def _study_day(start: Floats, day: Floats) -> Floats:
    """The start is on day 1, and the day before it is day -1."""
    days = _floor(day) - _floor(start)
    return days + (days >= 0)


_FUNCTIONS: dict[str, tuple[int, Callable[..., Floats]]] = {
    "age": (2, completed_years),
    "date": (3, day_of),
    "study_day": (2, _study_day),
    "floor": (1, _floor),
    "log": (1, np.log),
    "log10": (1, np.log10),
    "exp": (1, np.exp),
    "sqrt": (1, np.sqrt),
    **{name: (1, part) for name, part in DATE_PARTS.items()},
}
_OPERATORS: dict[type, Callable[..., Floats]] = {
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
}


@dataclass(frozen=True)
class Expression:
    """`units` holds, for each column that is read, what it is divided by: dates count in days."""

    units: dict[int, float]
    _compute: Callable[[Operands], Floats]

    def __call__(self, values: Floats | Operands) -> Floats:
        """NaN wherever a value is missing or the result is not finite."""
        with np.errstate(all="ignore"):
            result = self._compute({j: values[j] / unit for j, unit in self.units.items()})
        return np.where(np.isfinite(result), result, np.nan)


def date_columns(table: Table) -> list[int]:
    return [j for j, column in enumerate(table.columns) if column.kind is Kind.DATE][:MAX_DATES]


def unit_of(table: Table, j: int) -> float:
    return DAY if table.columns[j].kind is Kind.DATE else 1.0


def column_named(table: Table, spelt: str) -> int:
    name = spelt[1:-1].replace("``", "`") if spelt.startswith("`") else spelt
    if name not in table.names:
        raise InputError(f"the table has no column {name!r} that is kept")
    return table.names.index(name)


def parse_expression(table: Table, text: str, *, may_be_constant: bool = False) -> Expression:
    units: dict[int, float] = {}

    def placeholder(token: re.Match[str]) -> str:
        if not token["name"] or token["call"]:
            return token[0]
        j = column_named(table, token["name"])
        if table.columns[j].is_label:
            raise InputError(f"column {table.names[j]!r} holds labels, not numbers")
        units[j] = unit_of(table, j)
        return f"c{j}"

    try:
        tree = ast.parse(_TOKEN.sub(placeholder, text).replace("^", "**").strip(), mode="eval")
    except (SyntaxError, RecursionError, MemoryError):
        raise InputError("it is not arithmetic") from None
    if not units and not may_be_constant:
        raise InputError("it reads no column")
    return Expression(units, _compile(tree.body, {f"c{j}": j for j in units}, 0))


def _compile(node: ast.expr, names: dict[str, int], depth: int) -> Callable[[Operands], Floats]:
    if depth > MAX_DEPTH:
        raise InputError(f"it has terms nested more than {MAX_DEPTH} deep")
    function: Callable[..., Floats]
    match node:
        case ast.Constant(value=int() | float() as number) if abs(number) < 1e300:
            return lambda _: np.array([float(number)])
        case ast.Name(id=name) if name in names:
            return lambda operands: operands[names[name]]
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            function, children = np.negative, [operand]
        case ast.BinOp(op=ast.Add() | ast.Sub()):
            return _compile_sum(node, names, depth)
        case ast.BinOp(left=left, op=op, right=right) if type(op) in _OPERATORS:
            function, children = _OPERATORS[type(op)], [left, right]
        case ast.Call(func=ast.Name(id=name), args=children, keywords=[]) if (
            name in _FUNCTIONS and len(children) == _FUNCTIONS[name][0]
        ):
            function = _FUNCTIONS[name][1]
        case _:
            raise InputError(f"it may use only + - * / ^ and {', '.join(_FUNCTIONS)}")
    parts = [_compile(child, names, depth + 1) for child in children]
    return lambda operands: function(*[part(operands) for part in parts])


def _compile_sum(node: ast.expr, names: dict[str, int], depth: int) -> Callable[[Operands], Floats]:
    """In a loop, so that a total may have any number of parts."""
    terms = []
    while isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Sub):
        terms.append((1 if isinstance(node.op, ast.Add) else -1, node.right))
        node = node.left
    first = _compile(node, names, depth + 1)
    rest = [(sign, _compile(term, names, depth + 1)) for sign, term in reversed(terms)]
    return lambda operands: sum((sign * term(operands) for sign, term in rest), first(operands))
