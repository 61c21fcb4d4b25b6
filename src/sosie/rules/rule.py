"""The base classes of rules, and the order in which computed columns follow from each other.

Rules read values laid out as in `Table.values`.
"""

import keyword
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from graphlib import CycleError, TopologicalSorter
from itertools import combinations
from typing import NamedTuple, Self

import numpy as np

from sosie.arrays import Bools, Floats, Ints, differs
from sosie.table.columns.schema import Column, Table

WITH_EXCEPTIONS = ", with exceptions"
Pairs = set[frozenset[int]]
"""Of columns."""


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

    def groups(self, values: Floats) -> Floats:
        """Where people have several rows, the rule learns from one of each person in each group."""
        return np.zeros(values.shape[1])

    def recode(self, table: Table, floor: int, rng: np.random.Generator) -> "Recoding | None":
        """Columns that are better drawn than the rule's own, if there are any."""
        return None

    def __repr__(self) -> str:
        return f"Rule({self.text!r})"


@dataclass(frozen=True, repr=False, eq=False)
class Check(Rule):
    """A rule that learns nothing more. `test` finds the rows that break it."""

    test: Callable[[Floats], Bools]
    recoder: Callable[[Table, int, np.random.Generator], "Recoding | None"] = lambda *_: None

    def broken(self, values: Floats) -> Bools:
        return self.test(values)

    def recode(self, table: Table, floor: int, rng: np.random.Generator) -> "Recoding | None":
        return self.recoder(table, floor, rng)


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

    def allow_own_missing(self, table: Table, floor: int) -> Self:
        """With `own_missing` if at least `floor` people lack a value that the rule would give."""
        answers, decided = self.decide(table.values)
        unexplained = decided & ~np.isnan(answers) & np.isnan(table.values[self.columns[0]])
        return replace(self, own_missing=bool(unexplained.sum() >= floor))

    def cost(self, table: Table) -> float:
        """About how many bits it takes to state the rule and what it has learnt."""
        return 8.0 * len(self.columns)


@dataclass(frozen=True, repr=False, eq=False)
class Step(Derivation):
    """A derivation that no list shows."""

    compute: Callable[[Floats], tuple[Floats, Bools]]

    def decide(self, values: Floats) -> tuple[Floats, Bools]:
        return self.compute(values)


@dataclass(frozen=True, repr=False, eq=False)
class Recoding:
    """Columns to append to a table and draw. `results` computes some of the table's own from them,
    in the rows `where` it can. Both are given all values, and those of the appended columns."""

    columns: tuple[Column, ...]
    values: Floats
    results: Mapping[int, Callable[[Floats, Floats], Floats]]
    reads: tuple[int, ...] = ()
    where: Callable[[Floats, Floats], Bools] = lambda values, _: np.ones(values.shape[1], bool)
    is_partial: bool = False

    def steps(self, first: int) -> list[Step]:
        """`first` is the place of the first appended column."""
        added = list(range(first, first + len(self.columns)))

        def step(j: int) -> Step:
            def compute(values: Floats) -> tuple[Floats, Bools]:
                return self.results[j](values, values[added]), self.where(values, values[added])

            columns, is_partial = (j, *self.reads, *added), self.is_partial
            return Step("", Phrase(), columns, is_partial, compute, is_partial=is_partial)

        return [*map(step, self.results)]


def once_each(table: Table, person: Ints | None, groups: Floats | Bools | float = 0.0) -> Table:
    """The first row of each person in each of the groups, so that floors count people."""
    if person is None:
        return table
    pairs = person + 1j * np.nan_to_num(groups, nan=np.finfo(float).max)
    return table.take(np.sort(np.unique(pairs, return_index=True)[1]))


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


def fitting(derivations: Iterable[Derivation]) -> list[Derivation]:
    """In order, without each that does not fit with those before it."""
    chosen: list[Derivation] = []
    for rule in derivations:
        chosen += [rule] * (in_order([*chosen, rule]) is not None)
    return in_order(chosen) or []


def pairs_in(rules: Iterable[Rule], most: int | None = None) -> Pairs:
    """Among the first `most` columns of each rule. A formula says nothing of two of its terms."""
    return {
        frozenset(pair)
        for rule in rules
        for pair in combinations(rule.columns[:most], 2)
        if not isinstance(rule, Derivation) or rule.columns[0] in pair
    }


def is_implied(rule: Rule, ruled: Pairs) -> bool:
    """Whether the rule's two columns are `ruled` together, or each with the same third."""
    one, other = ({i for pair in ruled if j in pair for i in pair} for j in rule.columns)
    return bool(one & other)


def spell(name: str) -> str:
    """A column's name as rules write it."""
    plain = name.isidentifier() and not keyword.iskeyword(name)
    return name if plain and name not in ("follows", "limits") else f"`{name.replace('`', '``')}`"
