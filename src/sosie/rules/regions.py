"""Cross-tabulate all pairs of columns at once, to find the cells that are emptier than chance.

A region is a common value, any known value, a missing value, or a tail of a measure. Two values
that never meet are an exclusion, a value that never meets a tail has a range, and two tails that
never meet lie beyond a linear bound.
"""

from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass
from itertools import islice

import numpy as np

from sosie.arrays import Bools, Floats, Ints, Singles
from sosie.disclosure.floors import FLOORS
from sosie.rules.rule import Pairs
from sosie.rules.support import SCREEN_ROWS, SEARCH_ROWS
from sosie.stats.levels import Levels, count_values
from sosie.table.columns.schema import Column, Table
from sosie.table.columns.thresholds import LONGEST_SCALE, SPIKE

MIN_SCALE = 4
"""Four numbers make a scale, whose neighbouring levels are alike. Fewer may be yes, no, other."""
TAILS = np.array([0.03, 0.1, 0.25, 0.5])
"""The shares of the people in a measure's tails, each about three times the last."""
MAX_REGIONS = 3_000
"""The counts of all pairs of so many take 72 MB."""
SCAN_WORK = 4e9
"""Rows times pairs of regions; about a tenth of a second."""


def common_values(column: Column, held: Levels, people: int) -> Floats:
    """The labels or codes that enough people hold; of a measure, only a usual value such as 0."""
    is_measure = not column.is_label and len(held.values) > LONGEST_SCALE
    return held.values[held.counts >= max(FLOORS.show, is_measure * SPIKE * people)]


def states_of(levels: Floats, values: Floats) -> Ints:
    """A value's place among `levels`; then comes any other value, and last a missing one."""
    at = np.searchsorted(levels, values)
    at[np.append(levels, np.nan)[at] != values] = len(levels)
    return at + np.isnan(values)


@dataclass(frozen=True, repr=False)
class Regions:
    """Region i holds the values from `lows[i]` to `highs[i]` of column `owners[i]`, or with NaN
    its missing ones. `on_scale[i]` says that it is a level of a scale."""

    owners: Ints
    lows: Floats
    highs: Floats
    on_scale: Bools

    @property
    def is_tail(self) -> Bools:
        return np.asarray(np.isinf(self.lows) != np.isinf(self.highs))

    def holds(self, i: int, values: Floats) -> Bools:
        own, low, high = values[self.owners[i]], self.lows[i], self.highs[i]
        if np.isnan(low):
            return np.isnan(own)
        return np.asarray(own == low if low == high else (own >= low) & (own <= high))

    def flags(self, values: Floats) -> Singles:
        """For each region and each row, 1 if the row lies in it."""
        flags = [self.holds(i, values) for i in range(len(self.owners))]
        return np.array(flags, np.float32).reshape(-1, values.shape[1])

    def count_pairs(self, table: Table) -> Floats:
        """The people in each two regions; on the diagonal, those in each."""
        seen = np.zeros((len(self.owners),) * 2)
        for start in range(0, table.rows, SEARCH_ROWS):
            flags = self.flags(table.values[:, start : start + SEARCH_ROWS])
            seen += flags @ flags.T
        return seen


