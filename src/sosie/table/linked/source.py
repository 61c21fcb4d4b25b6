"""Read one table in which people repeat, or several that are linked, as a study.

The steps are: find the links, refuse what would protect the wrong unit or pass people on as public,
make the levels, place the columns in them, and find each level's time, sequences and totals.
"""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from sosie.arrays import Ints
from sosie.errors import InputError, did_you_mean
from sosie.notes import Note
from sosie.phrases import listed
from sosie.table.columns.choices import Choice, Choices
from sosie.table.columns.form import ColumnForm, Form
from sosie.table.columns.limits import MOST_CELLS
from sosie.table.columns.options import ReadOptions
from sosie.table.columns.people.groupings import are_many
from sosie.table.columns.people.histories import first_rows, too_many_repeats
from sosie.table.columns.schema import Column, Schema, Table
from sosie.table.files.read import Input, read_input
from sosie.table.linked.description import describe_member
from sosie.table.linked.inputs import Given, several_tables
from sosie.table.linked.keys import KeyColumns, is_bare
from sosie.table.linked.links import Link, Links, Tables, find_links
from sosie.table.linked.members import Member, find_places, skeleton
from sosie.table.linked.person_keys import other_names_of_key, person_in_each, refuse_row_numbers
from sosie.table.linked.profiles import Profiles, choose_measures, make_profiles
from sosie.table.linked.protected_unit import (
    household_around,
    refuse_restarting_numbers,
    refuse_split_people,
    refuse_things,
)
from sosie.table.linked.public import as_stored, codes_of_public, refuse_people, refuse_references
from sosie.table.linked.sequences import with_sequences
from sosie.table.linked.study import Place, Study, one_row_per_person
from sosie.table.linked.timing import check_declared, with_timing
from sosie.table.linked.totals import find_totals
from sosie.table.source import (
    MIN_ROWS,
    Source,
    assign_roles,
    assign_roles_by,
    count_repeaters,
    one_row_each,
    repeats_note,
    require_columns,
    without_references,
)

MOST_TABLES = 30
"""Every pair of tables is searched for links. A judgement that leaves room for a trial's export."""
MOST_COLUMNS = 200
"""Of one table, that vary within a person. Each gets a model that looks at all the others."""


@dataclass(frozen=True, eq=False)
class LinkedSource(Source):
    """`table` has one row for each person. `public` holds the tables that are about nobody.

    `given` has all the tables as the user gave them, or none if that was a single table.
    """

    table: Profiles
    members: tuple[Member, ...] = field(kw_only=True, repr=False)
    public: Mapping[str, Input] = field(kw_only=True, repr=False)
    given: Mapping[str, Given] = field(kw_only=True, repr=False)

    @property
    def sources(self) -> tuple[Source, ...]:
        return tuple(member.source for member in self.members)

    @property
    def file_names(self) -> dict[str, bool]:
        return {given.file_name: name in self.public for name, given in self.given.items()}

    @property
    def names_in_study(self) -> list[tuple[str, str]]:
        placed = (pair for member in self.members for pair in member.placed)
        return [(column.owner, self.table.study.column(place).owner) for column, place in placed]

    @property
    def repeated_by(self) -> tuple[str, ...]:
        return next(iter(self.members[0].groups), ())

    def one_row_per_person(
        self, people: Table, rng: np.random.Generator
    ) -> list[tuple[str | None, Table, Form]]:
        found = []
        for member in self.members:
            rows = one_row_per_person(member.above(people.study), rng)
            table = member.table(people.study).take(rows)
            found.append((member.name if self.given else None, table, member.source.form))
        return found


def load_people(source: object, options: ReadOptions, choices: Choices) -> Source:
    """Read a table or several. Where people have many rows, the result is a `LinkedSource`."""
    return one_row_each(load_any(source, options, choices))


