"""Keep the rows of people who are unique out of the release."""

import math
from collections.abc import Callable

import numpy as np

from sosie.arrays import Floats, Ints
from sosie.stats.levels import Keys, holders, is_among, row_keys
from sosie.table.columns.schema import Table

MIN_PROBES = 10
MAX_ROUNDS = 5
ENOUGH = 400


def mostly_unique(unique: int, people: int) -> bool:
    return 2 * unique > people


def forbidden_rows(
    real: Table,
    pooled: Table,
    drawn: Floats,
    draw_from: Callable[[Ints], Floats],
    rng: np.random.Generator,
) -> Keys:
    """The keys of the real rows that must not be released.

    Where most people are unique, that is all of them. In a coarser table their absence would
    show, so only as many are forbidden as leaves them matched as often as people who were not
    used. `draw_from` measures that rate, given the rows of the table without some of them.
    """
    own_keys, pooled_keys = row_keys(real.values), row_keys(pooled.values)
    unique = np.flatnonzero(holders(own_keys) == 1)
    keys = np.union1d(own_keys[unique], pooled_keys[holders(pooled_keys) == 1])
    matched = is_among(keys, row_keys(drawn))
    if mostly_unique(len(unique), real.rows) or not matched.any():
        return keys
    candidates = np.flatnonzero(is_among(pooled_keys, keys))
    if not len(candidates):
        return keys
    # A few are left out at a time, or their corner of the table would empty, and the rate fall.
    size = max(MIN_PROBES, len(candidates) // 6)
    probed = rng.permutation(candidates)[: size * math.ceil(min(MAX_ROUNDS, ENOUGH / size))]
    found = [
        is_among(pooled_keys[probes], row_keys(draw_from(np.delete(np.arange(real.rows), probes))))
        for probes in np.array_split(probed, math.ceil(len(probed) / size))
    ]
    by_chance = np.concatenate(found).mean()
    return keys[~matched | (rng.random(len(keys)) * matched.mean() >= by_chance)]
