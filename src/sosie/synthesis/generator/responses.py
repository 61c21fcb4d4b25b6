"""Code a column as the response of a regression tree: normal scores, or a point for each label."""

import numpy as np

from sosie.arrays import Floats, Ints
from sosie.stats.levels import is_categorical
from sosie.stats.terms import normal_scores
from sosie.table.columns.schema import Table

MAX_DIMENSIONS = 6
"""Each costs a tree as much time as a column. Further labels get random points in so many."""
MISSING_WEIGHT = 3.0
"""In standard deviations: being missing sets a person as far apart as an extreme value does."""


def tree_target(table: Table, j: int, rng: np.random.Generator) -> Floats:
    """One row per dimension, such that people with alike values have alike targets."""
    levels, level, counts = np.unique(table.values[j], return_inverse=True, return_counts=True)
    if table.columns[j].is_label or len(levels) <= 2:
        scores = _label_scores(counts, rng)
    else:
        scores = _number_scores(levels, counts)
        if is_categorical(table, j):
            # A few numbers may be a scale or mere codes, so both readings count.
            scores = np.vstack([scores[:1], _label_scores(counts, rng)])
    return scores[:, level]


def _label_scores(counts: Ints, rng: np.random.Generator) -> Floats:
    """Points whose squared error is the Gini impurity, exactly if the labels are few."""
    dims = int(np.clip(len(counts) - 1, 1, MAX_DIMENSIONS))
    simplex = np.linalg.svd(np.eye(dims + 1) - 1 / (dims + 1))[0][:, :dims].T
    scores = rng.standard_normal((dims, len(counts)))
    scores /= np.linalg.norm(scores, axis=0)
    commonest = np.argsort(-counts, kind="stable")[: dims + 1]
    scores[:, commonest] = simplex[:, : len(commonest)]
    return scores


def _number_scores(levels: Floats, counts: Ints) -> Floats:
    """The normal score, then flags for a missing value and for a value that very many share."""
    missing = np.isnan(levels)
    known = np.where(missing, 0, counts)
    scores = [np.where(missing, 0, normal_scores(known))]
    if missing.any():
        scores.append(MISSING_WEIGHT * missing)
    if known.max() > 0.2 * known.sum():
        scores.append(2.0 * (np.arange(len(levels)) == known.argmax()))
    return np.array(scores)
