"""The likelihood of a linear, logistic or Poisson model with a random intercept.

A group's intercept is `spread * z`, and the standard normal z is integrated out by adaptive
Gauss-Hermite quadrature. The parameters are the coefficients, then the spread, and in a linear
model the residuals' standard deviation. Time and memory grow with the rows, not with the groups.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.special import logsumexp, roots_hermitenorm

from sosie.arrays import Floats
from sosie.stats.likelihoods import Family, Sample, row_likelihoods, sum_by
from sosie.stats.newton import Derivatives, maximise

NODES = {Family.LINEAR: 3, Family.LOGISTIC: 25, Family.POISSON: 15}
"""Three are exact for a linear model. A few yes-or-no rows give the least normal integrand."""


class _Integral:
    """Each group's z at its `nodes`, and their `chances` if each row counts `share` times.

    Survey weights are split into a group's mean, `between`, and the rest, `within`: the second
    method of Pfeffermann and others (1998).
    """

    def __init__(self, sample: Sample, parameters: Floats, share: float = 1.0) -> None:
        assert sample.groups is not None
        width = sample.design.shape[1]
        self.sample, self.groups = sample, sample.groups
        self.is_linear = sample.family is Family.LINEAR
        self.fixed = sample.design @ parameters[:width] + sample.offset
        self.spread, self.scale = parameters[width], parameters[-1]
        self.sizes, self.share = np.bincount(self.groups), share
        self.between = np.bincount(self.groups, sample.row_weights) / self.sizes
        self.within = share * sample.row_weights / self.between[self.groups]
        modes, widths = self._modes()
        points, masses = roots_hermitenorm(NODES[sample.family])
        self.nodes = modes + widths * points[:, None]
        logs = np.array([self.total(self._rows(z)[0]) - z**2 / 2 for z in self.nodes])
        logs += (np.log(masses) + points**2 / 2)[:, None] + np.log(widths)
        self.heights = logsumexp(logs, axis=0)
        self.chances = np.exp(logs - self.heights)

    def total(self, values: Floats) -> Floats:
        return sum_by(self.groups, (values.T * self.within).T, len(self.sizes))

    def at_nodes(self) -> Iterator[tuple[Floats, Floats, Floats, Floats]]:
        """The groups' chances, and each row's log-likelihood, scores and curvature."""
        for z, chances in zip(self.nodes, self.chances, strict=True):
            heights, slopes, curvatures = self._rows(z)
            scores = [self.sample.design * slopes[:, None], z[self.groups] * slopes]
            if self.is_linear:
                scores.append(slopes**2 * self.scale - 1 / self.scale)
            yield chances, heights, np.column_stack(scores), curvatures

    def pulls(self) -> Floats:
        """The derivative of the gradient in how much each row counts."""
        groups, pulls, means, expected = self.groups, *np.zeros((3, 1))
        for chances, heights, scores, _ in self.at_nodes():
            totals = self.total(scores)
            # A row adds its own score, and also changes what is believed of its group.
            pulls = pulls + chances[groups, None] * (scores + heights[:, None] * totals[groups])
            means = means + chances[:, None] * totals
            expected = expected + chances[groups] * heights
        pulls -= expected[:, None] * means[groups]
        # It changes the mean weight of its group too.
        weights, rest = self.sample.row_weights, (means - self.total(pulls)) / self.share
        change = (weights - self.between[groups]) / self.sizes[groups]
        return np.asarray(weights[:, None] * pulls + change[:, None] * rest[groups])

    def _rows(self, z: Floats) -> tuple[Floats, Floats, Floats]:
        """`row_likelihoods` when the groups' intercepts are at z."""
        predicted = self.fixed + self.spread * z[self.groups]
        heights, slopes, curvatures = row_likelihoods(self.sample, predicted)
        if not self.is_linear:
            return heights, slopes, curvatures
        variance = self.scale**2
        return heights / variance - np.log(variance) / 2, slopes / variance, curvatures / variance

    def _modes(self) -> tuple[Floats, Floats]:
        """Where each group's z is likeliest, and its standard deviation there."""

        def derive(z: Floats) -> Derivatives:
            _, slopes, curvatures = self._rows(z)
            precisions = 1 + self.spread**2 * self.total(curvatures)
            return 0.0, self.spread * self.total(slopes) - z, precisions

        z = np.zeros(len(self.sizes))
        if self.is_linear:
            _, slopes, precisions = derive(z)
            return slopes / precisions, precisions**-0.5
        # A step of more than one on the log scale may overshoot.
        z = maximise(derive, z, length=lambda step: np.abs(self.spread * step).max()).point
        return z, derive(z)[2] ** -0.5


