"""The binned features of the trees as standardised regression terms, for the additive models."""

from dataclasses import dataclass

import numpy as np

from sosie.arrays import Floats, Ints
from sosie.stats.terms import normal_scores
from sosie.stats.trees import Features
from sosie.table.columns.thresholds import FEW_LEVELS

SAMPLE = 10_000
"""Slopes are known to 1% of a standard deviation from so many people."""


def sample_of(rows: int, rng: np.random.Generator) -> Ints:
    return np.sort(rng.permutation(rows)[:SAMPLE])


@dataclass(frozen=True)
class BinTerms:
    """Term t is `shapes[t][bin]` of feature `owners[t]`; `design` holds them on `people`."""

    owners: Ints
    shapes: list[Floats]
    people: Ints
    design: Floats
    gram: Floats


def make_terms(features: Features, people: Ints, k: int) -> BinTerms:
    owners, shapes, rows = [], [], []
    for f, codes in enumerate(features.codes):
        counts, own = np.bincount(codes, minlength=features.widths[f]), codes[people]
        for shape in _shapes(counts, bool(features.nominal[f]), k):
            if (spread := (row := shape[own]).std()) > 1e-6:
                owners.append(f)
                shapes.append(shape / spread)
                rows.append((row - row.mean()) / spread)
    design = np.reshape(rows, (len(rows), len(people)))
    return BinTerms(np.array(owners, np.int64), shapes, people, design, design @ design.T)


def _shapes(counts: Ints, nominal: bool, k: int) -> list[Floats]:
    """Indicators of the commonest bins (for a measure, of being missing), and a normal score."""
    flagged = np.argsort(-counts)[:FEW_LEVELS] if nominal or len(counts) <= FEW_LEVELS + 1 else [0]
    shapes = [(np.arange(len(counts)) == b) * 1.0 for b in flagged if counts[b] >= k]
    if not nominal and len(counts) > 3 and (known := counts[1:]).any():
        # A bin beyond all the people gets the score of the most extreme.
        scores = normal_scores(known)
        shapes.append(np.r_[0, scores.clip(*scores[known > 0][[0, -1]])])
    return shapes
