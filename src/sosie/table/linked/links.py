"""Find which table hangs from which, by the names and the values of their columns."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from sosie.arrays import Ints
from sosie.errors import InputError, did_you_mean
from sosie.table.columns import headings
from sosie.table.columns.choices import Choice, Choices, TableChoice
from sosie.table.columns.composite.parts import join_parts
from sosie.table.columns.form import Form, Origin, Reading
from sosie.table.columns.identifiers.signs import find_sign
from sosie.table.columns.people.groupings import are_many
from sosie.table.columns.schema import Kind, Table
from sosie.table.columns.typed import write_text
from sosie.table.linked.key_values import MOST

KEYS_ON_PAGE = (
    "Under Columns, say which column is a person's key and which is not, or tick a table that is "
    "about nobody."
)
_PERSON_NAMES = (headings.PERSON_ID, headings.PERSON_NUMBER, headings.PERSON)


class Keys:
    """The columns of one table as keys: texts that are equal however each file spells them."""

    def __init__(self, title: str, readings: Sequence[Reading], name: str = "") -> None:
        self.name = name
        self.title, self.readings = title, {r.column.name: r for r in readings}
        self._texts: dict[str, pl.Series] = {}

    @cached_property
    def rows(self) -> int:
        return len(next(iter(self.readings.values())).values)

    def __call__(self, *names: str) -> pl.Series:
        for name in set(names) - self._texts.keys():
            self._texts[name] = _as_key(self.readings[name])
        columns = pl.DataFrame({str(j): self._texts[name] for j, name in enumerate(names)})
        return columns.select(pl.concat_str(pl.all(), separator="\0")).to_series()

    def repeats(self, *names: str) -> int:
        known = self(*names).drop_nulls()
        return len(known) - known.n_unique()

    @cached_property
    def named_after_people(self) -> list[str]:
        return [name for name in self.readings if names_a_person(name)]

    def is_named_as_key(self, name: str) -> bool:
        reading = self.readings[name]
        sign = find_sign(reading.column, reading.values)
        return bool(sign or headings.KEY.search(headings.words(name)))

    def could_be_key(self, name: str) -> bool:
        """Whether it tells nearly all rows apart. The few that it does not are then an error."""
        reading = self.readings[name]
        if reading.column.kind not in (Kind.LABEL, Kind.WHOLE):
            return False
        return 2 * self(name).null_count() < self.rows and not are_many(
            self.repeats(name), self.rows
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


Links = dict[str, list[Link]]
"""By the name of the table that has them."""


def find_links(tables: Mapping[str, Keys], choices: Choices) -> Links:
    """Each table's links, the one to its nearest parent first.

    The surest are taken first. One that would close a loop is only a reference, as a patient's
    first stay is.
    """
    links: Links = {name: [] for name in tables}
    found = [(name, link) for name in tables for link in links_of(name, tables, choices)]
    for name, link in sorted(found, key=lambda pair: _doubts(pair[0], pair[1], tables, choices)):
        if name not in _above(link.parent, links):
            if not _pairs_strangers(name, link, links, tables, choices):
                links[name].append(link)
        elif _is_declared(name, choices):
            raise InputError(
                f"The schema makes the tables hang from each other in a cycle, through {name!r}. "
                "Correct its parent."
            )
    for name in sorted(tables, key=lambda name: len(_above(name, links))):
        links[name] = _in_one_line(name, links, tables)
    for name in tables:
        links[name] = [*_by_two_columns(name, links, tables, choices), *links[name]]
    return links


def declared_in(table: Keys, choices: Choices) -> list[str]:
    """The table's columns that the user has declared to be a person's key.

    An entry for `id` holds in every table, but beside another key it is the rows' own number.
    """
    said = choices.of(table.name).columns
    names = [name for name in table.readings if said.get(name, Choice()).person]
    return [name for name in names if not is_bare(name)] or names


def share_among(values: pl.Series, others: pl.Series) -> float:
    """The share of the distinct values that are among the others."""
    return _share_of_rows(values.unique(), others)


def _share_of_rows(values: pl.Series, others: pl.Series) -> float:
    return int(values.is_in(others.implode()).sum()) / max(values.count(), 1)


def rows_in_parent(child: Keys, link: Link, parent: Keys) -> Ints:
    """For each row of the child, the row that it refers to, or -1 if there is none."""
    keys, held = parent(*link.keys), child(*link.columns)
    if keys.null_count() or (parent.repeats(*link.keys) and not link.to_person):
        fault = "missing in some rows" if keys.null_count() else "repeated"
        raise InputError(
            f"In {parent.title}, the key {link.keys[-1]!r} is {fault}. Give each row its own."
        )
    first = keys.arg_unique()
    return held.replace_strict(keys[first], first, default=-1, return_dtype=pl.Int64).to_numpy()


def links_of(name: str, tables: Mapping[str, Keys], choices: Choices) -> list[Link]:
    """All that one table may refer to, each judged by itself."""
    child = tables[name]
    if _is_declared(name, choices):
        return [_declared(name, choices.tables[name], tables)]
    found = []
    for other, parent in tables.items():
        pairs = _declared_pairs(child, parent, choices)[:1]
        for column in child.readings:
            keys = [key for key in parent.readings if _may_refer(column, other, key)]
            keys = [key for key in keys if _is_link(child, column, parent, key)]
            keys.sort(key=lambda key: (-share_among(child(column), parent(key)), key != column))
            pairs += [(column, key) for key in keys[:1]]
        found += [Link(other, (column,), (key,)) for column, key in pairs if other != name]
    # A table that names its parents has a bare `id` for its own rows.
    own = [key for key in declared_in(child, choices) if child.repeats(key)]
    named = [link for link in found if link.columns[0] in own or not is_bare(link.columns[0])]
    return named or found


def _is_declared(name: str, choices: Choices) -> bool:
    return bool(choices.tables.get(name, TableChoice()).parent)


def _declared_pairs(child: Keys, parent: Keys, choices: Choices) -> list[tuple[str, str]]:
    """Two columns that are both declared to be the person's key are one, whatever their names."""
    own, theirs = declared_in(child, choices), declared_in(parent, choices)
    if set(own) & set(theirs):
        return []
    pairs = [(column, key) for column in own for key in theirs if parent.could_be_key(key)]
    return sorted(pairs, key=lambda pair: -share_among(child(pair[0]), parent(pair[1])))


