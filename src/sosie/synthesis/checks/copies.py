"""Keep copies of unique real rows out of a release, except as often as chance would make them.

In a coarse table, with few possible rows, a synthetic row often equals somebody's by chance. To
forbid every such row would leak too: a row that appears would prove that its person is not in the
real table. So people who were used are matched as often as people who were not.
"""

import numpy as np

from sosie.arrays import Bools, Floats, Ints
from sosie.stats.levels import Keys, holders, is_among, level_of, one_cell_apart, row_keys
from sosie.table.columns.schema import Table

MIN_TWINS = 10
"""A rate is known to a third from so many twins. A prior counts for as many rows."""
MIN_CHANCE = 0.01
"""Where chance matches fewer people, no match is allowed, and the holes tell next to nothing."""
CROWDS = (1, 2, 4, 8, 16)
"""People are compared with rows that have about as many real rows one cell away."""
USUAL = 0.02
"""A person is unusual whose values are rarer than those of all but this share of the twins."""


def forbidden_rows(real: Table, guarded: Table, drawn: Floats, rng: np.random.Generator) -> Keys:
    """The keys of the real rows that must not be released, given a first draw of the release.

    `guarded` is the real table with its rare values pooled. A drawn row that matches no real one
    stands for a person who was not used, and how often such rows have a twin, an equal row in the
    draw, is the rate of chance.
    """
    own_keys, keys, made = row_keys(real.values), row_keys(guarded.values), row_keys(drawn)
    sharing = holders(keys)
    is_unique = (sharing == 1) | ((holders(own_keys) == 1) & (own_keys == keys))
    is_new = ~is_among(made, keys)
    has_twin = holders(made)[is_new] > 1
    # A small or very coarse table draws few new rows. There the real twins tell more (Good 1953).
    expected = np.sum(sharing == 2) / max(is_unique.sum(), 1) * len(made) / len(keys)
    # Less than the Poisson chance of a match, as the expected matches vary between people.
    prior = expected / (1 + expected)

    def chance(twins: Bools) -> float:
        return float((twins.sum() + MIN_TWINS * prior) / (len(twins) + MIN_TWINS))

    if not is_unique.any() or (has_twin.sum() < MIN_TWINS and chance(has_twin) < 3 * MIN_CHANCE):
        return keys[is_unique]
    rows = np.hstack([guarded.values[:, is_unique], drawn[:, is_new]])
    unique = keys[is_unique]
    crowds = np.searchsorted(CROWDS, one_cell_apart(rows, guarded.values), side="right")
    own_crowd, new_crowd = np.split(crowds, [len(unique)])
    matched, allowed = is_among(unique, made), np.zeros(len(unique))
    for crowd in np.unique(own_crowd):
        people, twins = own_crowd == crowd, has_twin[new_crowd == crowd]
        rate = chance(twins) if crowd else twins.sum() / (len(twins) + MIN_TWINS)
        if rate >= MIN_CHANCE:
            allowed[people] = rate / max(matched[people].mean(), rate)
    # Somebody whom nobody resembles, and whose values are rarer than any that chance repeats.
    own_usual, new_usual = np.split(_usualness(rows, guarded.values), [len(unique)])
    least = np.quantile(new_usual[has_twin], USUAL) if has_twin.any() else np.inf
    allowed[(own_crowd == 0) & (own_usual < least)] = 0
    return unique[rng.random(len(unique)) >= allowed]


def surplus_copies(
    real: Table, guarded: Table, pool: Floats, chosen: Ints, rng: np.random.Generator
) -> Bools:
    """The rows of a pool to leave out, so that those `chosen` match no more than chance does."""
    keys, made = row_keys(guarded.values), row_keys(pool)
    is_copy = is_among(made, keys[holders(keys) == 1])
    if not is_copy[chosen].any():
        return is_copy
    is_forbidden = is_among(made, forbidden_rows(real, guarded, pool[:, chosen], rng))
    return is_forbidden | (is_copy & ~is_among(made, made[chosen]))


def _usualness(rows: Floats, real: Floats) -> Floats:
    """The sum over a row's cells of the logarithm of how many real people share it."""
    total = np.zeros(rows.shape[1])
    for cells, column in zip(rows, real, strict=True):
        levels, counts = np.unique(column, return_counts=True)
        total += np.log(np.append(counts, 1))[level_of(levels, cells)]
    return total
