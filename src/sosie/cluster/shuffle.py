"""Deal rows at random into blocks, so that each is a sample of the table however it was sorted."""

import io
from dataclasses import dataclass

import numpy as np
import polars as pl

from sosie.arrays import Ints
from sosie.cluster.chunks import LargeInput
from sosie.cluster.scratch import Scratch
from sosie.stats.folds import deal
from sosie.table.files.layout import Skipped

DEALING, ORDERING = range(2)


@dataclass(frozen=True, repr=False)
class Deal:
    """With `entropy`, every task's draws depend on its number alone, never on who runs it."""

    given: LargeInput
    blocks: int
    entropy: int
    scratch: Scratch

    def generator(self, stage: int, number: int) -> np.random.Generator:
        return np.random.default_rng(
            np.random.SeedSequence(self.entropy, spawn_key=(stage, number))
        )

    def deal(self, chunk: int) -> tuple[int, Skipped]:
        """Write the chunk as one piece for each block, end to end. Counts its rows, kept or not."""
        columns, lines, skipped = self.given.read(chunk)
        frame = pl.DataFrame(
            {str(j): column for j, column in enumerate([*columns, pl.Series(lines)])}
        )
        # The larger hands go to other blocks for each chunk.
        block = (
            deal(len(lines), self.blocks, self.generator(DEALING, chunk)) + chunk
        ) % self.blocks
        sizes, ends = np.bincount(block, minlength=self.blocks), [0]
        with self.scratch.writing(f"dealt-{chunk}") as file:
            for hand in np.split(np.argsort(block, kind="stable"), np.cumsum(sizes)[:-1]):
                piece = io.BytesIO()
                frame[hand].write_ipc(piece, compression="lz4")
                ends.append(ends[-1] + file.write(piece.getbuffer()))
        self.scratch.save(f"dealt-{chunk}-ends", np.array(ends))
        return len(lines), skipped

    def gather(self, block: int) -> tuple[dict[str, pl.Series], Ints]:
        """The block's columns, in a random order of rows, and each row's place in the input."""
        pieces = []
        for chunk in range(len(self.given.starts)):
            start, end = self.scratch.load(f"dealt-{chunk}-ends")[block : block + 2]
            with (self.scratch.folder / f"dealt-{chunk}").open("rb") as file:
                file.seek(start)
                pieces.append(pl.read_ipc(io.BytesIO(file.read(end - start))))
        frame = pl.concat(pieces, rechunk=True)
        *columns, lines = frame[
            self.generator(ORDERING, block).permutation(len(frame))
        ].get_columns()
        return dict(zip(self.given.names, columns, strict=True)), lines.to_numpy()
