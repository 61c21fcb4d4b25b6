"""Swap values between rows of one leaf until chosen sums of products are nearly the real ones.

A swap inside a leaf changes neither the column's values nor the k people behind each of them.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sosie.arrays import Floats, Ints
from sosie.stats.parallel import compiled
from sosie.stats.tree_kernels import Codes
from sosie.synthesis.terms import Terms

LINKS = 6
MIN_Z = 3.0
SLACK = 0.5
"""In standard errors. An exact match would leak."""
PASSES = 3
OFFERED = 70


@dataclass(frozen=True)
class Links:
    """The terms most tied to a column's target, and their real covariances with it."""

    terms: Ints
    covariances: Floats
    errors: Floats


def strongest_links(terms: Terms, codes: Codes, use: Sequence[int], target: Floats) -> Links | None:
    """Few and significant: matching every covariance would reproduce the sample's accidents."""
    centred = target - target.mean(axis=1, keepdims=True)
    spread = centred.std(axis=1, keepdims=True)
    if not spread.all():
        return None
    z = (centred[:, terms.people] / spread) @ terms.design.T / np.sqrt(len(terms.people))
    strength = np.abs(z).max(axis=0, initial=0) * np.isin(terms.owners, use)
    chosen = np.argsort(-strength, kind="stable")[: min(LINKS, int(np.sum(strength > MIN_Z)))]
    if not len(chosen):
        return None
    people = target.shape[1]
    covariances = centred @ terms.evaluate(chosen, codes).T / people
    return Links(chosen, covariances, spread / np.sqrt(people))


def nudge(
    moving: Floats,
    fixed: Floats,
    excess: Floats,
    leaves: Ints,
    rng: np.random.Generator,
) -> Ints:
    """A permutation of `moving`'s columns that brings `excess` within ±`SLACK` where it can.

    `excess[d, t]` is how far the sum of `moving[d] * fixed[t]` lies above its goal.
    """
    permutation, excess = np.arange(len(leaves)), excess.copy()
    moving, fixed = np.ascontiguousarray(moving), np.ascontiguousarray(fixed)
    # The swaps needed grow only as the root of the rows, so a long table offers a part of them.
    tried = int(OFFERED * np.sqrt(len(leaves)))
    for _ in range(PASSES):
        if np.abs(excess).max() <= SLACK:
            break
        rows = rng.choice(len(leaves), min(len(leaves), tried), replace=False)
        queue = rows[np.argsort(leaves[rows], kind="stable")]
        pairs = rng.permutation(np.flatnonzero(leaves[queue[:-1]] == leaves[queue[1:]]))
        _swap(moving, fixed, excess, SLACK, queue[pairs], queue[pairs + 1], permutation)
    return permutation


@compiled()
def _swap(
    moving: Floats, fixed: Floats, excess: Floats, slack: float, one: Ints, other: Ints, held: Ints
) -> None:
    dims, terms = excess.shape
    for pair in range(len(one)):
        a, b, change = one[pair], other[pair], 0.0
        for d in range(dims):
            step = moving[d, held[b]] - moving[d, held[a]]
            for t in range(terms):
                after = excess[d, t] + step * (fixed[t, a] - fixed[t, b])
                change += (
                    max(abs(after) - slack, 0.0) ** 2 - max(abs(excess[d, t]) - slack, 0.0) ** 2
                )
        if change < -1e-12:
            for d in range(dims):
                step = moving[d, held[b]] - moving[d, held[a]]
                for t in range(terms):
                    excess[d, t] += step * (fixed[t, a] - fixed[t, b])
            held[a], held[b] = held[b], held[a]