def mixed_derivatives(sample: Sample, parameters: Floats) -> Derivatives:
    """The log-likelihood, its gradient, and the information by the formula of Louis (1982)."""
    own, size = _Integral(sample, parameters), sample.design.shape[1] + 1
    means = np.zeros((len(own.sizes), len(parameters)))
    information = np.zeros((len(parameters), len(parameters)))
    for z, (chances, _, scores, curvatures) in zip(own.nodes, own.at_nodes(), strict=True):
        weights, totals = sample.row_weights * chances[own.groups], own.total(scores)
        terms = np.column_stack([sample.design, z[own.groups]])
        information[:size, :size] += (terms.T * (weights * curvatures)) @ terms
        if own.is_linear:
            crossed = 2 * (weights @ scores) / own.scale
            information[-1, :-1] += crossed[:-1]
            information[:-1, -1] += crossed[:-1]
            information[-1, -1] += 1.5 * crossed[-1] + 2 * weights.sum() / own.scale**2
        information -= (totals.T * (own.between * chances)) @ totals
        means += chances[:, None] * totals
    information += (means.T * own.between) @ means
    return float(own.between @ own.heights), own.between @ means, information


def mixed_scores(sample: Sample, parameters: Floats) -> Floats:
    """Parts of the gradient, one for each row. A group's add up to what it adds as a whole."""
    own = _Integral(sample, parameters)
    parts = sum(chances[own.groups, None] * scores for chances, _, scores, _ in own.at_nodes())
    return np.asarray(parts * sample.row_weights[:, None])


def member_scores(sample: Sample, parameters: Floats, folds: int = 1) -> Floats:
    """What each row adds to the gradient by joining its group, to first order.

    They are to be summed over one in `folds` of the people, whose groups are that much smaller.
    """
    assert sample.groups is not None
    rows, width = sample.design.shape
    # Smaller groups differ more by chance, so the gradient itself is measured on split groups.
    fold = (np.arange(rows) if sample.person is None else sample.person) % folds
    split = replace(sample, groups=np.unique(sample.groups * folds + fold, return_inverse=True)[1])
    _, gradient, information = mixed_derivatives(split, parameters)
    # What all these groups are off by is an error of the coefficients, and no part of their spread.
    centred = parameters.copy()
    centred[:width] += np.linalg.lstsq(information[:width, :width], gradient[:width])[0]
    gradient[width:] = mixed_scores(split, centred).sum(axis=0)[width:]
    own = _Integral(sample, centred, 1 / folds)
    pulls = _Integral(sample, parameters, 1 / folds).pulls()
    pulls[:, width:] = own.pulls()[:, width:]
    # The spread's score is a sum of squares. Along its tangent, groups that have to move far apart
    # would overshoot, so the secant is taken.
    squares = own.between @ (own.chances * own.nodes).sum(axis=0) ** 2 / own.spread
    if squares > 0:
        pulls[:, width] *= (1 + np.sqrt(max(1 - gradient[width] / folds / squares, 0))) / 2
    return np.asarray(pulls - pulls.mean(axis=0) + gradient / rows)
