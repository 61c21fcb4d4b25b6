"""What sosie knows about a table's columns: inferred once, then used by everything else."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from sosie.arrays import Bools, Floats, Ints
from sosie.disclosure.families import POOLED as POOLED
from sosie.disclosure.families import STAR

if TYPE_CHECKING:
    from sosie.table.linked.study import Study

DAY = 86_400.0
"""In seconds, the unit of dates."""


class Kind(StrEnum):
    NUMBER = "number"
    WHOLE = "whole number"
    LABEL = "label"
    DATE = "date"
    IDENTIFIER = "identifier"
    OPTIONS = "list of options"
    """What a user's column may be declared; its parts are whole numbers."""


@dataclass(frozen=True)
class Column:
    """One column. Its values are floats, with NaN for a missing value.

    A label is its position in `labels`, and a date is seconds since 1970 on the wall clock.
    Numbers and dates are multiples of `step` (0 when they lie on no grid), and numbers have
    at most `decimals` decimals. `reason` says why an identifier was taken for one, and
    `weight` scales the column in the projection.

    Where a user's column was taken apart, its main part has its name, and each other part names
    it in `part_of`. A part that `is_option` is 1 where ticked, and the main part counts the ticks.
    A column that `is_average` is a mean or a share over each person's rows, and none of the user's.
    """

    name: str
    kind: Kind
    has_missing: bool = False
    step: float = 1.0
    decimals: int = 0
    labels: tuple[str, ...] = ()
    reason: str = ""
    weight: float = 1.0
    part_of: str = ""
    is_option: bool = False
    is_survey_weight: bool = False
    is_average: bool = False

    def __repr__(self) -> str:
        # Labels may be rare, and a repr ends up in logs and tracebacks.
        return f"Column({self.name!r}, {self.kind})"

    @property
    def is_label(self) -> bool:
        return self.kind is Kind.LABEL

    @property
    def pooled(self) -> set[str]:
        """The labels that stand for several rare ones. Among grades, `A*` is no family of codes."""
        starred = {label for label in self.labels if label.endswith(STAR)}
        are_codes = starred and any(map(str.isdigit, "".join(self.labels)))
        return {POOLED, *(starred if are_codes else ())}

    @property
    def owner(self) -> str:
        """The name of the user's column that this is, or is a part of."""
        return self.part_of or self.name

    def snap(self, values: Floats) -> Floats:
        """Round to the column's precision."""
        if self.step == 0:
            return values
        # Adding 0 turns -0.0 into 0.0, which would otherwise be written with its sign.
        return np.round(np.round(values / self.step) * self.step, self.decimals) + 0.0


@dataclass(frozen=True)
class Schema:
    """Every column of the input in its order, identifiers included.

    `rules` are the texts of the rules that the user declared, or None to discover them.
    """

    columns: tuple[Column, ...]
    rules: tuple[str, ...] | None = None

    @property
    def kept(self) -> tuple[Column, ...]:
        return tuple(c for c in self.columns if c.kind is not Kind.IDENTIFIER)

    @property
    def left_out(self) -> tuple[Column, ...]:
        return tuple(c for c in self.columns if c.kind is Kind.IDENTIFIER)


@dataclass(frozen=True, eq=False)
class Table:
    """`values[j]` holds `columns[j]` for every person, coded as `Column` describes."""

    columns: tuple[Column, ...]
    values: Floats = field(repr=False)
    unit: ClassVar[str] = "rows"
    """What the user calls its rows."""
    is_flat: ClassVar[bool] = True
    """Whether its rows are the user's own, and no summaries of people's several rows."""

    def __post_init__(self) -> None:
        if self.values.ndim != 2 or len(self.values) != len(self.columns):
            raise ValueError("values must have one row for each column")

    @property
    def rows(self) -> int:
        return int(self.values.shape[1])

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    @cached_property
    def study(self) -> "Study":
        """The people and the rows that hang from them. A flat table has only the people."""
        from sosie.table.linked.study import Level, Study

        people = Table(self.columns, self.values)
        return Study((Level("people", people, 0, np.arange(self.rows)),))

    @property
    def effort(self) -> int:
        """The rows that cost time to process. People with histories bring all of theirs."""
        return self.rows

    def behind(self, name: str) -> str | None:
        """The user's column that a finding on this one is about, if there is one."""
        return name

    def followed_by(self, other: "Table") -> "Table":
        return Table(self.columns, np.hstack([self.values, other.values]))

    def take(self, rows: Ints | Bools) -> "Table":
        return Table(self.columns, np.ascontiguousarray(self.values[:, rows]))

    def head(self, rows: int) -> "Table":
        return self.take(np.arange(min(self.rows, rows)))

    def in_terms_of(self, other: "Table") -> "Table":
        """These values under the other table's columns, whose labels must begin with these."""
        for own, wider in zip(self.columns, other.columns, strict=True):
            if wider.labels[: len(own.labels)] != own.labels:
                raise ValueError(f"The labels of {own.name!r} are coded differently.")
        return Table(other.columns, self.values)

    def tidied(self) -> "Table":
        """Described by its own rows alone: a label that no row holds is forgotten."""
        columns, values = [], self.values.copy()
        for column, row in zip(self.columns, values, strict=True):
            known, labels = ~np.isnan(row), column.labels
            if column.is_label:
                held, row[known] = np.unique(row[known], return_inverse=True)
                labels = tuple(labels[int(code)] for code in held)
            columns.append(replace(column, labels=labels, has_missing=not known.all()))
        return Table(tuple(columns), values)

    def select(self, columns: Sequence[int]) -> "Table":
        return Table(tuple(self.columns[j] for j in columns), self.values[list(columns)])
