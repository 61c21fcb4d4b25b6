"""Admit that the chain errs, learn by how much from the sample's twins, and score each cell.

A cell's true chance is gamma, with shape k and mean q·e^a around the chain's q. Its twins are
then negative binomial, and a grid over k and a is weighed by how well it explains them.
"""

from dataclasses import dataclass, field

import numpy as np
from scipy.special import expit, logit, ndtri

from sosie.arrays import Bools, Floats, Ints
from sosie.stats.intervals import Estimate
from sosie.uniqueness.scores import Sampling, Scores

NODES = 200
POINTS = 60
SIZE_STEP = 0.25
"""Under unequal sampling, populations are tried this far apart, on the log scale."""
SHAPES = np.geomspace(0.25, 64, 17)
SHIFTS = np.linspace(-4, 4, 17)
"""In standard deviations of the prior on a."""
DOUBT = 0.1
BIAS = 0.05
SMALL = 2_000
"""Below so many rows the doubt and the bias grow, as the root of the shortfall."""
THIN_DOUBT = 1.1
THIN_BIAS = 0.13
"""On the logit scale, for each e-fold by which the population exceeds the sample."""
SMALL_SHIFT, THIN_SHIFT = 0.15, 0.4
"""Ties between columns that the chain cannot see make cells fuller, never emptier."""


@dataclass(frozen=True)
class Calibrated:
    """`cell` is by row; `log_chances` and `sizes` are by cell; the rest by point of the grid."""

    cell: Ints = field(repr=False)
    log_chances: Floats = field(repr=False)
    sizes: Ints = field(repr=False)
    shapes: Floats
    shifts: Floats
    weights: Floats
    smallness: float
    thin: float

    def scores(self, population: int, sampling: Sampling | None = None) -> Scores:
        people = len(self.cell)
        if sampling is None or population == people:
            uniqueness, correctness, alone = self._among(population)
            shares = alone @ _spread(_nodes(self.log_chances), self.log_chances, self.sizes == 1)
            interval = self._interval(uniqueness, shares / people, population, np.ones(people))
            return Scores(uniqueness, correctness, interval)
        # A cell whose people weigh twice as much is as if sampled from twice the population.
        logs = np.log(np.maximum(population * sampling.expected, people))
        steps = np.linspace(logs.min(), logs.max() + 1e-6, 2 + int(np.ptp(logs) / SIZE_STEP))
        uniqueness, correctness = np.zeros(people), np.zeros(people)
        shares = np.zeros(len(self.weights))
        for step in steps:
            part = np.maximum(1 - np.abs(logs - step) / (steps[1] - steps[0]), 0)
            unique, right, alone = self._among(max(round(np.exp(step)), people))
            uniqueness, correctness = uniqueness + part * unique, correctness + part * right
            amounts = np.bincount(self.cell, part * sampling.weights) * (self.sizes == 1)
            shares += alone @ _spread(_nodes(self.log_chances), self.log_chances, amounts)
        interval = self._interval(uniqueness, shares / people, population, sampling.weights)
        return Scores(uniqueness.clip(0, 1), correctness.clip(0, 1), interval)

    def _among(self, population: int) -> tuple[Floats, Floats, Floats]:
        """Each row's two chances; and that of being alone, by point of the grid and by node."""
        people, nodes = len(self.cell), _nodes(self.log_chances)
        k = self.shapes[:, None]
        rates = np.exp(nodes + self.shifts[:, None]) / k
        # Only the people outside the sample are in doubt.
        empty = (1 + people * rates) / (1 + population * rates)
        alone = empty ** (k + 1)
        uniqueness = np.interp(self.log_chances, nodes, self.weights @ alone) * (self.sizes == 1)
        correctness = np.empty(len(self.sizes))
        for size in np.unique(self.sizes):
            cells = np.flatnonzero(self.sizes == size)
            at = self.log_chances[cells]
            near = slice(
                max(np.searchsorted(nodes, at.min()) - 1, 0), np.searchsorted(nodes, at.max()) + 1
            )
            right = _correctness(empty[:, near], k, int(size))
            correctness[cells] = np.interp(at, nodes[near], self.weights @ right)
        if population == people:
            uniqueness, correctness = (self.sizes == 1) * 1.0, 1 / self.sizes
        return uniqueness[self.cell].clip(0, 1), correctness[self.cell].clip(0, 1), alone

    def _interval(self, by_row: Floats, shares: Floats, population: int, own: Floats) -> Estimate:
        """The grid's doubt, with sampling error and an allowance for the model's own bias.

        `own` holds the rows' survey weights, with a mean of 1.
        """
        value, people = float(np.mean(own * by_row)), len(by_row)
        if population == people:
            return Estimate(value, value, value)
        # Unequal weights leave parts of the population with few rows to learn from.
        bias = BIAS * self.smallness * np.mean(own**2) * value * (1 - value)
        spread = np.mean((own * (by_row - value)) ** 2)
        variance = (1 - people / population) * (spread / people + bias**2 + 2 / people**2)
        # How unevenly thin values are held can be extrapolated from a sample only so far.
        reach = THIN_BIAS * np.sqrt(self.thin) * np.log(population / people)
        z = ndtri((np.arange(POINTS) + 0.5) / POINTS)
        tilted = expit(np.add.outer(logit(shares.clip(1e-9, 1 - 1e-9)), reach * z))
        draws = np.add.outer(tilted, np.sqrt(variance) * z).ravel()
        weights = np.repeat(self.weights, POINTS**2)
        low, high = np.quantile(draws, [0.025, 0.975], weights=weights, method="inverted_cdf")
        return Estimate(value, float(np.clip(low, 0, value)), float(np.clip(high, value, 1)))


