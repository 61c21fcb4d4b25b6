"""How a table was given, so that another can be handed back in the same shape."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import polars as pl

from sosie.arrays import Floats
from sosie.notes import Note
from sosie.table.columns.date_spelling import DateSpelling
from sosie.table.columns.numbers import NumberSpelling
from sosie.table.columns.schema import Column

Library = Literal["polars", "pandas", "arrow"]


@dataclass(frozen=True, repr=False)
class Labelling:
    """What a statistical package or a frame says of a variable: its label, its value labels,
    whether its categories are ranked, and the unit in which R shows a duration.
    """

    title: str = ""
    labels: Mapping[float | str, str] = field(default_factory=dict)
    ordered: bool = False
    unit: str = ""


@dataclass(frozen=True, repr=False)
class ColumnForm:
    """A column's spelling in CSV (`None` for labels), and its type everywhere else."""

    dtype: pl.DataType
    spelling: NumberSpelling | DateSpelling | None = None
    missing_word: str = ""
    labelling: Labelling = field(default_factory=Labelling)


@dataclass(frozen=True, eq=False, repr=False)
class Origin:
    """The library of the frame that was given, and each column's key and type in that library."""

    library: Library
    columns: Mapping[str, tuple[Any, Any]]


@dataclass(frozen=True, eq=False, repr=False)
class Form:
    """It has no repr because types list their categories, rare ones included."""

    columns: Mapping[str, ColumnForm]
    separator: str
    origin: Origin


@dataclass(frozen=True, eq=False, repr=False)
class Reading:
    """All that was learnt from one column of the input."""

    column: Column
    values: Floats
    form: ColumnForm
    notes: tuple[Note, ...] = ()
