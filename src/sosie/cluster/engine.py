"""The engine for a large table: every block is synthesized apart, and the pieces are joined."""

import io
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from sosie.cluster.blocks import Block
from sosie.cluster.scan import ScannedTable
from sosie.cluster.scratch import Scratch
from sosie.cluster.workers import Workers, hand_back_memory
from sosie.release.engine import Product
from sosie.synthesis.blocks import least_together, plan_blocks
from sosie.synthesis.method import Method, Synthetic, merged
from sosie.table import Source
from sosie.table.columns.typed import typed_labels
from sosie.table.files.write import PARQUET, SYNTHETIC, encode_csv, typed_columns

MAX_GROWTH = 10
"""A block's synthetic rows are made at once, in a worker's memory: so many for each real one."""
MOST_TOGETHER = 2
"""A worker has the memory for so many blocks at once."""


@dataclass(frozen=True, repr=False)
class InBlocks:
    """`suffix` names the format of the file, which is made in the scratch folder."""

    scan: ScannedTable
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
        together = min(least_together(method, self.source.table, blocks[0].rows), MOST_TOGETHER)
        plan = plan_blocks(method, blocks, self.scan.counts, together, self.workers.run, rng)
        pieces, parts = zip(*plan.make(rows, partial(_write_block, self.suffix), rng), strict=True)
        self.scratch.remove("values-*")
        notes, spent = merged(parts)
        return Product(self._join(pieces), None, notes, parts[0].table, spent)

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


def _write_block(suffix: str, group: Sequence[Block], made: Synthetic) -> tuple[Path, Synthetic]:
    """The file of what was made of these blocks, and what is said of it.

    The first also keeps rows, as many as it has people at most, for the codebook.
    """
    block, name = group[0], f"made-{group[0].number}"
    if suffix in PARQUET:
        frame, piece = pl.DataFrame(typed_columns(made.table, block.form)), io.BytesIO()
        # Each block's type would list its own categories, and pieces must share their types.
        unlisted = pl.selectors.enum().cast(pl.String).cast(pl.Categorical)
        frame.with_columns(unlisted).write_parquet(piece)
        content = piece.getvalue()
    else:
        separator = "\t" if suffix == ".tsv" else block.form.separator
        content = encode_csv(made.table, block.form, separator, header=block.number == 0)
    with block.scratch.writing(name) as file:
        file.write(content)
    sample = made.table.head(block.rows if block.number == 0 else 0)
    return block.scratch.folder / name, replace(made, table=sample, sources=None)
