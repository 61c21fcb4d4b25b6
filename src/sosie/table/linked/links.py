"""Find which table hangs from which, by the names and the values of their columns."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from graphlib import CycleError, TopologicalSorter

import numpy as np
import polars as pl

from sosie.arrays import Ints
from sosie.errors import InputError, did_you_mean
from sosie.table.columns import headings
from sosie.table.columns.choices import Choice, Choices, TableChoice
from sosie.table.columns.form import Form, Origin, Reading
from sosie.table.columns.groupings import are_many
from sosie.table.columns.identifiers import find_sign
from sosie.table.columns.parts import join_parts
from sosie.table.columns.schema import Kind, Table
from sosie.table.columns.typed import write_text

KEYS_ON_PAGE = (
    "Under Columns, say which column is a person's key and which is not, or tick a table that is "
    "about nobody."
)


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
    """The `columns` of a table hold the values of the `keys` of its `parent`."""

    parent: str
    columns: tuple[str, ...]
    keys: tuple[str, ...]


def find_links(tables: Mapping[str, Keys], choices: Choices) -> dict[str, list[Link]]:
    """Each table's links, the one to its parent first. Parents come before their children."""
    links = {name: list(_links_of(name, tables, choices)) for name in tables}
    links = _without_upside_down(links, choices)
    _drop_mutual(links, tables)
    try:
        graph = {name: [link.parent for link in own] for name, own in links.items()}
        order = list(TopologicalSorter(graph).static_order())
    except CycleError as error:
        child, parent = error.args[1][1], error.args[1][0]
        column = next(link.columns[0] for link in links[child] if link.parent == parent)
        cause = (
            f"The tables refer to each other in a cycle, through {column!r} in "
            f"{tables[child].title}."
        )
        raise InputError(
            f"{cause} Give each table's parent, link and key under [tables.NAME] in a --schema "
            "file, or remove a column that points the wrong way.",
            on_page=f"{cause} Remove one of the columns that link them.",
        ) from None
    lineages: dict[str, list[str]] = {}
    for name in order:
        own = sorted(links[name], key=lambda link: -len(lineages[link.parent]))
        lineages[name] = [*lineages[own[0].parent], name] if own else [name]
        for other in own[1:]:
            if other.parent not in lineages[name] and other.columns != own[0].columns:
                raise _two_parents(tables, name, own[0], other)
        links[name] = own
    for name in order:
        links[name] = [*_by_two_columns(name, links, tables, choices), *links[name]]
    graph = {name: [link.parent for link in own] for name, own in links.items()}
    return {name: links[name] for name in TopologicalSorter(graph).static_order()}


def links_to(name: str, tables: Mapping[str, Keys]) -> list[Link]:
    """What one table refers to, by names and values alone."""
    return list(_links_of(name, tables, Choices()))


def declared_in(table: Keys, choices: Choices) -> list[str]:
    """The table's columns that the user has declared to be a person's key.

    An entry for `id` holds in every table, but beside another key it is the rows' own number.
    """
    said = choices.of(table.name).columns
    names = [name for name in table.readings if said.get(name, Choice()).person]
    return [name for name in names if not is_bare(name)] or names


def share_among(values: pl.Series, others: pl.Series) -> float:
    """The share of the distinct values that are among the others."""
    distinct = values.drop_nulls().unique()
    return int(distinct.is_in(others.implode()).sum()) / max(len(distinct), 1)


def rows_in_parent(child: Keys, link: Link, parent: Keys) -> Ints:
    """For each row of the child, the row that it refers to."""
    keys, held = parent(*link.keys), child(*link.columns)
    if parent.repeats(*link.keys) or keys.null_count():
        fault = "missing in some rows" if keys.null_count() else "repeated"
        raise InputError(
            f"In {parent.title}, the key {link.keys[-1]!r} is {fault}. Give each row its own."
        )
    rows = held.replace_strict(keys, np.arange(len(keys)), default=None, return_dtype=pl.Int64)
    if rows.null_count():
        raise InputError(
            f"In {child.title}, {link.columns[-1]!r} is empty or not in {parent.title} in row "
            f"{rows.is_null().arg_true()[0] + 1:,} below the header. Add the missing rows to "
            f"{parent.title}, or remove the orphans."
        )
    return rows.to_numpy()


