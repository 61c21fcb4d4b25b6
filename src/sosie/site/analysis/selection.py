"""Which people a request is about."""

import operator
from collections.abc import Iterable
from datetime import datetime, timedelta

import numpy as np

from sosie.arrays import Bools
from sosie.errors import InputError, did_you_mean
from sosie.site.analysis.requests import MISSING_TESTS, Filter, Value
from sosie.table import Column, Kind, Table
from sosie.table.columns.schema import DAY

_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_EPOCH = datetime(1970, 1, 1)


def find_column(table: Table, name: str) -> int:
    if name not in table.names:
        hint = did_you_mean(name, table.names, "The stand-in shows those that it has.")
        raise InputError(f"The table has no column {name!r} that can be asked for. {hint}")
    return table.names.index(name)


def select(table: Table, filters: Iterable[Filter]) -> Bools:
    """The people who pass every filter. A missing value passes none but `is missing`."""
    chosen = np.ones(table.rows, bool)
    for each in filters:
        chosen &= _passes(table, each)
    return chosen


def as_number(column: Column, value: Value) -> float:
    """A request's value, coded as the column's numbers or dates are."""
    try:
        if column.kind is Kind.DATE:
            moment = datetime.fromisoformat(str(value)).replace(tzinfo=None)
            return (moment - _EPOCH).total_seconds()
        if np.isfinite(number := float(value)):
            return number
    except ValueError:
        pass
    what = "a date such as 2024-01-31" if column.kind is Kind.DATE else "a number"
    raise InputError(f"Column {column.name!r} cannot be compared with {value!r}. Give {what}.")


def spell(column: Column, value: float) -> str:
    if column.is_label:
        return column.labels[int(value)]
    if column.kind is Kind.DATE:
        return (_EPOCH + timedelta(seconds=value)).isoformat(" ").removesuffix(" 00:00:00")
    return f"{value:.15g}"


def _passes(table: Table, given: Filter) -> Bools:
    j = find_column(table, given.column)
    column, values = table.columns[j], table.values[j]
    if given.op in MISSING_TESTS:
        return np.isnan(values) == (given.op == "is missing")
    if column.is_label:
        if given.op in _ORDERS:
            raise InputError(f"Column {column.name!r} holds labels. Use ==, !=, in or not in.")
        wanted = [code for value in given.values for code in _label_codes(column, str(value))]
    else:
        wanted = [as_number(column, value) for value in given.values]
        # A bare date stands for its whole day.
        if (
            column.kind is Kind.DATE
            and column.step < DAY
            and all(len(str(v)) <= 10 for v in given.values)
        ):
            values = np.floor(values / DAY) * DAY
    if given.op in _ORDERS:
        return _ORDERS[given.op](values, wanted[0])
    return (np.isin(values, wanted) == (given.op in ("==", "in"))) & ~np.isnan(values)


def _label_codes(column: Column, text: str) -> list[float]:
    """A label that nobody holds is no error: the error would tell that nobody does."""
    if text in column.labels:
        return [column.labels.index(text)]
    folded = text.strip().casefold()
    return [code for code, label in enumerate(column.labels) if label.casefold() == folded]
