"""Look for people whose value of a fine column is released a little off, beside a few of their
other values: a birth date moved by days, with the real town and sex. No controls are needed.

Real and released rows are grouped by the other columns and put in the order of the fine one.
Two rows that are each other's nearest make a pair, which is tested at several tolerances.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from math import comb

import numpy as np
from numpy.typing import NDArray

from sosie.arrays import Bools, Floats, Ints
from sosie.attacks.counts import CLEAR, HANDFUL, LEVEL, Count
from sosie.attacks.searches.pair_odds import CROWD, Pairs
from sosie.stats.levels import holders, row_keys
from sosie.table.columns.schema import Kind, Table

FINE = 100
"""A column is fine from so many different real values. With fewer, a near one points at nobody."""
MOST_OTHERS = 4
"""The most columns beside the fine one. With more, a leak is left to record linkage."""
BANDS = 32
"""Another number agrees if it lies in the same of so many equally filled bands. Narrower ones would
tell more, but would more often part a value from its blurred copy."""
WINDOWS = 1.1 * 1.5 ** np.arange(-10, 13)
"""How far apart a pair may be, where 1 is the usual space between real people's values."""
SEARCH_CELLS = 3_000_000
"""Each fine column costs a pass over both tables, so a large table has fewer of them searched."""
_SMOOTH = 20
"""The usual space is the mean of so many: fewer would be noisy, and more would miss its changes."""

Codes = NDArray[np.uint16]


@dataclass(frozen=True, repr=False)
class _Line:
    """Rows in the order of their `group`, and within it of their `place` in the fine column."""

    rows: Ints
    group: Ints
    place: Floats
    is_real: Bools

    def split(self, codes: Codes) -> "_Line":
        own = codes[self.rows]
        order = np.argsort(own, kind="stable")
        group = (self.group << 16 | own)[order]
        return _Line(self.rows[order], group, self.place[order], self.is_real[order])

    def pairs(self, size: float) -> tuple[Pairs, Floats]:
        """The rows that are each other's nearest, one of them real, and how far apart they are."""
        around = np.full(len(self.place) + 1, np.inf)
        apart = around[1:-1]
        np.subtract(self.place[1:], self.place[:-1], apart, where=self.group[1:] == self.group[:-1])
        has_real = self.is_real[1:] | self.is_real[:-1]
        first = np.flatnonzero(has_real & (apart < np.minimum(around[:-2], around[2:])))
        return Pairs(self.is_real[first] != self.is_real[first + 1], size), apart[first]

    @cached_property
    def _outside_heaps(self) -> tuple[Floats, Floats]:
        """The places of the real and the released rows, with the groups set far apart."""
        starts = np.cumsum(np.r_[False, self.group[1:] != self.group[:-1]])
        place = self.place + starts * (self.place.max() + 2 * WINDOWS[-1])
        is_apart = holders(place) <= CROWD
        return place[self.is_real & is_apart], place[~self.is_real & is_apart]

    def neighbours(self, window: float) -> tuple[int, int]:
        """The released rows and the other real rows within the window, summed over the people."""
        people, released = self._outside_heaps
        shown, real = (
            int(np.sum(x.searchsorted(people + window, "right") - x.searchsorted(people - window)))
            for x in (released, people)
        )
        return shown, real - len(people)


