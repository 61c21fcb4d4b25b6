"""Find the foreign keys among several tables: which table hangs from which, and by what columns.

Every pair of columns that could be a link by name and values is a candidate. The surest are taken
first, so that the tables form a tree with the people at its root.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from sosie.arrays import Ints
from sosie.errors import InputError, did_you_mean
from sosie.table.columns import headings
from sosie.table.columns.people.groupings import are_many
from sosie.table.columns.thresholds import NEARLY_ALL
from sosie.table.linked.keys import (
    KeyColumns,
    is_bare,
    named_as_sequence,
    names_a_person,
    share_among,
    share_of_rows,
)


@dataclass(frozen=True)
class Link:
    """The `columns` of a table hold the values of the `keys` of its `parent`.

    One that leads `to_person` names only the person, of whom the parent may have several rows.
    """

    parent: str
    columns: tuple[str, ...]
    keys: tuple[str, ...]
    to_person: bool = False


Tables = Mapping[str, KeyColumns]
Links = dict[str, list[Link]]
"""By the name of the table that has them."""


def find_links(tables: Tables) -> Links:
    """Each table's links, the one to its nearest parent first.

    One that would close a loop is only a reference, as a patient's first stay is.
    """
    links: Links = {name: [] for name in tables}
    found = [(child, link) for child in tables.values() for link in candidate_links(child, tables)]
    for child, link in sorted(found, key=lambda pair: _doubts(pair[0], pair[1], tables)):
        if child.name not in _above(link.parent, links):
            if not _joins_row_numbers(child, link, tables[link.parent], links):
                links[child.name].append(link)
        elif child.entry.parent:
            raise InputError(
                "The schema makes the tables hang from each other in a cycle, through "
                f"{child.name!r}. Correct its parent."
            )
    for name in sorted(tables, key=lambda name: len(_above(name, links))):
        links[name] = _in_one_line(tables[name], links, tables)
    for name, child in tables.items():
        links[name] = [*_by_two_columns(child, links, tables), *links[name]]
    return links


def rows_in_parent(child: KeyColumns, link: Link, parent: KeyColumns) -> Ints:
    """For each row of the child, the row that it refers to, or -1 if there is none."""
    keys, held = parent(*link.keys), child(*link.columns)
    if keys.null_count() or (parent.repeats(*link.keys) and not link.to_person):
        fault = "missing in some rows" if keys.null_count() else "repeated"
        raise InputError(
            f"In {parent.title}, the key {link.keys[-1]!r} is {fault}. Give each row its own."
        )
    first = keys.arg_unique()
    return held.replace_strict(keys[first], first, default=-1, return_dtype=pl.Int64).to_numpy()


def candidate_links(child: KeyColumns, tables: Tables) -> list[Link]:
    """All that one table may refer to, each judged by itself."""
    if child.entry.parent:
        return [_declared(child, child.entry.parent, tables)]
    found = []
    for name, parent in ((name, other) for name, other in tables.items() if other is not child):
        # Two columns that are both declared to be the person's key are one, whatever their names.
        own = child.declared if set(child.declared).isdisjoint(parent.declared) else []
        choices = [[(c, key) for c in own for key in parent.declared if parent.could_be_key(key)]]
        for column in child.readings:
            choices.append(
                [(column, k) for k in parent.readings if _refers(child, column, parent, k)]
            )
        for pairs in filter(None, choices):
            shares = {(c, key): (share_among(child(c), parent(key)), c == key) for c, key in pairs}
            column, key = max(shares, key=shares.__getitem__)
            found.append(Link(name, (column,), (key,)))
    # A table that names its parents has a bare `id` for its own rows.
    own = [key for key in child.declared if child.repeats(key)]
    return [k for k in found if k.columns[0] in own or not is_bare(k.columns[0])] or found


def _declared(child: KeyColumns, parent: str, tables: Tables) -> Link:
    if parent not in tables:
        advice = did_you_mean(parent, tables, "Give the name of a table about people.")
        raise InputError(f"The schema gives table {child.name!r} the parent {parent!r}. {advice}")
    link = Link(parent, child.entry.link, child.entry.key or child.entry.link)
    for table, columns in ((child, link.columns), (tables[parent], link.keys)):
        for column in set(columns) - table.readings.keys():
            raise InputError(
                f"The schema links by {column!r}, which {table.title} lacks. Correct it."
            )
    return link


def _refers(child: KeyColumns, column: str, parent: KeyColumns, key: str) -> bool:
    """A column named as a key on both sides may be a link even if its rows are all orphans."""
    if not _is_named_after(column, parent.name, key) or not parent.could_be_key(key):
        return False
    if parent.is_named_as_key(key) and child.is_named_as_key(column):
        return child(column).count() > 0
    return share_of_rows(child(column), parent(key)) > NEARLY_ALL


def _is_named_after(column: str, table: str, key: str) -> bool:
    """
    >>> [_is_named_after(name, "Patients", "id") for name in ("ID", "patient_id", "patient", "age")]
    [True, True, True, False]
    """
    own, stem, theirs = ("".join(filter(str.isalnum, n.casefold())) for n in (column, table, key))
    stem = stem.removesuffix("s")
    stems = (stem, stem + "s", stem.removesuffix("e"))
    names = [form for s in stems for form in (s + theirs, theirs + s)]
    return own in (theirs, *names) or (own in stems and is_bare(key))


def _doubts(child: KeyColumns, link: Link, tables: Tables) -> tuple[float, ...]:
    """What speaks against a link, the weightiest first."""
    parent, column, key = tables[link.parent], link.columns[0], link.keys[0]
    numbered = [own for own in tables.values() if key in own.readings and not own.repeats(key)]
    return (
        not child.entry.parent,
        len(numbered) * _may_number_rows(child, link, parent),
        not parent.is_named_as_key(key),
        not are_many(child.repeats(column), child.rows),
        parent.repeats(key) > 0,
        -share_among(child(column), parent(key)),
        not names_a_person(link.parent.removesuffix("s")),
        not _is_named_after(column, link.parent, "id"),
        list(tables).index(link.parent),
    )


def _may_number_rows(child: KeyColumns, link: Link, parent: KeyColumns) -> bool:
    """Whether both have a value for each row under one heading, which is not a person's key."""
    key = link.keys[0]
    is_personal = names_a_person(key) or (key in child.declared and not is_bare(key))
    is_own = link.columns == link.keys and not (child.repeats(key) or parent.repeats(key))
    return is_own and not (is_personal or child.entry.parent)


