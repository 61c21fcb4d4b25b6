"""The chance of a value that the sample holds once or twice, when most values are not in it.

Counting would spread all the probability over the values that happen to have been seen. These
urn models keep some for the others, and learn how much from how often values repeat.
"""

import numpy as np
from scipy.special import gammaln

from sosie.arrays import Floats, Ints


def label_chances(counts: Ints, others: Floats) -> Floats:
    """Pitman and Yor's urn. `counts` is by label; `others` share each label asked about."""
    people, kinds = counts.sum(), len(counts)
    sizes, repeats = np.unique(counts, return_counts=True)
    # A negative discount is a finite list of labels, a positive one an endless tail.
    discount = np.r_[-np.geomspace(30, 0.01, 30), np.linspace(0.01, 0.95, 30)][:, None]
    strength = np.geomspace(0.01, 4.0 * people**2, 150) + np.maximum(-discount, 0) * kinds
    ratio = strength / np.abs(discount)
    rising = np.where(
        discount > 0,
        gammaln(ratio + kinds) - gammaln(ratio + 1),
        gammaln(ratio) - gammaln(np.maximum(ratio - kinds + 1, 1)),
    )
    within = (gammaln(sizes - discount) - gammaln(1 - discount)) @ repeats
    fit = (kinds - 1) * np.log(np.abs(discount)) + rising + within[:, None]
    fit -= gammaln(strength + people) - gammaln(strength + 1)
    d, s = np.unravel_index(fit.argmax(), fit.shape)
    return (others + 1 - discount[d, 0]) / (people + strength[d, s])


def number_chances(counts: Ints, bins: Ints, points: Floats, bin_: Ints, others: Floats) -> Floats:
    """Pólya's urn over the `points` of each bin's grid. `counts` and `bins` are by value."""
    people = np.bincount(bins, counts, len(points))
    strengths = np.geomspace(0.1, 4.0 * counts.sum() ** 2, 80)
    groups, repeats = np.unique(np.stack([bins, counts]), axis=1, return_counts=True)
    each = strengths[:, None] / points[groups[0]]
    fit = (gammaln(each + groups[1]) - gammaln(each)) @ repeats
    fit -= (gammaln(strengths[:, None] + people) - gammaln(strengths[:, None])).sum(axis=1)
    strength = strengths[fit.argmax()]
    return (others + 1 + strength / points[bin_]) / (people[bin_] + strength)
