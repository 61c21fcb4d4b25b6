"""Move pairs of chains so that each keeps the target, and the two end up equal."""

from dataclasses import dataclass

import numpy as np

from sosie.arrays import Bools, Floats
from sosie.stats.hmc.target import Target

WALK_CHANCE = 0.2
TRAJECTORY = 1.5


@dataclass(frozen=True)
class Kernel:
    """`leaps` leapfrog steps make a trajectory; the random walk's scale goes with their size."""

    leaps: int

    @property
    def step(self) -> float:
        return TRAJECTORY / self.leaps

    @property
    def walk(self) -> float:
        return self.step / 3


def advance(
    target: Target, kernel: Kernel, x: Floats, y: Floats, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """One step of each pair, one pair per row.

    Shared momenta draw the chains together. Only the random walk can make them equal, and
    from then on one computation serves both.
    """
    apart = (x != y).any(axis=1)
    noise, walks = rng.standard_normal(x.shape), rng.random(len(x)) < WALK_CHANCE
    bar = np.log1p(-rng.random(len(x)))
    walked = np.vstack(_walk(x, y, noise, apart, kernel.walk, rng))
    points = np.vstack([x, y[apart]])
    noise, walks, bar = (np.concatenate([shared, shared[apart]]) for shared in (noise, walks, bar))
    proposals, gain = np.where(walks[:, None], walked, points), np.zeros(len(points))
    # A trajectory that diverges gives NaN, and is rejected like any other bad proposal.
    with np.errstate(all="ignore"):
        if not walks.all():
            proposals[~walks], gain[~walks] = _leapfrog(
                target, kernel, points[~walks], noise[~walks]
            )
        gain += target.log_density(proposals) - target.log_density(points)
        moved = np.where((bar < gain)[:, None], proposals, points)
    x, y = moved[: len(x)], moved[: len(x)].copy()
    y[apart] = moved[len(x) :]
    return x, y


def _leapfrog(
    target: Target, kernel: Kernel, points: Floats, momenta: Floats
) -> tuple[Floats, Floats]:
    """Where the trajectories end, and the kinetic energy that they lost."""
    speeds = momenta + kernel.step / 2 * target.gradient(points)
    for leap in range(1, kernel.leaps + 1):
        points = points + kernel.step * speeds
        speeds = speeds + kernel.step / (1 + (leap == kernel.leaps)) * target.gradient(points)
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
