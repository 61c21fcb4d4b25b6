"""Find equal keys across blocks. Each task takes one range of keys from every block's list."""

from dataclasses import dataclass

import numpy as np

from sosie.arrays import Bools, Ints
from sosie.cluster.scratch import Scratch
from sosie.stats.levels import Keys


@dataclass(frozen=True)
class KeyLists:
    """A sorted list of hashes for each block, on disk. They are cut into one range per block."""

    scratch: Scratch
    name: str
    blocks: int

    def save(self, block: int, keys: Keys, lines: Ints) -> None:
        order = np.argsort(keys)
        self.scratch.save(f"{self.name}-keys-{block}", keys[order])
        self.scratch.save(f"{self.name}-lines-{block}", lines[order])

    def mark_repeats(self, part: int) -> int:
        """Note the lines whose key an earlier line has, and count the keys that repeat."""
        keys, lines = self._range(part)
        order = np.lexsort((lines, keys))
        is_later = np.diff(keys[order]) == 0
        later = lines[order][1:][is_later]
        self.scratch.save(f"{self.name}-later-{part}", np.sort(later))
        return len(np.unique(keys[order][1:][is_later]))

    def repeats(self, block: int) -> Ints:
        """The block's lines that `mark_repeats` noted."""
        keys, lines = (self.scratch.load(f"{self.name}-{x}-{block}") for x in ("keys", "lines"))
        return lines[self._among("later", keys, lines)]

    @property
    def _starts(self) -> Keys:
        return np.arange(self.blocks, dtype=np.uint64) * np.uint64((2**64 - 1) // self.blocks)

    def _range(self, part: int) -> tuple[Keys, Ints]:
        keys, lines = [], []
        for block in range(self.blocks):
            own = self.scratch.load(f"{self.name}-keys-{block}")
            start, end = [*np.searchsorted(own, self._starts[part : part + 2]), len(own)][:2]
            keys.append(np.array(own[start:end]))
            lines.append(np.array(self.scratch.load(f"{self.name}-lines-{block}")[start:end]))
        return np.concatenate(keys), np.concatenate(lines)

    def _among(self, kind: str, keys: Keys, values: Keys | Ints) -> Bools:
        """Whether each value is in the list of that `kind` for its key's range."""
        parts, found = (
            np.searchsorted(self._starts, keys, side="right") - 1,
            np.zeros(len(keys), bool),
        )
        order = np.argsort(parts, kind="stable")
        used, firsts = np.unique(parts[order], return_index=True)
        for part, rows in zip(used, np.split(order, firsts[1:]), strict=False):
            if len(listed := self.scratch.load(f"{self.name}-{kind}-{part}")):
                at = np.minimum(np.searchsorted(listed, values[rows]), len(listed) - 1)
                found[rows] = listed[at] == values[rows]
        return found
