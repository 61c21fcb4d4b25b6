"""Refuse tables in which the unit that would be protected is not one whole person.

If visits hang from a table of doctors, say, every floor would count doctors, and one patient who
saw ten of them would pass for ten people.
"""

import shlex
from collections.abc import Sequence
from itertools import product

import numpy as np

from sosie.arrays import Floats, Ints
from sosie.disclosure.floors import FLOORS
from sosie.errors import InputError
from sosie.table.columns import headings
from sosie.table.columns.choices import Choices
from sosie.table.columns.identifiers.signs import find_sign
from sosie.table.columns.people.different_people import is_institution
from sosie.table.columns.people.groupings import are_many
from sosie.table.columns.people.histories import too_many_repeats
from sosie.table.columns.people.persons import find_persons, numbers_within
from sosie.table.columns.people.traits import find_traits
from sosie.table.files.read import Input
from sosie.table.linked.keys import KEYS_ON_PAGE, is_bare, names_a_person
from sosie.table.linked.members import Member
from sosie.table.linked.study import Study, holders_of
from sosie.table.source import Source


def refuse_split_people(
    member: Member, given: Input, choices: Choices, members: Sequence[Member], study: Study
) -> None:
    """A person whose rows lie under many of the protected units would count as many people."""
    if member.levels == (0,):
        return
    unit = member.as_given(member.above(study))
    keys = [name for each in members for name in each.person_keys]
    # Under a key that names a person, the values need not be searched for another.
    search = not any(names_a_person(key) or is_bare(key) for key in keys)
    others = [r for r in given.readings if r.column.name not in member.keys]
    signs = {r.column.name: s for r in others if (s := find_sign(r.column, r.values))}
    declared = {name: c.person for name, c in choices.columns.items() if c.person is not None}
    if not others or not (signs or search or declared):
        return
    declared = {name: said for name, said in declared.items() if name not in member.keys}
    persons = find_persons(given.readings, signs, declared, search=search)
    found = dict(persons.keys)
    if persons.histories and too_many_repeats(persons.histories.first):
        found[persons.histories.shown_by[0]] = persons.histories.first.astype(np.float64)
    for name, values in found.items():
        if _is_split(values, unit) and not numbers_within(values, unit):
            by = repr(keys[0]) if keys else f"row of {members[0].title}"
            cause = (
                f"In {member.title}, {name!r} seems to be the person, but one person's rows lie "
                f"under more than one {by}, by which the tables would be protected."
            )
            raise InputError(
                f"{cause} If all tables have the person's key, name it with --person. "
                "Leave out a table about others, "
                "such as doctors or drugs, or set public = true for it under [tables.NAME] in a "
                f"--schema file. If {name!r} is no person, set person = false for it there.",
                on_page=f"{cause} {KEYS_ON_PAGE}",
            )


def refuse_things(members: Sequence[Member], study: Study, choices: Choices) -> None:
    """Rows that hang from a list of drugs may be one person's, though no column says whose.

    So the unit must show that it is a person or a household, unless the user has named it.
    """
    keys = [name for each in members for name in each.person_keys]
    own_choices = [choices.of(member.name).columns for member in members]
    said = any(name in own and own[name].person for own in own_choices for name in keys)
    if said or not keys or not any(level.position.any() for level in study.levels[1:]):
        return
    top = members[0]
    names = [*keys, *([top.name] if top.levels == (0,) else [])]
    names += [headings.words(name).removesuffix("s") for name in names]
    if any(names_a_person(name) or headings.named(name, headings.HOUSEHOLD) for name in names):
        return
    traits = (headings.SEX, headings.AGE, headings.BIRTH)
    has_traits = any(headings.named(name, *traits) for name in study.levels[0].table.names)
    is_thing = any(headings.named(name, headings.GROUP, headings.DESCRIPTION) for name in names)
    if is_thing or not (has_traits or all(map(is_bare, keys))):
        cause = (
            f"The tables would be protected by {keys[0]!r} in {top.title}, but nothing shows that "
            "it stands for a person."
        )
        raise InputError(
            f"{cause} If each person's rows all have one {keys[0]!r}, say so with "
            f"--person {shlex.quote(keys[0])}. Otherwise name the person's key with --person, and "
            "leave out a table about others, such as drugs, or set public = true for it under "
            "[tables.NAME] in a --schema file.",
            on_page=f"{cause} {KEYS_ON_PAGE}",
        )


def household_around(given: Input, source: Source) -> str | None:
    """The household, if what looks like the person's key only numbers the members of each."""
    named = {reading.column.name: reading.values for reading in given.readings}
    lines = [named[key] for key in source.repeated if key in source.persons]
    homes = (name for name in named if headings.named(name, headings.HOUSEHOLD))
    return next((h for h in homes if any(numbers_within(v, named[h]) for v in lines)), None)


def refuse_restarting_numbers(given: Input, source: Source) -> None:
    """A key that starts anew in each centre would join strangers into one history.

    They are not told apart unasked, since one person taken for two would be protected less.
    """
    if not (keys := [key for key in source.repeated if key in source.persons]):
        return
    traits, names = find_traits(given.readings), [r.column.name for r in given.readings]
    centres = [j for j in range(len(names)) if is_institution(traits, j)]
    for key, j in product(keys, centres):
        number, centre = (given.readings[i].values for i in (names.index(key), j))
        rows = np.lexsort([centre, number])
        same, step = np.diff(number[rows]) == 0, np.diff(centre[rows])
        across, within = (
            traits.likeness((rows[1:][pairs], rows[:-1][pairs]))
            for pairs in (same & (step > 0), same & (step == 0))
        )
        if across.refutes and not within.refutes:
            cause = (
                f"{key!r} seems to start anew in each {names[j]!r}, between which its rows differ "
                "in sex or age. Join the two columns into one key or,"
            )
            raise InputError(
                f"{cause} if each row is another person, set person = false for {key!r} in a "
                f"--schema file. If its rows do belong together, give --person {shlex.quote(key)}.",
                on_page=f"{cause} under Columns, say whether {key!r} is a person's key.",
            )


def _is_split(person: Floats, unit: Ints) -> bool:
    """A few couples who share an address do not count."""
    units = holders_of(person, unit)[1]
    if not len(units):
        return False
    return 2 * int(units.max()) >= FLOORS.show or are_many(int(np.sum(units - 1)), int(units.sum()))
