"""Find the columns that a label decides, as a code decides its name and its class.

Records know only a column's commonest labels, and those only roughly, so they pair many wrongly.
A lookup asks the curator for one value for each label, which needs far less than a whole table.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import permutations

import numpy as np

from sosie.arrays import Bools, Floats, Ints
from sosie.disclosure.families import POOLED, STAR
from sosie.synthesis.private.bins import NOWHERE
from sosie.synthesis.private.budget import sigma_for
from sosie.synthesis.private.curator import Curator
from sosie.synthesis.private.groups import FEW_GROUPS, Grouping

MOST_CELLS = 10**7
"""The curator counts each pair of bins, and so many take 80 MB."""
LIKELY = 0.5
"""A lookup is tried if, in the records, the commonest labels spare so much of the errors in
guessing the other column (Goodman and Kruskal's lambda)."""
MOST_VAIN = 2
"""Each try costs a round. After so many vain ones, only what the records suggest is tried."""
MOST_AGAINST = 0.25
"""A lookup holds if under this share of the people contradict it, even allowing for the noise.
A judgement: beyond it, the records' own tables do as well."""
TRADES = 60
"""Among twenty classes a trade suits one row in twenty, so these leave 5% of the rows unsuited."""


@dataclass(frozen=True, eq=False)
class Lookup:
    """Bin b of the column `source` goes with bin `values[b]` of `target`, or with any if that is
    `NOWHERE`. The share `exceptions[g]` of all people are in the target's group g instead."""

    source: int
    target: int
    values: Ints
    exceptions: Floats

    def of(self, bins: Sequence[Ints], rows: Ints | slice) -> Ints:
        """The target's right bins in these rows. `bins` has an array for each column."""
        found = self.values[bins[self.source][rows]]
        return np.where(found == NOWHERE, bins[self.target][rows], found)

    def applied(self, bins: Sequence[Ints], groups: Ints, rng: np.random.Generator) -> Ints:
        """The target's new bins. As many rows keep theirs as there are real exceptions."""
        drawn, right = bins[self.target], self.of(bins, slice(None))
        against = np.bincount(groups[drawn], drawn != right, len(self.exceptions))
        chances = self.exceptions * len(drawn) / np.maximum(against, 1)
        return np.where(rng.random(len(drawn)) < chances[groups[drawn]], drawn, right)


def obey(
    lookups: Sequence[Lookup],
    columns: Sequence[Grouping],
    bins: list[Ints],
    rng: np.random.Generator,
) -> None:
    """Change the rows' `bins` so that the lookups hold.

    Rows first trade the labels within a group of the source, until each has one that suits the
    groups of its targets. A class then keeps its relations with the other columns.
    """
    for a in dict.fromkeys(lookup.source for lookup in lookups):
        own, rows = [lookup for lookup in lookups if lookup.source == a], np.arange(len(bins[a]))
        for _ in range(TRADES):
            is_off = np.zeros(len(rows), bool)
            for lookup in own:
                groups = columns[lookup.target].groups
                is_off |= groups[lookup.of(bins, rows)] != groups[bins[lookup.target][rows]]
            rows = rows[is_off]
            group = columns[a].groups[bins[a][rows]]
            takers, givers = (np.argsort(group + rng.random(len(rows))) for _ in range(2))
            bins[a][rows[takers]] = bins[a][rows[givers]]
        for lookup in own:
            bins[lookup.target] = lookup.applied(bins, columns[lookup.target].groups, rng)


class LookupSearch:
    """Tries lookups, each once and at the `cost` of a round, and keeps those `found` to hold.

    Half of the cost chooses the values, and half counts the people who have another.
    """

    def __init__(
        self, curator: Curator, columns: Sequence[Grouping], people: int, cost: Fraction
    ) -> None:
        self.found: list[Lookup] = []
        self._curator, self._columns, self._people, self._half = curator, columns, people, cost / 2
        self._sigma = sigma_for(self._half)
        self._plain = [_is_plain(column) for column in columns]
        self._tried: set[tuple[int, int]] = set()

    def try_next(self, seen: Sequence[Grouping], burt: Ints) -> bool:
        """Whether there was one to spend a round on, among the columns `seen` in this round.
        `burt` is their Burt table in the records."""
        among = [self._columns.index(column) for column in seen]
        ends = np.cumsum([column.size for column in seen])
        spans = dict(zip(among, map(slice, np.r_[0, ends[:-1]], ends), strict=True))
        untried = [*self._untried(among)]
        pairs = [(a, b) for a, b in untried if self._is_suggested(a, burt[spans[a], spans[b]])]
        if not pairs and len(self._tried) - len(self.found) < MOST_VAIN:
            pairs = [(a, b) for a, b in untried if self._are_twins(a, b)]
        if pairs:
            self._tried.add(pairs[0])
            self._ask(*pairs[0])
        return bool(pairs)

    def _untried(self, among: Sequence[int]) -> Iterator[tuple[int, int]]:
        """Sources and targets, those with most labels first. No target is a source too.

        A source with few labels needs no lookup, since its whole table can be counted.
        """
        sources, targets = {f.source for f in self.found}, {f.target for f in self.found}
        bins = {j: self._columns[j].margin.bins for j in among if j not in targets}
        for a, b in permutations(sorted(bins, key=lambda j: -len(bins[j])), 2):
            fits = len(bins[a].words) > FEW_GROUPS and len(bins[a]) * len(bins[b]) <= MOST_CELLS
            if fits and b not in sources and (a, b) not in self._tried and self._room(a, b) > 0:
                yield a, b

    def _room(self, a: int, b: int) -> float:
        """The most exceptions that may be counted. Under 0, the noise would hide too many."""
        people = self._people * (self._columns[a].shares @ self._plain[a])
        return float(MOST_AGAINST * people - 3 * self._sigma * self._columns[b].size ** 0.5)

    def _is_suggested(self, a: int, table: Ints) -> bool:
        """`table` counts the records by their groups of column a and of another."""
        source = self._columns[a]
        commonest = np.argsort(-source.shares * self._plain[a])[:FEW_GROUPS]
        table = table[np.unique(source.groups[commonest])]
        blind, told = table.sum(axis=0).max(), table.max(axis=1).sum()
        return bool(told - blind > LIKELY * (table.sum() - blind))

    def _are_twins(self, a: int, b: int) -> bool:
        """Where no label is common the records show nothing, but names are as many as codes."""
        own, other = (np.count_nonzero(self._plain[j]) for j in (a, b))
        return bool(other > FEW_GROUPS and abs(own - other) < 2 * np.sqrt(own))

    def _ask(self, a: int, b: int) -> None:
        """Exceptions among the plain labels are counted by the value that they have instead.
        Each family is judged apart, since it may have one class or several."""
        names, is_plain = (self._columns[a].name, self._columns[b].name), self._plain[a]
        values = self._curator.choose_lookup(*names, self._half)
        by_group, by_bin = self._curator.count_exceptions(*names, values, is_plain, self._half)
        if by_group.sum() < self._room(a, b):
            clear, holds = 3 * self._sigma, is_plain.copy()
            most = np.minimum(clear, MOST_AGAINST * self._people * self._columns[a].shares)
            holds[~is_plain] = by_bin < most[~is_plain]
            exceptions = by_group * (by_group > clear) / self._people
            self.found.append(Lookup(a, b, np.where(holds, values, NOWHERE), exceptions))


def _is_plain(column: Grouping) -> Bools:
    """The bins that stand for one value: no range, family, pool or missing value."""
    bins = column.margin.bins
    words = [word not in ("", POOLED) and not word.endswith(STAR) for word in bins.words]
    return np.r_[bins.high == bins.low, np.array(words, bool)]
