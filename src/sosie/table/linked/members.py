"""Map each of the user's tables onto the levels of a study, and back.

`skeleton` makes the levels from the keys alone. `find_places` then keeps each column in the highest
level where it is constant, as a patient's sex is, though the file repeats it for every visit.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import polars as pl

from sosie.arrays import Floats, Ints, differs
from sosie.disclosure.floors import FLOORS
from sosie.errors import InputError
from sosie.table.columns.schema import Column, Table
from sosie.table.linked.keys import KeyColumns
from sosie.table.linked.links import Link, Tables, rows_in_parent
from sosie.table.linked.study import Level, Place, Study, are_slips, count_people, side_by_side
from sosie.table.source import Source


class Part(NamedTuple):
    """The `rows` of a table that make one `level`, under the level `parent`."""

    level: int
    parent: int
    rows: Ints
    places: tuple[Place, ...] = ()
    """Of each column of the table."""


class Numbering(NamedTuple):
    """The column `name` counts from `start`, anew for each row of the levels `within` and, if
    `kind` names a column, for each of its labels. It follows the order of the rows if it
    `is_timed`, and else that of the numbers that were drawn."""

    name: str
    start: int
    within: tuple[int, ...]
    kind: str | None
    is_timed: bool


@dataclass(frozen=True, eq=False, repr=False)
class Member:
    """One of the user's tables.

    A row hangs from another table by the first of `links` that it has, so the table may have
    several `parts`, such as the tests within a stay and those outside any. Or else `groups` has,
    from the people down, the columns whose values make each level above it. `keys` gives the
    levels that each key column numbers.
    """

    name: str
    title: str
    source: Source
    links: tuple[Link, ...] = ()
    groups: tuple[tuple[str, ...], ...] = ()
    keys: Mapping[str, tuple[int, ...]] = field(default_factory=dict)
    parts: tuple[Part, ...] = ()
    sequences: tuple[Numbering, ...] = ()

    @property
    def levels(self) -> tuple[int, ...]:
        return tuple(part.level for part in self.parts)

    @property
    def person_keys(self) -> list[str]:
        return [name for name, levels in self.keys.items() if levels == (0,)]

    @property
    def placed(self) -> list[tuple[Column, Place]]:
        """Each kept column, with each place where it is kept."""
        columns = self.source.table.columns
        return [pair for part in self.parts for pair in zip(columns, part.places, strict=True)]

    def above(self, study: Study, levels: Sequence[int] = (0,)) -> Ints:
        """For each row of `table`, its row among those of these levels, or -1. By default, its
        person."""
        starts = np.cumsum([0, *(len(study.levels[i].owner) for i in levels)])
        found = [np.full(len(study.levels[own].owner), -1) for own in self.levels]
        for rows, own in zip(found, self.levels, strict=True):
            for i in set(levels) & set(study.lineage(own)):
                rows[:] = starts[levels.index(i)] + study.above(own, i)
        return np.concatenate(found)

    def as_given(self, values: Ints) -> Ints:
        """From the order of a skeleton's `table` into that of the user's."""
        return values[np.argsort(np.concatenate([part.rows for part in self.parts]))]

    def table(self, study: Study) -> Table:
        """The kept columns, as the user has them, with the rows of one part after another."""
        columns, values = [], []
        for j, own in enumerate(self.source.table.columns):
            kept = [
                (study.column(p.places[j]), study.values(p.places[j], p.level)) for p in self.parts
            ]
            labels = tuple(dict.fromkeys(label for each, _ in kept for label in each.labels))
            columns.append(column := replace(own, labels=labels))
            values.append(np.concatenate([in_codes_of(column, *pair) for pair in kept]))
        return Table(tuple(columns), np.array(values).reshape(len(columns), len(self.above(study))))


def skeleton(
    members: Sequence[Member], keys: Tables, first: Ints | None
) -> tuple[list[Member], Study]:
    """The members with the rows of their parts, and the levels, with no columns yet.

    Members that already have parts keep their levels. `first`, if given, has the first row of the
    person of each row of the first table.
    """
    levels: list[Level] = []
    found: dict[str, Member] = {}

    def add(name: str, parent: int, owner: Ints) -> int:
        levels.append(Level(name, Table((), np.empty((0, len(owner)))), parent, owner))
        return len(levels) - 1

    tops = [member for member in members if not member.links]
    if tops[0].groups:
        person = _numbered([(keys[m.name], m.groups[0]) for m in tops]) if first is None else first
        person = np.unique(person, return_inverse=True)[1]
        add("people", 0, np.arange(person.max() + 1))
    else:
        person = np.arange(keys[tops[0].name].rows)
    ends = np.cumsum([keys[member.name].rows for member in tops])
    for member, owner in zip(tops, np.split(person, ends[:-1]), strict=True):
        parent = 0
        if len(member.groups) > 1:
            inner = _numbered([(keys[member.name], member.groups[1])])
            _, rows, inner = np.unique(inner, return_index=True, return_inverse=True)
            parent, owner = add(member.groups[1][0], 0, owner[rows]), inner
        places = member.parts[0].places if member.parts else ()
        part = Part(add(member.name, parent, owner), parent, np.arange(len(owner)), places)
        found[member.name] = replace(member, parts=(part,))
    for member in members[len(tops) :]:
        named = [
            _named_by(member, link, keys, found, Study(tuple(levels))) for link in member.links
        ]
        places_under = {part.parent: part.places for part in member.parts}
        above, owner = _nearest(member, named, keys)
        parts: list[Part] = []
        for parent in places_under or np.unique(above)[::-1].tolist():
            rows = np.flatnonzero(above == parent)
            name = f"{member.name} under {levels[parent].name}" if parts else member.name
            level = add(name, parent, owner[rows])
            parts.append(Part(level, parent, rows, places_under.get(parent, ())))
        found[member.name] = replace(member, parts=tuple(parts))
        _refuse_conflicts(found[member.name], named, Study(tuple(levels)))
    return list(found.values()), Study(tuple(levels))


_Named = dict[int, Ints]
"""By level, the row there that each row of a table names, or -1."""


def _named_by(
    member: Member, link: Link, keys: Tables, found: Mapping[str, Member], study: Study
) -> _Named:
    rows, parent = rows_in_parent(keys[member.name], link, keys[link.parent]), found[link.parent]
    if link.to_person:
        return {0: np.where(rows < 0, -1, parent.above(study)[rows])}
    return {
        part.level: np.where(np.isin(rows, part.rows), np.searchsorted(part.rows, rows), -1)
        for part in parent.parts
    }


def _nearest(member: Member, named: Sequence[_Named], keys: Tables) -> tuple[Ints, Ints]:
    """For each row, the level of the nearest row that it names, and that row."""
    level, owner = np.full((2, keys[member.name].rows), -1)
    for i, rows in (pair for each in named for pair in each.items()):
        if not member.parts or any(part.parent == i for part in member.parts):
            here = (level < 0) & (rows >= 0)
            level[here], owner[here] = i, rows[here]
    if (level < 0).any():
        column, parent = member.links[-1].columns[-1], keys[member.links[-1].parent].title
        raise InputError(
            f"In {member.title}, {column!r} is empty or not in {parent} in row "
            f"{level.argmin() + 1:,} below the header. Add the missing rows to {parent}, or "
            "remove the orphans."
        )
    return level, owner


def _refuse_conflicts(member: Member, named: Sequence[_Named], study: Study) -> None:
    """The patient of a test must be the patient of its stay."""
    for link, each in zip(member.links, named, strict=True):
        for i, rows in each.items():
            implied = member.as_given(member.above(study, (i,)))
            if ((rows != implied) & (rows >= 0) & (implied >= 0)).any():
                raise InputError(
                    f"In {member.title}, {link.columns[0]!r} and {member.links[0].columns[-1]!r} "
                    "point to different people in some rows. Correct those rows."
                )


def _numbered(parts: list[tuple[KeyColumns, tuple[str, ...]]]) -> Ints:
    """One number for each distinct key, over the rows of these tables one after another."""
    for keys, names in parts:
        if len(names) == 1 and keys(*names).null_count():
            cause = (
                f"In {keys.title}, the key {names[0]!r} is missing in some rows, so they could be "
                "anybody's. Fill it in, or remove those rows. If it is no key,"
            )
            raise InputError(
                f'{cause} set person = false and role = "keep" for it in a --schema file.',
                on_page=f"{cause} say so under Columns.",
            )
    frames = [pl.DataFrame({str(j): keys(n) for j, n in enumerate(ns)}) for keys, ns in parts]
    rows = pl.concat(frames)
    return rows.with_row_index().select(pl.col("index").min().over(rows.columns))[:, 0].to_numpy()


def find_places(members: Sequence[Member], study: Study) -> tuple[list[Member], Study]:
    """Keep each column in the highest level in whose rows it does not vary."""
    placed = []
    for member in members:
        parts = []
        for part in member.parts:
            study, places = _place(study, part.level, member.source.table.take(part.rows))
            parts.append(part._replace(places=places))
        placed.append(replace(member, parts=tuple(parts)))
    for i, level in enumerate(study.levels):
        keys = dict.fromkeys(key for m in members for key, own in m.keys.items() if i in own)
        study = study.with_level(i, replace(level, keys=tuple(keys)))
    return placed, _with_numbering(placed, study)


def _place(study: Study, i: int, table: Table) -> tuple[Study, tuple[Place, ...]]:
    """The study with a table of the rows of level i, and where its columns went."""
    places = dict[int, Place]()
    for owner in dict.fromkeys(column.owner for column in table.columns):
        parts = [j for j, column in enumerate(table.columns) if column.owner == owner]
        cell = table.select(parts)
        if (same := _same_above(study, i, cell)) is None:
            home = _home(study, i, cell.values)
            width = len(study.levels[home].table.columns)
            same = [Place(home, width + n) for n in range(len(parts))]
            study = _with_columns(study, i, home, cell)
        places |= dict(zip(parts, same, strict=True))
    return study, tuple(places[j] for j in sorted(places))


def _with_numbering(members: Sequence[Member], study: Study) -> Study:
    """With the parts of a link that are values, as the number of a stay within its patient is."""
    by_name = {member.name: member for member in members}
    for link in (member.links[0] for member in members if member.links):
        parent = by_name[link.parent]
        for i in parent.levels:
            if own := [p.column for c, p in parent.placed if c.owner in link.keys and p.level == i]:
                study = study.with_level(i, replace(study.levels[i], numbered_by=tuple(own)))
    return study


def filled(members: Sequence[Member], study: Study, tables: Sequence[Table]) -> Study:
    """A skeleton with the values of other tables, in the places that the members' own have."""
    for member, table in zip(members, tables, strict=True):
        for part in member.parts:
            for j, place in sorted(enumerate(part.places), key=lambda pair: pair[1]):
                if place.column == len(study.levels[place.level].table.columns):
                    cell = table.select([j]).take(part.rows)
                    study = _with_columns(study, part.level, place.level, cell)
    return study


