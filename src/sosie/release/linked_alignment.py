"""What `alignment` does for one table, for linked tables or people with several rows."""

from dataclasses import replace

import numpy as np

from sosie.arrays import differs
from sosie.disclosure.floors import FLOORS
from sosie.errors import InputError
from sosie.release.alignment import Aligned, align, read_like, take_column
from sosie.table import ReadOptions, Table
from sosie.table.columns.choices import Choices
from sosie.table.columns.form import Reading
from sosie.table.columns.schema import Kind
from sosie.table.linked.inputs import Given, several_tables
from sosie.table.linked.keys import KeyColumns
from sosie.table.linked.members import Member, filled, in_codes_of, skeleton
from sosie.table.linked.profiles import make_profiles
from sosie.table.linked.source import LinkedSource
from sosie.table.linked.study import Study


def load_study_beside(
    original: LinkedSource,
    like: Table,
    other: object,
    role: str,
    options: ReadOptions,
    choices: Choices,
) -> Aligned:
    """`like` is the original's table, or one already aligned with it.

    A column that varies where the original's does not is among the `unknown` ones, since the
    attacks see only each person's first value of it.
    """
    given = _tables(original, other, role, options)
    keys, parts = {}, []
    for member in original.members:
        own = given[member.name]
        where = f"{role}'s {own.title}" if original.given else role
        readings = read_like(member.source, own.table, where, own.options_under(choices))
        named = {name: take_column(dict(readings), name) for name in _key_columns(member)}
        if lacking := [name for name, reading in named.items() if reading is None]:
            raise InputError(f"The {where} lacks {lacking[0]!r}. Give it the original's columns.")
        found = [replace(r, column=replace(r.column, name=n)) for n, r in named.items() if r]
        keys[member.name] = KeyColumns(f"the {where}", found or list(readings.values()))
        # Keys that count from one are the release's own, however often each is repeated.
        readings |= {
            r.column.name: replace(r, values=np.unique(r.values))
            for name, r in named.items()
            if r and name in member.keys
        }
        for name in {each.name for each in member.sequences} - set(member.source.table.names):
            _pass_over_numbers(readings, name, member)
        parts.append(align(member.source, member.table(like.study).columns, readings, where))
    tables, unknown = [p.table for p in parts], [text for p in parts for text in p.unknown]
    members, study = skeleton(original.members, keys, None)
    study = filled(members, study, tables)
    for member, table in zip(members, tables, strict=True):
        seen = member.table(study)
        seen = seen.take(member.as_given(np.arange(seen.rows)))
        for j, column in enumerate(table.columns):
            values = in_codes_of(seen.columns[j], column, table.values[j])
            if differs(values, seen.values[j]).sum() >= FLOORS.show:
                unknown.append(
                    f"In the {role}, {column.name!r} varies where the original has one value, "
                    "such as within a person, so nothing shows what its other values give away. "
                    "Give it one value there."
                )
    levels = zip(study.levels, like.study.levels, strict=True)
    # Its totals are judged as they stand, whatever its rows add up to.
    study = Study(tuple(replace(b, table=a.table, owner=a.owner, totals=()) for a, b in levels))
    made = make_profiles(study.in_order(), original.table.measures)
    identifiers = tuple(count for part in parts for count in part.identifiers)
    return Aligned(made, tuple(unknown), identifiers, sum(part.rare_texts for part in parts))


def _pass_over_numbers(readings: dict[str, Reading], name: str, member: Member) -> None:
    """Take out a sequence number that was set aside, unless it holds more than small numbers."""
    (real,) = (r.values for r in member.source.left_out if r.column.name == name)
    if own := take_column(readings, name):
        is_small = np.fmax.reduce(own.values) <= max(real.max(), len(own.values))
        if own.column.kind is not Kind.WHOLE or not is_small:
            readings[name] = own


def _key_columns(member: Member) -> list[str]:
    groups = (*member.groups, *(link.columns for link in member.links))
    return list(dict.fromkeys([*member.keys, *(name for names in groups for name in names)]))


def _tables(
    original: LinkedSource, other: object, role: str, options: ReadOptions
) -> dict[str, Given]:
    given = several_tables(other, options)
    if not original.given and not given:
        return {original.members[0].name: Given.of(other, options, role)}
    for member in original.members:
        if member.name not in given:
            raise InputError(
                f"The {role} lacks the table {member.name!r}. Give it as the original is given: "
                "one file, or a folder with files of the same names."
            )
    if extra := given.keys() - original.given.keys():
        raise InputError(
            f"The {role} has a table {min(extra)!r}, which the original lacks. Take it out."
        )
    return given
