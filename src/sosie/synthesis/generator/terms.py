"""Binned features as standardised numeric terms, for the parts of the model that are linear."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csc_array
from scipy.special import ndtri

from sosie.arrays import Floats, Ints, mid_ranks
from sosie.stats.levels import FEW_LEVELS, indicators
from sosie.stats.trees import Features

SAMPLE = 10_000
"""Slopes are known well enough from so many people."""
GROUPS = 16
"""So many show any bend in how a feature goes with a column."""


@dataclass(frozen=True)
class Terms:
    """Term t is `shapes[t][bin]` of feature `owners[t]`; `design` holds them on `people`.

    Each of the `groups` marks those of them who are in a few bins of the feature `grouped`.
    """

    owners: Ints
    shapes: list[Floats]
    people: Ints
    design: Floats
    gram: Floats
    groups: csc_array
    grouped: Ints


def make_terms(features: Features, k: int, rng: np.random.Generator) -> Terms:
    people = np.sort(rng.permutation(features.codes.shape[1])[:SAMPLE])
    owners, shapes, rows = [], [], []
    for f, codes in enumerate(features.codes):
        counts = np.bincount(codes, minlength=features.widths[f])
        for shape in _shapes(counts, bool(features.nominal[f]), k):
            row = shape[codes[people]]
            if row.std() > 0:
                owners.append(f)
                shapes.append(shape / row.std())
                rows.append((row - row.mean()) / row.std())
    design = np.reshape(rows, (len(rows), len(people)))
    sizes = np.where(features.nominal, features.widths, np.minimum(features.widths, GROUPS))
    cells = -(features.codes[:, people].T * (1 - sizes) // np.maximum(features.widths - 1, 1))
    groups = indicators(cells + np.cumsum(sizes) - sizes, sizes.sum())
    grouped = np.arange(len(sizes)).repeat(sizes)
    return Terms(
        np.array(owners, np.int64), shapes, people, design, design @ design.T, groups, grouped
    )


def most_telling(terms: Terms, use: list[int], target: Floats, most: int) -> list[int]:
    """The features in `use` between whose groups `target` differs most, beyond chance."""
    if len(use) <= most:
        return use
    sample = target[:, terms.people] - target[:, terms.people].mean(axis=1, keepdims=True)
    sums, sizes = terms.groups @ sample.T, terms.groups.sum(axis=1)
    between = (sums**2).sum(axis=1) / sizes.clip(1) - sample.var(axis=1).sum() * (sizes > 0)
    links = np.bincount(terms.grouped, between)
    return sorted(use, key=lambda f: -links[f])[:most]


def _shapes(counts: Ints, nominal: bool, k: int) -> list[Floats]:
    """Indicators of the commonest bins (for a measure, of being missing), and a normal score."""
    flagged = np.argsort(-counts)[:FEW_LEVELS] if nominal or len(counts) <= FEW_LEVELS + 1 else [0]
    shapes = [(np.arange(len(counts)) == b) * 1.0 for b in flagged if counts[b] >= k]
    if not nominal and len(counts) > 3 and (known := counts[1:]).any():
        middles = mid_ranks(known).clip(0.5, known.sum() - 0.5) / known.sum()
        shapes.append(np.r_[0, ndtri(middles)])
    return shapes