def calibrate(cell: Ints, log_chances: Floats, sizes: Ints, thin: float) -> Calibrated:
    """`thin` is the share of people with a value too rare for the chain to learn its ties."""
    people, nodes = len(cell), _nodes(log_chances)
    smallness = max(1.0, np.sqrt(SMALL / people))
    doubt = np.hypot(DOUBT * smallness, THIN_DOUBT * thin)
    shapes, deviations = (axis.ravel() for axis in np.meshgrid(SHAPES, SHIFTS))
    shifts = SMALL_SHIFT * (smallness - 1) + THIN_SHIFT * thin + doubt * deviations
    k = shapes[:, None]
    expected = people * np.exp(nodes + shifts[:, None]) / k
    chance, rest, fit = (1 + expected) ** -(k + 1), 1.0, -(deviations**2) / 2
    for twins in range(4):
        rows = sizes * (np.minimum(sizes - 1, 3) == twins)
        # Halved, since each pair of twins is seen from both sides.
        fit += (
            np.log(np.maximum(chance if twins < 3 else rest, 1e-12))
            @ _spread(nodes, log_chances, rows)
            / 2
        )
        rest = rest - chance
        chance = chance * (k + 1 + twins) / (twins + 1) * expected / (1 + expected)
    weights = np.exp(fit - fit.max())
    kept = weights > 1e-4 * weights.sum()
    weights = weights[kept] / weights[kept].sum()
    return Calibrated(
        cell, log_chances, sizes, shapes[kept], shifts[kept], weights, smallness, thin
    )


def _nodes(log_chances: Floats) -> Floats:
    """Everything is smooth in log q, so it is computed at these points and interpolated."""
    return np.linspace(log_chances.min() - 0.01, log_chances.max() + 0.01, NODES)


def _spread(nodes: Floats, at: Floats, amounts: Ints | Bools | Floats) -> Floats:
    """Share each amount between the two nodes around it."""
    place = (at - nodes[0]) / (nodes[1] - nodes[0])
    below, part = place.astype(np.int64), place % 1
    shares = np.r_[amounts * (1 - part), amounts * part]
    return np.bincount(np.r_[below, below + 1], shares, len(nodes)).astype(float)


def _correctness(empty: Floats, k: Floats, size: int) -> Floats:
    """The expected inverse of a cell's size in the population, by Gauss-Legendre quadrature."""
    points, weights = np.polynomial.legendre.leggauss(32)
    w, p = ((points + 1) / 2) ** (1 / size), empty[..., None]
    return empty * ((p + (1 - p) * w) ** (k[..., None] - 1) @ weights) / (2 * size)