def _declared(name: str, said: TableChoice, tables: Mapping[str, Keys]) -> Link:
    parent = said.parent or ""
    if parent not in tables:
        advice = did_you_mean(parent, tables, "Give the name of a table about people.")
        raise InputError(f"The schema gives table {name!r} the parent {parent!r}. {advice}")
    link = Link(parent, said.link, said.key or said.link)
    for table, columns in ((name, link.columns), (parent, link.keys)):
        for column in set(columns) - tables[table].readings.keys():
            raise InputError(
                f"The schema links by {column!r}, which {tables[table].title} lacks. Correct it."
            )
    return link


def _is_link(child: Keys, column: str, parent: Keys, key: str) -> bool:
    """A column named as a key on both sides may be a link even if its rows are all orphans."""
    if child is parent or not parent.could_be_key(key) or not child(column).count():
        return False
    are_named = parent.is_named_as_key(key) and child.is_named_as_key(column)
    return are_named or _share_of_rows(child(column), parent(key)) > MOST


def _may_refer(column: str, table: str, key: str) -> bool:
    """
    >>> [_may_refer(column, "Patients", "id") for column in ("ID", "patient_id", "patient", "age")]
    [True, True, True, False]
    """
    own, stem = _plain(column), _plain(table).removesuffix("s")
    stems = (stem, stem + "s", stem.removesuffix("e"))
    names = [form for s in stems for form in (s + _plain(key), _plain(key) + s)]
    return own == _plain(key) or own in names or (own in stems and is_bare(key))


def is_bare(name: str) -> bool:
    return bool(headings.BARE_KEY.search(headings.words(name)))


def names_a_person(name: str) -> bool:
    words = headings.words(name)
    return any(p.search(words) for p in _PERSON_NAMES) and not headings.QUANTITY.search(words)


def named_as_sequence(name: str) -> bool:
    """
    >>> [named_as_sequence(name) for name in ("AESEQ", "seq_num", "Sequence", "sequelae")]
    [True, True, True, False]
    """
    return any(word.endswith(("seq", "sequence")) for word in headings.words(name).split())


def _plain(name: str) -> str:
    return "".join(filter(str.isalnum, name.casefold()))


def _doubts(
    name: str, link: Link, tables: Mapping[str, Keys], choices: Choices
) -> tuple[float, ...]:
    """What speaks against a link, the weightiest first."""
    child, parent = tables[name], tables[link.parent]
    column, key = link.columns[0], link.keys[0]
    numbered = [own for own in tables.values() if key in own.readings and not own.repeats(key)]
    return (
        not _is_declared(name, choices),
        len(numbered) * _may_number_rows(child, link, parent, choices),
        not parent.is_named_as_key(key),
        not are_many(child.repeats(column), child.rows),
        parent.repeats(key) > 0,
        -share_among(child(column), parent(key)),
        not names_a_person(link.parent.removesuffix("s")),
        not _may_refer(column, link.parent, "id"),
        list(tables).index(link.parent),
    )


def _may_number_rows(child: Keys, link: Link, parent: Keys, choices: Choices) -> bool:
    """Whether both have a value for each row under one heading, which is not a person's key."""
    key = link.keys[0]
    is_personal = names_a_person(key) or (key in declared_in(child, choices) and not is_bare(key))
    is_own = link.columns == link.keys and not (child.repeats(key) or parent.repeats(key))
    return is_own and not (is_personal or _is_declared(child.name, choices))


