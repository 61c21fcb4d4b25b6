"""Gather a model's columns from flat or linked tables, and keep track of whose each row is."""

from dataclasses import dataclass, field

import numpy as np

from sosie.arrays import Bools, Floats, Ints
from sosie.stats.formulas import Formula, refuse
from sosie.table.columns.schema import Column, Kind, Table
from sosie.table.linked.study import holders_of


@dataclass(frozen=True, eq=False)
class RepeatedRows(Table):
    """Rows of which a `person` may have several, such as visits."""

    person: Ints = field(repr=False)

    def take(self, rows: Ints | Bools) -> "RepeatedRows":
        return RepeatedRows(self.columns, super().take(rows).values, self.person[rows])


def rows_of(formula: Formula, table: Table) -> Table:
    """The columns that the model reads, in the rows of its level. Raises `InputError`."""
    if not formula.level or table.is_flat:
        if formula.level or not set(formula.reads) <= set(table.names):
            refuse(formula.text, "needs the people's rows, which this table lacks.")
        return table.select([table.names.index(name) for name in formula.reads])
    study, level = table.study, formula.level
    places = (place for place in study.places(level) if study.column(place).name in formula.reads)
    parts = [(study.column(place), study.values(place, level)) for place in places]
    if (group := formula.group) and group.level is not None:
        keys = study.above(level, group.level).astype(np.float64)
        parts.append((Column(group.column, Kind.WHOLE), keys))
    columns, values = zip(*parts, strict=True)
    return RepeatedRows(columns, np.array(values), study.above(level))


def person_of(table: Table) -> Ints:
    return table.person if isinstance(table, RepeatedRows) else np.arange(table.rows)


def count_holders(table: Table, values: Floats, rows: Bools) -> tuple[Floats, Ints]:
    """The distinct `values` in these rows of the table, and how many people hold each."""
    if isinstance(table, RepeatedRows):
        return holders_of(values[rows], table.person[rows])
    return np.unique(values[rows], return_counts=True)
