"""What either model of uniqueness gives: each row's scores, and the population's share of unique
people with its 95% interval."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.special import expit, logit

from sosie.arrays import Floats
from sosie.stats.intervals import Z95, Estimate
from sosie.stats.levels import holders, row_keys
from sosie.table.columns.schema import Table

TINY = 1e-9
"""Keeps a chance off 0 and 1, where its logit is infinite. It is one person in a billion."""


@dataclass(frozen=True)
class Scores:
    """For each row, the chance of being unique in the population and the chance that a match
    is the right person; and the share of the population that is unique."""

    uniqueness: Floats = field(repr=False)
    correctness: Floats = field(repr=False)
    population: Estimate


@dataclass(frozen=True, eq=False, repr=False)
class Sampling:
    """Each row's survey weight, and the one `expected` of its known values, as multiples of the
    mean weight."""

    weights: Floats
    expected: Floats


def exact_scores(people: Table) -> Scores:
    """The plain counts, for a table that is the whole population."""
    sizes = holders(row_keys(people.values))
    share = float(np.mean(sizes == 1))
    return Scores((sizes == 1).astype(float), 1 / sizes, Estimate(share, share, share))


def share_interval(
    value: float,
    variance: float,
    base: float,
    alternatives: Sequence[tuple[float, float]],
    rows: int,
    population: int,
) -> Estimate:
    """Each of `alternatives` has the shares that `base` becomes with one assumption at either end
    of its own 95% range. Their distances add as squares on the logit scale, each side apart.

    >>> print(share_interval(0.3, 0.01**2, 0.3, [(0.29, 0.4)], 1000, 10**6))
    0.300 (0.278 to 0.402)
    """
    if rows == population:
        return Estimate(value, value, value)
    centre, start = np.clip([value, base], TINY, 1 - TINY)
    moves = logit(np.clip(alternatives, TINY, 1 - TINY)) - logit(start)
    reach = np.sqrt(np.sum(moves**2, axis=0) + Z95**2 * variance / (centre * (1 - centre)) ** 2)
    # A kind of person whom the sample happens to lack leaves no trace in any of these.
    missed = Z95 * np.sqrt(2 * (1 - rows / population)) / rows
    below, above = np.hypot(expit(logit(centre) + reach * [-1, 1]) - centre, missed)
    return Estimate(value, max(value - float(below), 0.0), min(value + float(above), 1.0))
