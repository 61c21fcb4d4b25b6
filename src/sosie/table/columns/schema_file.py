"""The keys of a schema file."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import Field

from sosie.table.columns.choices import KINDS, VERSION, WEIGHTS, Choice, Choices, Role
from sosie.table.columns.schema import Kind
from sosie.validation import Shape, check_version, key_error, one_of


class _SchemaKeys(Shape):
    rules: list[str] | None = Field(None, description='a list of texts, such as ["a <= b"]')
    columns: Mapping[Any, Any] = Field({}, description="a [columns.NAME] table for each column")


class _ColumnKeys(Shape):
    kind: Annotated[str | None, one_of(KINDS)] = None
    role: Annotated[str | None, one_of(Role)] = None
    parts: bool | None = Field(None, description="true or false")
    person: bool | None = Field(None, description="true or false")
    weight: float = Field(
        1.0, ge=WEIGHTS[0], le=WEIGHTS[1], description="a number from {} to {}".format(*WEIGHTS)
    )


def check_schema(content: Mapping[str, Any]) -> Choices:
    top = _SchemaKeys.read(check_version(content, "The schema", VERSION), "The schema")
    columns = {}
    for name, entry in top.columns.items():
        where = f"Column {str(name)!r} in the schema"
        if isinstance(entry, Mapping) and "rules" in entry:
            raise key_error(where, "rules", "does not apply here. Put it above the first column.")
        keys = _ColumnKeys.read(entry, where)
        kind, role = Kind(keys.kind) if keys.kind else None, Role(keys.role) if keys.role else None
        columns[str(name)] = Choice(kind, role, keys.person, keys.weight, keys.parts)
    return Choices(columns, None if top.rules is None else tuple(top.rules))
