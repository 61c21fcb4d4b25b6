"""What every synthesis method offers: it is fitted to real people, then sampled."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Protocol

import numpy as np

from sosie.arrays import Bools, Ints
from sosie.notes import Note
from sosie.options import Progress, silent
from sosie.rules import Rule
from sosie.stats.formulas import Formula
from sosie.synthesis.totals import TableTotals
from sosie.table import Table

Spending = Mapping[str, float]
"""How many real figures of each kind the calibration copied. Half a gap closed counts as half."""


@dataclass(frozen=True)
class Synthetic:
    """Synthetic rows. `sources` holds the real row behind each, if the method pairs rows.

    `notes` say what was changed, most of them of one column, and show no value. Their codes are
    `pooled`, `replaced`, `filled`, `rounded`, `cut`, `combination`, `rule_broken` and
    `repeated`.
    """

    table: Table
    sources: Ints | None = field(repr=False)
    notes: tuple[Note, ...] = ()
    spent: Spending = field(default_factory=dict)


def merged(parts: Sequence[Synthetic]) -> tuple[tuple[Note, ...], Spending]:
    """The blocks' notes, each kind once for a column, and what they spent in all."""
    notes = {(note.code, note.column or note): note for part in parts for note in part.notes}
    spent = {name: sum(p.spent.get(name, 0) for p in parts) for own in parts for name in own.spent}
    return tuple(notes.values()), spent


@dataclass(frozen=True, repr=False)
class Group:
    """Those of a table for whom `text` `holds`. About so many real `people` get this `share`."""

    text: str
    holds: Callable[[Table], Bools]
    share: float
    people: int


class Fitted(Protocol):
    def sample(self, rows: int, rng: np.random.Generator) -> Synthetic: ...


@dataclass(frozen=True)
class Method(ABC):
    """A method with its settings. Callers ask what it supports, never which one it is."""

    name: ClassVar[str]
    reads_rows: ClassVar[bool] = True
    """If not, only noisy counts leave the real table, and nothing else may look at it."""
    pairs_rows: ClassVar[bool] = True
    keeps_rules: ClassVar[bool] = True
    steers: ClassVar[bool] = True
    is_guarded: ClassVar[bool] = True
    takes_blocks: ClassVar[bool] = False

    k: int
    keep: tuple[Formula, ...] = ()
    rules: tuple[Rule, ...] = ()
    is_bounded: bool = field(default=True, kw_only=True)
    """Whether related columns get generous bounds besides the rules."""
    groups: tuple[Group, ...] = field(default=(), kw_only=True)
    """Those who get rows, if they are not to have their real shares."""
    syntheses: int = field(default=1, kw_only=True)
    """A sample holds so many tables of the rows that are asked for, one after the other."""

    @abstractmethod
    def fit(
        self,
        real: Table,
        rng: np.random.Generator,
        progress: Progress = silent,
        totals: TableTotals | None = None,
    ) -> Fitted: ...

    def first_synthesis(self, made: Table) -> Table:
        return made.head(made.rows // self.syntheses) if self.syntheses > 1 else made
