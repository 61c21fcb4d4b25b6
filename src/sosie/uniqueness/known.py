"""Turn what the user typed into the known columns, the population and the described person."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence

import numpy as np

from sosie.errors import InputError, did_you_mean
from sosie.table import Source, Table
from sosie.table.columns.headings import named_as_identifier
from sosie.table.source import require_rows
from sosie.uniqueness.quasi_identifiers import could_be_known

Names = str | Sequence[str]
Person = str | Mapping[str, object]


def every_column(source: Source) -> Table:
    """The kept columns and those left out, in the input's order."""
    found = {r.column.name: (r.column, r.values[source.positions]) for r in source.left_out}
    found |= {
        c.name: (c, v) for c, v in zip(source.table.columns, source.table.values, strict=True)
    }
    columns, values = zip(*(found[column.name] for column in source.schema.columns), strict=True)
    return Table(columns, np.stack(values))


def known_columns(table: Table, known: Names) -> Table:
    if isinstance(known, str):
        known = [known] if known in table.names else [x for x in known.split(",") if x.strip()]
    names = dict.fromkeys(_column(str(name), table.names) for name in known)
    if not names:
        raise InputError("No known column is named. Give some, such as --known age,sex.")
    return table.select([table.names.index(name) for name in names])


def suggest(table: Table, source: Source) -> list[str]:
    names = [
        column.name
        for column in table.columns
        if could_be_known(column)
        and column.name not in source.persons
        and (column.name in source.table.names or column.name in source.identifiers)
        and not (column.name in source.identifiers and named_as_identifier(column.name))
    ]
    if not names:
        raise InputError(
            "No column looks like something that an outsider knows. Name them with --known."
        )
    return names


def check_sizes(people: Table, population: int) -> None:
    require_rows(people, "sample")
    if population < people.rows:
        raise InputError(
            f"The population ({population:,}) is smaller than the sample ({people.rows:,} rows). "
            "Give the size of the group that the sample was drawn from."
        )


def read_person(person: Person, names: Collection[str]) -> dict[str, object]:
    """
    >>> read_person("Age=46, job=clerk, senior", ["age", "job"])
    {'age': '46', 'job': 'clerk, senior'}
    """
    pairs: list[Sequence[object]]
    if isinstance(person, str):
        pairs = [part.split("=", 1) for part in re.split(r",(?=[^,=]*=)", person.strip(", "))]
    else:
        pairs = [*person.items()]
    if not pairs or any(len(pair) != 2 for pair in pairs):
        raise InputError("Describe the person by column=value, such as --person age=46,sex=F.")
    given = {_column(str(name), names): value for name, value in pairs}
    if len(given) < len(pairs):
        raise InputError("The person has two values for one column. Give each column once.")
    return given


def check_person(given: Collection[str], known: Collection[str]) -> None:
    if unmatched := sorted({*given} ^ {*known}):
        raise InputError(
            f"The person and the known columns differ by {listed(unmatched)}. "
            "Give a value for each known column and no other, or drop --known."
        )


def listed(names: Iterable[str]) -> str:
    return ", ".join(map(repr, names))


def _column(typed: str, names: Collection[str]) -> str:
    for name in (typed, typed.strip()):
        if name in names:
            return name
    alike = [name for name in names if name.strip().casefold() == typed.strip().casefold()]
    if len(alike) == 1:
        return alike[0]
    advice = did_you_mean(typed, alike or names, "sosie inspect lists the columns.")
    raise InputError(f"The table has no column {typed.strip()!r}. {advice}")