def near_values(real: Table, release: Table) -> list[Count]:
    """The chances allow for every choice of columns that the search could have made."""
    levels = [len(np.unique(values)) for values in real.values]
    fine = [j for j, c in enumerate(real.columns) if not c.is_label and levels[j] >= FINE]
    if not fine:
        return []
    both = np.hstack([real.values, _without_repeats(release, real)])
    # Dates come first, since they are what an outsider most often knows.
    fine.sort(key=lambda j: (real.columns[j].kind is not Kind.DATE, -levels[j]))
    fine = fine[: max(SEARCH_CELLS // both.size, 2)]
    codes = [_codes(x, c.is_label) for x, c in zip(both, real.columns, strict=True)]
    names, counts = real.names, []
    for j in fine:
        others = {name: codes[i] for i, name in enumerate(names) if i != j}
        for count in _search(both[j], real.rows, others):
            choices = len(fine) * len(WINDOWS) * comb(len(others), len(count.columns))
            named = replace(count, columns=(names[j], *count.columns))
            counts.append(named.one_of(choices * (MOST_OTHERS + 1)))
    return counts


def _without_repeats(release: Table, real: Table) -> Floats:
    """The released values, less the repeated rows, each of which would be its twin's nearest.

    Where chance repeats more than one row in a hundred they stay, or the odds would be off.
    """
    twins = np.mean(holders(row_keys(real.values)) > 1)
    if twins * max(release.rows / real.rows, 1) > 0.01:
        return release.values
    return release.values[:, np.sort(np.unique(row_keys(release.values), return_index=True)[1])]


def _search(values: Floats, people: int, others: dict[str, Codes]) -> list[Count]:
    """The counts on the fine column alone, and as the most telling others are added in turn."""
    line, windows = _line_up(values, people)
    size, chosen, counts = (len(values) - people) / people, list[str](), []

    def surplus(line: _Line) -> float:
        pairs, apart = line.pairs(size)
        return pairs.surplus(apart, windows)

    while True:
        counts += [replace(c, columns=tuple(chosen)) for c in _counts(line, windows, size, people)]
        if len(chosen) == min(MOST_OTHERS, len(others)):
            return counts
        found = {n: surplus(line.split(codes)) for n, codes in others.items() if n not in chosen}
        best = max(found, key=found.__getitem__)
        if found[best] < CLEAR:
            return counts
        line = line.split(others[best])
        chosen.append(best)


def _counts(line: _Line, windows: Floats, size: float, people: int) -> Iterator[Count]:
    """The test in each window, with no more surplus than the people's neighbours show too.

    A release that is merely spread evenly comes between real pairs and breaks them up, so that
    chance looks smaller than it is. That changes nobody's number of neighbours.
    """
    pairs, apart = line.pairs(size)
    for window, count in zip(windows, pairs.count_within(apart, windows), strict=True):
        if count.found < 2 * HANDFUL:
            continue
        if count.chance < LEVEL / len(WINDOWS):
            released, real = line.neighbours(window)
            expected = max(count.expected, count.found * (size * real + 1) / (released + 1))
            count = replace(count, expected=expected, share=(count.found - expected) / people)
        yield count


def _line_up(values: Floats, people: int) -> tuple[_Line, Floats]:
    """The rows within the real range, and the windows that chance can be measured in.

    Real values that keep their distance, as serial numbers do, have no pairs in a narrow window,
    and any release would seem to have too many.
    """
    real = np.sort(values[:people][~np.isnan(values[:people])])
    knots = np.unique(np.r_[real[::_SMOOTH], real[-1]])
    ranks = np.searchsorted(real, knots)
    rows = np.flatnonzero((values >= real[0]) & (values <= real[-1]))
    rows = rows[np.argsort(values[rows])]
    place, is_real = np.interp(values[rows], knots, ranks), rows < people
    spaces = np.sort(np.diff(place[is_real]))
    is_usual = np.searchsorted(spaces, WINDOWS) >= 0.6 * len(spaces) * (1 - np.exp(-WINDOWS))
    return _Line(rows, np.zeros(len(rows), np.int64), place, is_real), WINDOWS[is_usual]


def _codes(values: Floats, is_label: bool) -> Codes:
    if is_label:
        return np.nan_to_num(values + 1).astype(np.int64).astype(np.uint16)
    sample = np.sort(values[:: 1 + len(values) // 5_000])
    edges = np.unique(sample[np.arange(BANDS + 1) * (len(sample) - 1) // BANDS])
    return np.searchsorted(edges, values).astype(np.uint16)
