"""How a table was spelt and typed, so that a synthetic one can be handed back in the same way."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

import polars as pl

from sosie.arrays import Floats
from sosie.notes import Note
from sosie.table.columns.date_spelling import DateSpelling
from sosie.table.columns.numbers import NumberSpelling
from sosie.table.columns.schema import Column

if TYPE_CHECKING:
    from sosie.table.columns.composite.shapes import Shape

Library = Literal["polars", "pandas", "arrow"]


@dataclass(frozen=True, repr=False)
class Labelling:
    """What a statistical package or a frame says of a variable: its label, its value labels,
    whether its categories are ranked, and the unit of a duration that R holds as a number.

    `reasons` gives the word for each code that is declared to be a missing value.
    """

    title: str = ""
    labels: Mapping[float | str, str] = field(default_factory=dict)
    ordered: bool = False
    unit: str = ""
    reasons: Mapping[float | str, str] = field(default_factory=dict)


@dataclass(frozen=True, repr=False)
class Layout:
    """How a column was taken apart. `word` stands in every cell without a value, unless there
    are `several_words`, which then have a part of their own."""

    shape: "Shape"
    word: str = ""
    several_words: bool = False

    @property
    def has_words(self) -> bool:
        return self.several_words or bool(self.word)

    @property
    def meaning(self) -> str:
        return self.shape.meaning + ", or a word in its place" * self.has_words


@dataclass(frozen=True, repr=False)
class ColumnForm:
    """A column's spelling in CSV (`None` for labels), and its type everywhere else.

    The main part of a column that was taken apart has a `layout`. Once it is joined into text,
    `beneath` holds the plain values among its words, for the formats that can mix the two.
    `unread` counts the rows of each text that no part holds.
    """

    dtype: pl.DataType
    spelling: NumberSpelling | DateSpelling | None = None
    missing_word: str = ""
    labelling: Labelling = field(default_factory=Labelling)
    layout: Layout | None = None
    beneath: "tuple[Column, Floats, ColumnForm] | None" = None
    unread: Mapping[str, int] = field(default_factory=dict)


@dataclass(frozen=True, eq=False, repr=False)
class Origin:
    """The library of the frame that was given, and each column's key and type in that library.

    `r_class` is the class of the data frame, if it came from R.
    """

    library: Library
    columns: Mapping[str, tuple[Any, Any]]
    r_class: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False, repr=False)
class Form:
    """It has no repr because types list their categories, rare ones included."""

    columns: Mapping[str, ColumnForm]
    separator: str
    origin: Origin


@dataclass(frozen=True, eq=False, repr=False)
class Reading:
    """All that was learnt from one column of the input.

    If it was taken apart, this is its main part and `parts` are the others.
    """

    column: Column
    values: Floats
    form: ColumnForm
    notes: tuple[Note, ...] = ()
    parts: tuple["Reading", ...] = ()

    @property
    def simple(self) -> tuple["Reading", ...]:
        return self, *self.parts
