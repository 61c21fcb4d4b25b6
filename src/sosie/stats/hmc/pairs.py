"""Move pairs of coupled chains until they meet, and weigh their points by the Glynn–Rhee sum.

That is the ordinary average of one chain, plus its differences from the other before they meet.
"""

from dataclasses import dataclass

import numpy as np

from sosie.arrays import Bools, Floats, Ints
from sosie.errors import InputError
from sosie.stats.hmc.target import Target
from sosie.stats.likelihoods import sum_by

WALK_CHANCE = 0.2
"""The share of random-walk steps. A judgement: they let chains meet, but move them little."""
TRAJECTORY = 1.5
"""About π/2, in which time a standard normal's trajectory forgets its start."""


def advance(
    target: Target, leaps: int, x: Floats, y: Floats, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """One step of each pair, one pair per row. A trajectory takes `leaps` leapfrog steps.

    Shared momenta draw the chains together. Only the random walk can make them equal, and
    from then on one computation serves both.
    """
    apart = (x != y).any(axis=1)
    noise, walks = rng.standard_normal(x.shape), rng.random(len(x)) < WALK_CHANCE
    bar = np.log1p(-rng.random(len(x)))
    walked = np.vstack(_walk(x, y, noise, apart, TRAJECTORY / leaps / 3, rng))
    points = np.vstack([x, y[apart]])
    noise, walks, bar = (np.concatenate([shared, shared[apart]]) for shared in (noise, walks, bar))
    proposals, gain = np.where(walks[:, None], walked, points), np.zeros(len(points))
    # A trajectory that diverges gives NaN, and is rejected like any other bad proposal.
    with np.errstate(all="ignore"):
        if not walks.all():
            proposals[~walks], gain[~walks] = _leapfrog(
                target, leaps, points[~walks], noise[~walks]
            )
        gain += target.log_density(proposals) - target.log_density(points)
        moved = np.where((bar < gain)[:, None], proposals, points)
    x, y = moved[: len(x)], moved[: len(x)].copy()
    y[apart] = moved[len(x) :]
    return x, y


def _leapfrog(target: Target, leaps: int, points: Floats, momenta: Floats) -> tuple[Floats, Floats]:
    """Where the trajectories end, and the kinetic energy that they lost."""
    step = TRAJECTORY / leaps
    speeds = momenta + step / 2 * target.gradient(points)
    for leap in range(1, leaps + 1):
        points = points + step * speeds
        speeds = speeds + step / (1 + (leap == leaps)) * target.gradient(points)
    return points, (momenta**2 - speeds**2).sum(axis=1) / 2


def _walk(
    x: Floats, y: Floats, noise: Floats, apart: Bools, scale: float, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Reflection-maximal coupling: the same proposal as often as can be, else its mirror image."""
    first, own, offset = x + scale * noise, noise[apart], (x - y)[apart] / scale
    along, squared = (own * offset).sum(axis=1), (offset**2).sum(axis=1)
    same = np.log1p(-rng.random(len(offset))) <= -along - squared / 2
    mirrored = own - 2 * (along / np.maximum(squared, 1e-300))[:, None] * offset
    return first, np.where(same[:, None], first[apart], y[apart] + scale * mirrored)


class NotMetError(InputError):
    """Two chains stayed apart. Dropping the pair would bring the bias back."""

    def __init__(self, patience: int) -> None:
        super().__init__(
            f"A pair of chains had not met after {patience:,} steps, so no unbiased answer exists. "
            "Check the gradient, drop or merge terms, or use tighter priors; a density with "
            "several separate peaks needs another method."
        )


@dataclass(frozen=True)
class Schedule:
    """Steps `burn_in` to `length` are averaged. A pair must meet within `patience` steps."""

    burn_in: int
    length: int
    patience: int


@dataclass(frozen=True)
class Draws:
    """For each pair, the sum of weight × h(point) over its points has the expectation of h.
    Some weights are negative.
    """

    points: Floats
    weights: Floats
    pair: Ints
    meeting_times: Ints

    def means(self) -> Floats:
        """One row for each pair."""
        return sum_by(self.pair, self.points * self.weights[:, None])


def run_pairs(
    target: Target, leaps: int, starts: Floats, schedule: Schedule, rng: np.random.Generator
) -> Draws:
    """`starts` holds the first points of X and of Y, drawn alike. X runs one step ahead."""
    (x, y), k, m = starts, schedule.burn_in, schedule.length
    pairs, span = np.arange(len(x)), m - k + 1
    plain = [(x, np.full(len(x), 1 / span), pairs)] * (k == 0)
    corrections, meeting_times = [], np.zeros(len(x), np.int64)
    x, t = advance(target, leaps, x, x, rng)[0], 1
    while True:
        apart = (x != y).any(axis=1)
        meeting_times[pairs[~apart & (meeting_times[pairs] == 0)]] = t
        if k <= t <= m:
            plain.append((x, np.full(len(x), 1 / span), pairs))
        if t > k:
            weights = np.full(apart.sum(), min(1, (t - k) / span))
            corrections += [(x[apart], weights, pairs[apart]), (y[apart], -weights, pairs[apart])]
        if apart.any() and t >= schedule.patience:
            raise NotMetError(schedule.patience)
        if t >= m:
            x, y, pairs = x[apart], y[apart], pairs[apart]
        if not len(pairs):
            break
        (x, y), t = advance(target, leaps, x, y, rng), t + 1
    points, weights, pair = (
        np.concatenate(part) for part in zip(*plain, *corrections, strict=True)
    )
    return Draws(points, weights, pair, meeting_times)
