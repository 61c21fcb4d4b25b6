"""The noise of a site's method 3, which is drawn only to rerun its certificates.

It is about as large as one real person's contribution to a figure, and has two layers. The first
follows from the people and their values, so that every wording of a question gets the same (the
cell key method of Thompson, Broadfoot and Elazar, 2013). The second follows from the wording too.

Signed results rest on every number here, so none may change, or follow today's floors.
"""

import math
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri, stdtrit

from sosie.arrays import Floats
from sosie.disclosure.noise import Noise, NoisyEstimate, digest, noisy_estimate, round_to_noise

People = NDArray[np.uint64]
"""A number for each person, which stays theirs in every version of a table."""

COUNT_NOISE, _NOISE = 2, 1.25
"""The SD of the noise in a count or a rank, in people, and in any other figure, in large
contributions. Both were judgements: somewhat more than one person adds."""
_CLIP = 3
"""Nobody counts for more than so many large contributions: a judgement between bias and noise."""
_MAX_VARIANCE_NOISE = 0.4
"""The most noise in the logarithm of a coefficient's variance. It was a judgement, and moves a
standard error by about a fifth."""


@dataclass(frozen=True)
class CellKeyNoise(Noise):
    """The draws for one wording of a question. The `cell_key` is a hash of whom it is about."""

    cell_key: bytes = field(default=b"", repr=False)

    def about(self, people: People, *values: Floats) -> Self:
        """The draws for these people with these values, in whatever order."""
        order = np.argsort(people)
        parts = [(each[order] + 0.0).astype("<f8").tobytes() for each in values]
        return replace(self, cell_key=digest(people[order].astype("<u8").tobytes(), *parts))

    def normals(self, figure: str, count: int) -> Floats:
        """Standard normal draws from both layers, whose weights' squares add up to 1."""
        fixed, worded = (
            ndtri(self.uniforms(count, self.cell_key, figure.encode(), wording))
            for wording in (b"", b"+" + self.wording)
        )
        return np.asarray(0.8 * fixed + 0.6 * worded)

    def floor(self, least: int) -> int:
        """From `least` to four more. With a fixed floor, one person would decide what shows."""
        return least + int(self._uniform("floor") * 5)

    def coarse(self, figure: str, size: float) -> float:
        """One of the two powers of √2 around `size`, the nearer one more often."""
        if size <= 0:
            return 0.0
        return float(2 ** (math.floor(2 * math.log2(size) + self._uniform(figure)) / 2))

    def _uniform(self, figure: str) -> float:
        """From 0 to 1, from the first layer alone."""
        return float(self.uniforms(1, self.cell_key, figure.encode(), b"")[0])


