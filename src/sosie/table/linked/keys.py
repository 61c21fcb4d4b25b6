"""Describe a table's columns as possible keys: their names, their uniqueness and their overlap.

From these, `links` and `person_keys` decide how tables join and which key is the person.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import polars as pl

from sosie.table.columns import headings
from sosie.table.columns.choices import Choices, TableChoice
from sosie.table.columns.composite.parts import join_parts
from sosie.table.columns.form import Form, Origin, Reading
from sosie.table.columns.identifiers.signs import find_sign
from sosie.table.columns.people.groupings import are_many
from sosie.table.columns.schema import Kind, Table
from sosie.table.columns.typed import write_text

KEYS_ON_PAGE = (
    "Under Columns, say which column is a person's key and which is not, or tick a table that is "
    "about nobody."
)
_PERSON_NAMES = (headings.PERSON_ID, headings.PERSON_NUMBER, headings.PERSON)


@dataclass(frozen=True, eq=False, repr=False)
class KeyColumns:
    """The `columns` of the table `name`, which messages call `title`, under the user's `choices`.

    Called with names of columns, it gives one text for each row. Two tables give the same text for
    the same key, whatever letter case and leading zeros each file has.
    """

    title: str
    columns: Iterable[Reading]
    name: str = ""
    choices: Choices = field(default_factory=Choices)
    _texts: dict[str, pl.Series] = field(default_factory=dict)

    def __call__(self, *names: str) -> pl.Series:
        for name in set(names) - self._texts.keys():
            self._texts[name] = _as_key(self.readings[name])
        columns = pl.DataFrame({str(j): self._texts[name] for j, name in enumerate(names)})
        return columns.select(pl.concat_str(pl.all(), separator="\0")).to_series()

    @cached_property
    def readings(self) -> dict[str, Reading]:
        return {reading.column.name: reading for reading in self.columns}

    @property
    def rows(self) -> int:
        return len(next(iter(self.readings.values())).values)

    @cached_property
    def said(self) -> Choices:
        """What the schema says of this table's columns."""
        own = self.choices.of(self.name)
        return replace(own, columns={n: own.columns[n] for n in self.readings if n in own.columns})

    @property
    def entry(self) -> TableChoice:
        """What it says of the table as a whole, such as its parent."""
        return self.choices.tables.get(self.name, TableChoice())

    @cached_property
    def declared(self) -> list[str]:
        """The columns that the user has declared to be a person's key.

        An entry for `id` holds in every table, but beside another key it is the rows' own number.
        """
        names = [name for name, choice in self.said.columns.items() if choice.person]
        return [name for name in names if not is_bare(name)] or names

    @cached_property
    def named_after_people(self) -> list[str]:
        return [name for name in self.readings if names_a_person(name)]

    def repeats(self, *names: str) -> int:
        known = self(*names).drop_nulls()
        return len(known) - known.n_unique()

    def is_named_as_key(self, name: str) -> bool:
        reading = self.readings[name]
        sign = find_sign(reading.column, reading.values)
        return bool(sign) or headings.named(name, headings.KEY)

    def holds_codes(self, name: str) -> bool:
        return self.readings[name].column.kind in (Kind.LABEL, Kind.WHOLE)

    def could_be_key(self, name: str) -> bool:
        """Whether it tells nearly all rows apart. The few that it does not are then an error."""
        is_filled = self.holds_codes(name) and 2 * self(name).null_count() < self.rows
        return is_filled and not are_many(self.repeats(name), self.rows)


def share_of_rows(values: pl.Series, others: pl.Series) -> float:
    """The share of the known values that are among the others."""
    return int(values.is_in(others.implode()).sum()) / max(values.count(), 1)


def share_among(values: pl.Series, others: pl.Series) -> float:
    """The same, with each distinct value counted once."""
    return share_of_rows(values.unique(), others)


def overlaps(one: pl.Series, other: pl.Series) -> list[float]:
    """The share of each column's distinct values that the other has too, the smaller first."""
    return sorted([share_among(one, other), share_among(other, one)])


def is_bare(name: str) -> bool:
    """Whether the name is one such as `id`, which does not say of what it is the key."""
    return headings.named(name, headings.BARE_KEY)


def names_a_person(name: str) -> bool:
    return headings.named(name, *_PERSON_NAMES) and not headings.named(name, headings.QUANTITY)


def named_as_sequence(name: str) -> bool:
    """
    >>> [named_as_sequence(name) for name in ("AESEQ", "seq_num", "Sequence", "sequelae")]
    [True, True, True, False]
    """
    return any(word.endswith(("seq", "sequence")) for word in headings.words(name).split())


def _as_key(reading: Reading) -> pl.Series:
    column, values, form = reading.column, reading.values, reading.form
    if form.layout:
        table, joined = join_parts(*as_table([reading], ",", Origin("polars", {})))
        column, values, form = table.columns[0], table.values[0], joined.columns[column.name]
    if not column.is_label:
        return pl.Series(values).fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    labels = pl.Series(column.labels, dtype=pl.String)
    plain = labels.str.to_lowercase().str.replace(r"^0+(\d+)$", "${1}")
    if plain.n_unique() == len(labels):
        return plain.gather(pl.Series(values).fill_nan(None).cast(pl.UInt32))
    return write_text(column, values, form)


def as_table(readings: Iterable[Reading], separator: str, origin: Origin) -> tuple[Table, Form]:
    """Columns as they were read, with nothing left out."""
    parts = [part for reading in readings for part in reading.simple]
    table = Table(tuple(part.column for part in parts), np.array([part.values for part in parts]))
    return table, Form({part.column.name: part.form for part in parts}, separator, origin)
