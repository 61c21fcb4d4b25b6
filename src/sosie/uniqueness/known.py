"""Read which columns an outsider knows: those that the user names, or else a suggestion."""

from collections.abc import Collection, Sequence

import numpy as np

from sosie.errors import InputError, did_you_mean
from sosie.table import Source, Table
from sosie.table.columns.headings import named_as_identifier
from sosie.uniqueness.quasi_identifiers import could_be_known

Names = str | Sequence[str]


def every_column(source: Source) -> Table:
    """The kept columns and those left out, in the input's order."""
    found = {
        r.column.name: [(part.column, part.values[source.positions]) for part in r.simple]
        for r in source.left_out
    }
    found |= {
        c.name: [(c, v)] for c, v in zip(source.table.columns, source.table.values, strict=True)
    }
    columns, values = zip(*(x for c in source.schema.columns for x in found[c.name]), strict=True)
    return Table(columns, np.stack(values))


def read_names(given: Names, names: Collection[str]) -> tuple[str, ...]:
    """Those of `names` that the user means, each once. Any other is refused."""
    typed = _split(given, names) if isinstance(given, str) else given
    return tuple(dict.fromkeys(find_name(str(name), names) for name in typed))


def known_columns(table: Table, known: Names) -> Table:
    names = read_names(known, table.names)
    if not names:
        raise InputError("No known column is named. Give some, such as --known age,sex.")
    # Whoever knows a column knows all its parts.
    chosen = (j for n in names for j, c in enumerate(table.columns) if n in (c.name, c.owner))
    return table.select(list(dict.fromkeys(chosen)))


def _split(text: str, names: Collection[str]) -> list[str]:
    """At its commas, except those within a column's name.

    >>> _split("age,town, county,sex,", ["age", "town, county", "sex"])
    ['age', 'town, county', 'sex']
    """
    pieces, found = text.split(","), []
    while pieces:
        size = next((n for n in range(len(pieces), 1, -1) if ",".join(pieces[:n]) in names), 1)
        found.append(",".join(pieces[:size]))
        del pieces[:size]
    return [name for name in found if name.strip()]


def other_columns(table: Table, people: Table, source: Source) -> Table:
    """What an outsider could come to know besides. Identifiers are reported apart."""
    taken = {*(column.owner for column in people.columns), *source.identifiers}
    return table.select(
        [j for j, c in enumerate(table.columns) if c.owner not in taken and not c.is_survey_weight]
    )


def suggest(table: Table, source: Source) -> list[str]:
    names = [
        column.name
        for column in table.columns
        if could_be_known(column)
        and not column.part_of
        and column.name not in source.persons
        and (column.name in source.table.names or column.name in source.identifiers)
        and not (column.name in source.identifiers and named_as_identifier(column.name))
    ]
    if not names:
        raise InputError(
            "No column looks like something that an outsider knows. Name them with --known."
        )
    return names


def find_name(typed: str, names: Collection[str]) -> str:
    """The one of `names` that the user means, whatever its case and the spaces around it."""
    for name in (typed, typed.strip()):
        if name in names:
            return name
    alike = [name for name in names if name.strip().casefold() == typed.strip().casefold()]
    if len(alike) == 1:
        return alike[0]
    advice = did_you_mean(typed, alike or names, "sosie inspect lists the columns.")
    raise InputError(f"The table has no column {typed.strip()!r}. {advice}")
