"""Answers that never go together, though many would be expected. Missing is an answer too."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from sosie.arrays import Bools, Floats, Ints
from sosie.disclosure.floors import FEW_PEOPLE
from sosie.rules.rule import Rule, spell
from sosie.table.columns.schema import Table

MAX_LABELS = 60
MAX_CODES = 6
MIN_SCALE = 4
MAX_RULES = 200
MIN_EXPECTED = 10
ERROR_SHARE = 0.03
SCREEN_WORK = 4e9


@dataclass(frozen=True, repr=False, eq=False)
class Limits(Rule):
    """`forbidden` has a row for each of the first column's `levels`, then one for any other
    value, then one for a missing value; and likewise a column for each state of the second."""

    levels: tuple[Floats, Floats]
    forbidden: Bools

    def broken(self, values: Floats) -> Bools:
        one, other = (_states(v, values[j]) for v, j in zip(self.levels, self.columns, strict=True))
        return self.forbidden[one, other]


def fit_limits(table: Table, first: int, second: int) -> Limits:
    levels = _levels(table, first), _levels(table, second)
    one, other = _states(levels[0], table.values[first]), _states(levels[1], table.values[second])
    shape = len(levels[0]) + 2, len(levels[1]) + 2
    counts = np.bincount(one * shape[1] + other, minlength=shape[0] * shape[1]).reshape(shape)
    rows, columns = _groups(shape[0]), _groups(shape[1])
    expected = np.outer(rows @ counts.sum(axis=1), columns @ counts.sum(axis=0)) / table.rows
    seen = rows @ counts @ columns.T
    # Ten people with the same two labels are a real group, and so is anyone in the thin corner
    # of two correlated scales. Missing values follow from how a form is made.
    scales = (
        len(v) >= MIN_SCALE and not table.columns[j].is_label
        for v, j in zip(levels, (first, second), strict=True)
    )
    group = 1 if any(scales) else FEW_PEOPLE
    about_missing = np.logical_or.outer(*(np.arange(n) >= n - 2 for n in shape))
    never = _is_missing(seen, expected, MIN_EXPECTED) & ((seen < group) | about_missing)
    a, b = table.names[first], table.names[second]
    meaning = f"Some answers or missing values in {a} rule out some in {b}."
    forbidden = rows.T @ never @ columns > 0
    return Limits(f"{spell(a)} limits {spell(b)}", meaning, (first, second), levels, forbidden)


def discover_limits(
    sample: Table, table: Table, explained: set[frozenset[int]]
) -> Iterator[Limits]:
    """Screened on `sample`, and confirmed on the whole `table`, where a rare pair may occur."""
    levels = [_levels(sample, j) for j in range(len(sample.columns))]
    owners = np.repeat(np.arange(len(levels)), [len(v) + 2 for v in levels])
    rows = int(min(sample.rows, max(1_000, SCREEN_WORK // len(owners) ** 2)))
    flags = np.vstack(
        [
            _groups(len(v) + 2).astype(np.float32)[:, _states(v, values[:rows])]
            for v, values in zip(levels, sample.values, strict=True)
        ]
    )
    sizes = flags.sum(axis=1)
    useful = (sizes >= MIN_EXPECTED) & (sizes < rows)
    flags, sizes, owners = flags[useful], sizes[useful], owners[useful]
    expected = np.outer(sizes, sizes) / rows * (owners[:, None] < owners)
    # Of so many empty cells tried, chance then leaves one about once in 400 tables.
    least = max(MIN_EXPECTED, 6 + np.log1p(np.sum(expected >= MIN_EXPECTED)))
    one, other = np.nonzero(_is_missing(flags @ flags.T, expected, least))
    by_support = np.argsort(-expected[one, other], kind="stable")
    pairs = dict.fromkeys(zip(*owners[[one[by_support], other[by_support]]].tolist(), strict=True))
    for pair in [pair for pair in pairs if frozenset(pair) not in explained][:MAX_RULES]:
        if (rule := fit_limits(table, *pair)).forbidden.any():
            yield rule


def _is_missing(seen: Floats, expected: Floats, least: float) -> Bools:
    return (expected >= least) & (seen <= ERROR_SHARE * expected)


def _levels(table: Table, j: int) -> Floats:
    """The commonest labels, or a column's few numbers; a measure is only known or not."""
    values = table.values[j]
    if not table.columns[j].is_label and len(np.unique(values[:200])) > MAX_CODES + 1:
        return np.empty(0)
    levels, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    if not table.columns[j].is_label and len(levels) > MAX_CODES:
        return np.empty(0)
    return np.sort(levels[np.argsort(-counts, kind="stable")[:MAX_LABELS]])


def _states(levels: Floats, values: Floats) -> Ints:
    at = np.searchsorted(levels, values)
    at[np.append(levels, np.nan)[at] != values] = len(levels)
    return at + np.isnan(values)


def _groups(states: int) -> Floats:
    """Sets of states: each level alone, any known value, and a missing value."""
    groups = np.eye(states)
    groups[-2, :-1] = 1
    return groups
