"""Find the person's key in linked tables that have no table of people, or name the key in
different ways. Where the user must say which it is, the refusal suggests the columns."""

import shlex
from collections.abc import Iterator
from itertools import permutations

from sosie.disclosure.floors import FLOORS
from sosie.errors import InputError
from sosie.table.columns import headings
from sosie.table.columns.thresholds import NEARLY_ALL
from sosie.table.linked.key_values import Spellings, range_alike
from sosie.table.linked.keys import (
    KEYS_ON_PAGE,
    KeyColumns,
    is_bare,
    overlaps,
    share_among,
)
from sosie.table.linked.links import Links, Tables


def other_names_of_key(tables: Tables) -> Iterator[str]:
    """One declared key is enough, where another table plainly has it under a name of its own."""
    for one, other in permutations(tables.values(), 2):
        yield from filter(None, (_counterpart(one, key, other) for key in one.declared))


def person_in_each(tables: Tables) -> dict[str, str]:
    """The person's key in each of several tables that hang from none."""
    first, *others = every = tables.values()
    shared = [name for name in first.readings if all(name in other.readings for other in others)]
    declared = [table.declared for table in every if table.declared]
    found = [name for name in shared if declared and all(name in own for own in declared)]
    if not found and len(declared) == len(tables):
        keys = {name: _coarsest(table, table.declared) for name, table in tables.items()}
        _require_overlap(tables, keys)
        return keys
    denied = {column for table in every for column in table.said.not_persons}
    found = found or [n for n in shared if n not in denied and first.is_named_as_key(n)]
    if not found:
        raise _nothing_in_common(first, min(others, key=lambda other: _share_a_key(first, other)))
    return dict.fromkeys(tables, _coarsest(first, found))


def refuse_row_numbers(tables: Tables, links: Links) -> None:
    """A database gives each table an `id` from 1. They agree, but another column is the link."""
    for name, link in ((name, own[0]) for name, own in links.items() if own):
        ends = [(tables[name], link.columns[0]), (tables[link.parent], link.keys[0])]
        if tables[name].entry.parent or not all(is_bare(k) and t.could_be_key(k) for t, k in ends):
            continue
        for (one, key), (other, its_key) in permutations(ends):
            are_alike = one.rows == other.rows and share_among(one(key), other(its_key)) == 1
            for column in other.readings:
                if _holds_keys(other, column, one, key, by_name=are_alike):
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


def _holds_keys(
    table: KeyColumns, column: str, parent: KeyColumns, key: str, *, by_name: bool
) -> bool:
    """Whether a column holds the keys, and is named after a person or ranges as the keys do."""
    is_other = headings.named(column, headings.BARE_KEY, headings.QUANTITY, headings.AGE)
    if is_other or column in (*parent.readings, *table.said.not_persons):
        return False
    if not table.holds_codes(column) or share_among(table(column), parent(key)) < NEARLY_ALL:
        return False
    if column in (*table.named_after_people, *table.declared):
        return True
    held, real = (Spellings(texts).serial for texts in (table(column), parent(key)))
    return not by_name and min(len(held), len(real)) >= FLOORS.show and range_alike(held, real)


def _coarsest(table: KeyColumns, keys: list[str]) -> str:
    return min(keys, key=lambda key: table(key).n_unique())


def _share_a_key(one: KeyColumns, other: KeyColumns) -> bool:
    return bool((one.declared and other.declared) or other.readings.keys() & one.named_after_people)


def _require_overlap(tables: Tables, keys: dict[str, str]) -> None:
    """Keys that are spelt differently, as 12 and P-12 are, would make two people of each one."""
    held = {name: tables[name](key) for name, key in keys.items()}
    for name, key in keys.items():
        if not any(share_among(held[name], held[other]) for other in held if other != name):
            raise InputError(
                f"In {tables[name].title}, {key!r} has no value in common with the person's key in "
                "the other tables. Spell the keys alike or, if the people are others, give the "
                "table by itself."
            )


def _nothing_in_common(one: KeyColumns, other: KeyColumns) -> InputError:
    """The refusal of two tables that are not linked, with the columns that seem to link them."""
    cause = f"{other.title} has no key in common with {one.title}."
    advice = "If each has the person's key under a name of its own, set person = true for both"
    on_page, short = KEYS_ON_PAGE, ""
    if pair := _likely_pair(one, other):
        cause += f" {pair[1]!r} in the first seems to be {pair[0]!r} in the second."
        advice = "If both are the person's key, set person = true for both"
        on_page = "If both are the person's key, say so under Columns to link them."
        if _counterpart(one, pair[0], other) == pair[1]:
            short = f", or give --person {shlex.quote(pair[0])}"
    return InputError(
        f"{cause} {advice} under [columns.NAME] in a --schema file{short}. If a table is about no "
        "person, set public = true for it under [tables.NAME].",
        on_page=f"{cause} {on_page}",
    )


def _counterpart(one: KeyColumns, key: str, other: KeyColumns) -> str | None:
    """The other table's only column that is named after a person, if it has the key's values."""
    named = [name for name in other.named_after_people if name not in other.said.not_persons]
    if other.declared or len(named) != 1 or set(one.named_after_people) - {key}:
        return None
    return named[0] if overlaps(one(key), other(named[0]))[1] > NEARLY_ALL else None


def _likely_pair(one: KeyColumns, other: KeyColumns) -> tuple[str, str] | None:
    """Small numbers are among anybody's keys, so half of each column must be in the other, unless
    both are named after a person."""
    ranks, named = {}, {*one.named_after_people, *other.named_after_people}
    own, theirs = (
        {n: t.is_named_as_key(n) for n in t.readings if t.holds_codes(n)} for t in (one, other)
    )
    for key, column in ((a, b) for a in own for b in theirs if own[a] or theirs[b]):
        shared = overlaps(one(key), other(column))[0]
        if shared > (0 if {key, column} <= named else 0.5):
            ranks[key, column] = len({key, column} & named), shared
    return max(ranks, key=lambda pair: ranks[pair], default=None)
