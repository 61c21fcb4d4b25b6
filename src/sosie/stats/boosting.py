"""Boosted trees, for the attacks and checks that need a capable predictor."""

import numpy as np

from sosie.arrays import Bools, Floats
from sosie.stats.trees import Features, fit_tree

RATE = 0.25
MAX_FEATURES = 12


def boost(
    features: Features,
    target: Floats,
    train: Bools,
    rounds: int,
    min_leaf: int,
    rng: np.random.Generator,
) -> Floats:
    """Fit `target` (one row per dimension) on the people in `train`; predict it for all."""
    known = Features(
        np.ascontiguousarray(features.codes[:, train]), features.widths, features.nominal
    )
    fitted = np.zeros(target.shape) + target[:, train].mean(axis=1, keepdims=True)
    count = len(features.codes)
    tried = max(min(count, MAX_FEATURES, 1 + 2 * count // 3), count // 4)
    for _ in range(rounds):
        residuals = (target - fitted)[:, train]
        tree = fit_tree(known, rng.permutation(count)[:tried], residuals, min_leaf, wary=False)
        leaves = tree.leaves(features.codes)
        sizes = np.maximum(np.bincount(leaves[train]), 1)
        for row, residual in zip(fitted, residuals, strict=True):
            row += RATE * (np.bincount(leaves[train], residual) / sizes)[leaves]
    return fitted
