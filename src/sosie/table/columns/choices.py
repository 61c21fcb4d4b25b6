"""Read what a user decided in a schema file. Every later release must open each version."""

import datetime
import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from pathlib import Path
from typing import Any

from sosie.documents import read_toml
from sosie.errors import InputError, did_you_mean
from sosie.table.columns.options import ReadOptions
from sosie.table.columns.schema import Kind

VERSION = 2
"""The newest version. It added the `columns` and the `sheet` of one table among several."""
KINDS = (Kind.NUMBER, Kind.WHOLE, Kind.DATE, Kind.LABEL, Kind.OPTIONS)
WEIGHTS = (0.01, 100)
"""A judgement. At these weights a column already counts for nothing, or for everything."""

Bound = int | float | datetime.date
SchemaInput = str | os.PathLike[str] | Mapping[str, Any] | None


class Role(StrEnum):
    KEEP = "keep"
    DROP = "drop"
    INVENT = "invent"
    SURVEY_WEIGHT = "survey weight"


@dataclass(frozen=True)
class Choice:
    """About one column. `None` leaves the matter to sosie.

    `labels`, `min` and `max` are public knowledge, for the private method.
    """

    kind: Kind | None = None
    role: Role | None = None
    person: bool | None = None
    weight: float = 1.0
    parts: bool | None = None
    labels: tuple[str, ...] | None = None
    min: Bound | None = None
    max: Bound | None = None
    time: bool | None = None
    end: bool | None = None


@dataclass(frozen=True)
class TableChoice:
    """About one of several tables. Its `link` columns hold the `key` of its `parent`.

    `columns` has the fields of `Choice` that hold for a column in this table alone.
    """

    parent: str | None = None
    link: tuple[str, ...] = ()
    key: tuple[str, ...] = ()
    public: bool = False
    sheet: str | None = None
    columns: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)


@dataclass(frozen=True)
class Choices:
    columns: Mapping[str, Choice] = field(default_factory=dict)
    rules: tuple[str, ...] | None = None
    person: str | None = None
    """The column that `--person` names."""
    tables: Mapping[str, TableChoice] = field(default_factory=dict)

    def of(self, table: str) -> "Choices":
        """What holds in one of several tables: its own keys, and else those for every table.

        >>> said = read_choices({"tables": {"visits": {"columns": {"age": {"time": True}}}}})
        >>> said.of("visits").columns["age"].time, said.of("patients").columns
        (True, {})
        """
        own = self.tables.get(table, TableChoice()).columns
        merged = {n: replace(self.columns.get(n, Choice()), **keys) for n, keys in own.items()}
        return replace(self, columns={**self.columns, **merged}, tables={})

    def with_person(self, name: str | None) -> "Choices":
        if name is None:
            return self
        choice = replace(self.columns.get(name, Choice()), person=True)
        return replace(self, columns={**self.columns, name: choice}, person=name)

    @property
    def not_persons(self) -> list[str]:
        return [name for name, choice in self.columns.items() if choice.person is False]

    def applied_to(self, options: ReadOptions) -> ReadOptions:
        kinds = {name: choice.kind for name, choice in self.columns.items() if choice.kind}
        parts = {name: c.parts for name, c in self.columns.items() if c.parts is not None}
        return replace(options, kinds={**options.kinds, **kinds}, parts={**options.parts, **parts})

    @property
    def kept_whole(self) -> list[str]:
        return [name for name, choice in self.columns.items() if choice.parts is False]

    def check_names(self, names: Collection[str]) -> None:
        for table in (table for table, own in self.tables.items() if own.columns):
            raise InputError(
                f"The schema has columns under table {table!r}, but a single table was given. "
                "Give all the tables, or move those entries to [columns.NAME]."
            )
        for name in self.columns:
            if name not in names:
                advice = did_you_mean(name, names, "Correct or remove it.")
                where = "--person" if name == self.person else "The schema"
                raise InputError(f"{where} names column {name!r}, which the table lacks. {advice}")


def version_for(tables: Mapping[str, Mapping[str, object]]) -> int:
    """The oldest version that can hold these entries of `tables`, so that most releases open it."""
    return VERSION if any(own.keys() & {"columns", "sheet"} for own in tables.values()) else 1


def read_choices(schema: SchemaInput) -> Choices:
    """From the path of a schema file, or from a mapping of the same shape."""
    if schema is None:
        return Choices()
    if not isinstance(schema, str | os.PathLike | Mapping):
        raise InputError("The schema must be the path of a TOML file, or a dict of its keys.")
    # Imported late: a run without a schema does not load the validator.
    from sosie.table.columns.schema_file import check_schema

    given = schema if isinstance(schema, Mapping) else read_toml(Path(schema), "schema")
    return check_schema(given)
