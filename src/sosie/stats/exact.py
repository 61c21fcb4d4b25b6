"""Exact one-sided tests on counts."""

from collections.abc import Iterable

import numpy as np
from scipy.special import bdtrc, gammaln

from sosie.arrays import Bools, Floats, Ints


def binomial_tail(successes: int, trials: int, chance: float) -> float:
    """The chance of at least so many successes."""
    return float(bdtrc(successes - 1, trials, chance)) if successes else 1.0


def successes_tail(successes: int, chances: Floats) -> float:
    """The same for trials that each have their own chance.

    >>> successes_tail(2, np.array([0.5, 0.25]))
    0.125
    """
    counts = np.ones(1)
    for chance in chances:
        counts = np.convolve(counts, [1 - chance, chance])
    return float(counts[successes:].sum())


def fisher_tail(strata: Iterable[tuple[Bools, Bools]]) -> float:
    """Given (in the group, hit) for each stratum, the chance of at least so many hits in the
    group, were hits dealt at random within each stratum.

    >>> round(fisher_tail([(np.arange(8) < 4, np.arange(8) < 4)]), 4)  # 1 in 70
    0.0143
    """
    chances, observed = np.ones(1), 0
    for group, hit in strata:
        inside, hits = int(group.sum()), int(hit.sum())
        least = max(0, hits - (len(group) - inside))
        counts = np.arange(least, min(inside, hits) + 1)
        ways = _log_choose(inside, counts) + _log_choose(len(group) - inside, hits - counts)
        chances = np.convolve(chances, np.exp(ways - ways.max()))
        observed += int(np.sum(group & hit)) - least
    return float(chances[observed:].sum() / chances.sum())


def _log_choose(n: int, k: Ints) -> Floats:
    return gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1)
