"""A study: people, and the levels of rows that hang from them, such as stays and their drugs."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from sosie.arrays import Bools, Floats, Ints, among_equals
from sosie.disclosure.floors import FLOORS
from sosie.table.columns.schema import Column, Table

if TYPE_CHECKING:
    from sosie.table.linked.totals import Total

RARE_CHANGE = 0.05
"""The share of exceptions beyond which a small table no longer shows a pattern. A judgement,
which matters under 200 people: with more, the floor of ten people is reached first."""
FIRST_LOOK = 200
"""A search tries so many people or rows first, which rules out nearly every column cheaply."""


class Place(NamedTuple):
    """Where a column is in a study."""

    level: int
    column: int


@dataclass(frozen=True)
class Clock:
    """The column that orders a parent's rows, and the one at which each row's interval stops.

    No time is before any of `starts` or after any of `ends`, which are columns higher up, by more
    than the `slack` that real rows take.
    """

    time: int
    stop: int | None = None
    starts: tuple[Place, ...] = ()
    ends: tuple[Place, ...] = ()
    slack: dict[Place, float] = field(default_factory=dict)

    @property
    def columns(self) -> tuple[int, ...]:
        return (self.time,) if self.stop is None else (self.time, self.stop)


@dataclass(frozen=True, eq=False, repr=False)
class Level:
    """Each row belongs to row `owner` of the level `parent`, and `table` has what varies there.

    `scaled_by` gives, for a number such as a result, the label that says what it measures. The
    tables below tell an owner's rows apart by the columns `numbered_by`. `keys` are the user's
    columns that number its rows, which no table here holds. `totals` are computed from the rows
    below it.
    """

    name: str
    table: Table
    parent: int
    owner: Ints
    clock: Clock | None = None
    scaled_by: dict[int, int] = field(default_factory=dict)
    numbered_by: tuple[int, ...] = ()
    keys: tuple[str, ...] = ()
    totals: tuple["Total", ...] = ()

    @cached_property
    def position(self) -> Ints:
        """How many rows of the same owner come before each."""
        return np.arange(len(self.owner)) - np.searchsorted(self.owner, self.owner)


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """The first level holds the people, and every other comes after its parent.

    Once `in_order`, the rows of each level are sorted by their owner, then by time. A row
    without a time keeps its place among its owner's.
    """

    levels: tuple[Level, ...]

    @property
    def people(self) -> int:
        return self.levels[0].table.rows

    @property
    def rows(self) -> int:
        return sum(level.table.rows for level in self.levels)

    def lineage(self, i: int) -> list[int]:
        """The levels from the people down to this one."""
        return [*self.lineage(self.levels[i].parent), i] if i else [0]

    def children(self, i: int) -> list[int]:
        return [c for c, level in enumerate(self.levels) if c and level.parent == i]

    def above(self, i: int, ancestor: int = 0) -> Ints:
        """For each row of level i, its row in a level of its lineage; by default, its person."""
        level = self.levels[i]
        if i == ancestor:
            return np.arange(len(level.owner))
        return self.above(level.parent, ancestor)[level.owner]

    def counts(self, i: int) -> Ints:
        """How many rows of level i each row of its parent has."""
        level = self.levels[i]
        return np.bincount(level.owner, minlength=len(self.levels[level.parent].owner))

    def blanks(self, i: int) -> Bools:
        """The rows of level i that have no value and only list an owner without rows, as a join
        of two tables does. Each owner then has a row, and nothing hangs from it."""
        level, counts = self.levels[i], self.counts(i)
        is_joined = counts.all() and not self.children(i)
        return np.asarray(
            np.isnan(level.table.values).all(axis=0) & (counts == 1)[level.owner] & is_joined
        )

    def column(self, place: Place) -> Column:
        return self.levels[place.level].table.columns[place.column]

    def values(self, place: Place, i: int) -> Floats:
        """A column of level i's lineage, for each row of level i."""
        return self.levels[place.level].table.values[place.column][self.above(i, place.level)]

    def places(self, i: int) -> list[Place]:
        """The columns of the lineage, those of the people first."""
        widths = ((a, len(self.levels[a].table.columns)) for a in self.lineage(i))
        return [Place(a, j) for a, width in widths for j in range(width)]

    def joined(self, i: int) -> Table:
        """Each row of level i, after the columns of the rows that it hangs from."""
        parts = (self.levels[a].table.take(self.above(i, a)) for a in self.lineage(i))
        return side_by_side(*parts)

    def with_level(self, i: int, level: Level) -> "Study":
        return Study((*self.levels[:i], level, *self.levels[i + 1 :]))

    def take(self, rows: Ints | Bools, i: int = 0) -> "Study":
        """With only these rows of level i, and all that hangs from them."""
        chosen, levels = {i: np.arange(len(self.levels[i].owner))[rows]}, list(self.levels)
        owner = self.levels[i].owner[chosen[i]] if i else np.arange(len(chosen[i]))
        levels[i] = replace(levels[i], table=levels[i].table.take(chosen[i]), owner=owner)
        for c, level in enumerate(self.levels):
            if c > i and level.parent in chosen:
                counts, parents = self.counts(c), chosen[level.parent]
                owner = np.repeat(np.arange(len(parents)), counts[parents])
                position = among_equals(owner)
                by_owner = np.argsort(level.owner, kind="stable")
                chosen[c] = by_owner[(np.cumsum(counts) - counts)[parents][owner] + position]
                levels[c] = replace(level, table=level.table.take(chosen[c]), owner=owner)
        return Study(tuple(levels))

    def in_order(self) -> "Study":
        study = self
        for i in range(1, len(self.levels)):
            level = study.levels[i]
            order = np.argsort(level.owner, kind="stable")
            if level.clock:
                times = level.table.values[list(level.clock.columns)]
                start = np.where(np.isnan(times[0]), times[-1], times[0])
                is_dated = ~np.isnan(start[order])
                rows = order[is_dated]
                order[is_dated] = rows[
                    np.lexsort([times[-1, rows], start[rows], level.owner[rows]])
                ]
            study = study.take(order, i)
        return study

    def followed_by(self, other: "Study") -> "Study":
        levels = []
        for own, more in zip(self.levels, other.levels, strict=True):
            owner = np.r_[own.owner, more.owner + len(self.levels[own.parent].owner)]
            levels.append(replace(own, table=own.table.followed_by(more.table), owner=owner))
        return Study(tuple(levels))

    def in_terms_of(self, other: "Study") -> "Study":
        pairs = zip(self.levels, other.levels, strict=True)
        return Study(tuple(replace(a, table=a.table.in_terms_of(b.table)) for a, b in pairs))


