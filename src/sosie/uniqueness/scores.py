"""What a fitted model of uniqueness gives, whichever model it is."""

from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from sosie.arrays import Floats
from sosie.stats.intervals import Estimate
from sosie.stats.levels import holders, row_keys
from sosie.table.columns.schema import Table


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


class Fitted(Protocol):
    def scores(self, population: int, sampling: Sampling | None = None) -> Scores:
        """`population` is at least the sample's size."""


def exact_scores(people: Table) -> Scores:
    """The plain counts, for a table that is the whole population."""
    sizes = holders(row_keys(people.values))
    share = float(np.mean(sizes == 1))
    return Scores((sizes == 1).astype(float), 1 / sizes, Estimate(share, share, share))
