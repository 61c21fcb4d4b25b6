"""Urn models for the chance of a rare value, when most of the population's values are unseen.

Counting would spread all the probability over the values that happen to have been seen. Here
the values' counts follow Engen's extended negative binomial, whose shape runs from values that are
all equally common to an endless tail of rare ones. Both parameters are learnt from the repeats.
"""

import numpy as np
from scipy.special import exprel, gammaln, softmax

from sosie.arrays import Floats, Ints

HEAD = 10
"""A value with so many holders is counted, to within about a third, and needs no urn."""

Urn = tuple[Floats, Floats]
"""For each value asked about: how many holders a sample like this one is expected to have, and the
shape of the gamma doubt about that."""


def label_urn(counts: Ints, others: Ints) -> Urn:
    """`counts` is by label, rare or not; `others` share each label asked about."""
    shape, mean = np.meshgrid(np.geomspace(0.1, 30, 30), np.geomspace(0.1 / counts.sum(), 1e3, 150))
    shape, mean = shape.reshape(-1, 1), mean.reshape(-1, 1)
    counts = np.minimum(counts, max(HEAD, 2 * others.max(initial=0)))
    return _urn(shape, mean / (mean + shape), counts, counts * 0, others, others * 0)


def number_urn(
    counts: Ints, bins: Ints, people: Floats, points: Floats, others: Ints, bin_: Ints
) -> Urn:
    """`counts` and `bins` are by value, and each bin has so many `people` on so many `points`."""
    # A few dozen values without a repeat may come from an urn of any size, so the grid goes on
    # until all points are about equally likely: at a shape of 100, they differ by a tenth.
    strongest = 4.0 * counts.sum() ** 2 + 100 * points.sum()
    strengths = np.exp(np.arange(np.log(0.1), np.log(strongest), 0.25))
    tail, strength = (x.reshape(-1, 1) for x in np.meshgrid(np.geomspace(0.1, 1, 8), strengths))
    return _urn(tail + strength / points, people / (people + strength), counts, bins, others, bin_)


def _urn(shape: Floats, scale: Floats, counts: Ints, bins: Ints, others: Ints, bin_: Ints) -> Urn:
    """A value seen c times expects a gamma number of holders, of `shape` + c - 1 and `scale`.
    Those two are by point of a grid and by bin."""
    (where, sizes), repeats = np.unique(np.stack([bins, counts]), axis=1, return_counts=True)
    odds = -np.log1p(-scale)
    power = (shape - 1) * odds
    # The log of the sum over all counts, written so that it neither overflows nor divides by 0.
    total = np.log(odds * exprel(-np.abs(power))) + np.maximum(power, 0) + gammaln(shape)
    fit = gammaln(shape[:, where] + sizes - 1) + sizes * np.log(scale)[:, where] - total[:, where]
    weights = softmax(fit @ repeats)
    (where, sizes), asked = np.unique(np.stack([bin_, others]), axis=1, return_inverse=True)
    shapes = shape[:, where] + sizes
    expected = np.exp(weights @ np.log(shapes * scale[:, where]))
    return expected[asked], np.exp(weights @ np.log(shapes))[asked]
