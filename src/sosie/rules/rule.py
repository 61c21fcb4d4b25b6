"""What all rules have in common. They read values laid out as in `Table.values`."""

import keyword
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple, Self

import numpy as np

from sosie.arrays import Bools, Floats, differs
from sosie.table.columns.schema import Column, Table

WITH_EXCEPTIONS = ", with exceptions"


class Phrase(NamedTuple):
    """A sentence with two blanks. Phrases that differ only in `about` can be said at once."""

    template: str = ""
    subject: str = ""
    about: str = ""

    def __str__(self) -> str:
        return self.template.format(self.subject, self.about)


@dataclass(frozen=True, repr=False, eq=False)
class Rule(ABC):
    """`text` and `phrase` show no value of few people. With `has_exceptions`, about as many
    synthetic rows break the rule as real ones do; otherwise none does."""

    text: str
    phrase: Phrase
    columns: tuple[int, ...]
    has_exceptions: bool = field(default=False, kw_only=True)

    @property
    def meaning(self) -> str:
        return f"{self.phrase}."

    @abstractmethod
    def broken(self, values: Floats) -> Bools:
        """The rows that do not obey."""

    def exceptions(self, table: Table) -> Bools:
        """The real rows that speak against the rule."""
        return self.broken(table.values)

    def allow_exceptions(self, table: Table, floor: int) -> Self:
        """The rule with exceptions, if at least `floor` people are one."""
        return self.excepted() if self.exceptions(table).sum() >= floor else self

    def excepted(self) -> Self:
        phrase = self.phrase._replace(template=self.phrase.template + WITH_EXCEPTIONS)
        return replace(self, text=self.text + WITH_EXCEPTIONS, phrase=phrase, has_exceptions=True)

    def refit(self, table: Table, rng: np.random.Generator) -> "Rule":
        """The rule as a synthesis applies it: learnt from `table`, and with blurred bounds."""
        return self

    def recode(self, table: Table, floor: int, rng: np.random.Generator) -> "Recoding | None":
        """Columns that are better drawn than the rule's own, if there are any."""
        return None

    def __repr__(self) -> str:
        return f"Rule({self.text!r})"


@dataclass(frozen=True, repr=False, eq=False)
class Derivation(Rule):
    """The first of `columns` follows from the others, though it may have missing values of its
    own. One that `is_partial` overwrites some rows, after the column was drawn or computed."""

    own_missing: bool
    is_partial: bool = field(default=False, kw_only=True)

    @abstractmethod
    def decide(self, values: Floats) -> tuple[Floats, Bools]:
        """The column's value in each row, and the rows for which the rule has an answer."""

    def apply(self, values: Floats) -> Floats:
        answers, decided = self.decide(values)
        own = values[self.columns[0]]
        return np.where(decided & ~(self.own_missing & np.isnan(own)), answers, own)

    def broken(self, values: Floats) -> Bools:
        return differs(self.apply(values), values[self.columns[0]])


@dataclass(frozen=True, repr=False, eq=False)
class Recoding:
    """Columns to append to a table and draw, and the steps that lead back to the table's own."""

    columns: tuple[Column, ...]
    values: Floats
    steps: Sequence[Derivation]

    def widen(self, table: Table) -> Table:
        return Table((*table.columns, *self.columns), np.vstack([table.values, self.values]))


def in_order(derivations: Iterable[Derivation]) -> list[Derivation] | None:
    """Each after those that it reads; None if they form a circle or compute a column twice."""
    by_column: dict[int, list[Derivation]] = {}
    for rule in sorted(derivations, key=lambda rule: rule.is_partial):
        if rule.columns[0] in by_column and not rule.is_partial:
            return None
        by_column.setdefault(rule.columns[0], []).append(rule)
    reads = {j: [i for rule in rules for i in rule.columns[1:]] for j, rules in by_column.items()}
    try:
        order = [*TopologicalSorter(reads).static_order()]
    except CycleError:
        return None
    return [rule for j in order for rule in by_column.get(j, ())]


def spell(name: str) -> str:
    """A column's name as rules write it."""
    plain = name.isidentifier() and not keyword.iskeyword(name)
    return name if plain and name not in ("follows", "limits") else f"`{name.replace('`', '``')}`"
