import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sosie.stats.levels import shuffled_within
from sosie.stats.trees import bin_features, fit_tree
from sosie.synthesis.donors import balanced_donors


@given(st.integers(0, 999), st.integers(20, 300), st.integers(1, 700))
def test_nobody_in_a_leaf_is_used_twice_before_everybody_once(seed, people, rows):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=people)
    y = (x + rng.normal(size=people)).round()
    features = bin_features([x, y], [False, False])
    tree = fit_tree(features, [0], y[None], 5)
    homes = tree.leaves(features.codes)
    leaves = rng.choice(homes, rows)
    donors = balanced_donors(tree, leaves, features.codes[1].astype(np.int64), rng)
    assert (homes[donors] == leaves).all()
    uses = np.bincount(donors, minlength=people)
    assert all(np.ptp(uses[homes == leaf]) <= 1 for leaf in set(homes))


@pytest.mark.parametrize("scale", [1, 2**45])
def test_rows_are_sorted_by_group_and_each_order_within_one_is_as_likely(scale):
    rng = np.random.default_rng(0)
    groups = np.tile(np.arange(3_000), 3)[::-1] * (scale // 3_000 + 1)
    order = shuffled_within(groups, rng)
    assert np.array_equal(np.sort(order), np.arange(9_000))
    assert (np.diff(groups[order]) >= 0).all()
    _, counts = np.unique(order.reshape(-1, 3) // 3_000, axis=0, return_counts=True)
    assert len(counts) == 6 and np.abs(counts - 500).max() < 100
