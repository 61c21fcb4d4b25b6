"""Settle a choice that the tilt has left near its targets, for the figures that must be met.

The tilt meets thousands of figures roughly. The counts of common values are then set right, and
a few people are swapped for the figures that were asked for. The cube method of balanced sampling
calls such a last phase the landing (Deville and Tillé 2004).
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csc_array

from sosie.arrays import Floats, Ints, Singles, among_equals
from sosie.synthesis.calibration.choosing import Aim

RESTORING = 4
"""How often the counts of common values are set right, since one may upset another."""
MOST_SWAPPED = 0.1
"""A landing swaps at most this share of the chosen, which adds noise of under half a standard error
to the other figures."""
MOST_MOVES = 4_000_000
"""The pairs that are considered for a swap, times their figures. So many take 16 MB."""


@dataclass(frozen=True, repr=False, eq=False)
class Choice:
    """Of each group g of a pool, the `quotas[g]` people with the best `scores` are chosen.

    Each row of `flags` marks the holders of a common value, of whom so many are `wanted`.
    """

    scores: Floats
    groups: Ints
    quotas: Ints
    flags: csc_array
    wanted: Floats
    asked: Sequence[Aim]

    @property
    def chosen(self) -> Ints:
        """Where a group has too few, the best others fill in."""
        order = np.lexsort([-self.scores, self.groups])
        is_beyond = np.empty(len(order), bool)
        is_beyond[order] = among_equals(self.groups[order]) >= self.quotas[self.groups[order]]
        return np.lexsort([-self.scores, is_beyond])[: self.quotas.sum()]

    def among(self, people: Ints) -> "Choice":
        asked = [aim.take(people) for aim in self.asked]
        scores, groups, flags = self.scores[people], self.groups[people], self.flags[:, people]
        return Choice(scores, groups, self.quotas, flags, self.wanted, asked)

    def landed(self, rng: np.random.Generator) -> "Choice":
        restored = replace(self, scores=self._restored())
        return replace(self, scores=restored._swapped(rng)) if self.asked else restored

    def _restored(self) -> Floats:
        """The scores, shifted for each value whose chosen holders are far from the number wanted.

        Where the pool cannot show a small group's relations, the tilt would rather drop its people.
        """
        scores, groups, members = self.scores.copy(), self.groups, self.flags.tocsr()
        sizes = np.bincount(groups, minlength=len(self.quotas))
        last = (np.cumsum(sizes) - sizes + np.minimum(self.quotas, sizes - 1)).clip(0)
        for _ in range(RESTORING):
            margins = scores - scores[np.lexsort([-scores, groups])[last]][groups]
            counts = members @ (margins > 0).astype(np.float32)
            off = np.abs(counts - self.wanted) > 0.5 + np.sqrt(self.wanted) / 4
            if not off.any():
                break
            for kind in np.flatnonzero(off & (np.diff(members.indptr) > 0)).tolist():
                own = members.indices[members.indptr[kind] : members.indptr[kind + 1]]
                place = np.clip(round(self.wanted[kind]), 1, len(own))
                shift = 1e-9 - np.sort(margins[own])[-place]
                scores[own] += shift
                margins[own] += shift
        return scores

    def _swapped(self, rng: np.random.Generator) -> Floats:
        """Each spare person is paired with a chosen one of their group. The pair that most lowers
        the sum of the squared misses exchange their scores, for as long as one does."""
        scores, is_chosen = self.scores.copy(), np.zeros(len(self.scores), bool)
        is_chosen[chosen := self.chosen] = True
        chosen = chosen[np.argsort(self.groups[chosen], kind="stable")]
        misses = np.concatenate([aim.misses(is_chosen * 1.0) for aim in self.asked])
        most = MOST_MOVES // (len(misses) + len(self.wanted))
        comes = rng.permutation(np.flatnonzero(~is_chosen))[:most]
        goes = chosen[
            rng.integers(*np.searchsorted(self.groups[chosen], self.groups[comes] + [[0], [1]]))
        ]
        parts = (aim.parts(comes) - aim.parts(goes) for aim in self.asked)
        moves = np.vstack([*parts, self._counts_moved(comes, goes, len(misses))])
        changes = 2 * misses.astype(np.float32) @ moves[: len(misses)] + (moves**2).sum(axis=0)
        for _ in range(int(np.ceil(MOST_SWAPPED * len(chosen)))):
            if changes.min(initial=0) >= 0:
                break
            pair = [comes[best := changes.argmin()], goes[best]]
            scores[pair] = scores[pair[::-1]]
            moved = np.flatnonzero(moves[:, best])
            changes += 2 * moves[moved, best] @ moves[moved]
            changes[goes == goes[best]] = np.inf
        return scores

    def _counts_moved(self, comes: Ints, goes: Ints, asked: int) -> Singles:
        """How each swap moves each value's count, which counts as a miss too. Together the values
        weigh no more than the `asked` figures, or they would forbid every swap in a small table."""
        weight = min(asked / max(len(self.wanted), 1), 1)
        scale = np.sqrt(weight * self.quotas.sum() / self.wanted.clip(1)).astype(np.float32)
        return np.asarray((self.flags[:, comes] - self.flags[:, goes]).toarray() * scale[:, None])