def _large_contribution(deviations: Floats) -> float:
    """The tenth largest or, among few people, the third; and never far below the third.

    Were it the largest, the size of the noise would show that person. Were it always the tenth, a
    long tail would be clipped so hard that intervals miss its mean.
    """
    rank = min(max(len(deviations) // 10, 3), 10)
    ordered = np.partition(np.abs(deviations), (-rank, -3))
    return float(max(ordered[-rank], 0.8 * ordered[-3]))


def noisy_count(people: People, noise: CellKeyNoise, least: int) -> int:
    return max(least, round(len(people) + COUNT_NOISE * noise.about(people).normal("count")))


def noisy_moments(values: Floats, count: int, noise: CellKeyNoise) -> tuple[NoisyEstimate, float]:
    """The mean and the SD. `count` is the noisy one."""
    centre = np.quantile(values, 0.5, method="lower")
    large = _large_contribution(values - centre)
    clipped = np.clip(values, centre - _CLIP * large, centre + _CLIP * large)
    bound, spread = noise.coarse("bound", large), float(clipped.std(ddof=1))
    of_mean, of_log_sd = _NOISE * bound / count, _NOISE * (bound / spread) ** 2 / (2 * count)
    sd = round_to_noise(spread * math.exp(of_log_sd * noise.normal("sd")), spread * of_log_sd)
    mean, reach = clipped.mean() + of_mean * noise.normal("mean"), float(stdtrit(count - 1, 0.975))
    return noisy_estimate(mean, sd / math.sqrt(count), of_mean, reach), sd


def noisy_quantile(ordered: Floats, share: float, noise: CellKeyNoise) -> float:
    """The mean of nine neighbours around a noisy rank, with noise as large as their spacing."""
    window = np.arange(-4, 5)
    rank = share * (len(ordered) - 1) + COUNT_NOISE * noise.normal(f"rank {share}")
    margin = len(window) - 2
    rank = min(max(rank, margin), len(ordered) - 1 - margin)
    near = np.interp(rank + window, np.arange(len(ordered)), ordered)
    if near[0] == near[-1]:
        return float(near[0])
    size = _NOISE * noise.coarse(f"spacing {share}", (near[-1] - near[0]) / (len(near) - 1))
    value = round_to_noise(near.mean() + size * noise.normal(f"quantile {share}"), size)
    return max(value, 0.0) if near[0] >= 0 else value


@dataclass(frozen=True, eq=False, repr=False)
class ScoredFit:
    """A fitted model, with one row of `scores` and of `typical_scores` for each person.

    `covariance` is the inverse of the information. A score is the person's term in the estimating
    equations. A typical score is that term at a typical residual, so that their squares add up to
    the information. One person's residual is taken to be up to `bound`.
    """

    coefficients: Floats
    covariance: Floats
    scores: Floats
    typical_scores: Floats
    bound: Floats | float
    dispersion: float = 1.0


def clipped_linear(
    design: Floats, outcome: Floats, covariance: Floats, noise: CellKeyNoise
) -> ScoredFit:
    """Least squares in which no residual counts for more than a few large ones, by 20 rounds of
    clipping and fitting again."""
    weights, clipped = design @ covariance, outcome
    for _ in range(20):
        predicted = design @ (clipped @ weights)
        large = _large_contribution(outcome - predicted)
        clipped = np.clip(outcome, predicted - _CLIP * large, predicted + _CLIP * large)
    coefficients = clipped @ weights
    residuals = clipped - design @ coefficients
    dispersion = float(residuals @ residuals) / (len(design) - design.shape[1])
    scores, bound = design * residuals[:, None], noise.coarse("bound", large)
    return ScoredFit(coefficients, covariance, scores, design, bound, dispersion)


def noisy_coefficients(
    fit: ScoredFit, people: People, noise: CellKeyNoise, reach: float, sign: float = 1
) -> list[NoisyEstimate]:
    """Each person's influence on the fit gets a draw, scaled by the root of their leverage.

    `noise` is about the people and their outcome, and `sign` is -1 if that was swapped there.
    `reach` is half an interval, in standard errors.
    """
    influence, place = fit.typical_scores @ fit.covariance, np.argsort(np.argsort(people))
    leverages = np.maximum((influence * fit.typical_scores).sum(axis=1), 0)
    # Leverages tell one model from another however it is written. Two models that differ in one
    # person must not share their draws, which would cancel.
    model = f"{np.cos(place) @ leverages:.6g}"
    influence *= (_NOISE * fit.bound * np.sqrt(leverages))[:, None]
    draws = noise.normals(f"model {model}", len(place))[place]
    values = fit.coefficients + sign * draws @ influence
    # A standard error tells the size of a group, and its spread, so it gets noise too.
    squares = (fit.scores @ fit.covariance) ** 2
    of_variance = _NOISE * (squares / squares.sum(axis=0)) ** 1.5
    of_variance /= np.maximum(np.linalg.norm(of_variance, axis=0) / _MAX_VARIANCE_NOISE, 1)
    logs = noise.normals(f"errors {model}", len(place))[place] @ of_variance
    # An error that is as often too small as too large would cover less than 95%.
    factors = np.exp(logs + (of_variance**2).sum(axis=0))
    errors = np.sqrt(fit.dispersion * np.diag(fit.covariance) * factors)
    sizes = np.sqrt((influence**2).sum(axis=0) * factors)
    return [noisy_estimate(*each, reach) for each in zip(values, errors, sizes, strict=True)]