def _same_above(study: Study, i: int, cell: Table) -> list[Place] | None:
    """Where a table higher up has these very columns, as a visit may repeat its patient's sex."""
    above = {study.column(place).name: place for place in study.places(i) if place.level != i}
    places = [above[name] for name in cell.names if name in above]
    if len(places) < len(cell.columns):
        return None
    for column, values, place in zip(cell.columns, cell.values, places, strict=True):
        theirs = study.values(place, i)
        if column.is_label != study.column(place).is_label:
            return None
        if differs(in_codes_of(study.column(place), column, values), theirs).any():
            return None
    return places


def in_codes_of(wanted: Column, column: Column, values: Floats) -> Floats:
    """The values under another column's list of labels; -1 for a label that it lacks."""
    if not column.is_label or column.labels == wanted.labels:
        return values
    codes = {label: code for code, label in enumerate(wanted.labels)}
    recoded = np.array([*(codes.get(label, -1) for label in column.labels), np.nan])
    return recoded[np.nan_to_num(values, nan=len(column.labels)).astype(np.int64)]


def _home(study: Study, i: int, values: Floats) -> int:
    """A few people's slips do not make a column vary: their first value counts."""
    person, home = study.above(i), i
    usual = np.sort(values, axis=1)[:, [values.shape[1] // 2]]
    is_constant = count_people(person, differs(values, usual).sum(axis=0) > 0) < FLOORS.show
    for ancestor in reversed(study.lineage(i)[:-1]):
        _, first, group = np.unique(
            study.above(i, ancestor), return_index=True, return_inverse=True
        )
        changed = count_people(person, differs(values, values[:, first[group]]).sum(axis=0) > 0)
        several = count_people(person, first[group] != np.arange(len(group)))
        if not are_slips(changed, several) or (home != i and several < FLOORS.show):
            break
        if is_constant and len(first) < len(study.levels[ancestor].owner):
            # Up there, a column that is the same for nearly all would only repeat who has rows.
            break
        home = ancestor
    return home


def _with_columns(study: Study, i: int, home: int, cell: Table) -> Study:
    level = study.levels[home]
    rows, first = np.unique(study.above(i, home), return_index=True)
    values = np.full((len(cell.columns), len(level.owner)), np.nan)
    values[:, rows] = cell.values[:, first]
    below = (j for j in range(len(study.levels)) if home in study.lineage(j))
    taken = {study.column(place).name for j in below for place in study.places(j)}
    prefix = "" if taken.isdisjoint(cell.names) else f"{study.levels[i].name}: "
    columns = tuple(
        replace(
            column,
            name=prefix + column.name,
            part_of=column.part_of and prefix + column.part_of,
            has_missing=bool(np.isnan(own).any()),
        )
        for column, own in zip(cell.columns, values, strict=True)
    )
    return study.with_level(
        home, replace(level, table=side_by_side(level.table, Table(columns, values)))
    )
