"""What all rules have in common. They read values laid out as in `Table.values`."""

import keyword
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter

import numpy as np

from sosie.arrays import Bools, Floats
from sosie.table.columns.schema import Table

MIN_SUPPORT = 20
"""So many rows must obey a rule that would be expected to break it, were it no rule."""


@dataclass(frozen=True, repr=False, eq=False)
class Rule(ABC):
    """`text` and `meaning` name columns and show nobody's value."""

    text: str
    meaning: str
    columns: tuple[int, ...]

    @abstractmethod
    def broken(self, values: Floats) -> Bools:
        """The rows that do not obey."""

    def __repr__(self) -> str:
        return f"Rule({self.text!r})"


@dataclass(frozen=True, repr=False, eq=False)
class Derivation(Rule):
    """The first of `columns` follows from the others, though it may have gaps of its own."""

    own_missing: bool

    @abstractmethod
    def decide(self, values: Floats) -> tuple[Floats, Bools]:
        """The column's value in each row, and the rows for which the rule has an answer."""

    def refit(self, table: Table) -> "Derivation":
        """The same rule, with what it learnt from data learnt from `table` instead."""
        return self

    def apply(self, values: Floats) -> Floats:
        answers, decided = self.decide(values)
        own = values[self.columns[0]]
        return np.where(decided & ~(self.own_missing & np.isnan(own)), answers, own)


def in_order(derivations: Iterable[Derivation]) -> list[Derivation] | None:
    """Each after those that it reads; None if they form a circle or compute a column twice."""
    rules = list(derivations)
    by_column = {rule.columns[0]: rule for rule in rules}
    try:
        order = [
            *TopologicalSorter({j: r.columns[1:] for j, r in by_column.items()}).static_order()
        ]
    except CycleError:
        return None
    return [by_column[j] for j in order if j in by_column] if len(by_column) == len(rules) else None


def tolerated(rows: int, share: float = 0.01) -> float:
    """How many of so many rows may be typing errors, chance allowed for."""
    return float(share * rows + 3 * np.sqrt(share * rows))


def is_supported(errors: float, rows: int, expected: float, share: float = 0.01) -> bool:
    """Whether so few `errors`, where no rule would give `expected`, make a rule."""
    return expected >= MIN_SUPPORT and errors <= min(tolerated(rows, share), expected / 10)


def differs(one: Floats, other: Floats) -> Bools:
    return (one != other) & ~(np.isnan(one) & np.isnan(other))


def spell(name: str) -> str:
    """A column's name as rules write it."""
    plain = name.isidentifier() and not keyword.iskeyword(name)
    return name if plain and name not in ("follows", "limits") else f"`{name.replace('`', '``')}`"
