"""Binned features as standardised numeric terms, for the parts of the model that are linear."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from sosie.arrays import Floats, Ints, mid_ranks
from sosie.stats.levels import FEW_LEVELS
from sosie.stats.trees import Features

SAMPLE = 10_000


@dataclass(frozen=True)
class Terms:
    """Term t is `shapes[t][bin]` of feature `owners[t]`; `design` holds them on `people`."""

    owners: Ints
    shapes: list[Floats]
    people: Ints
    design: Floats
    gram: Floats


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
    return Terms(np.array(owners, np.int64), shapes, people, design, design @ design.T)


def most_telling(
    features: Features, terms: Terms, use: list[int], target: Floats, most: int
) -> list[int]:
    """The features in `use` that go most closely with `target`. A label of many values is always
    among them, since its terms cover only the commonest."""
    if len(use) <= most:
        return use
    sample, links = target[:, terms.people], np.zeros(len(features.codes))
    np.maximum.at(links, terms.owners, np.linalg.norm(terms.design @ sample.T, axis=1))
    links[features.nominal & (features.widths > FEW_LEVELS + 1)] = np.inf
    return sorted(use, key=lambda f: -links[f])[: most + np.isinf(links[use]).sum()]


def _shapes(counts: Ints, nominal: bool, k: int) -> list[Floats]:
    """Indicators of the commonest bins (for a measure, of being missing), and a normal score."""
    flagged = np.argsort(-counts)[:FEW_LEVELS] if nominal or len(counts) <= FEW_LEVELS + 1 else [0]
    shapes = [(np.arange(len(counts)) == b) * 1.0 for b in flagged if counts[b] >= k]
    if not nominal and len(counts) > 3 and (known := counts[1:]).any():
        middles = mid_ranks(known).clip(0.5, known.sum() - 0.5) / known.sum()
        shapes.append(np.r_[0, ndtri(middles)])
    return shapes
