"""Allow for the error of the chain's forecast, and turn it into scores and an interval.

A cell's true probability is taken to be gamma, with shape k and a mean that is e^a times the
forecast. The number of its rows is then negative binomial, so how often rows of the sample share a
cell (have *twins*) gives a posterior of k and a, on a grid.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import exprel, hyp2f1, softmax

from sosie.arrays import Floats, Ints
from sosie.stats.intervals import Z95, Estimate
from sosie.stats.levels import row_keys
from sosie.uniqueness.forecast import Forecast, product_shape
from sosie.uniqueness.scores import Sampling, Scores, share_interval

STEP = 0.05
"""To save time, cells whose probabilities agree within 5% are scored as one kind. Their shapes
matter less, and may differ four times as much."""
SHAPES, SHIFTS = np.geomspace(0.25, 64, 17), np.linspace(-4, 4, 17)
"""The grid of k, on which its prior is flat, and of a in standard deviations of its prior."""
DOUBT, THIN_DOUBT, THIN_SHIFT = 0.05, 0.55, 0.2
"""The SD of the prior on a; and its SD and mean for cells with a thin value, which dependence that
the chain cannot see makes fuller. Like those below, they were set on populations in which the truth
is known, and `benchmarks/risk_coverage.py` measures the coverage that they give."""

# Twins tell of common cells, and the share depends on rare ones. These standard deviations allow
# for the difference, on the log scale: towards fewer unique people, and towards more.
LEVEL = np.array([0.05, 0.05])  # Of every cell's probability.
TIES = np.array([0.3, 0.2])  # Of that of a cell with a thin value,
UNTOLD_TIES = np.array([1.2, 0.0])  # and more, as far as twins have not narrowed the prior on a.
NOISE = np.array([0.22, 0.33])  # Of the regressions' error.
UNEVENNESS = np.array([1.3, 0.4])  # Of the shape k.
TAIL = np.array([1.3, 0.35])  # Of the urns' shapes.
BETTER_FIT = 4.0
"""A few common cells that the chain misses may make k so many times too small for the others."""


@dataclass(frozen=True, repr=False)
class FittedChain:
    """`kind` and `sizes` are by row, `kinds` by kind, and the rest by point of the grid."""

    kind: Ints
    sizes: Ints
    kinds: Forecast
    shapes: Floats
    shifts: Floats
    weights: Floats

    def scores(self, population: int, sampling: Sampling | None = None) -> Scores:
        rows = len(self.kind)
        if population == rows:
            share = float(np.mean(self.sizes == 1))
            return Scores((self.sizes == 1) * 1.0, 1 / self.sizes, Estimate(share, share, share))
        own, among = np.ones(rows), np.full(rows, float(population))
        if sampling:
            # A cell whose people weigh twice as much is as if sampled from twice the population.
            ratio = np.exp(np.round(np.log(sampling.expected) / STEP) * STEP)
            own, among = sampling.weights, np.maximum(population * ratio, rows)
        keys = row_keys(np.stack([self.kind, self.sizes, among]))
        _, first, group = np.unique(keys, return_index=True, return_inverse=True)
        cells, sizes, among = _take(self.kinds, self.kind[first]), self.sizes[first], among[first]
        mean, shape = _gamma(cells, self.shapes[:, None], self.shifts[:, None])
        empty = _empty(mean, shape, rows, among)
        alone = empty**shape * (sizes == 1)
        uniqueness = (self.weights @ alone)[group].clip(0, 1)
        correctness = (self.weights @ _correctness(empty, shape, sizes))[group].clip(0, 1)

        amounts = np.bincount(group, own) * (sizes == 1) / rows
        value = min(float(np.mean(own * uniqueness)), 1.0)
        variance = self.weights @ (alone @ amounts - value) ** 2
        variance += np.mean((own * (uniqueness - value)) ** 2) * (1 / rows - 1 / population)
        base, others = self._alternatives(cells, among, amounts, float(np.mean(own**2)))
        interval = share_interval(value, variance, base, others, rows, population)
        return Scores(uniqueness, correctness, interval)

    def _alternatives(
        self, cells: Forecast, among: Floats, amounts: Floats, design_effect: float
    ) -> tuple[float, list[tuple[float, float]]]:
        """The share at the middle of the grid, and with each assumption at its two ends."""
        k = np.exp(self.weights @ np.log(self.shapes))
        shift = self.weights @ self.shifts
        mean, shape = _gamma(cells, k, shift)

        def shares(mean: Floats, shape: Floats) -> Floats:
            return np.asarray(_empty(mean, shape, len(self.kind), among) ** shape @ amounts)

        def factor(deviations: Floats) -> Floats:
            return np.exp(Z95 * np.array([[1], [-1]]) * deviations.reshape(2, -1))

        # Unequal weights leave parts of the population with few rows to learn from.
        untold = self.weights @ (self.shifts - self.weights @ self.shifts) ** 2
        ties = TIES + UNTOLD_TIES * untold
        level = np.hypot(LEVEL[:, None] * design_effect, ties[:, None] * cells.thin)
        tail = TAIL[:, None] * cells.thin
        ends = (
            shares(mean * factor(level), shape),
            shares(mean * (1 + cells.noise * factor(NOISE)) / (1 + cells.noise), shape),
            shares(mean, shape * factor(UNEVENNESS / (1 + k))),
            shares(mean, product_shape(k + 1, cells.shape * factor(tail))),
        )
        base = float(shares(mean, shape))
        better = max(float(shares(*_gamma(cells, k * BETTER_FIT, shift))), base)
        return base, [(base, better), *((low, high) for low, high in ends)]


def fit_overdispersion(cell: Ints, sizes: Ints, forecast: Forecast) -> FittedChain:
    """`cell` is by row; `sizes` and the `forecast` are by cell."""
    kinds, kind = _kinds(forecast)
    shapes, shifts = (axis.ravel() for axis in np.meshgrid(SHAPES, SHIFTS))
    mean, shape = _gamma(kinds, shapes[:, None], shifts[:, None])
    fit = -(shifts**2) / 2
    # The chance that a cell has one row, given that it has any; then two, three, and more.
    scale = len(cell) * mean / shape
    odds = np.log1p(scale)
    chance, rest = np.exp(-shape * odds) * scale / (odds * exprel((1 - shape) * odds)), 1.0
    for size in range(1, 5):
        cells = np.bincount(kind, np.minimum(sizes, 4) == size)
        fit += np.log(np.maximum(chance if size < 4 else rest, 1e-6)) @ cells
        rest = rest - chance
        chance = chance * (shape + size - 1) / (size + 1) * scale / (1 + scale)
    weights = softmax(fit)
    kept = weights > 3e-4
    weights = weights[kept] / weights[kept].sum()
    return FittedChain(kind[cell], sizes[cell], kinds, shapes[kept], shifts[kept], weights)


def _kinds(cells: Forecast) -> tuple[Forecast, Ints]:
    """The forecast of one cell of each kind, and each cell's kind."""
    logs = cells.log_chances + np.log1p(cells.noise)
    keys = np.stack([logs / STEP, np.log(cells.shape) / (4 * STEP), cells.thin]).round()
    _, first, kind = np.unique(row_keys(keys), return_index=True, return_inverse=True)
    return _take(cells, first), kind


