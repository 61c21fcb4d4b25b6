"""Check the keys of a schema file, and turn them into `Choices`."""

import datetime
from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import Field, FiniteFloat

from sosie.table.columns.choices import KINDS, VERSION, WEIGHTS, Choice, Choices, Role, TableChoice
from sosie.table.columns.schema import Kind
from sosie.validation import TomlTable, check_version, key_error, one_of

_BOUND = "a number, or a date without quotes such as 2020-01-31"


class _SchemaKeys(TomlTable):
    rules: list[str] | None = Field(None, description='a list of texts, such as ["a <= b"]')
    columns: Mapping[Any, Any] = Field({}, description="a [columns.NAME] table for each column")
    tables: Mapping[Any, Any] = Field({}, description="a [tables.NAME] table for each table")


class _TableKeys(TomlTable):
    parent: str | None = Field(None, description="the name of another table")
    link: str | list[str] = Field([], description="the name of a column, or a list of names")
    key: str | list[str] = Field([], description="the name of a column, or a list of names")
    public: bool = Field(False, description="true or false")
    sheet: str | None = Field(None, description="the name of a sheet")
    columns: Mapping[Any, Any] = Field({}, description="a table for each column")


class _ColumnKeys(TomlTable):
    kind: Annotated[str | None, one_of(KINDS)] = None
    role: Annotated[str | None, one_of(Role)] = None
    parts: bool | None = Field(None, description="true or false")
    person: bool | None = Field(None, description="true or false")
    time: bool | None = Field(None, description="true or false")
    end: bool | None = Field(None, description="true or false")
    weight: float = Field(
        1.0, ge=WEIGHTS[0], le=WEIGHTS[1], description="a number from {} to {}".format(*WEIGHTS)
    )
    labels: list[str | bool | int | FiniteFloat] | None = Field(
        None, min_length=1, description='a list of texts or numbers, such as ["yes", "no"]'
    )
    min: int | FiniteFloat | datetime.date | None = Field(None, description=_BOUND)
    max: int | FiniteFloat | datetime.date | None = Field(None, description=_BOUND)


def check_schema(content: Mapping[str, Any]) -> Choices:
    top = _SchemaKeys.read(check_version(content, "The schema", VERSION), "The schema")
    columns = {
        str(name): Choice(**_column(entry, f"Column {str(name)!r} in the schema"))
        for name, entry in top.columns.items()
    }
    tables = {str(name): _table(str(name), entry) for name, entry in top.tables.items()}
    return Choices(columns, None if top.rules is None else tuple(top.rules), tables=tables)


def _column(entry: Any, where: str) -> dict[str, Any]:
    """The fields of `Choice` that the entry sets."""
    if isinstance(entry, Mapping) and "rules" in entry:
        raise key_error(where, "rules", "does not apply here. Put it above the first column.")
    keys = _ColumnKeys.read(entry, where)
    kind, role = Kind(keys.kind) if keys.kind else None, Role(keys.role) if keys.role else None
    _check_bounds(keys, kind, where)
    labels = None if keys.labels is None else tuple(map(_label, keys.labels))
    fields = keys.model_dump(exclude_unset=True) | {"kind": kind, "role": role, "labels": labels}
    return {name: value for name, value in fields.items() if value is not None}


def _table(name: str, entry: Any) -> TableChoice:
    where = f"Table {name!r} in the schema"
    keys = _TableKeys.read(entry, where)
    link, key = ((n,) if isinstance(n, str) else tuple(n) for n in (keys.link, keys.key))
    if bool(keys.parent) != bool(link):
        raise key_error(where, "link", "and parent go together. Give both, or neither.")
    if key and len(key) != len(link):
        raise key_error(where, "key", "must name as many columns as link does. Correct it.")
    columns = {
        str(column): _column(own, f"Column {str(column)!r} of table {name!r} in the schema")
        for column, own in keys.columns.items()
    }
    return TableChoice(keys.parent, link, key, keys.public, keys.sheet, columns)


def _label(value: str | float) -> str:
    return value if isinstance(value, str) else str(value).lower().removesuffix(".0")


def _check_bounds(keys: _ColumnKeys, kind: Kind | None, where: str) -> None:
    bounds: list[Any] = [bound for bound in (keys.min, keys.max) if bound is not None]
    key = "max" if keys.min is None else "min"
    if bounds and (keys.labels or kind in (Kind.LABEL, Kind.OPTIONS)):
        raise key_error(where, key, "does not apply to labels. Remove it, or them.")
    are_dates = {isinstance(bound, datetime.date) for bound in bounds}
    if bounds and len(are_dates | ({kind is Kind.DATE} if kind else set())) > 1:
        raise key_error(where, key, "does not fit. Bound dates by dates, and numbers by numbers.")
    if bounds != sorted(bounds):
        raise key_error(where, "min", "is above max. Swap them.")
