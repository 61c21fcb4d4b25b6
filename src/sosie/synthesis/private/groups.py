"""Merge a column's bins into the groups that records hold, and those into coarser ones still.

A two-way table of fine groups drowns in the noise, so each can also be counted at a coarser level.
"""

from dataclasses import dataclass

import numpy as np

from sosie.arrays import Floats, Ints, mid_ranks
from sosie.synthesis.private.bins import Margin
from sosie.synthesis.private.contingency import Coarsening, Groups

MOST_GROUPS = 48
"""Of ranges, and as many of words. A record holds a group in one byte."""
MOST_SINGLES = 100
"""Up to so many single values, as ages in years are, keep a group each: a rule may start at any."""
COARSER = (27, 9, 3, 1)
"""The numbers of parts in a column's coarsenings: the powers of three under `MOST_GROUPS`."""
FEW_GROUPS = 10
"""Only a column's ten commonest values may be a quadrant's side. It bounds the search."""
_ROUGHNESS = np.r_[0, 0.05 * 2.0 ** np.arange(7)]
"""The grid on which a column's own roughness is estimated, as a share of its counts."""


@dataclass(frozen=True, eq=False)
class Grouping:
    """Bin b has the share `shares[b]` of the people, and lies in group `groups[b]`."""

    margin: Margin
    shares: Floats
    groups: Ints

    @classmethod
    def of(cls, margin: Margin, people: int) -> "Grouping":
        shares, bins = _shares(margin, people), margin.bins
        are_single = bins.ranges <= MOST_SINGLES and 2 * np.sum(bins.low == bins.high) > bins.ranges
        most = max(bins.ranges * bool(are_single), MOST_GROUPS)
        return cls(margin, shares, gathered(shares, bins.ranges, most))

    @property
    def name(self) -> str:
        return self.margin.name

    @property
    def size(self) -> int:
        return int(self.groups.max()) + 1

    @property
    def group_shares(self) -> Floats:
        return np.bincount(self.groups, self.shares).astype(np.float64)

    @property
    def coarsenings(self) -> list[Coarsening]:
        """From the finest to the coarsest."""
        coarser = (gathered(self.group_shares, self._ranges, most) for most in COARSER)
        by_size = {int(parts.max()): parts for parts in (np.arange(self.size), *coarser)}
        return [
            Coarsening(self.name, parts)
            for last, parts in by_size.items()
            if last or self.size == 1
        ]

    @property
    def sides(self) -> list[tuple[Coarsening, bool]]:
        """The sides of quadrants, and whether each is on the short list.

        Short are the commonest words and codes, and all but each of them. The others are the
        numbers up to or from a group.
        """
        each, ranges = np.arange(self.size), self._ranges
        single = each[ranges if ranges > FEW_GROUPS else 0 :]
        single = single[np.argsort(-self.group_shares[single])[:FEW_GROUPS]]
        masks = [(mask, True) for g in single for mask in (each == g, each != g)]
        for cut in range(1, ranges):
            masks += [(each < cut, False), ((each >= cut) & (each < ranges), False)]
        unique = {mask.tobytes(): (mask, short) for mask, short in reversed(masks)}
        return [(Coarsening(self.name, m.astype(np.int64)), short) for m, short in unique.values()]

    def bins_of(self, groups: Groups, rng: np.random.Generator) -> Ints:
        """A bin within each of these groups, drawn by its share."""
        order = np.argsort(self.groups, kind="stable")
        within = self.shares[order] / self.group_shares[self.groups[order]]
        at = np.cumsum(within).searchsorted(groups + rng.uniform(1e-9, 1 - 1e-9, len(groups)))
        return order[at]

    @property
    def _ranges(self) -> int:
        """The groups of ranges come first, and are so many."""
        return int(self.groups[: self.margin.bins.ranges].max(initial=-1)) + 1


def _shares(margin: Margin, people: int) -> Floats:
    """Counts that exceed the people are lowered alike, which empties the bins of mere noise."""
    counts = _smoothed(margin)
    ordered = np.sort(counts)[::-1]
    excess = ((np.cumsum(ordered) - people) / np.arange(1, len(ordered) + 1)).max()
    counts = np.maximum(counts - max(excess, 0), 0.02 * np.sqrt(margin.variances))
    return counts / counts.sum()


def _smoothed(margin: Margin) -> Floats:
    """The counts, with each range's drawn towards what its two neighbours suggest.

    How far depends on how much of the column's roughness the noise explains, so real steps stay.
    Single values may be heaps or codes, and are left alone.
    """
    bins, smoothed = margin.bins, margin.counts.astype(np.float64)
    wide = np.flatnonzero(bins.high > bins.low)
    if len(wide) < 3:
        return smoothed
    width = (bins.high - bins.low + 1.0)[wide]
    counts, noise = smoothed[wide], margin.variances[wide]
    steps = np.maximum(np.diff(bins.low[wide] + width / 2), 1)
    left = steps[1:] / (steps[1:] + steps[:-1]) * width[1:-1] / width[:-2]
    right = steps[:-1] / (steps[1:] + steps[:-1]) * width[1:-1] / width[2:]
    guess = left * counts[:-2] + right * counts[2:]
    miss = counts[1:-1] - guess
    chance = noise[1:-1] + left**2 * noise[:-2] + right**2 * noise[2:] + np.abs(guess)
    variances = chance + (_ROUGHNESS[:, None] * guess) ** 2
    likeliest = variances[(miss**2 / variances + np.log(variances)).sum(axis=1).argmin()]
    smoothed[wide[1:-1]] -= miss * noise[1:-1] / likeliest
    return smoothed


def gathered(shares: Floats, ranges: int, most: int) -> Ints:
    """Ranges in at most so many equal groups, then so many of the commonest words and a rest."""
    numbers, words = shares[:ranges], shares[ranges:]
    parts = np.arange(ranges)
    if ranges > most:
        middles = mid_ranks(numbers) / numbers.sum()
        parts = np.unique((middles * most).astype(np.int64), return_inverse=True)[1]
    ranks = np.argsort(np.argsort(-words, kind="stable")).clip(max=most)
    return np.r_[parts, parts.max(initial=-1) + 1 + ranks]
