"""One budget decides how much of the real table is copied.

A figure that is copied from n people leans towards each of them by 1/n, so an attacker's evidence
grows with the figures copied for each person. A target therefore starts at the pool's own figure,
which tells nothing new, and the budget says what share of its gap to the real figure is closed.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, ndtr, ndtri

from sosie.arrays import Bools, Floats, Ints
from sosie.disclosure.floors import DEFAULT_K
from sosie.stats.intervals import Z95

PER_PERSON = 0.4
"""The full budget, in figures for each real person. On 36 tables, 0.1 more brings slopes nearer by
0.013 standard errors, and raises the membership AUC by 0.001."""
FALL = 0.5
"""Above the default k, the budget falls with this power of k, or it would put back what larger
leaves hide. It falls more slowly than k rises, as it buys more truth for its leak than they do."""
CLEAR = 3.0
"""A gap of so many standard errors is the generator's fault, and no accident of the sample."""
FOR_SIGNIFICANT = 2 / 3
"""Significant effects are what an analyst reports, and must not shrink. They get at most this
part of the budget."""


class Gaps(NamedTuple):
    """Each figure's gap in standard errors, and the rest as in `Statistic`."""

    z: Floats
    copied: Bools
    worth: Floats
    effects: Floats
    family: Ints | None


def allowance(people: int, k: int) -> float:
    """How many figures may be copied, beyond those that must be.

    >>> allowance(1000, 20), allowance(1000, 320)
    (400.0, 100.0)
    """
    return float(PER_PERSON * people * min(1, DEFAULT_K / k) ** FALL)


def shares_to_close(gaps: Sequence[Gaps], allowed: float) -> list[Floats]:
    """The share of each gap to close.

    Those of figures that must be copied close whole. The figures `allowed` go first to the clear
    gaps, then to the significant effects, the plainest first. What is left closes one common share
    of every other gap, times its worth.
    """
    copied, worth, effects = map(np.concatenate, zip(*(each[1:4] for each in gaps), strict=True))
    z = -ndtri(np.concatenate([_chances(each) for each in gaps]).clip(1e-300) / 2)
    clear = _first(z * worth**0.25, ~copied & (z > CLEAR), allowed)
    claims, left = effects * np.sqrt(worth), allowed - clear.sum()
    significant = _first(claims, ~copied & ~clear & (claims > Z95), left * FOR_SIGNIFICANT)
    whole, left = copied | clear | significant, max(left - significant.sum(), 0)
    shares = np.where(whole, 1, np.minimum(worth * left / max(worth[~whole].sum(), 1), 1))
    return np.split(shares, np.cumsum([len(each.z) for each in gaps])[:-1])


def _first(claims: Floats, among: Bools, most: float) -> Bools:
    """The highest claims `among` these, and no more than `most`."""
    chosen = np.zeros(len(claims), bool)
    chosen[np.flatnonzero(among)[np.argsort(-claims[among])[: max(int(most), 0)]]] = True
    return chosen


def _chances(gaps: Gaps) -> Floats:
    """How often the accidents of a sample alone give so wide a gap, or such a family of them."""
    alone = 2 * ndtr(-np.abs(gaps.z))
    if gaps.family is None or not len(alone):
        return np.asarray(alone)
    together = chdtrc(np.bincount(gaps.family), np.bincount(gaps.family, gaps.z**2))
    return np.asarray(np.minimum(alone, together[gaps.family]))
