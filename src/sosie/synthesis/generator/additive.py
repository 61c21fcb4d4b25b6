"""A sparse additive prediction of a column, handed to its tree as one more feature.

A tree of a few dozen leaves can follow only the strongest predictors. Summed into one feature,
the many weak effects that an analyst will look for survive too.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sosie.arrays import Bools, Floats, Ints
from sosie.stats.parallel import PART, compiled, in_parts
from sosie.stats.tree_kernels import Codes
from sosie.stats.trees import MAX_BINS
from sosie.synthesis.generator.bin_terms import BinTerms

MAX_TERMS = 20
"""Forward selection stops at so many. The tree and the calibration carry what is left."""
SCALE = 16 * (MAX_BINS + 1)
"""A prediction is first rounded to so many steps, which a table then maps to bins of equal size."""


@dataclass(frozen=True)
class Additive:
    """`effects[i, bin]` is what `features[i]` adds."""

    features: Ints
    effects: Floats

    def __call__(self, codes: Codes) -> Floats:
        return _total(self.features, self.effects, np.ascontiguousarray(codes))


@dataclass(frozen=True)
class Trend:
    """`place` gives a position on `scale`, which holds the trend's own bins."""

    place: Additive
    scale: Codes

    def bins(self, codes: Codes) -> Codes:
        return self.scale.take(self.place(codes).astype(np.int64), mode="clip")


def choose_terms(terms: BinTerms, use: Sequence[int], target: Floats) -> list[tuple[Ints, Floats]]:
    """For each dimension of `target`, the terms of the features in `use` that predict it, the best
    first, and their slopes."""
    sample = target[:, terms.people]
    sample = sample - sample.mean(axis=1, keepdims=True)
    allowed = np.isin(terms.owners, use)
    # Akaike's bar for a long table, rising to Bonferroni's as the candidates near the people.
    candidates = allowed.sum()
    threshold = 2 + min(40 * candidates / len(terms.people), 2 * np.log1p(candidates))
    found = []
    for links, squares in zip(sample @ terms.design.T, (sample**2).sum(axis=1), strict=True):
        chosen = select_terms(terms.gram, links, squares, allowed, len(terms.people), threshold)
        found.append((chosen, np.linalg.solve(terms.gram[np.ix_(chosen, chosen)], links[chosen])))
    return found


def ridge_trend(codes: Codes, terms: BinTerms, target: Floats, penalty: float) -> Additive:
    """Clear effects are taken in full, and a ridge then fits what they leave. A history's features
    are many and alike, so selection alone would lose much. The mean is that of the `target`."""
    chosen, slopes = choose_terms(terms, range(len(codes)), target[None])[0]
    left = terms.design @ target[terms.people] - terms.gram[:, chosen] @ slopes
    shrunk = np.asarray(np.linalg.solve(terms.gram + penalty * np.eye(len(left)), left), float)
    shrunk[chosen] += slopes
    found = add_terms(terms, np.arange(len(left)), shrunk)
    found.effects[:1] += target.mean() - found(codes).mean()
    return found


def add_terms(terms: BinTerms, chosen: Ints, slopes: Floats) -> Additive:
    owners, place = np.unique(terms.owners[chosen], return_inverse=True)
    effects = np.zeros((len(owners), max((len(terms.shapes[t]) for t in chosen), default=1)))
    for t, i, slope in zip(chosen, place, slopes, strict=True):
        effects[i, : len(terms.shapes[t])] += slope * terms.shapes[t]
    return Additive(owners, effects)


def make_trend(prediction: Additive, codes: Codes) -> Trend:
    effects = prediction.effects - prediction.effects.min(axis=1, keepdims=True)
    place = Additive(prediction.features, effects * (SCALE - 1) / effects.max(axis=1).sum())
    counts = np.bincount(place(codes).astype(np.int64), minlength=SCALE)
    scale = (np.cumsum(counts) - counts) * (MAX_BINS - 1) // counts.sum()
    return Trend(place, scale.astype(np.uint16))


def _total(features: Ints, effects: Floats, codes: Codes) -> Floats:
    total = np.zeros(codes.shape[1])

    def add(part: slice) -> None:
        _add_effects(features, effects, codes, part.start, total[part])

    list(in_parts(add, len(total), 4 * PART))
    return total


@compiled()
def _add_effects(features: Ints, effects: Floats, codes: Codes, start: int, total: Floats) -> None:
    for i in range(len(features)):
        effect, column = effects[i], codes[features[i], start:]
        for row in range(len(total)):
            total[row] += effect[column[row]]


def select_terms(
    gram: Floats, links: Floats, squares: float, allowed: Bools, people: int, threshold: float
) -> Ints:
    """Forward selection, by a Cholesky factor grown one term at a time."""
    factor, chosen = np.empty((MAX_TERMS, len(links))), np.empty(MAX_TERMS, np.int64)
    left, norms = links.astype(float), np.where(allowed, gram.diagonal(), 0.0)
    return chosen[: _select(gram, left, norms, factor, chosen, float(squares), people, threshold)]


@compiled(error_model="numpy")
def _select(
    gram: Floats,
    left: Floats,
    norms: Floats,
    factor: Floats,
    chosen: Ints,
    squares: float,
    people: int,
    threshold: float,
) -> int:
    terms, negligible = len(left), 1e-9 * squares
    for step in range(MAX_TERMS):
        best, gain = -1, threshold * squares / people
        gain = gain if gain > negligible else negligible
        for t in range(terms):
            if norms[t] > 1e-6 * people and left[t] * left[t] > gain * norms[t]:
                best, gain = t, left[t] * left[t] / norms[t]
        if best < 0:
            return step
        chosen[step], squares = best, squares - gain
        pivot = norms[best] ** 0.5
        slope = left[best] / pivot
        for t in range(terms):
            entry = gram[best, t]
            for earlier in range(step):
                entry -= factor[earlier, best] * factor[earlier, t]
            factor[step, t] = entry / pivot
            left[t] -= slope * factor[step, t]
            norms[t] -= factor[step, t] * factor[step, t]
    return MAX_TERMS
