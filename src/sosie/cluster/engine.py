"""The engine for a large table: every block is synthesized apart, and the pieces are joined."""

import shutil
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from sosie.cluster.blocks import count_answers, list_numbers, merge_numbers, synthesize_block
from sosie.cluster.scan import Scan
from sosie.cluster.scratch import Scratch
from sosie.cluster.workers import Workers, hand_back_memory
from sosie.release.engine import Product
from sosie.synthesis.blocks import merged_notes, share_out
from sosie.synthesis.method import Method, Synthetic
from sosie.synthesis.totals import TableTotals, draw_seed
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
        hand_back_memory()
        blocks = self.scan.blocks
        shares = share_out(rows, [block.rows for block in blocks])
        dealt = zip(blocks, shares, rng.spawn(len(blocks)), strict=True)
        jobs = [(block, share, own) for block, share, own in dealt if share]
        task = partial(synthesize_block, method, self._totals(rng), self.suffix)
        made = self.workers.run("Synthesizing blocks", task, jobs)
        pieces, notes, samples = zip(*made, strict=True)
        self.scratch.remove("values-*")
        return Product(
            self._join(pieces), None, merged_notes([*notes]), next(filter(None, samples))
        )

    def _totals(self, rng: np.random.Generator) -> TableTotals:
        """Copies need none: other blocks never saw a block's people, and match them by chance."""
        blocks, stage = self.scan.blocks, "Counting values"
        numbers = merge_numbers(self.workers.run(stage, list_numbers, blocks))
        totals = TableTotals(self.scan.counts, draw_seed(rng), numbers)
        together = self.workers.run(stage, partial(count_answers, totals), blocks)
        return replace(totals, together=np.sum(together, axis=0))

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
