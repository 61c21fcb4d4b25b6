"""Read what a user decided in a schema file. Every later release must open version 1."""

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

VERSION = 1
KINDS = (Kind.NUMBER, Kind.WHOLE, Kind.DATE, Kind.LABEL)
WEIGHTS = (0.01, 100)

SchemaInput = str | os.PathLike[str] | Mapping[str, Any] | None


class Role(StrEnum):
    KEEP = "keep"
    DROP = "drop"
    INVENT = "invent"


@dataclass(frozen=True)
class Choice:
    """About one column. `None` leaves the matter to sosie."""

    kind: Kind | None = None
    role: Role | None = None
    person: bool | None = None
    weight: float = 1.0


@dataclass(frozen=True)
class Choices:
    columns: Mapping[str, Choice] = field(default_factory=dict)
    rules: tuple[str, ...] | None = None

    def applied_to(self, options: ReadOptions) -> ReadOptions:
        kinds = {name: choice.kind for name, choice in self.columns.items() if choice.kind}
        return replace(options, kinds={**options.kinds, **kinds})

    def check_names(self, names: Collection[str]) -> None:
        for name in self.columns:
            if name not in names:
                advice = did_you_mean(name, names, "Correct or remove it.")
                raise InputError(
                    f"The schema names column {name!r}, which the table lacks. {advice}"
                )


def read_choices(schema: SchemaInput) -> Choices:
    """From the path of a schema file, or from a mapping of the same shape."""
    if schema is None:
        return Choices()
    if not isinstance(schema, str | os.PathLike | Mapping):
        raise InputError("The schema must be the path of a TOML file, or a dict of its keys.")
    given = schema if isinstance(schema, Mapping) else read_toml(Path(schema), "schema")
    # Before the keys: a newer file may have some that this release does not know.
    _check_version(given.get("version", 1))
    _check_keys(given, ("version", "rules", "columns"), "at the top of the schema")
    rules, columns = given.get("rules"), given.get("columns", {})
    if rules is not None and not (
        isinstance(rules, list | tuple) and all(isinstance(rule, str) for rule in rules)
    ):
        raise InputError("In the schema, 'rules' must be a list of texts, such as [\"a <= b\"].")
    if not isinstance(columns, Mapping):
        raise InputError("In the schema, 'columns' must hold a [columns.NAME] for each column.")
    return Choices(
        {str(name): _choice(str(name), entry) for name, entry in columns.items()},
        None if rules is None else tuple(rules),
    )


def _check_version(version: object) -> None:
    if type(version) is not int or version < 1:
        raise InputError(f"In the schema, 'version' is {version!r}. Write version = {VERSION}.")
    if version > VERSION:
        raise InputError(
            f"The schema has version {version}, but this sosie stops at {VERSION}. Upgrade sosie."
        )


def _check_keys(given: Mapping[str, Any], known: tuple[str, ...], place: str) -> None:
    for key in given:
        if key not in known:
            misplaced = " Put 'rules' above the first column." * (key == "rules")
            raise InputError(f"Unknown key {key!r} {place}. Use {', '.join(known)}.{misplaced}")


def _choice(name: str, entry: object) -> Choice:
    place = f"for column {name!r} in the schema"
    if not isinstance(entry, Mapping):
        raise InputError(f'Keys are missing {place}. Write some, such as role = "drop", under it.')
    _check_keys(entry, ("kind", "role", "person", "weight"), place)
    kind, role, person = entry.get("kind"), entry.get("role"), entry.get("person")
    weight, (least, most) = entry.get("weight", 1), WEIGHTS
    is_number = isinstance(weight, int | float) and not isinstance(weight, bool)
    for key, is_right, advice in (
        ("kind", kind in (None, *KINDS), ", ".join(f'"{k}"' for k in KINDS)),
        ("role", role in (None, *Role), ", ".join(f'"{r}"' for r in Role)),
        ("person", person is None or isinstance(person, bool), "true or false"),
        ("weight", is_number and least <= weight <= most, f"a number from {least} to {most}"),
    ):
        if not is_right:
            raise InputError(f"Wrong {key} {entry[key]!r} {place}. Use {advice}.")
    return Choice(Kind(kind) if kind else None, Role(role) if role else None, person, float(weight))
