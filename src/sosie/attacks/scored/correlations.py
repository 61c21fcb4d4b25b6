"""Tell members by how the release's means and correlations lean towards them (after Homer et al.
2008). Calibrating a table towards its real correlations feeds this attack."""

from dataclasses import dataclass

import numpy as np

from sosie.arrays import Floats, Ints
from sosie.stats.folds import deal
from sosie.table.columns.schema import Table

MOST_TERMS = 300
MOST_LABELS = 12
MOST_ROWS = 10_000
CLIP = 3
PARTS = 4
"""A quarter of the people are as good a reference as a new sample of half the table's size."""


@dataclass(frozen=True, repr=False)
class Terms:
    """Uncorrelated combinations of the numbers, and of indicators of labels and missing values.

    Term i reads `columns[i]`: its number if `levels[i]` is NaN, and otherwise whether it has that
    level, infinity standing for a missing value.
    """

    columns: Ints
    levels: Floats
    centres: Floats
    scales: Floats
    whitening: Floats

    def of(self, table: Table) -> Floats:
        scores = _standardised(_read(table, self.columns, self.levels), self.centres, self.scales)
        return np.c_[np.ones(table.rows), (scores @ self.whitening).clip(-CLIP, CLIP)]


def fit_terms(people: Table) -> Terms:
    found: list[tuple[int, int, float]] = []
    for j, (column, values) in enumerate(zip(people.columns, people.values, strict=True)):
        levels, counts = np.unique(np.nan_to_num(values, nan=np.inf), return_counts=True)
        if len(levels) > 1 and column.is_label:
            common = levels[np.argsort(-counts)[: min(MOST_LABELS, len(levels) - 1)]]
            found += [(place, j, level) for place, level in enumerate(common)]
        elif len(levels) > 1:
            found += [(0, j, np.nan), *[(1, j, np.inf)] * bool(np.isinf(levels[-1]))]
    kept = np.array(sorted(found)[:MOST_TERMS]).reshape(-1, 3)
    columns, levels = kept[:, 1].astype(np.int64), kept[:, 2]
    raw = _read(people, columns, levels)
    centres, scales = np.nanmean(raw, axis=0), np.nanstd(raw, axis=0)
    scales[scales == 0] = 1
    scores = _standardised(raw, centres, scales)
    variances, axes = np.linalg.eigh(scores.T @ scores / people.rows)
    wide = variances > 0.01
    return Terms(columns, levels, centres, scales, axes[:, wide] / np.sqrt(variances[wide]))


def lean(targets: Floats, released: Floats, rng: np.random.Generator) -> Floats:
    """How far the release departs from a reference sample in each target's direction.

    Both are given as terms. Each part of the targets is the reference of another part.
    """
    moments, fold = released.T @ released / len(released), deal(len(targets), PARTS, rng)
    suspicion = np.empty(len(targets))
    for part in range(PARTS):
        judged = fold == part
        own, known = targets[judged], targets[fold == (part + 1) % PARTS]
        pull = (own @ (moments - known.T @ known / len(known)) * own).sum(axis=1)
        suspicion[judged] = pull / (own**2).sum(axis=1)
    return suspicion


def _read(table: Table, columns: Ints, levels: Floats) -> Floats:
    values = table.values[columns].T
    return np.where(np.isnan(levels), values, np.where(np.isnan(values), np.inf, values) == levels)


def _standardised(raw: Floats, centres: Floats, scales: Floats) -> Floats:
    return np.nan_to_num((raw - centres) / scales).clip(-2 * CLIP, 2 * CLIP)