def regions_of(
    columns: Sequence[Column], held: Sequence[Levels], missing: Ints, people: int, tails: bool
) -> Regions:
    """From the values that each column holds, and how many it lacks."""
    found, most = [], np.clip(MAX_REGIONS // max(len(columns), 1), 2, 200)
    for j, (column, own) in enumerate(zip(columns, held, strict=True)):
        largest = np.sort(np.argsort(-own.counts, kind="stable")[:most])
        levels = np.intersect1d(common_values(column, own, people), own.values[largest])
        spans = [(v, v, len(levels) >= MIN_SCALE and not column.is_label) for v in levels]
        spans += [(-np.inf, np.inf, False)] * bool(0 < missing[j] <= people - FLOORS.show)
        spans += [(np.nan, np.nan, False)] * bool(missing[j] >= FLOORS.show)
        if tails and not column.is_label and len(own.values) > LONGEST_SCALE / 2:
            below = np.cumsum(own.counts)
            lows, highs = own.values[
                np.searchsorted(below, np.array([TAILS, 1 - TAILS]) * below[-1])
            ]
            # Beside a value that many hold, such as 0, all the others are a tail.
            highs = np.r_[highs, own.values[1:2] if lows[1] == own.values[0] else []]
            spans += [(-np.inf, cut, False) for cut in np.unique(lows)]
            spans += [(cut, np.inf, False) for cut in np.unique(highs)]
        found += [(j, *span) for span in spans]
    owners, lows, highs, on_scale = np.reshape(found, (-1, 4)).T
    return Regions(owners.astype(np.int64), lows, highs, on_scale > 0)


def regions_in(table: Table, tails: bool = False) -> Regions:
    held, missing = [*map(count_values, table.values)], np.isnan(table.values).sum(axis=1)
    return regions_of(table.columns, held, missing, table.rows, tails)


@dataclass(frozen=True, repr=False)
class Scan:
    """For each two regions, the people `seen` in both, among so many `rows`."""

    regions: Regions
    rows: int
    seen: Floats

    def without_tails(self) -> "Scan":
        kept = ~self.regions.is_tail
        regions = Regions(*(own[kept] for own in astuple(self.regions)))
        return Scan(regions, self.rows, self.seen[np.ix_(kept, kept)])

    def expected(self) -> Floats:
        """If the columns were unrelated. For a tail, that is among those who have its measure."""
        regions, sizes = self.regions, np.diag(self.seen)
        expected = np.outer(sizes, sizes) / self.rows
        for known in np.flatnonzero(np.isinf(regions.lows) & ~regions.is_tail):
            tails = regions.is_tail & (regions.owners == regions.owners[known])
            expected[:, tails] = np.outer(self.seen[known], sizes[tails] / max(sizes[known], 1))
        return expected

    def expected_nearby(self) -> Floats:
        """Once for each two answers in different columns. On a scale, as at the next levels if
        that is fewer: two correlated scales thin out gradually, and nobody is an exception."""
        sizes, scale, owners = np.diag(self.seen), self.regions.on_scale, self.regions.owners
        lower = np.flatnonzero(scale[1:] & scale[:-1] & (owners[1:] == owners[:-1]))
        beside, count = np.zeros(self.seen.shape), np.zeros((len(sizes), 1))
        for own, next_to in ((lower, lower + 1), (lower + 1, lower)):
            beside[own] += self.seen[next_to] / np.maximum(sizes[next_to, None], 1)
            count[own] += 1
        local = np.where(count > 0, beside * sizes[:, None] / np.maximum(count, 1), np.inf)
        once = owners[:, None] < owners
        return np.asarray(np.minimum(self.expected(), np.minimum(local, local.T)) * once)

    def emptiest(self, missed: Floats, skipped: Pairs, most: int) -> Iterator[tuple[int, int]]:
        """The pairs of columns whose regions have `missed` the most people."""
        owners, starts = np.unique(self.regions.owners, return_index=True)
        scores = np.add.reduceat(np.maximum.reduceat(missed, starts, axis=1), starts)
        best = np.argsort(-scores, axis=None, kind="stable")[: np.count_nonzero(scores)]
        pairs = ((int(owners[i // len(owners)]), int(owners[i % len(owners)])) for i in best)
        return islice((p for p in pairs if p[0] != p[1] and frozenset(p) not in skipped), most)


def scan(table: Table) -> Scan:
    """Of as many of the first rows as are quick to count."""
    regions = regions_in(table, tails=True)
    table = table.head(int(max(SCREEN_ROWS, SCAN_WORK / max(len(regions.owners), 1) ** 2)))
    return Scan(regions, table.rows, regions.count_pairs(table))


def separation(scores: Floats, groups: Floats) -> Floats:
    """For each row of `scores`, the sum of squares between the common groups, less what chance
    gives."""
    _, level, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    common, centred = np.flatnonzero(sizes >= FLOORS.show), scores - scores.mean(1, keepdims=True)
    between = (centred @ (level[:, None] == common)) ** 2 @ (1 / sizes[common])
    return np.asarray(between - len(common) * np.einsum("ij,ij->i", centred, centred) / len(level))