def load_any(source: object, options: ReadOptions, choices: Choices) -> Source:
    """As `load_people`, but a flat table keeps the few rows that repeat somebody."""
    if given := several_tables(source, options):
        return _load_several(given, choices)
    read = read_input(source, choices.applied_to(options))
    whole = assign_roles(read, choices)
    if not too_many_repeats(whole.first) or not whole.table.columns:
        return whole if options.lenient else require_columns(whole)
    check_size(whole.table.values.size)
    is_declared = any(choice.person for choice in choices.columns.values())
    home = None if is_declared else household_around(read, whole)
    if home and home not in choices.not_persons:
        whole = assign_roles(read, choices := choices.with_person(home))
    elif not (is_declared or options.lenient):
        refuse_restarting_numbers(read, whole)
    name = Given.of(source, options).name if isinstance(source, str | os.PathLike) else "table"
    keys = KeyColumns("the table", read.readings, name)
    member, first = _top(keys, whole)
    members, study = skeleton([member], {name: keys}, first)
    if study.people < MIN_ROWS and not options.lenient:
        cause = (
            f"By {listed(map(repr, member.groups[0][:4]))}, the table has {study.people} people, "
            f"which is too few. Give at least {MIN_ROWS}."
        )
        raise InputError(
            f"{cause} If that only numbers the members of a group, such as "
            "a household, name the group's key with --person; if all rows are different people, "
            "set person = false for it in a --schema file.",
            on_page=f"{cause} Or say under Columns which column is a person's key, and which not.",
        )
    return _as_source(members, study, choices, {}, {})


def check_size(cells: int) -> None:
    if cells > MOST_CELLS:
        raise InputError(
            f"People with several rows are synthesized in memory, up to {MOST_CELLS:,} cells in "
            "all. Give a random part of the people, with all their rows, or fewer columns."
        )


def _load_several(given: Mapping[str, Given], choices: Choices) -> LinkedSource:
    if len(given) > MOST_TABLES:
        raise InputError(f"{len(given)} tables are too many. Give at most {MOST_TABLES}.")
    for name in choices.tables.keys() - given.keys():
        advice = did_you_mean(name, given, "Correct or remove it.")
        raise InputError(f"The schema names table {name!r}, which was not given. {advice}")
    is_public = {name for name, choice in choices.tables.items() if choice.public}
    as_it_is = Choices(tables={n: replace(own, columns={}) for n, own in choices.tables.items()})
    public = {name: given[name].read(as_it_is) for name in given if name in is_public}
    read: dict[str, Input] = {}
    for name in (name for name in given if name not in public):
        read[name] = given[name].read(choices)
        check_size(sum(len(r.values) for each in read.values() for r in each.readings))
    if not read:
        raise InputError("The schema makes every table public. Give a table about people.")
    keys, lists = (
        {
            name: KeyColumns(given[name].title, own.readings, name, choices)
            for name, own in tables.items()
        }
        for tables in (read, public)
    )
    _check_names(choices, keys | lists)
    for own in lists.values():
        refuse_people(own, keys)
    said = {name: choices.columns.get(name, Choice()) for name in other_names_of_key(keys)}
    choices = _also(choices, {name: replace(own, person=True) for name, own in said.items()})
    keys = {name: replace(own, choices=choices) for name, own in keys.items()}
    links, codes = find_links(keys), codes_of_public(lists, keys, choices)
    refuse_row_numbers(keys, links)
    for name, own in keys.items():
        if own_codes := {column: codes[column] for column in codes if column in own.readings}:
            read[name] = given[name].read(_also(choices, own_codes))
    choices = _also(choices, codes)
    keys = {name: replace(own, choices=choices) for name, own in keys.items()}
    members, first = _tops(read, keys, links)
    if not any(own.declared for own in keys.values()):
        for member in members:
            refuse_restarting_numbers(read[member.name], member.source)
    members, study = skeleton(members + _below(members, links, keys), keys, first)
    members = _with_roles(members, study, read, keys)
    for member in members:
        refuse_split_people(member, read[member.name], keys[member.name].said, members, study)
    for own in lists.values():
        refuse_references(own, members, keys)
    public = {name: as_stored(own, given[name], as_it_is) for name, own in public.items()}
    found = _as_source(members, study, choices, public, given)
    refuse_things(found.members, found.table.study, choices)
    return found


