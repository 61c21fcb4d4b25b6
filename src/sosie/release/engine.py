"""An engine holds the real people and makes the rows of a release.

The one here works in memory, and the one in `sosie.cluster` in blocks, for larger tables.
"""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

import numpy as np

from sosie.arrays import Ints
from sosie.notes import Note
from sosie.options import Progress
from sosie.synthesis.blocks import fit_whole
from sosie.synthesis.method import Method, Spending, Synthetic
from sosie.table import Source, Table

MAX_CELLS = 200_000_000
"""Of a table that is made in memory: 1.6 GB as numbers, before it is turned into text."""


@dataclass(frozen=True)
class Product:
    """The rows of a release: a table, or a finished file if they are too many for memory.

    `pairs` holds the position in the input of the real row behind each. `notes` and `spent` are as
    in `Synthetic`. `sample` holds the rows too, or a random part of a file's.
    """

    rows: Table | Path
    pairs: Ints | None = field(repr=False)
    notes: tuple[Note, ...]
    sample: Table
    spent: Spending = field(default_factory=dict)


class Engine(Protocol):
    @property
    def source(self) -> Source:
        """The people on whom the audit runs: all of them, or a random sample."""

    @property
    def people(self) -> int: ...

    @property
    def most_rows(self) -> int: ...

    def produce(
        self, method: Method, rows: int, audited: Synthetic | None, rng: np.random.Generator
    ) -> Product:
        """`audited` is what this method made of `source`, if an audit has seen it."""


@dataclass(frozen=True)
class InMemory:
    source: Source
    progress: Progress

    @property
    def people(self) -> int:
        return self.source.table.rows

    @property
    def most_rows(self) -> int:
        table = self.source.table
        cells = max(len(table.columns), 10 * table.effort // max(table.rows, 1))
        return max(self.people, MAX_CELLS // cells)

    def produce(
        self, method: Method, rows: int, audited: Synthetic | None, rng: np.random.Generator
    ) -> Product:
        made = audited or fit_whole(method, self.source.table, rng, self.progress).sample(rows, rng)
        pairs = None if made.sources is None else self.source.positions[made.sources]
        return Product(made.table, pairs, made.notes, made.table, made.spent)
