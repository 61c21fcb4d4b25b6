"""Tell members by how the release's means and correlations lean towards them (after Homer et al.
2008). Calibrating a table towards its real correlations feeds this attack."""

from collections.abc import Callable

import numpy as np

from sosie.arrays import Floats
from sosie.attacks.matching.disguises import MOST_TERMS, common_labels
from sosie.attacks.matching.space import REACH
from sosie.stats.folds import deal
from sosie.table.columns.schema import Table

PARTS = 4
"""A quarter of the people are as good a reference as a new sample of half the table's size."""

Whitening = Callable[[Table], Floats]
"""Gives each row of a table a constant, and then uncorrelated coordinates of variance 1."""


def fit_whitening(people: Table) -> Whitening:
    """From the numbers, and from indicators of common labels and of missing values."""
    # A term is its priority, a column, and a level: NaN for the number itself, infinity for none.
    terms: list[tuple[int, int, float]] = []
    for j, (column, values) in enumerate(zip(people.columns, people.values, strict=True)):
        if column.is_label:
            terms += [(place, j, level) for place, level in enumerate(common_labels(values))]
        elif len(np.unique(values)) > 1:
            terms += [(0, j, np.nan), *[(1, j, np.inf)] * bool(np.isnan(values).any())]
    _, columns, levels = np.array(sorted(terms)[:MOST_TERMS]).reshape(-1, 3).T

    def read(table: Table) -> Floats:
        values = table.values[columns.astype(np.int64)].T
        return np.where(np.isnan(levels), values, np.fmin(values, np.inf) == levels)

    def standardised(raw: Floats) -> Floats:
        return np.nan_to_num((raw - centres) / np.where(scales, scales, 1)).clip(
            -2 * REACH, 2 * REACH
        )

    raw = read(people)
    centres, scales = np.nanmean(raw, axis=0), np.nanstd(raw, axis=0)
    scores = standardised(raw)
    variances, axes = np.linalg.eigh(scores.T @ scores / people.rows)
    axes = axes[:, variances > 0.01] / np.sqrt(variances[variances > 0.01])
    return lambda t: np.c_[np.ones(t.rows), (standardised(read(t)) @ axes).clip(-REACH, REACH)]


def lean(targets: Floats, released: Floats, rng: np.random.Generator) -> Floats:
    """How far the release departs from a reference sample in each target's direction.

    Both are whitened. Each part of the targets is the reference of another part.
    """
    moments, fold = released.T @ released / len(released), deal(len(targets), PARTS, rng)
    suspicion = np.empty(len(targets))
    for part in range(PARTS):
        judged = fold == part
        own, known = targets[judged], targets[fold == (part + 1) % PARTS]
        pull = (own @ (moments - known.T @ known / len(known)) * own).sum(axis=1)
        suspicion[judged] = pull / (own**2).sum(axis=1)
    return suspicion