def side_by_side(*tables: Table) -> Table:
    columns = tuple(column for table in tables for column in table.columns)
    return Table(columns, np.vstack([table.values for table in tables]))


def count_people(person: Ints, rows: Bools) -> int:
    """How many people have one of these rows."""
    return int(np.count_nonzero(np.bincount(person[rows])))


def are_slips(exceptions: int, people: int) -> bool:
    """Whether so few of the people depart from a pattern that a release could not show it."""
    return exceptions < FLOORS.show and exceptions <= RARE_CHANGE * people


def once_per_person(values: Floats, person: Ints) -> tuple[Floats, Ints]:
    """Each known value once for each person who holds it, ascending, and those people.

    >>> once_per_person(np.array([5.0, 5, np.nan, 2, 5]), np.array([0, 0, 0, 1, 1]))[0].tolist()
    [2.0, 5.0, 5.0]
    """
    known = ~np.isnan(values)
    order = np.lexsort([person[known], values[known]])
    values, person = values[known][order], person[known][order]
    is_new = np.ones(len(values), bool)
    is_new[1:] = (values[1:] != values[:-1]) | (person[1:] != person[:-1])
    return values[is_new], person[is_new]


def holders_of(values: Floats, person: Ints) -> tuple[Floats, Ints]:
    """The distinct known values, and how many people hold each."""
    return np.unique(once_per_person(values, person)[0], return_counts=True)


def one_row_per_person(person: Ints, rng: np.random.Generator) -> Ints:
    shuffled = rng.permutation(len(person))
    return shuffled[np.unique(person[shuffled], return_index=True)[1]]
