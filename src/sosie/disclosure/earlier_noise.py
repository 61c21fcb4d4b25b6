"""The noise of a site's methods 3 to 5. It is drawn only to rerun their certificates.

It was about as large as one real person's contribution, and had two layers. The first followed from
the people and their values (the cell key method of Thompson, Broadfoot and Elazar, 2013), and the
second from the wording too. Nothing here may change.
"""

import math
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.special import ndtri, stdtrit

from sosie.arrays import Floats
from sosie.disclosure.floors import FLOORS, SPREAD
from sosie.disclosure.noise import Figure, Noise, People, as_figure, digest, to_noise

COUNT_NOISE, SIZE = 2, 1.25
"""The least noise in a count, and in any other figure, in large contributions."""
ESTIMATE_NOISE, TALLY_NOISE = 6, 12
"""The noise in the total behind an estimate, in spreads, and in a count, in people."""
LEAST_SHARE, MOST_SHARE = 0.1, 0.5
"""Both lie between these shares of the standard error."""
SD_SHARE, MOST_SWAY = 1.5, 0.25
"""The noise in an SD, as a share of its standard error, and the most in its logarithm."""
_MAX_SWAY = 0.4
"""The most noise in the logarithm of a coefficient's variance."""
_LAYERS = 0.8, 0.6
_WINDOW = np.arange(-4, 5)
_CLIPPING_ROUNDS = 20


@dataclass(frozen=True)
class LayeredNoise(Noise):
    """It `grows` with the standard error from method 4 on, and `covers_far_out` in method 5."""

    subject: bytes = field(default=b"", repr=False)
    grows: bool = True
    covers_far_out: bool = True

    def share(self, people: float, size: float = math.inf) -> float:
        """The share of a standard error that comes nearest to `size` spreads in a total."""
        return min(max(size / math.sqrt(people), LEAST_SHARE), MOST_SHARE) * self.grows

    def of_count(self, people: int) -> float:
        return max(COUNT_NOISE, self.share(people, TALLY_NOISE) * math.sqrt(people))

    def limit(self, deviations: Floats) -> float:
        """Where the largest would be expected, from the third and the tenth largest alone.

        In an exponential tail, the first lies about as far beyond the third as that lies beyond
        the tenth. So a long tail keeps its room, and two people cannot move the limit far.
        """
        if not self.covers_far_out:
            return 3 * large_contribution(deviations)
        ordered = np.partition(np.abs(deviations), (-FLOORS.show, -3))
        return float(2 * ordered[-3] - ordered[-FLOORS.show])

    def of_log_sd(self, tails: float, people: int) -> float:
        return min(SD_SHARE * math.sqrt(tails / people), MOST_SWAY) * self.covers_far_out

    def reach(self, freedom: int) -> float:
        """Half a 95% interval, in standard errors. Noise in the SD costs degrees of freedom."""
        return float(stdtrit(freedom / (1 + SD_SHARE**2 * self.covers_far_out), 0.975))

    def about(self, people: People, *values: Floats) -> "LayeredNoise":
        """The order of the people does not matter."""
        order = np.argsort(people)
        parts = [(each[order] + 0.0).astype("<f8").tobytes() for each in values]
        return replace(self, subject=digest(people[order].astype("<u8").tobytes(), *parts))

    def normals(self, figure: str, count: int) -> Floats:
        """Standard normal draws, with both layers."""
        fixed, worded = (
            ndtri(self._uniforms(count, self.subject, figure.encode(), wording))
            for wording in (b"", b"+" + self.wording)
        )
        return np.asarray(_LAYERS[0] * fixed + _LAYERS[1] * worded)

    def uniform(self, figure: str) -> float:
        """From 0 to 1, with the first layer alone."""
        return float(self._uniforms(1, self.subject, figure.encode(), b"")[0])

    def floor(self, least: int) -> int:
        """From `least` to four more. With a fixed floor, one person would decide what shows."""
        return least + int(self.uniform("floor") * SPREAD)

    def coarse(self, figure: str, size: float) -> float:
        """One of the two powers of √2 around `size`, the nearer one more often."""
        if size <= 0:
            return 0.0
        return float(2 ** (math.floor(2 * math.log2(size) + self.uniform(figure)) / 2))


