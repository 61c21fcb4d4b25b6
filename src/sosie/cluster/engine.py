"""The engine for a large table: every block is synthesized apart, and the pieces are joined."""

import shutil
from collections import Counter
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from sosie.cluster.blocks import list_rows, synthesize_block
from sosie.cluster.keys import KeyLists
from sosie.cluster.scan import Scan
from sosie.cluster.scratch import Scratch
from sosie.cluster.workers import Workers
from sosie.release.engine import Product
from sosie.synthesis.copies import mostly_unique
from sosie.synthesis.method import Method, Synthetic, TableTotals
from sosie.table import Source
from sosie.table.columns.typed import typed_labels
from sosie.table.files.write import PARQUET, SYNTHETIC

MAX_GROWTH = 10


@dataclass(frozen=True, repr=False)
class InBlocks:
    """`suffix` names the format of the file, which is made in the scratch folder."""

    scan: Scan
    suffix: str
    scratch: Scratch
    workers: Workers

    @property
    def source(self) -> Source:
        return self.scan.sample

    @property
    def people(self) -> int:
        return sum(block.rows for block in self.scan.blocks)

    @property
    def most_rows(self) -> int:
        return MAX_GROWTH * self.people

    def produce(
        self, method: Method, rows: int, audited: Synthetic | None, rng: np.random.Generator
    ) -> Product:
        blocks = self.scan.blocks
        shares = np.diff(np.ceil(np.cumsum([0, *(b.rows for b in blocks)]) / self.people * rows))
        dealt = zip(blocks, shares, rng.spawn(len(blocks)), strict=True)
        jobs = [(block, int(share), own) for block, share, own in dealt if share]
        task = partial(synthesize_block, method, self._totals(), self.suffix)
        made = self.workers.run("Synthesizing blocks", task, jobs)
        pieces, pooled, samples = zip(*made, strict=True)
        self.scratch.remove("values-*")
        touched = sum(map(Counter, pooled), Counter[str]())
        return Product(self._join(pieces), None, touched, next(filter(None, samples)))

    def _totals(self) -> TableTotals:
        """In a coarse table each block's own guard is enough: other blocks never saw its people,
        so they match them just as often as they match anybody."""
        lists, stage = KeyLists(self.scratch, "row", len(self.scan.blocks)), "Finding unique people"
        self.workers.run(stage, partial(list_rows, lists), self.scan.blocks)
        unique = sum(self.workers.run(stage, lists.mark_unique, range(lists.blocks)))
        is_copy = lists.is_unique if mostly_unique(unique, self.people) else None
        return TableTotals(self.scan.counts, is_copy)

    def _join(self, pieces: tuple[Path, ...]) -> Path:
        with self.scratch.writing("release") as file:
            if self.suffix in PARQUET:
                scans = [pl.scan_parquet(piece, glob=False) for piece in pieces]
                whole = pl.concat(scans, how="vertical_relaxed")
                self._ranked(whole).sink_parquet(file, metadata={"comment": SYNTHETIC})
            else:
                for piece in pieces:
                    with piece.open("rb") as rows:
                        shutil.copyfileobj(rows, file)
        self.scratch.remove("made-*")
        return self.scratch.folder / "release"

    def _ranked(self, whole: pl.LazyFrame) -> pl.LazyFrame:
        """Put the categories that the pieces hold back in the order that the input gave them."""
        for j, name in enumerate(whole.collect_schema()):
            if isinstance(dtype := self.source.form.columns[name].dtype, pl.Enum):
                text = pl.nth(j).cast(pl.String)
                held = whole.select(text.unique()).collect().to_series()
                whole = whole.with_columns(text.cast(typed_labels(held, dtype).dtype))
        return whole