def _joins_row_numbers(child: KeyColumns, link: Link, parent: KeyColumns, links: Links) -> bool:
    """Whether the link only joins row 1 to row 1, by what surer keys say of those rows."""
    if not _may_number_rows(child, link, parent):
        return False
    shared = [([n], [n]) for n in child.named_after_people if n in parent.readings]
    theirs = {each.parent: [*each.columns] for each in links[link.parent]}
    shared += [([*k.columns], theirs[k.parent]) for k in links[child.name] if k.parent in theirs]
    if not shared:
        return not _above(child.name, links).isdisjoint(_above(link.parent, links))
    pairs = ((child(*link.columns, *own), parent(*link.keys, *other)) for own, other in shared)
    return any(share_of_rows(*pair) <= NEARLY_ALL for pair in pairs)


def _above(name: str, links: Links) -> set[str]:
    """The table, and all from which it hangs."""
    found = [name]
    for each in found:
        found.extend({link.parent for link in links[each]} - set(found))
    return set(found)


def _in_one_line(child: KeyColumns, links: Links, tables: Tables) -> list[Link]:
    """The links to one parent and to tables above it, upwards. Any other is only a reference."""
    found = {
        k: share_of_rows(child(*k.columns), tables[k.parent](*k.keys)) for k in links[child.name]
    }
    above = {link: _above(link.parent, links) for link in found}

    def doubts(link: Link) -> tuple[float, ...]:
        return tables[link.parent].repeats(*link.keys) > 0, -found[link], len(above[link])

    # Tables that all hold the people's key hang from the people, not from each other.
    by_column: dict[tuple[str, ...], Link] = {}
    for link in sorted([link for link in found if found[link]] or found, key=doubts):
        by_column.setdefault(link.columns, link)
    by_parent: dict[str, Link] = {}
    for link in sorted(by_column.values(), key=lambda link: -len(above[link])):
        by_parent.setdefault(link.parent, link)
    own = list(by_parent.values())
    for other in (link for link in own if above[link].isdisjoint(above[own[0]])):
        both = (f"{tables[k.parent].title}, by {k.columns[0]!r}" for k in (own[0], other))
        cause = (
            f"{child.title} hangs from both {', and '.join(both)}. If one is about no person, "
            "such as a list of drugs,"
        )
        raise InputError(
            f"{cause} set public = true for it under [tables.NAME] in a --schema file; "
            "otherwise leave it out.",
            on_page=f"{cause} tick that under Columns; otherwise give the tables without it.",
        )
    return [link for link in own if link.parent in above[own[0]]]


def _by_two_columns(child: KeyColumns, links: Links, tables: Tables) -> Iterator[Link]:
    """A link to a sibling whose rows are numbered within each parent, as a person's stays are."""
    own = None if child.entry.parent else _upward(child, links[child.name])
    for name, sibling in tables.items():
        theirs = _upward(sibling, links[name])
        if sibling is child or not own or not theirs or theirs.parent != own.parent:
            continue
        if not (own.parent or own == theirs or (child.declared and sibling.declared)):
            continue
        for column in (c for c in child.readings if c in sibling.readings and c not in own.columns):
            link = Link(name, (*own.columns, column), (*theirs.columns, column))
            if sibling.repeats(*theirs.columns) and not sibling.repeats(*link.keys):
                keys, held = sibling(*link.keys), child(*link.columns)
                is_own = named_as_sequence(column) and not child.repeats(*link.columns)
                if share_of_rows(held, keys) == 1 and not (keys.null_count() or is_own):
                    yield link
                    return


def _upward(table: KeyColumns, links: Sequence[Link]) -> Link | None:
    """The link to the table's parent. Without one, that to the people, who have no table."""
    named = (n for n in table.readings if headings.named(n, headings.PERSON_ID, headings.BARE_KEY))
    keys = table.declared or [name for name in named if name not in table.said.not_persons]
    return next(iter([*links, *(Link("", (key,), (key,)) for key in keys)]), None)