def _also(choices: Choices, columns: Mapping[str, Choice]) -> Choices:
    return replace(choices, columns={**choices.columns, **columns})


def _check_names(choices: Choices, tables: Tables) -> None:
    replace(choices, tables={}).check_names([n for own in tables.values() for n in own.readings])
    for name, own in tables.items():
        try:
            Choices(tables=choices.tables).of(name).check_names(own.readings)
        except InputError as error:
            raise error.within(own.title) from None


def _below(tops: Sequence[Member], links: Links, keys: Tables) -> list[Member]:
    """The tables that hang from another, the smallest first, but each after its parent."""
    # Where the people have no table, a row may still name its person.
    to_person = [Link(top.name, (k,), (k,), True) for top in tops for k in top.person_keys]
    done = {top.name: top for top in tops}
    while ready := [n for n, own in links.items() if n not in done and own[0].parent in done]:
        own = keys[min(ready, key=lambda name: keys[name].rows)]
        held = [k for k in to_person if k.keys[0] in own.readings and not is_bare(k.keys[0])]
        done[own.name] = Member(own.name, own.title, tops[0].source, (*links[own.name], *held))
    return [*done.values()][len(tops) :]


def _tops(
    read: Mapping[str, Input], keys: Tables, links: Links
) -> tuple[list[Member], Ints | None]:
    """The tables that hang from no other, and the people of the rows if there is only one."""
    tops = {name: own for name, own in keys.items() if not links[name]}
    if len(tops) == 1:
        (top,), every = tops.values(), [link for own in links.values() for link in own]
        declared = {n for own in keys.values() for n, c in own.said.columns.items() if c.person}
        if stray := declared.difference(top.readings, *(link.columns for link in every)):
            raise InputError(
                f"{stray.pop()!r} cannot be the person: {top.title}, from which the other "
                "tables hang, lacks it. Add the column there."
            )
        key = next((link.keys[0] for link in every if link.parent == top.name), None)
        member, first = _top(top, assign_roles(read[top.name], top.said.with_person(key)))
        return [member], first
    members = []
    for name, key in sorted(person_in_each(tops).items(), key=lambda pair: keys[pair[0]].rows):
        source = assign_roles(read[name], keys[name].said.with_person(key), search=False)
        members.append(Member(name, keys[name].title, source, (), ((key,),), {key: (0,)}))
    return members, None


def _top(keys: KeyColumns, source: Source) -> tuple[Member, Ints | None]:
    """A table of people; or of rows, under the people and perhaps a finer key within them."""
    member = Member(keys.name, keys.title, source)
    if not too_many_repeats(source.first):
        return member, None
    sizes = {k: keys(k).drop_nulls().n_unique() for k in source.repeated if k in source.persons}
    if not sizes:
        assert source.histories
        return replace(member, groups=(source.histories.columns,)), source.first
    widest, finest = (pick(sizes, key=lambda key: sizes[key]) for pick in (min, max))
    if keys(widest).null_count():
        # Left to the key alone, which refuses it.
        return replace(member, groups=((widest,),)), None
    first = first_rows([source.first, keys(widest).rank("dense").to_numpy()], keys.rows)
    is_nested = not keys(finest).null_count() and are_many(keys.repeats(finest), keys.rows)
    is_finer = finest != widest and sizes[finest] > len(np.unique(first))
    names = [widest, finest] if is_nested and is_finer else [widest]
    levels = {name: (i,) for i, name in enumerate(names)}
    return replace(member, groups=tuple((name,) for name in names), keys=levels), first


