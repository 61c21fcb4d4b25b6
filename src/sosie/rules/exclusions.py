"""Answers that never go together, though many would be expected. Missing is an answer too."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from sosie.arrays import Bools, Floats
from sosie.disclosure.floors import FEW_PEOPLE
from sosie.rules.rule import Phrase, Rule, spell
from sosie.rules.states import Groups, groups_of, levels_of, states_of
from sosie.rules.support import draw_floor, strays
from sosie.table.columns.schema import Table

MIN_SCALE = 4
MAX_RULES = 200
MIN_EXPECTED = 10
SURE = 60
"""An empty cell in which so many are expected makes a rule, however large the table."""
ERROR_SHARE = 0.03
SCREEN_WORK = 4e9
CHUNK_CELLS = 2_000_000


@dataclass(frozen=True, repr=False, eq=False)
class Limits(Rule):
    """`forbidden` has a row for each state of the first column, and a column for each state of
    the second."""

    levels: tuple[Floats, Floats]
    forbidden: Bools

    def broken(self, values: Floats) -> Bools:
        one, other = (
            states_of(v, values[j]) for v, j in zip(self.levels, self.columns, strict=True)
        )
        return self.forbidden[one, other]

    def allow_exceptions(self, table: Table, floor: int) -> Self:
        """What `floor` people have is not ruled out, and so is drawn as often as it occurs."""
        seen, expected = _cells(table, self.columns, self.levels)
        rows, columns = map(_sets, seen.shape)
        allowed = rows.T @ ((seen >= floor) & (seen <= expected / 10)) @ columns > 0
        if not (self.forbidden & allowed).any():
            return self
        return replace(self.excepted(), forbidden=self.forbidden & ~allowed)


def fit_limits(table: Table, first: int, second: int, floor: int) -> Limits:
    levels = levels_of(table, first), levels_of(table, second)
    seen, expected = _cells(table, (first, second), levels)
    # A floor of people with the same two labels are a real group, and so are a few in the thin
    # corner of two correlated scales. Missing values follow from how a form is made.
    has_scale = _is_scale(table, first, levels[0]) or _is_scale(table, second, levels[1])
    group = strays(floor) + 1 if has_scale else floor
    about_missing = np.logical_or.outer(*(np.arange(n) >= n - 2 for n in seen.shape))
    never = _is_empty(seen, expected, MIN_EXPECTED, floor) & ((seen < group) | about_missing)
    rows, columns = map(_sets, seen.shape)
    a, b = table.names[first], table.names[second]
    return Limits(
        f"{spell(a)} limits {spell(b)}",
        _phrase(never, a, b),
        (first, second),
        levels,
        rows.T @ never @ columns > 0,
    )


def discover_limits(
    sample: Table, table: Table, explained: set[frozenset[int]], rng: np.random.Generator
) -> Iterator[Limits]:
    """Screened on `sample`, and confirmed on the whole `table`, where a rare pair may occur."""
    levels = [levels_of(sample, j) for j in range(len(sample.columns))]
    most = max(1_000, SCREEN_WORK // sum(len(v) + 2 for v in levels) ** 2)
    sample = sample.take(np.arange(int(min(sample.rows, most))))
    groups, floor = groups_of(sample, levels, MIN_EXPECTED), draw_floor(rng)
    seen, expected = _pairs(sample, groups)
    # Of so many empty cells tried, chance then leaves one about once in 400 tables.
    by_chance = 6 + np.log1p(np.sum(expected >= MIN_EXPECTED)) + (floor - FEW_PEOPLE) / 2
    # In a large table, a mere correlation empties the cell of two small groups.
    small = np.maximum.outer(groups.sizes, groups.sizes) < sample.rows / 3
    least = np.maximum(max(MIN_EXPECTED, by_chance), small * min(SURE, sample.rows / 100))
    on_scale = np.isfinite(groups.values) & np.array(
        [_is_scale(sample, j, levels[j]) for j in groups.owners], bool
    )
    least[np.ix_(on_scale, on_scale)] = SURE
    one, other = np.nonzero(_is_empty(seen, expected, least, floor))
    # Each exception after the first takes away from the evidence.
    errors, hoped = np.maximum(seen[one, other] - 1, 0), expected[one, other]
    support = hoped - errors * np.log(hoped)
    by_support = [i for i in np.argsort(-support, kind="stable") if support[i] >= by_chance]
    owners = groups.owners[[one[by_support], other[by_support]]].tolist()
    pairs = dict.fromkeys(zip(*owners, strict=True))
    for first, second in [pair for pair in pairs if frozenset(pair) not in explained][:MAX_RULES]:
        if (rule := fit_limits(table, first, second, floor)).forbidden.any():
            yield rule


def _pairs(table: Table, groups: Groups) -> tuple[Floats, Floats]:
    """For two groups of different columns: the people in both, and how many chance would give."""
    seen = np.zeros((len(groups.sizes),) * 2)
    step = max(2_000, CHUNK_CELLS // max(len(seen), 1))
    for start in range(0, table.rows, step):
        flags = groups.flags(table.values[:, start : start + step])
        seen += flags @ flags.T
    once = groups.owners[:, None] < groups.owners
    return seen, np.outer(groups.sizes, groups.sizes) / table.rows * once


def _cells(
    table: Table, pair: tuple[int, ...], levels: tuple[Floats, Floats]
) -> tuple[Floats, Floats]:
    """The people seen and expected in each pair of `_sets` of two columns."""
    one, other = (states_of(v, table.values[j]) for v, j in zip(levels, pair, strict=True))
    shape = len(levels[0]) + 2, len(levels[1]) + 2
    counts = np.bincount(one * shape[1] + other, minlength=shape[0] * shape[1]).reshape(shape)
    rows, columns = map(_sets, shape)
    expected = np.outer(rows @ counts.sum(axis=1), columns @ counts.sum(axis=0)) / table.rows
    return rows @ counts @ columns.T, expected


def _phrase(never: Bools, a: str, b: str) -> Phrase:
    if never[-1, -2] and never[-2, -1]:
        return Phrase("{} is missing in the same rows as {}", a, b)
    if never[-1, -2] or never[-2, -1]:
        return Phrase("A missing {} means a missing {}", *((a, b) if never[-1, -2] else (b, a)))
    return Phrase("Some values of {} rule out some of {}", a, b)


def _is_scale(table: Table, j: int, levels: Floats) -> bool:
    return len(levels) >= MIN_SCALE and not table.columns[j].is_label


def _is_empty(seen: Floats, expected: Floats, least: float | Floats, floor: int) -> Bools:
    most = np.minimum(strays(floor) + ERROR_SHARE * expected, np.maximum(expected / 10, 1))
    return (expected >= least) & (seen <= most)


def _sets(states: int) -> Floats:
    """Sets of states: each level alone, any known value, and a missing value."""
    sets = np.eye(states)
    sets[-2, :-1] = 1
    return sets
