"""The person's key, where each table has another name for it."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import replace

from sosie.disclosure.floors import FLOORS
from sosie.errors import InputError
from sosie.table.columns import headings
from sosie.table.columns.choices import Choice, Choices
from sosie.table.columns.schema import Kind
from sosie.table.linked.key_values import MOST, Values, range_alike
from sosie.table.linked.links import KEYS_ON_PAGE, Keys, Links, declared_in, is_bare, share_among

_KINDS = (Kind.LABEL, Kind.WHOLE)


def with_partners(tables: Mapping[str, Keys], choices: Choices) -> Choices:
    """One declared key is enough, where another table plainly has it under a name of its own."""
    columns = dict(choices.columns)
    for one in tables.values():
        for key in declared_in(one, choices):
            for other in tables.values():
                if partner := _partner(one, key, other, choices):
                    columns[partner] = replace(columns.get(partner, Choice()), person=True)
    return replace(choices, columns=columns)


def person_in_each(tables: Mapping[str, Keys], choices: Choices) -> dict[str, str]:
    """The person's key in each of several tables that hang from none."""
    first, *others = tables.values()
    shared = [name for name in first.readings if all(name in other.readings for other in others)]
    declared = {name: declared_in(table, choices) for name, table in tables.items()}
    found = [
        name
        for name in shared
        if any(declared.values()) and all(name in own for own in declared.values() if own)
    ]
    if not found and all(declared.values()):
        keys = {name: _widest(tables[name], own) for name, own in declared.items()}
        _require_overlap([(tables[name], key) for name, key in keys.items()])
        return keys
    denied = {column for name in tables for column in choices.of(name).not_persons}
    found = found or [n for n in shared if n not in denied and first.is_named_as_key(n)]
    if not found:
        apart = (other for other in others if not _share_a_key(first, other, choices))
        raise _nothing_in_common(first, next(apart, others[0]), choices)
    return dict.fromkeys(tables, _widest(first, found))


def refuse_row_numbers(tables: Mapping[str, Keys], links: Links, choices: Choices) -> None:
    """A database gives each table an `id` from 1. They agree, but another column is the link."""
    for name, own in links.items():
        if not own or (name in choices.tables and choices.tables[name].parent):
            continue
        ends = [(tables[name], own[0].columns[0]), (tables[own[0].parent], own[0].keys[0])]
        if not all(is_bare(key) and table.could_be_key(key) for table, key in ends):
            continue
        for (one, key), (other, its_key) in (ends, ends[::-1]):
            are_alike = one.rows == other.rows and share_among(one(key), other(its_key)) == 1
            for column in other.readings:
                if _refers(other, column, one, key, choices, by_name=are_alike):
                    cause = (
                        f"{one.title} and {other.title} both have {key!r}, but {column!r} in the "
                        f"second seems to be {key!r} in the first."
                    )
                    raise InputError(
                        f"{cause} If both are the person's key, set person = true for both under "
                        f"[columns.NAME] in a --schema file. If {key!r} links the tables, set "
                        f"person = false for {column!r}.",
                        on_page=f"{cause} {KEYS_ON_PAGE}",
                    )


def _refers(
    table: Keys, column: str, parent: Keys, key: str, choices: Choices, *, by_name: bool
) -> bool:
    """Whether a column holds the keys, and is named after a person or ranges as the keys do."""
    if column in parent.readings or column in choices.of(table.name).not_persons or is_bare(column):
        return False
    if is_amount(column) or table.readings[column].column.kind not in _KINDS:
        return False
    if share_among(table(column), parent(key)) < MOST:
        return False
    if column in (*table.named_after_people, *declared_in(table, choices)):
        return True
    held, real = (Values(texts).serial for texts in (table(column), parent(key)))
    return not by_name and min(len(held), len(real)) >= FLOORS.show and range_alike(held, real)


def is_amount(name: str) -> bool:
    heading = headings.words(name)
    return any(pattern.search(heading) for pattern in (headings.QUANTITY, headings.AGE))


def _widest(table: Keys, keys: Sequence[str]) -> str:
    return min(keys, key=lambda key: table(key).n_unique())


def _share_a_key(one: Keys, other: Keys, choices: Choices) -> bool:
    are_declared = declared_in(one, choices) and declared_in(other, choices)
    return bool(are_declared) or any(n in other.readings for n in one.named_after_people)


def _require_overlap(keys: Sequence[tuple[Keys, str]]) -> None:
    """Keys that are spelt differently, as 12 and P-12 are, would make two people of each one."""
    for table, key in keys:
        if not any(_overlap(table, key, *other) for other in keys if other[0] is not table):
            raise InputError(
                f"In {table.title}, {key!r} has no value in common with the person's key in the "
                "other tables. Spell the keys alike or, if the people are others, give the table "
                "by itself."
            )


def _nothing_in_common(one: Keys, other: Keys, choices: Choices) -> InputError:
    """The refusal of two tables that are not linked, with the columns that seem to link them."""
    cause = f"{other.title} has no key in common with {one.title}."
    advice = "If each has the person's key under a name of its own, set person = true for both"
    on_page, short = KEYS_ON_PAGE, ""
    if pair := _likely_pair(one, other):
        cause += f" {pair[1]!r} in the first seems to be {pair[0]!r} in the second."
        advice = "If both are the person's key, set person = true for both"
        on_page = "If both are the person's key, say so under Columns to link them."
        if _partner(one, pair[0], other, choices) == pair[1]:
            short = f", or give --person {shlex.quote(pair[0])}"
    return InputError(
        f"{cause} {advice} under [columns.NAME] in a --schema file{short}. If a table is about no "
        "person, set public = true for it under [tables.NAME].",
        on_page=f"{cause} {on_page}",
    )


def _partner(one: Keys, key: str, other: Keys, choices: Choices) -> str | None:
    """The other table's only column that is named after a person, if it has the key's values."""
    named = [n for n in other.named_after_people if n not in choices.of(other.name).not_persons]
    if declared_in(other, choices) or len(named) != 1 or set(one.named_after_people) - {key}:
        return None
    return named[0] if _overlap(one, key, other, named[0]) > 0.9 else None


def _overlap(one: Keys, key: str, other: Keys, column: str) -> float:
    """The share of the values of either column that the other has too, whichever is larger."""
    return max(share_among(one(key), other(column)), share_among(other(column), one(key)))


def _likely_pair(one: Keys, other: Keys) -> tuple[str, str] | None:
    """Small numbers are among anybody's keys, so half of each column must be in the other, unless
    both are named after a person."""
    ranks, named = {}, {*one.named_after_people, *other.named_after_people}
    own, theirs = (
        {n: t.is_named_as_key(n) for n, r in t.readings.items() if r.column.kind in _KINDS}
        for t in (one, other)
    )
    for key, column in ((a, b) for a in own for b in theirs if own[a] or theirs[b]):
        shared = min(share_among(one(key), other(column)), share_among(other(column), one(key)))
        if shared > (0 if {key, column} <= named else 0.5):
            ranks[key, column] = len({key, column} & named), shared
    return max(ranks, key=lambda pair: ranks[pair], default=None)
