"""Privacy accounting: the most that released results can have cost any one person in a column.

Everybody has an account for each column, which a result charges if its filters select them. Were
the real people's accounts compared with the budget, the flag would tell about them: spend half on
those born from a day on and half on the ill born up to it, and it overdraws only if the person born
on that day is ill. So the accounts are those of every person there could be, and follow from the
filters alone. No real person's account is fuller.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from sosie.arrays import Bools, Floats
from sosie.site.analysis.requests import Filter
from sosie.site.analysis.selection import as_number, select
from sosie.table import Column, Kind, Table
from sosie.table.columns.schema import DAY


@dataclass(frozen=True)
class Charge:
    """What a result costs, in one column, each person who passes the filters."""

    cost: float
    where: tuple[Filter, ...]


def through(column: str, number: str) -> str:
    """The account for what somebody far out in a `number` pays in a `column`, beyond the usual.

    Were it the column's own, everybody would pay as if they were far out in every number.
    """
    return f"{column} through {number}"


def presence_costs(column: str, number: str, usual: float, most: float) -> dict[str, float]:
    """For a column that decides what somebody adds to the figures of a `number`, if any."""
    if number in ("", column):
        return {column: most}
    return {column: usual, through(column, number): max(most - usual, 0)}


def by_column(costs: Mapping[str, float]) -> dict[str, float]:
    """What somebody pays in each column who is far out in the number that makes it most; or, if
    that is more, half of what somebody pays who is far out in all of them.

    >>> by_column({"ill": 1, "ill through pay": 2, "ill through age": 1, "pay": 1})
    {'ill': 3, 'pay': 1}
    >>> by_column({"ill": 1} | {f"ill through {number}": 2 for number in "abcd"})
    {'ill': 4.5}
    """
    far = {
        column: {name: x for name, x in costs.items() if name.startswith(through(column, ""))}
        for column in costs
    }
    pairs = {name for own in far.values() for name in own}
    return {
        name: max(own + max(far[name].values(), default=0), (own + sum(far[name].values())) / 2)
        for name, own in costs.items()
        if name not in pairs
    }


def spent(
    charges: Sequence[Charge], column: str, among: Sequence[Filter], columns: Sequence[Column]
) -> float:
    """The most that a change in the `column` can have cost anybody who could pass the filters.

    A filter tells about its own column also for those whom it leaves out. But only the results that
    hold somebody with their old value, or with their new one, can differ.
    """

    def others(where: Sequence[Filter]) -> tuple[Filter, ...]:
        return tuple(each for each in where if each.column != column)

    whatever = [replace(charge, where=others(charge.where)) for charge in charges]
    most = highest_total(whatever, others(among), columns)
    if whatever == charges:
        return most
    return min(most, 2 * highest_total(charges, others(among), columns))


def highest_total(
    charges: Sequence[Charge], among: Sequence[Filter], columns: Sequence[Column]
) -> float:
    """At least the highest total of anybody who could pass the filters `among`.

    The exact figure is NP-hard. Here each charge keeps the filters on one of its columns, after
    which the columns can be maximised apart. Each column is tried as the preferred one.
    """
    selections = [*(charge.where for charge in charges), tuple(among)]
    costs = np.array([charge.cost for charge in charges])
    passing, is_filtered = [], []
    names = {each.column for where in selections for each in where}
    for column in (each for each in columns if each.name in names):
        own = [tuple(f for f in where if f.column == column.name) for where in selections]
        passes = _passing(column, own)
        passing.append(passes[:-1, passes[-1]])
        is_filtered.append([bool(filters) for filters in own[:-1]])
        costs = costs * passing[-1].any(axis=1)
    if not passing or not charges:
        return float(costs.sum())
    totals, filtered = [], np.array(is_filtered)
    for preferred in range(len(passing)):
        kept = np.where(filtered[preferred], preferred, filtered.argmax(axis=0))
        parts = (((costs * (kept == j)) @ each).max(initial=0) for j, each in enumerate(passing))
        totals.append(sum(parts))
    return float(min(totals))


def _passing(column: Column, selections: list[tuple[Filter, ...]]) -> Bools:
    """For each selection, which of the values that the filters can tell apart pass it."""
    distinct = tuple(dict.fromkeys(selections))
    places = {filters: place for place, filters in enumerate(distinct)}
    return _passing_distinct(column, distinct)[[places[filters] for filters in selections]]


@lru_cache(maxsize=64)
def _passing_distinct(column: Column, selections: tuple[tuple[Filter, ...], ...]) -> Bools:
    named = [value for filters in selections for each in filters for value in each.values]
    if column.is_label:
        # The first release let a request name a label that the stand-in lacks.
        known = {label.casefold() for label in column.labels}
        unknown = {str(value).strip().casefold() for value in named} - known
        # A label that no request can name stands for any other, whether or not somebody has one.
        column = replace(column, labels=(*column.labels, *sorted(unknown), "\0"))
        values: Floats = np.arange(len(column.labels), dtype=np.float64)
    else:
        values = np.unique([0.0, *(as_number(column, value) for value in named)])
        if column.kind is Kind.DATE:
            values = np.r_[values, values + DAY]
        values = np.r_[values, np.nextafter(values, -np.inf), np.nextafter(values, np.inf)]
    possible = Table((column,), np.r_[values, np.nan][None])
    return np.array([select(possible, filters) for filters in selections])
