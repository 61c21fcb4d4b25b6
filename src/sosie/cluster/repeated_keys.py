"""Find the rows whose key, such as a patient's number, an earlier row in any block has.

Keys are hashed. Each task takes one range of hashes from every block, so none holds them all.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl

from sosie.arrays import Ints
from sosie.cluster.scratch import Scratch


@dataclass(frozen=True)
class KeyLists:
    """One column's hashes, sorted, in a file for each block. There are as many ranges as blocks."""

    scratch: Scratch
    name: str
    blocks: int

    def save(self, block: int, keys: pl.Series, lines: Ints) -> None:
        # Of 62 bits, so that they and the ends of their ranges are signed whole numbers.
        hashes = (keys.hash().to_numpy() >> 2).astype(np.int64)
        order = np.argsort(hashes)
        self.scratch.save(f"{self.name}-keys-{block}", np.stack([hashes[order], lines[order]]))

    def mark_repeats(self, part: int) -> int:
        """Note the lines whose key an earlier line has, and count the keys that repeat."""
        width = 2**62 // self.blocks + 1
        pieces = self._pieces("keys", part * width, (part + 1) * width)
        hashes, lines = np.hstack(pieces)
        block = np.repeat(np.arange(self.blocks), [piece.shape[1] for piece in pieces])
        order = np.lexsort((lines, hashes))
        later = np.sort(order[1:][np.diff(hashes[order]) == 0])
        self.scratch.save(f"{self.name}-later-{part}", np.stack([block[later], lines[later]]))
        return len(np.unique(hashes[later]))

    def repeats(self, block: int) -> Ints:
        """The block's lines that `mark_repeats` noted."""
        return np.hstack(self._pieces("later", block, block + 1))[1]

    def _pieces(self, kind: str, low: int, high: int) -> list[Ints]:
        """From each file of this kind, the pairs whose first number is in the range."""
        files = (self.scratch.load(f"{self.name}-{kind}-{i}") for i in range(self.blocks))
        return [np.array(own[:, slice(*np.searchsorted(own[0], [low, high]))]) for own in files]
