"""Apply a request's filters and bands to a table, and match its values with the table's."""

import operator
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta

import numpy as np

from sosie.arrays import Bools, Floats, Ints
from sosie.disclosure.families import POOLED, STAR
from sosie.errors import InputError, did_you_mean
from sosie.phrases import quoted
from sosie.site.analysis.qualifiers import ends
from sosie.site.analysis.requests import MISSING_TESTS, Filter, Value
from sosie.table import Column, Kind, Table
from sosie.table.columns.schema import DAY
from sosie.table.columns.thresholds import FEW_LEVELS

_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_EPOCH = datetime(1970, 1, 1)


def find_column(table: Table, name: str) -> int:
    if name not in table.names:
        hint = did_you_mean(name, table.names, "The stand-in shows those that it has.")
        raise InputError(f"The table has no column {name!r} that can be asked for. {hint}")
    return table.names.index(name)


def select(table: Table, filters: Iterable[Filter]) -> Bools:
    """The people who pass every filter. A missing value passes none but `is missing`.

    A limit such as `90+` passes a filter if every value that it allows would.
    """
    chosen = np.ones(table.rows, bool)
    for each in filters:
        chosen &= verdicts(table, each)[0]
    return chosen


def check_filter(standin: Table, given: Filter) -> None:
    """Refuse a filter that would silently select other people than it seems to."""
    verdicts(standin, given)
    column = standin.columns[find_column(standin, given.column)]
    if not given.values and given.op not in MISSING_TESTS:
        raise InputError(f"The filter on {column.name!r} lists no value. Give one or more.")
    pooled = column.pooled
    labels = [label for label in column.labels if label not in pooled]
    for text in map(str, given.values):
        if column.is_label and (text in pooled or not _label_codes(column, text)):
            hint = did_you_mean(text, labels, f"The stand-in has {quoted(labels, FEW_LEVELS)}.")
            raise InputError(f"Column {column.name!r} has no label {text!r} to ask for. {hint}")
        if column.kind is Kind.DATE and datetime.fromisoformat(text).tzinfo:
            raise InputError(f"Column {column.name!r} has no time zone. Give {text!r} without one.")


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


def verdicts(table: Table, given: Filter) -> tuple[Bools, Bools]:
    """Who surely passes, and who may. The two differ where a limit cannot decide."""
    j = find_column(table, given.column)
    column, (low, high) = table.columns[j], ends(table, j)
    if given.op in MISSING_TESTS:
        passing = np.isnan(low) == (given.op == "is missing")
        return passing, passing
    if column.is_label:
        if given.op in _ORDERS:
            raise InputError(
                f"Column {column.name!r} holds labels, which have no order. "
                "Test whether it is, or is not, one of them."
            )
        wanted = [code for value in given.values for code in _label_codes(column, str(value))]
    else:
        wanted = [as_number(column, value) for value in given.values]
        # A bare date stands for its whole day.
        are_days = all(len(str(value)) <= len("2024-01-31") for value in given.values)
        if column.kind is Kind.DATE and column.step < DAY and are_days:
            low = high = np.floor(low / DAY) * DAY
    if compare := _ORDERS.get(given.op):
        at_low, at_high = compare(low, wanted[0]), compare(high, wanted[0])
        return at_low & at_high, at_low | at_high
    ordered = np.sort(wanted)
    may_be = np.searchsorted(ordered, low) < np.searchsorted(ordered, high, side="right")
    must_be, known = may_be & (low == high), ~np.isnan(low)
    return (must_be, may_be) if given.op in ("==", "in") else (known & ~may_be, known & ~must_be)


def bands(table: Table, j: int, cuts: Iterable[Value]) -> tuple[Floats, Ints, Ints]:
    """The cuts in order, and the first and the last band in which each person may lie."""
    starts = np.unique([as_number(table.columns[j], cut) for cut in cuts])
    first, last = (np.searchsorted(starts, end, side="right") for end in ends(table, j))
    return starts, first, last


def places_among(shown: Sequence[str], labels: Iterable[str]) -> Ints:
    """Where the stand-in has each label: as itself, in its family, or pooled; or else -1.

    >>> places_among(["E11.9", "E*", "E11*", "(other)"], ["E11.9", "E11.2", "E66", "I10"]).tolist()
    [0, 2, 1, 3]
    """
    places = {label: place for place, label in enumerate(shown)}

    def place(label: str) -> int:
        families = (label[:length] + STAR for length in range(len(label) - 1, 0, -1))
        return next((places[each] for each in (label, *families, POOLED) if each in places), -1)

    return np.array([*map(place, labels)], np.int64)


def _label_codes(column: Column, text: str) -> list[float]:
    """A label that nobody holds is no error here: that would tell that no real person does."""
    if text in column.labels:
        return [column.labels.index(text)]
    folded = text.strip().casefold()
    return [code for code, label in enumerate(column.labels) if label.casefold() == folded]
