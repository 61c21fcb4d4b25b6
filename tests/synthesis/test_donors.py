import numpy as np
from hypothesis import given
from hypothesis import strategies as st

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