def _with_roles(
    members: Sequence[Member], study: Study, read: Mapping[str, Input], keys: Tables
) -> list[Member]:
    """Each table's key columns and, now that its people are known, the roles of the others."""
    numbered = {member.name: dict(member.keys) for member in members}
    levels = {member.name: member.levels for member in members}
    for member in members:
        for link in member.links:
            for column, key in zip(link.columns, link.keys, strict=True):
                # The number of a visit within its person is a value like any other.
                is_key = key in numbered[link.parent] or keys[link.parent].is_named_as_key(key)
                if is_key or len(link.keys) == 1:
                    theirs = numbered[link.parent].setdefault(key, levels[link.parent])
                    numbered[member.name][column] = theirs
    found = []
    for member in members:
        own, source = numbered[member.name], member.source
        if member.links or not own.keys() <= set(source.identifiers):
            said, person = keys[member.name].said, member.as_given(member.above(study))
            source = assign_roles_by(read[member.name], said, own, person)
        found.append(replace(member, source=source, keys=own))
    sources = without_references([m.source for m in found], [keys[m.name].said for m in found])
    return [replace(member, source=own) for member, own in zip(found, sources, strict=True)]


def _as_source(
    members: Sequence[Member],
    study: Study,
    choices: Choices,
    public: Mapping[str, Input],
    given: Mapping[str, Given],
) -> LinkedSource:
    for member in members:
        for key in member.keys.keys() & set(member.source.table.names):
            raise InputError(
                f"The schema keeps {key!r}, but it is the key of {member.title}, and keys are made "
                'up. Give it role = "invent", or person = false if its rows are different people.',
                on_page=f"{key!r} is the key of {member.title}, and keys are always made up. If "
                "its rows are different people, say so first, under More.",
            )
    linking = {name for m in members for link in m.links for name in (*link.columns, *link.keys)}
    members = [with_sequences(m, study, linking, choices.of(m.name)) for m in members]
    members, study = find_places(members, study)
    top, notes = members[0], []
    if len(members) > 1 and top.groups and not study.levels[top.levels[0]].table.columns:
        raise InputError(
            f"In {top.title}, the key {top.groups[0][0]!r} is repeated. Give each row its own."
        )
    for level in study.levels[1:]:
        if len(level.table.columns) > MOST_COLUMNS:
            raise InputError(
                f"Over {MOST_COLUMNS} columns of {level.name!r} vary within a person. Give fewer."
            )
    said = _by_place(members, choices)
    study = with_timing(study, said)
    for member in members:
        check_declared(study, choices.of(member.name))
    if top.levels == (0,) and top.source.repeated:
        study = study.take(np.unique(top.source.first))
        dropped = top.source.table.rows - study.people
        notes.append(repeats_note(top.source.repeated, dropped, count_repeaters(top.source.first)))
    table = make_profiles(study, choose_measures(study))
    # Only now, so that the real totals stay as they are.
    table = replace(table, study=(study := find_totals(members, study)))
    forms = dict.fromkeys(table.names, ColumnForm(pl.Float64()))
    left_out: dict[str, Column] = {}
    for n, member in enumerate(members):
        before = members[:n] if given else None
        notes.append(describe_member(member, study, choices.of(member.name), before))
        notes += (n for n in member.source.notes if n.column not in member.keys)
        made_up = {*member.keys, *(each.name for each in member.sequences)}
        left_out |= {c.name: c for c in member.source.schema.left_out if c.name not in made_up}
    notes += (
        Note("public", f"Passed {given[name].title} through unchanged, as the schema asks.")
        for name in public
    )
    return LinkedSource(
        Schema((*table.columns, *left_out.values()), choices.rules),
        table,
        Form(forms, ",", top.source.form.origin),
        tuple(dict.fromkeys(notes)),
        (),
        {},
        (),
        (),
        (),
        np.arange(table.rows),
        np.arange(table.rows),
        members=tuple(members),
        public=public,
        given=given,
    )


def _by_place(members: Sequence[Member], choices: Choices) -> dict[Place, Choice]:
    """What each table's schema says of its columns, wherever in the study they came to lie."""
    found = {}
    for member in members:
        said = choices.of(member.name).columns
        for name, place in ((column.name, place) for column, place in member.placed):
            if name in said and (said[name].time, said[name].end) != (None, None):
                found[place] = said[name]
    return found
