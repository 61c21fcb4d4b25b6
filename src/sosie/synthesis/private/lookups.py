"""Find the columns that a label decides, as a code decides its name and its class.

Records know only a column's commonest labels, and those only roughly, so they pair many wrongly.
A lookup asks the curator for one value for each label, which needs far less than a whole table.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import permutations

import numpy as np

from sosie.arrays import Bools, Ints
from sosie.disclosure.families import POOLED, STAR
from sosie.synthesis.private.bins import NOWHERE, Bins
from sosie.synthesis.private.budget import sigma_for
from sosie.synthesis.private.curator import Curator
from sosie.synthesis.private.groups import FEW_GROUPS, Grouping
from sosie.synthesis.private.records import Records

MOST_CELLS = 10**7
"""The curator counts each pair of bins, and so many take 80 MB."""
CHOICE = Fraction(2, 3)
"""The part of a round that chooses the values. The rest counts the people who have another."""
LIKELY = 0.5
"""A lookup is tried if, in the records, the commonest labels spare so much of the errors in
guessing the other column (Goodman and Kruskal's lambda). A vain try costs one round."""
SLIPS = 0.02
"""So many of the people may contradict a lookup, beyond the noise. The values that are chosen for
the rarest labels are sometimes wrong, which accounted for under 1% in made-up tables."""
TRADES = 60
"""Among twenty classes a trade suits one row in twenty, so these leave 5% of the rows unsuited."""


@dataclass(frozen=True, eq=False)
class Lookup:
    """Bin b of the column `source` goes with bin `values[b]` of `target`, or with any if that is
    `NOWHERE`."""

    source: int
    target: int
    values: Ints

    def of(self, bins: Sequence[Ints], rows: Ints | slice) -> Ints:
        """The target's right bins in these rows. `bins` has an array for each column."""
        found = self.values[bins[self.source][rows]]
        return np.where(found == NOWHERE, bins[self.target][rows], found)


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
            bins[lookup.target] = lookup.of(bins, slice(None))


@dataclass(eq=False)
class LookupSearch:
    """Tries the lookups that the records suggest, each once, and keeps those `found` to hold."""

    curator: Curator
    columns: Sequence[Grouping]
    records: Records
    found: list[Lookup] = field(default_factory=list)
    tried: set[tuple[int, int]] = field(default_factory=set)

    def try_next(self, cost: Fraction) -> bool:
        """Whether there was one to spend the cost on. Sources with most labels come first."""
        sources, targets = {f.source for f in self.found}, {f.target for f in self.found}
        by_size = sorted(range(len(self.columns)), key=lambda j: -len(self.columns[j].margin.bins))
        for a, b in permutations([j for j in by_size if j not in targets], 2):
            if b not in sources and (a, b) not in self.tried and self._is_likely(a, b):
                self.tried.add((a, b))
                self._ask(a, b, cost)
                return True
        return False

    def _is_likely(self, a: int, b: int) -> bool:
        """A source with few labels needs no lookup, since its whole table can be counted."""
        source, target = self.columns[a], self.columns[b]
        bins = source.margin.bins
        if len(bins.words) <= FEW_GROUPS or len(bins) * len(target.margin.bins) > MOST_CELLS:
            return False
        # Where no label is common the records show nothing, but a name has as many as its code.
        own, other = (np.count_nonzero(~_is_mixed(c.margin.bins)) for c in (source, target))
        if len(bins) >= len(target.margin.bins) and abs(own - other) < 2 * np.sqrt(own):
            return True
        commonest = np.argsort(-source.shares * ~_is_mixed(bins))[:FEW_GROUPS]
        table = self.records.table(source.coarsenings[0], target.coarsenings[0])
        table = table.reshape(source.size, -1)[np.unique(source.groups[commonest])]
        blind, told = table.sum(axis=0).max(), table.max(axis=1).sum()
        return bool(told - blind > LIKELY * (table.sum() - blind))

    def _ask(self, a: int, b: int, cost: Fraction) -> None:
        """The lookup holds where its exceptions are too few to be told from the noise."""
        source, target, for_count = self.columns[a], self.columns[b], (1 - CHOICE) * cost
        values = self.curator.choose_lookup(source.name, target.name, cost - for_count)
        # The plain labels are judged together. Each family is apart: it may have several classes.
        is_mixed = _is_mixed(source.margin.bins)
        parts = np.where(is_mixed, np.cumsum(is_mixed), 0)
        against = self.curator.count_exceptions(source.name, target.name, values, parts, for_count)
        people = np.bincount(parts, source.margin.counts)
        holds = against < 3 * sigma_for(for_count) + SLIPS * people
        if holds[0]:
            self.found.append(Lookup(a, b, np.where(holds[parts], values, NOWHERE)))


def _is_mixed(bins: Bins) -> Bools:
    """The bins that stand for several values: ranges, families, the pool and what is missing."""
    words = [word in ("", POOLED) or word.endswith(STAR) for word in bins.words]
    return np.r_[bins.high > bins.low, np.array(words, bool)]
