"""Several syntheses are handed over as one table, with a first column that numbers them."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import count

import numpy as np
import polars as pl

from sosie.arrays import Ints
from sosie.table.columns.form import ColumnForm, Form
from sosie.table.columns.schema import Column, Kind, Table


@dataclass(frozen=True)
class Syntheses:
    """So many tables of so many `people` each follow one another. `column` tells them apart."""

    count: int
    people: int
    column: str

    def numbered(self, table: Table, form: Form, person: Ints) -> tuple[Table, Form]:
        """With the number of each row's synthesis, given the place of its `person`."""
        values = np.vstack([person // self.people + 1, table.values])
        forms = {self.column: ColumnForm(pl.Int64()), **form.columns}
        columns = (Column(self.column, Kind.WHOLE), *table.columns)
        return Table(columns, values), replace(form, columns=forms)


def unused_name(names: Iterable[str]) -> str:
    """Some formats take no notice of case.

    >>> unused_name(["age"]), unused_name(["Synthesis", "synthesis_2"])
    ('synthesis', 'synthesis_3')
    """
    taken = {name.casefold() for name in names}
    choices = ("synthesis" + f"_{n}" * (n > 1) for n in count(1))
    return next(name for name in choices if name not in taken)