def _pairs_strangers(
    name: str, link: Link, links: Links, tables: Mapping[str, Keys], choices: Choices
) -> bool:
    """Whether the link only joins row 1 to row 1, by what surer keys say of those rows."""
    child, parent = tables[name], tables[link.parent]
    if not _may_number_rows(child, link, parent, choices):
        return False
    shared = [([n], [n]) for n in child.named_after_people if n in parent.readings]
    theirs = {each.parent: [*each.columns] for each in links[link.parent]}
    shared += [([*k.columns], theirs[k.parent]) for k in links[name] if k.parent in theirs]
    if not shared:
        return not _above(name, links).isdisjoint(_above(link.parent, links))
    pairs = ((child(*link.columns, *own), parent(*link.keys, *other)) for own, other in shared)
    return any(_share_of_rows(*pair) <= MOST for pair in pairs)


def _above(name: str, links: Links) -> set[str]:
    """The table, and all from which it hangs."""
    found = [name]
    for each in found:
        found.extend({link.parent for link in links[each]} - set(found))
    return set(found)


def _in_one_line(name: str, links: Links, tables: Mapping[str, Keys]) -> list[Link]:
    """The links to one parent and to tables above it, upwards. Any other is only a reference."""
    found, repeats = {}, {}
    for link in links[name]:
        keys = tables[link.parent](*link.keys)
        found[link] = tables[name](*link.columns).is_in(keys.implode()).sum()
        repeats[link] = tables[link.parent].repeats(*link.keys) > 0
    own = [link for link in found if found[link]] or links[name]
    # Tables that all hold the people's key hang from the people, not from each other.
    by_column: dict[tuple[str, ...], Link] = {}
    for link in sorted(own, key=lambda k: (repeats[k], -found[k], len(_above(k.parent, links)))):
        by_column.setdefault(link.columns, link)
    by_parent: dict[str, Link] = {}
    for link in sorted(by_column.values(), key=lambda link: -len(_above(link.parent, links))):
        by_parent.setdefault(link.parent, link)
    own = list(by_parent.values())
    for other in own[1:]:
        if _above(other.parent, links).isdisjoint(_above(own[0].parent, links)):
            raise _two_parents(tables, name, own[0], other)
    return [link for link in own if link.parent in _above(own[0].parent, links)]


def _by_two_columns(
    name: str, links: Links, tables: Mapping[str, Keys], choices: Choices
) -> Iterator[Link]:
    """A link to a sibling whose rows are numbered within each parent, as a person's stays are."""
    child = tables[name]
    if _is_declared(name, choices):
        return
    own = _upward(child, links[name], choices)
    for other, sibling in tables.items():
        theirs = _upward(sibling, links[other], choices)
        if other == name or not own or not theirs or theirs.parent != own.parent:
            continue
        are_declared = declared_in(child, choices) and declared_in(sibling, choices)
        if not own.parent and own != theirs and not are_declared:
            continue
        for column in (c for c in child.readings if c in sibling.readings and c not in own.columns):
            link = Link(other, (*own.columns, column), (*theirs.columns, column))
            if sibling.repeats(*theirs.columns) and not sibling.repeats(*link.keys):
                keys, held = sibling(*link.keys), child(*link.columns)
                is_own = named_as_sequence(column) and not child.repeats(*link.columns)
                if _share_of_rows(held, keys) == 1 and not (keys.null_count() or is_own):
                    yield link
                    return


def _upward(table: Keys, links: Sequence[Link], choices: Choices) -> Link | None:
    """The link to the table's parent. Without one, that to the people, who have no table."""
    if links:
        return links[0]
    denied = choices.of(table.name).not_persons
    names = [name for name in table.readings if name not in denied]
    found = declared_in(table, choices) or [
        n for n in names if headings.PERSON_ID.search(headings.words(n)) or is_bare(n)
    ]
    return Link("", (found[0],), (found[0],)) if found else None


def _two_parents(tables: Mapping[str, Keys], name: str, one: Link, other: Link) -> InputError:
    cause = (
        f"{tables[name].title} hangs from both {tables[one.parent].title}, by {one.columns[0]!r}, "
        f"and {tables[other.parent].title}, by {other.columns[0]!r}. If one is about no person, "
        "such as a list of drugs,"
    )
    return InputError(
        f"{cause} set public = true for it under [tables.NAME] in a --schema file; "
        "otherwise leave it out.",
        on_page=f"{cause} tick that under Columns; otherwise give the tables without it.",
    )


def _as_key(reading: Reading) -> pl.Series:
    column, values, form = reading.column, reading.values, reading.form
    if form.layout:
        parts = reading.simple
        table, joined = join_parts(
            Table(tuple(r.column for r in parts), np.array([r.values for r in parts])),
            Form({r.column.name: r.form for r in parts}, ",", Origin("polars", {})),
        )
        column, values, form = table.columns[0], table.values[0], joined.columns[column.name]
    if not column.is_label:
        return pl.Series(values).fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    labels = pl.Series(column.labels, dtype=pl.String)
    plain = labels.str.to_lowercase().str.replace(r"^0+(\d+)$", "${1}")
    if plain.n_unique() == len(labels):
        return plain.gather(pl.Series(values).fill_nan(None).cast(pl.UInt32))
    return write_text(column, values, form)
