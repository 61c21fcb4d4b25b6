"""Binned features as standardised numeric terms, for the parts of the model that are linear."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csc_array
from scipy.special import ndtri

from sosie.arrays import Floats, Ints, mid_ranks
from sosie.stats.levels import FEW_LEVELS
from sosie.stats.terms import indicators
from sosie.stats.trees import Features

SAMPLE = 10_000
"""Slopes are known well enough from so many people."""
GROUPS = 16
"""So many show any bend in how a feature goes with a column."""


@dataclass(frozen=True)
class Screen:
    """Each of the `groups` marks those of the `people` in a few bins of the feature `owners`."""

    people: Ints
    groups: csc_array
    owners: Ints

    def most_telling(self, use: list[int], target: Floats, most: int) -> list[int]:
        """The features in `use` between whose groups `target` differs most, beyond chance."""
        if len(use) <= most:
            return use
        sample = target[:, self.people] - target[:, self.people].mean(axis=1, keepdims=True)
        sums, sizes = self.groups @ sample.T.astype(np.float32), self.groups.sum(axis=1)
        between = (sums**2).sum(axis=1) / sizes.clip(1) - sample.var(axis=1).sum() * (sizes > 0)
        links = np.bincount(self.owners, between)
        return sorted(use, key=lambda f: -links[f])[:most]


def make_screen(features: Features, rng: np.random.Generator) -> Screen:
    people = np.sort(rng.permutation(features.codes.shape[1])[:SAMPLE])
    sizes = np.where(features.nominal, features.widths, np.minimum(features.widths, GROUPS))
    scale = ((sizes - 1) / np.maximum(features.widths - 1, 1)).astype(np.float32)
    cells = np.ceil(features.codes[:, people].T * scale).clip(max=sizes - 1).astype(np.int32)
    cells += np.cumsum(sizes) - sizes
    return Screen(people, indicators(cells, sizes.sum()), np.arange(len(sizes)).repeat(sizes))


@dataclass(frozen=True)
class Terms:
    """Term t is `shapes[t][bin]` of feature `owners[t]`; `design` holds them on `people`."""

    owners: Ints
    shapes: list[Floats]
    people: Ints
    design: Floats
    gram: Floats


def make_terms(features: Features, people: Ints, k: int) -> Terms:
    owners, shapes, rows = [], [], []
    for f, codes in enumerate(features.codes):
        counts, own = np.bincount(codes, minlength=features.widths[f]), codes[people]
        for shape in _shapes(counts, bool(features.nominal[f]), k):
            if (spread := (row := shape[own]).std()) > 1e-6:
                owners.append(f)
                shapes.append(shape / spread)
                rows.append((row - row.mean()) / spread)
    design = np.reshape(rows, (len(rows), len(people)))
    return Terms(np.array(owners, np.int64), shapes, people, design, design @ design.T)


def _shapes(counts: Ints, nominal: bool, k: int) -> list[Floats]:
    """Indicators of the commonest bins (for a measure, of being missing), and a normal score."""
    flagged = np.argsort(-counts)[:FEW_LEVELS] if nominal or len(counts) <= FEW_LEVELS + 1 else [0]
    shapes = [(np.arange(len(counts)) == b) * 1.0 for b in flagged if counts[b] >= k]
    if not nominal and len(counts) > 3 and (known := counts[1:]).any():
        middles = mid_ranks(known).clip(0.5, known.sum() - 0.5) / known.sum()
        shapes.append(np.r_[0, ndtri(middles)])
    return shapes
