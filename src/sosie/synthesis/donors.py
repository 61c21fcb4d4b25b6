"""Choose, for each synthetic row, a real person from its leaf."""

import numpy as np

from sosie.arrays import Floats, Ints
from sosie.stats.levels import shuffled_within
from sosie.stats.trees import Tree

LEANING_ROUNDS = 4
MAX_LEAN = 2.0
STRAYS = 1.5
"""On average so many rows join each group, and so many leave it."""


def balanced_donors(tree: Tree, leaves: Ints, bins: Ints, rng: np.random.Generator) -> Ints:
    """Nobody in a leaf is used twice before everybody in it is used once.

    That leaves one freedom: who gets the odd turns. They are spread evenly along the column
    (`bins` is each real person's), and lean towards values that would otherwise come short.
    """
    starts = tree.leaf_starts()
    sizes = np.diff(starts, append=len(tree.order))
    leaf = np.repeat(np.arange(len(starts)), sizes)
    bins = bins[tree.order]
    by_value = shuffled_within(leaf * (bins.max() + 1) + bins, rng)
    people, bins = tree.order[by_value], bins[by_value]

    wanted = np.searchsorted(starts, tree.spans(np.arange(len(tree.nodes)))[0])[leaves]
    turns, odd = np.divmod(np.bincount(wanted, minlength=len(starts)), sizes)
    short = np.bincount(bins, len(leaves) / len(leaf) - turns[leaf]).astype(float)
    chances = _odd_turn_chances(sizes, bins, odd, short)
    # Systematic sampling, with its own random start in each leaf.
    ends = np.cumsum(odd)
    reached = np.minimum(np.cumsum(chances), ends[leaf])
    reached[starts + sizes - 1] = ends
    extra = np.diff(np.floor(reached + rng.random(len(starts))[leaf]), prepend=0)

    donors = np.empty(len(leaves), np.int64)
    queue = shuffled_within(wanted, rng)
    donors[queue] = np.repeat(people, turns[leaf] + np.maximum(extra, 0).astype(np.int64))
    return donors


def any_donors(tree: Tree, leaves: Ints, rng: np.random.Generator) -> Ints:
    starts, sizes = tree.spans(leaves)
    return tree.order[starts + rng.integers(sizes)]


def blur_counts(leaves: Ints, donors: Ints, groups: Ints, rng: np.random.Generator) -> None:
    """Change a few of the `donors`, so that no group's count tells of one more or one fewer.

    `groups` is each real person's. A few rows of each group take the donor of another row of
    their leaf, and a few give theirs to one. On average the two cancel.
    """
    group = groups[donors]
    sizes = np.bincount(group)
    if np.count_nonzero(sizes) < 2:
        return
    # With more rows than people, one person is several rows.
    times = max(1, round(len(donors) / len(groups)))
    # Short integers are sorted in linear time.
    by_group = np.argsort(group.astype(np.min_scalar_type(len(sizes))), kind="stable")

    def some_rows() -> Ints:
        drawn = np.repeat(np.arange(len(sizes)), times * rng.poisson(STRAYS * (sizes > 0)))
        return by_group[(np.cumsum(sizes) - sizes)[drawn] + rng.integers(sizes[drawn])]

    def beside(rows: Ints) -> Ints:
        by_leaf = np.flatnonzero(np.bincount(leaves[rows], minlength=leaves.max() + 1)[leaves])
        by_leaf = by_leaf[np.argsort(leaves[by_leaf], kind="stable")]
        first, last = np.searchsorted(leaves[by_leaf], [leaves[rows], leaves[rows] + 1])
        return by_leaf[rng.integers(first, last)]

    leaving, joined = some_rows(), some_rows()
    donors[np.r_[leaving, beside(joined)]] = donors[np.r_[beside(leaving), joined]]


def _odd_turn_chances(sizes: Ints, bins: Ints, odd: Ints, short: Floats) -> Floats:
    """Chances that sum to `odd` in each leaf exactly, and to `short` in each bin nearly."""
    starts, chances = np.cumsum(sizes) - sizes, (odd / sizes).repeat(sizes)
    for _ in range(LEANING_ROUNDS):
        rest = 1 - chances
        slack = np.bincount(bins, chances * rest)
        lean = ((short - np.bincount(bins, chances)) / (slack + 1)).clip(-MAX_LEAN, MAX_LEAN)
        chances *= np.exp(lean)[bins]
        rest += chances
        chances /= rest
        # Shrinking either the chances or their complements keeps all of them within 0..1.
        total = np.add.reduceat(chances, starts)
        down = np.minimum(odd / np.maximum(total, 1e-12), 1)
        up = np.minimum((sizes - odd) / np.maximum(sizes - total, 1e-12), 1)
        chances *= (down * up).repeat(sizes)
        chances += (1 - up).repeat(sizes)
    return chances
