import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from sosie.stats.trees import bin_features, fit_tree


@given(st.integers(0, 999), st.integers(2, 300), st.integers(2, 40), st.integers(1, 4))
def test_every_leaf_holds_k_people_and_they_descend_to_it(seed, rows, k, dims):
    rng = np.random.default_rng(seed)
    columns = [rng.normal(size=rows), *(rng.integers(n, size=rows) * 1.0 for n in (2, 7, 200))]
    columns[0][rng.random(rows) < 0.2] = np.nan
    features = bin_features(columns, [False, False, True, True])
    target = rng.normal(size=(dims, rows)) + columns[2] % 3 + 2 * (columns[3] % 2)
    tree = fit_tree(features, range(4), target, k)
    starts, sizes = tree.spans(tree.leaves(features.codes))
    place = np.argsort(tree.order)
    assert sizes.min() >= min(k, rows)
    assert ((starts <= place) & (place < starts + sizes)).all()


def test_labels_are_split_as_sets_whatever_their_order():
    labels = np.random.default_rng(0).integers(60, size=3000)
    features = bin_features([labels * 1.0], [True])
    tree = fit_tree(features, [0], np.array([labels % 2 * 1.0]), 20)
    assert len(tree.leaf_starts()) == 2


def test_noise_is_not_learnt():
    noise = np.random.default_rng(0).normal(size=(2, 4000))
    tree = fit_tree(bin_features([noise[0]], [False]), [0], noise[1:], 20)
    assert len(tree.leaf_starts()) < 4000 / 20 / 3


def test_effects_that_cancel_out_are_found():
    a, b = np.random.default_rng(0).integers(2, size=(2, 1000)) * 1.0
    features, target = bin_features([a, b], [False, False]), (a != b) * 1.0
    leaves = fit_tree(features, [0, 1], target[None], 20).leaves(features.codes)
    assert all(target[leaves == leaf].std() == 0 for leaf in set(leaves))