def _links_of(name: str, tables: Mapping[str, Keys], choices: Choices) -> Iterator[Link]:
    child, said = tables[name], choices.tables.get(name, TableChoice())
    if said.parent:
        yield _declared(name, said, tables)
        return
    found = []
    for other, parent in tables.items():
        pairs = [
            (column, key)
            for column in child.readings
            for key in parent.readings
            if other != name and _may_refer(column, other, key) and parent.could_be_key(key)
        ]
        pairs = [(c, k) for c, k in pairs if _is_link(child, c, parent, k)]
        # `patient_id` says more than an `id` that both tables have.
        pairs.sort(
            key=lambda pair: (
                _plain(pair[0]) == _plain(pair[1]),
                not parent.is_named_as_key(pair[1]),
                _has_orphans(child(pair[0]), parent(pair[1])),
            )
        )
        pairs = [*_declared_pairs(child, parent, choices), *pairs]
        found += [Link(other, (column,), (key,)) for column, key in pairs[:1]]
    # A table that names its parents has a bare `id` for its own rows.
    own = [key for key in declared_in(child, choices) if child.repeats(key)]
    named = [link for link in found if link.columns[0] in own or not is_bare(link.columns[0])]
    yield from named or found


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
    """A column named as a key on both sides is a link even if its rows are all orphans."""
    if parent.is_named_as_key(key) and child.is_named_as_key(column):
        return True
    held = child(column).drop_nulls()
    return 10 * int(held.is_in(parent(key).implode()).sum()) > 9 * len(held)


def _has_orphans(held: pl.Series, keys: pl.Series) -> bool:
    return not held.drop_nulls().is_in(keys.implode()).all()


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


def _plain(name: str) -> str:
    return "".join(filter(str.isalnum, name.casefold()))


def _without_upside_down(
    links: Mapping[str, list[Link]], choices: Choices
) -> dict[str, list[Link]]:
    """A table does not hang from one that surer links put below it, though both have an `id`."""

    def sureness(name: str, link: Link) -> int:
        if choices.tables.get(name, TableChoice()).parent:
            return 2
        column = link.columns[0]
        return 0 if is_bare(column) else 1 + _may_refer(column, link.parent, link.keys[0])

    def is_upside_down(name: str, link: Link) -> bool:
        above, least = [link.parent], sureness(name, link)
        for each in above:
            surer = {up.parent for up in links[each] if sureness(each, up) > least}
            above.extend(surer - set(above))
        return name in above

    return {n: [link for link in own if not is_upside_down(n, link)] for n, own in links.items()}


def _drop_mutual(links: dict[str, list[Link]], tables: Mapping[str, Keys]) -> None:
    """Of two tables with one row for each key, the one with more keys, or the first, is parent."""
    names = list(tables)

    def rank(name: str, columns: tuple[str, ...]) -> tuple[int, int]:
        return tables[name](*columns).n_unique(), -names.index(name)

    def is_upward(name: str, link: Link) -> bool:
        back = [other for other in links[link.parent] if other.parent == name]
        if Link(name, link.keys, link.columns) in back:
            # The first table keeps its place if the other only adds a few orphans.
            (own, own_place), (other, place) = (
                rank(name, link.columns),
                rank(link.parent, link.keys),
            )
            return other > own if are_many(abs(other - own), max(own, other)) else place > own_place
        return not (back and is_bare(link.columns[0]))

    kept = {name: [link for link in own if is_upward(name, link)] for name, own in links.items()}
    for name, own in kept.items():
        # Tables that all hold the people's key hang from the people, not from each other.
        links[name] = [
            link
            for link in own
            if not any(other.columns == link.keys for other in kept[link.parent])
        ] or own


def _by_two_columns(
    name: str, links: Mapping[str, list[Link]], tables: Mapping[str, Keys], choices: Choices
) -> Iterator[Link]:
    """A link to a sibling whose rows are numbered within each parent, as a person's stays are."""
    child = tables[name]
    if choices.tables.get(name, TableChoice()).parent:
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
                keys = sibling(*link.keys)
                found = child(*link.columns).is_in(keys.implode()).fill_null(False)
                if found.all() and not keys.null_count():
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
