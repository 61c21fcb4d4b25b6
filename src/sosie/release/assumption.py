"""Turn `--attacker-knows` into the columns that the attacks may use."""

from sosie.attacks.findings import Assumption
from sosie.errors import InputError
from sosie.phrases import quoted
from sosie.table import Column, Source, Table
from sosie.table.linked.profiles import Derived
from sosie.uniqueness.known import Names, read_names
from sosie.uniqueness.quasi_identifiers import could_be_known


def read_assumption(given: Names | None, source: Source) -> Assumption | None:
    """None for the attacker who knows every column, even if the user lists them all."""
    if given is None:
        return None
    own = _users_columns(source.table)
    kept, meanings = {column.owner for column in own}, _meanings(source)
    knows = tuple(dict.fromkeys(n for name in read_names(given, meanings) for n in meanings[name]))
    if not knows:
        raise InputError("--attacker-knows names no column. Give some, such as age,sex.")
    if kept.isdisjoint(knows):
        raise InputError(
            f"The release leaves out {quoted(knows)}, so the attacker would know nothing in it. "
            "Name the released columns that an outsider could know as well."
        )
    columns = _known_through(knows, source.table)
    if len(columns) == len(source.table.columns):
        return None
    public = (column.name for column in own if not column.part_of and could_be_known(column))
    left_off = tuple(name for name in dict.fromkeys(public) if name not in knows)
    return Assumption(knows, left_off, columns)


def _meanings(source: Source) -> dict[str, list[str]]:
    """The columns that each name stands for, including those that are left out.

    Where linked tables share a name, it stands for the column in each, unless a table is put in
    front of it.
    """
    found = {column.owner: [column.owner] for column in _users_columns(source.table)}
    for name, in_study in source.names_in_study:
        found.setdefault(name, []).append(in_study)
    left_out = [column for own in (source, *source.sources) for column in own.schema.left_out]
    return {column.name: [column.name] for column in left_out} | found


def _users_columns(people: Table) -> list[Column]:
    return [column for level in people.study.levels for column in level.table.columns]


def _known_through(knows: tuple[str, ...], people: Table) -> tuple[str, ...]:
    """Whoever knows a column knows its parts and its summaries. Whoever knows it in each of a
    person's rows can also count those rows."""
    levels = people.study.levels[1:]
    knows_rows = any(c.owner in knows for level in levels for c in level.table.columns)

    def is_known(column: Column) -> bool:
        if not isinstance(column.name, Derived):
            return column.owner in knows
        return knows_rows if column.name.column is None else column.name.column in knows

    return tuple(column.name for column in people.columns if is_known(column))
