"""Arithmetic on columns. Python's parser reads it, and nothing but this module runs it."""

import ast
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from sosie.arrays import Floats
from sosie.errors import InputError
from sosie.table.columns.schema import DAY, Kind, Table

MAX_DATES = 20
"""The most columns of dates tried in pairs. An export seldom has more that belong together."""
NAME = r"`(?:[^`]|``)*`|[^\W\d]\w*"
_TOKEN = re.compile(rf"\d+\.?\d*(?:[eE][-+]?\d+)?|(?P<name>{NAME})(?P<call>\s*\()?")

Operation = tuple[Callable[..., Floats], int]
"""A function and the number of its arguments."""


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


_FUNCTIONS: dict[str, Operation] = {
    "age": (completed_years, 2),
    "date": (day_of, 3),
    "study_day": (_study_day, 2),
    "floor": (_floor, 1),
    "log": (np.log, 1),
    "log10": (np.log10, 1),
    "exp": (np.exp, 1),
    "sqrt": (np.sqrt, 1),
    **{name: (part, 1) for name, part in DATE_PARTS.items()},
}
_OPERATORS: dict[type, Callable[..., Floats]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
}


@dataclass(frozen=True)
class Expression:
    """`units` holds, for each column that is read, what it is divided by: dates count in days."""

    units: dict[int, float]
    _postfix: list[int | Floats | Operation]

    def __call__(self, values: Floats | Mapping[int, Floats]) -> Floats:
        """NaN wherever a value is missing or the result is not finite."""
        stack: list[Floats] = []
        with np.errstate(all="ignore"):
            for item in self._postfix:
                if isinstance(item, tuple):
                    function, count = item
                    stack[-count:] = [function(*stack[-count:])]
                else:
                    stack.append(values[item] / self.units[item] if isinstance(item, int) else item)
        return np.where(np.isfinite(stack[0]), stack[0], np.nan)


def date_columns(table: Table) -> list[int]:
    return [j for j, column in enumerate(table.columns) if column.kind is Kind.DATE][:MAX_DATES]


def unit_of(table: Table, j: int) -> float:
    return DAY if table.columns[j].kind is Kind.DATE else 1.0


def column_named(table: Table, spelt: str) -> int:
    name = spelt[1:-1].replace("``", "`") if spelt.startswith("`") else spelt
    if name not in table.names:
        raise InputError(f"the table has no column {name!r} that is kept")
    return table.names.index(name)


def number_named(table: Table, spelt: str) -> int:
    if table.columns[j := column_named(table, spelt)].is_label:
        raise InputError(f"column {table.names[j]!r} holds labels, not numbers")
    return j


def parse_expression(table: Table, text: str, *, may_be_constant: bool = False) -> Expression:
    units: dict[int, float] = {}

    def placeholder(token: re.Match[str]) -> str:
        if not token["name"] or token["call"]:
            return token[0]
        j = number_named(table, token["name"])
        units[j] = unit_of(table, j)
        return f"c{j}"

    try:
        tree = ast.parse(_TOKEN.sub(placeholder, text).replace("^", "**").strip(), mode="eval")
    except (SyntaxError, RecursionError, MemoryError):
        raise InputError("it is not arithmetic") from None
    if not units and not may_be_constant:
        raise InputError("it reads no column")
    return Expression(units, [*_top_down(tree.body, {f"c{j}": j for j in units})][::-1])


def _top_down(root: ast.expr, names: dict[str, int]) -> Iterator[int | Floats | Operation]:
    """Columns, constants and operations, each before its arguments from the last to the first.
    Nothing here recurses, so a total may have any number of parts."""
    waiting = [root]
    while waiting:
        match waiting.pop():
            case ast.Constant(value=int() | float() as number) if abs(number) < 1e300:
                yield np.array([float(number)])
            case ast.Name(id=name) if name in names:
                yield names[name]
            case ast.UnaryOp(op=ast.USub(), operand=operand):
                yield np.negative, 1
                waiting.append(operand)
            case ast.BinOp(left=left, op=op, right=right) if type(op) in _OPERATORS:
                yield _OPERATORS[type(op)], 2
                waiting += [left, right]
            case ast.Call(func=ast.Name(id=name), args=arguments, keywords=[]) if (
                name in _FUNCTIONS and len(arguments) == _FUNCTIONS[name][1]
            ):
                yield _FUNCTIONS[name]
                waiting += arguments
            case _:
                raise InputError(f"it may use only + - * / ^ and {', '.join(_FUNCTIONS)}")
