"""Refuse tables whose links would protect somebody else than their people, such as doctors."""

from collections.abc import Sequence

import numpy as np

from sosie.arrays import Floats, Ints
from sosie.disclosure.floors import FEW_PEOPLE
from sosie.errors import InputError
from sosie.table.columns import headings
from sosie.table.columns.choices import Choices
from sosie.table.columns.histories import are_many
from sosie.table.columns.identifiers import find_sign
from sosie.table.columns.persons import find_persons, numbers_within
from sosie.table.files.read import Input
from sosie.table.linked.layout import Member
from sosie.table.linked.study import Study, holders_of

_OF_A_PERSON = (headings.PERSON_ID, headings.PERSON_NUMBER, headings.PERSON, headings.BARE_KEY)


def refuse_spread(
    member: Member, given: Input, choices: Choices, members: Sequence[Member], study: Study
) -> None:
    """A person whose rows lie under many of the protected units would count as many people."""
    if not member.level:
        return
    unit = study.above(member.level)
    keys = [name for each in members for name, level in each.keys.items() if level == 0]
    # Under a key that names a person, the values need not be searched for another.
    search = not any(p.search(headings.words(key)) for key in keys for p in _OF_A_PERSON)
    others = [r for r in given.readings if r.column.name not in member.keys]
    signs = {r.column.name: s for r in others if (s := find_sign(r.column, r.values))}
    declared = {name: c.person for name, c in choices.columns.items() if c.person is not None}
    if not others or not (signs or search or declared):
        return
    declared = {name: said for name, said in declared.items() if name not in member.keys}
    persons = find_persons(given.readings, signs, declared, search=search)
    found = dict(persons.keys)
    if persons.histories:
        found[persons.histories.shown_by[0]] = persons.histories.first.astype(np.float64)
    for name, values in found.items():
        if _is_spread(values, unit) and not numbers_within(values, unit):
            by = repr(keys[0]) if keys else f"row of {members[0].title}"
            raise InputError(
                f"In {member.title}, {name!r} seems to be the person, but one person's rows lie "
                f"under more than one {by}, by which the tables would be protected. If all tables "
                "have the person's key, name it with --person. Leave out a table about others, "
                "such as doctors or drugs, or set public = true for it under [tables.NAME] in a "
                f"--schema file. If {name!r} is no person, set person = false for it there."
            )


def _is_spread(person: Floats, unit: Ints) -> bool:
    """A few couples who share an address do not count."""
    units = holders_of(person, unit)[1]
    if not len(units):
        return False
    return 2 * int(units.max()) >= FEW_PEOPLE or are_many(int(np.sum(units - 1)), int(units.sum()))
