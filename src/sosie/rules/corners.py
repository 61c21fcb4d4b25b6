"""The quick search behind walls and ranges: who is absent from the ends of a number?"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from sosie.arrays import Floats, Ints
from sosie.rules.states import MAX_CODES, Flags
from sosie.table.columns.schema import Table

SCREEN_CELLS = 200_000
SHARES = (0.03, 0.1, 0.25, 0.5)
MIN_EXPECTED = 4
MAX_PAIRS = 60
MIN_PEOPLE = 100
ABRUPT = 0.8


@dataclass(frozen=True, repr=False)
class Tails:
    """`flags` marks, in `sample`, the people at either end of column `owners[t]`."""

    sample: Table
    owners: Ints
    flags: Flags

    def empty_corners(self, groups: Flags) -> Flags:
        """For each group and tail, how many people are missed if nearly none are in both."""
        measures, owner = np.unique(self.owners, return_inverse=True)
        known = (~np.isnan(self.sample.values[measures])).astype(np.float32)
        shares = self.flags.sum(axis=1) / known.sum(axis=1)[owner]
        seen, expected = groups @ self.flags.T, (groups @ known.T)[:, owner] * shares
        missed = expected - 3 * np.maximum(seen - 1, 0)
        return np.where((seen <= 3) & (missed >= MIN_EXPECTED), missed, np.float32(0))


def tails_of(table: Table, columns: list[int], rng: np.random.Generator) -> Tails:
    """Of those `columns` that hold more than a few different numbers."""
    rows = min(table.rows, max(1_000, SCREEN_CELLS // len(table.columns)))
    sample = table.take(rng.choice(table.rows, rows, replace=False))
    owners, flags = [], []
    for j in (j for j in columns if not table.columns[j].is_label):
        values = sample.values[j]
        known = np.sort(values[~np.isnan(values)])
        if np.count_nonzero(np.diff(known)) >= MAX_CODES:
            at = (np.array(SHARES) * len(known)).astype(np.int64)
            ends = [values <= cut for cut in np.unique(known[at])]
            ends += [values >= cut for cut in np.unique(known[-1 - at])]
            # Beside a value that many hold, such as 0, all the others are a tail.
            ends += [values > known[0]] * bool(known[at[1]] == known[0])
            owners += [j] * len(ends)
            flags += ends
    return Tails(sample, np.array(owners, np.int64), np.array(flags, np.float32).reshape(-1, rows))


def best_pairs(
    room: Flags, rows: Ints, columns: Ints, skipped: set[frozenset[int]], combine: np.ufunc
) -> Iterator[tuple[int, int]]:
    """The pairs of columns with the most empty `room`; `rows` and `columns` say whose it is."""
    if not room.size:
        return iter(())
    (one, starts), (other, opens) = (np.unique(v, return_index=True) for v in (rows, columns))
    scores = combine.reduceat(np.maximum.reduceat(room, opens, axis=1), starts)
    best = np.argsort(-scores, axis=None, kind="stable")[: np.count_nonzero(scores)]
    pairs = ((int(one[i // len(other)]), int(other[i % len(other)])) for i in best)
    return islice((pair for pair in pairs if frozenset(pair) not in skipped), MAX_PAIRS)


def abruptness(heights: Floats) -> float:
    """Above 1 if people are about as dense at the top as in the middle, and less for a tail."""
    if len(heights) < MIN_PEOPLE:
        return 0.0
    ordered = np.sort(heights)
    top, fifth, half = ordered[[-4, -len(heights) // 5, len(heights) // 2]]
    return float(ABRUPT * (fifth - half) / (top - fifth)) if top > fifth else 2.0