def _take(cells: Forecast, chosen: Ints) -> Forecast:
    return Forecast(*(values[chosen] for values in vars(cells).values()))


def _gamma(cells: Forecast, k: Floats, shift: Floats) -> tuple[Floats, Floats]:
    """The mean and shape of a cell's chance, given one row in it. A row is likelier to come from
    a cell that is fuller than forecast, so every doubt raises the mean."""
    a = np.where(cells.thin, THIN_SHIFT + THIN_DOUBT * shift, DOUBT * shift)
    mean = np.exp(cells.log_chances + a) * (1 + cells.noise) * (1 + 1 / k)
    return mean, product_shape(k + 1, cells.shape)


def _empty(mean: Floats, shape: Floats, rows: int, population: Floats) -> Floats:
    """The p of the negative binomial for the people outside the sample, who alone are in doubt."""
    return (shape + rows * mean) / (shape + population * mean)


def _correctness(empty: Floats, shape: Floats, sizes: Ints) -> Floats:
    """The expected inverse of a cell's size in the population.

    It is a hypergeometric function, which for a cell of one row has a far quicker form.
    """
    odds, shared = -np.log(empty), sizes > 1
    right = empty * exprel((1 - shape) * odds) / exprel(-odds)
    p, s, size = (x[..., shared] for x in (empty, shape, sizes))
    right[..., shared] = p / size * hyp2f1(2 - s, 1, size + 1, 1 - p)
    return np.asarray(right)
