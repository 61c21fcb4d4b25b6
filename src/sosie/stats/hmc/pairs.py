"""Run pairs of chains, and weigh their points by the Glynn–Rhee sum."""

from dataclasses import dataclass

import numpy as np

from sosie.arrays import Floats, Ints
from sosie.errors import InputError
from sosie.stats.hmc.kernel import Kernel, advance
from sosie.stats.hmc.target import Target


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
class Runs:
    """For each pair, the sum of weight × h(point) over its points has the expectation of h.

    The first `plain` points are the ordinary average; the others, with weights of both signs,
    remove its bias.
    """

    points: Floats
    weights: Floats
    pair: Ints
    plain: int
    meeting_times: Ints

    def means(self, *, corrected: bool = True) -> Floats:
        """One row for each pair."""
        used = slice(None if corrected else self.plain)
        weighted = self.points[used].T * self.weights[used]
        return np.array([np.bincount(self.pair[used], row) for row in weighted], float).T


def run_pairs(
    target: Target, kernel: Kernel, starts: Floats, schedule: Schedule, rng: np.random.Generator
) -> Runs:
    """`starts` holds the first points of X and of Y, drawn alike. X runs one step ahead."""
    (x, y), k, m = starts, schedule.burn_in, schedule.length
    pairs, span = np.arange(len(x)), m - k + 1
    plain = [(x, np.full(len(x), 1 / span), pairs)] * (k == 0)
    corrections, meeting_times = [], np.zeros(len(x), np.int64)
    x, t = advance(target, kernel, x, x, rng)[0], 1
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
        (x, y), t = advance(target, kernel, x, y, rng), t + 1
    points, weights, pair = (
        np.concatenate(part) for part in zip(*plain, *corrections, strict=True)
    )
    return Runs(points, weights, pair, span * len(meeting_times), meeting_times)