def large_contribution(deviations: Floats) -> float:
    """The tenth largest or, among few people, the third; and never far below the third.

    Were it the largest, the size of the noise would show that person, and which group they are in.
    Were it always the tenth, a long tail would be clipped so hard that intervals miss its mean.
    """
    rank = min(max(len(deviations) // 10, 3), FLOORS.show)
    ordered = np.partition(np.abs(deviations), (-rank, -3))
    return float(max(ordered[-rank], 0.8 * ordered[-3]))


def tail_weight(scores: Floats) -> float:
    """The variance of the log of an SD, times the people; and no less than for normal values."""
    return max(float(np.var(scores**2)), 2) / 4


def half_gap(values: Floats) -> float:
    """Half the least step between two values.

    >>> half_gap(np.array([0.0, 1, 1, 0]))
    0.5
    """
    return float(np.diff(np.unique(values)).min()) / 2


def noisy_count(people: People, noise: LayeredNoise, least: int) -> int:
    size = noise.of_count(len(people))
    return max(least, round(len(people) + size * noise.about(people).normal("count")))


def noisy_moments(values: Floats, count: int, noise: LayeredNoise) -> tuple[Figure, float]:
    """The mean and the SD. `count` is the noisy one."""
    centre = np.quantile(values, 0.5, method="lower")
    large, limit = large_contribution(values - centre), noise.limit(values - centre)
    if len(np.unique(values)) == 2:
        # The SD follows from the mean. More noise in it would only let a series last longer.
        noise = replace(noise, covers_far_out=False)
    clipped = np.clip(values, centre - limit, centre + limit)
    bound, spread = noise.coarse("bound", large), float(clipped.std(ddof=1))
    tails = tail_weight((clipped - clipped.mean()) / spread)
    of_log_sd = max(
        SIZE * (bound / spread) ** 2 / (2 * count),
        noise.share(count) * math.sqrt(tails / count),
        noise.of_log_sd(tails, count),
    )
    sd = to_noise(spread * math.exp(of_log_sd * noise.normal("sd")), spread * of_log_sd)
    error, gap = sd / math.sqrt(count), half_gap(values)
    share = noise.share(count, ESTIMATE_NOISE * max(1, gap / (sd or spread)))
    of_mean = max(SIZE * bound / count, share * error)
    mean = clipped.mean() + of_mean * noise.normal("mean")
    return as_figure(mean, error, of_mean, noise.reach(count - 1)), sd


def noisy_quantile(ordered: Floats, share: float, noise: LayeredNoise) -> float:
    """The mean of nine neighbours around a noisy rank, with noise as large as their spacing."""
    sides = share * (1 - share)
    of_rank = max(COUNT_NOISE, noise.share(len(ordered)) * math.sqrt(sides * len(ordered)))
    rank = share * (len(ordered) - 1) + of_rank * noise.normal(f"rank {share}")
    margin = len(_WINDOW) - 2
    rank = min(max(rank, margin), len(ordered) - 1 - margin)
    near = np.interp(rank + _WINDOW, np.arange(len(ordered)), ordered)
    if near[0] == near[-1]:
        return float(near[0])
    size = SIZE * noise.coarse(f"spacing {share}", (near[-1] - near[0]) / (len(near) - 1))
    value = to_noise(near.mean() + size * noise.normal(f"quantile {share}"), size)
    return max(value, 0.0) if near[0] >= 0 else value


@dataclass(frozen=True, eq=False)
class Fitted:
    """A fit, with one row of `scores` and `pulls` for each person.

    `covariance` is the inverse of the information. A score is the person's term in the
    estimating equations, and a pull is that term at a typical residual, so that the pulls'
    squares add up to the information. One person's residual is taken to be up to `bound`.
    `gap` is half the least step of the outcome, in typical residuals. A linear model's residuals
    have these `tails`.
    """

    coefficients: Floats = field(repr=False)
    covariance: Floats = field(repr=False)
    scores: Floats = field(repr=False)
    pulls: Floats = field(repr=False)
    bound: Floats | float = field(repr=False)
    dispersion: float = 1.0
    gap: float = 0.0
    tails: float = 0.0


def clipped_linear(
    design: Floats, outcome: Floats, covariance: Floats, noise: LayeredNoise
) -> Fitted:
    """Least squares in which no residual counts for more than the limit."""
    weights, clipped = design @ covariance, outcome
    for _ in range(_CLIPPING_ROUNDS):
        predicted = design @ (clipped @ weights)
        limit = noise.limit(outcome - predicted)
        clipped = np.clip(outcome, predicted - limit, predicted + limit)
    coefficients = clipped @ weights
    residuals = clipped - design @ coefficients
    dispersion = float(residuals @ residuals) / (len(design) - design.shape[1])
    scores = design * residuals[:, None]
    bound = noise.coarse("bound", large_contribution(outcome - predicted))
    spread = math.sqrt(dispersion) or math.inf
    gap, tails = half_gap(outcome) / spread, tail_weight(residuals / spread)
    return Fitted(coefficients, covariance, scores, design, bound, dispersion, gap, tails)


def noisy_coefficients(
    fit: Fitted, people: People, noise: LayeredNoise, reach: float, sign: float = 1
) -> list[Figure]:
    """`noise` is about the people and their outcome. `sign` is -1 if that was swapped there."""
    moves, place = fit.pulls @ fit.covariance, np.argsort(np.argsort(people))
    leverages = np.maximum((moves * fit.pulls).sum(axis=1), 0)
    # Leverages tell one model from another however it is written. Two models that differ in one
    # person must not share their draws, which would cancel.
    model = f"{np.cos(place) @ leverages:.6g}"
    share = noise.share(len(people) / moves.shape[1], ESTIMATE_NOISE * max(1, fit.gap))
    # Not drawn for each model, or those of one group would average it away.
    of_log_sd = noise.of_log_sd(fit.tails, len(people))
    dispersion = fit.dispersion * math.exp(2 * of_log_sd * noise.normal("dispersion"))
    scales = np.maximum(SIZE * fit.bound * np.sqrt(leverages), share * math.sqrt(dispersion))
    moves *= scales[:, None]
    values = fit.coefficients + sign * noise.normals(f"model {model}", len(place))[place] @ moves
    # A standard error tells the size of a group, and its spread, so it gets noise too.
    squares = (fit.scores @ fit.covariance) ** 2
    parts = squares / squares.sum(axis=0)
    sways = SIZE * parts**1.5
    wanted = noise.share(len(people)) * np.linalg.norm(parts, axis=0)
    sways *= np.maximum(wanted / np.linalg.norm(sways, axis=0), 1)
    sways /= np.maximum(np.linalg.norm(sways, axis=0) / _MAX_SWAY, 1)
    logs = noise.normals(f"errors {model}", len(place))[place] @ sways
    # An error that is as often too small as too large would cover less than 95%.
    factors = np.exp(logs + (sways**2).sum(axis=0))
    errors = np.sqrt(dispersion * np.diag(fit.covariance) * factors)
    sizes = np.sqrt((moves**2).sum(axis=0) * factors)
    return [as_figure(*each, reach) for each in zip(values, errors, sizes, strict=True)]
