"""The sampler as a whole: tune it on pilot pairs of chains, run the others, and summarise them."""

import math
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from sosie.arrays import Floats, Ints
from sosie.options import Progress, silent, whole_number
from sosie.stats.hmc.pairs import TRAJECTORY, Draws, NotMetError, Schedule, run_pairs
from sosie.stats.hmc.target import Target, whiten
from sosie.stats.intervals import Measured
from sosie.stats.parallel import in_threads, single_threaded_algebra

PAIRS, PILOTS = 200, 50
"""A judgement of error against time. In the regressions tried, a mean's Monte Carlo error is then
about a hundredth of its posterior SD."""
BATCH = (25, 100)
"""The fewest and the most pairs that move together and share a generator, whatever the workers.
Large batches spend less of their time in the interpreter, where threads take turns."""
LEAPS = (5, 12, 30)
"""The leapfrog steps of a trajectory, tried in turn. Each costs about 2.5 times the one before."""
GOOD_ENOUGH = 40
"""With 90% of pilot pairs met by this step, shorter leapfrog steps would only cost more."""
PATIENCE = 500
"""A pilot pair that is still apart after so many steps rules its step size out. A judgement."""


@dataclass(frozen=True)
class Posterior(Measured):
    """The mean, a central 95% interval, and in `se` the standard deviation. Only the mean is
    unbiased, and `monte_carlo_se` is its error."""

    monte_carlo_se: float


@dataclass(frozen=True)
class Sampled:
    parameters: tuple[Posterior, ...]
    meeting_times: tuple[int, ...]
    step_size: float
    burn_in: int
    length: int


def sample(
    target: Target,
    start: Floats,
    rng: np.random.Generator,
    pairs: int = PAIRS,
    workers: int | None = None,
    report_as: Floats | None = None,
    progress: Progress = silent,
) -> Sampled:
    """Posterior summaries of the point x, or of `report_as @ x`."""
    whole_number("pairs", pairs, 10)
    whole_number("workers", workers, 1)
    with single_threaded_algebra():
        mode, root = whiten(target, start)
        white = Target(
            lambda z: target.log_density(mode + z @ root),
            lambda z: target.gradient(mode + z @ root) @ root.T,
        )

        def run(leaps: int, schedule: Schedule, pairs: int, stage: str) -> list[Draws]:
            def batch(job: tuple[int, np.random.Generator]) -> Draws:
                starts = job[1].standard_normal((2, job[0], len(start)))
                return run_pairs(white, leaps, starts, schedule, job[1])

            sizes, done = np.diff([*range(0, pairs, int(np.clip(pairs // 4, *BATCH))), pairs]), []
            jobs = zip(sizes.tolist(), rng.spawn(len(sizes)), strict=True)
            for draws in in_threads(batch, jobs, workers):
                done.append(draws)
                progress(stage, len(done), len(sizes))
            return done

        tried: dict[int, int] = {}
        for leaps in LEAPS:
            with suppress(NotMetError):
                pilots = run(leaps, Schedule(0, 0, PATIENCE), PILOTS, "Tuning on pilot pairs")
                tried[leaps] = int(np.ceil(np.quantile(_meeting_times(pilots), 0.9)))
            if tried.get(leaps, PATIENCE) <= GOOD_ENOUGH:
                break
        if not tried:
            raise NotMetError(PATIENCE)
        leaps, k = min(tried.items(), key=math.prod)
        # Among more pairs, the slowest takes longer to meet.
        schedule = Schedule(k, 10 * k, max(PATIENCE * PAIRS // PILOTS, 100 * k))
        batches = run(leaps, schedule, pairs, "Running pairs of chains")

    def restore(points: Floats) -> Floats:
        restored = mode + points @ root
        return restored if report_as is None else restored @ report_as.T

    means = restore(np.vstack([draws.means() for draws in batches]))
    points = restore(np.vstack([draws.points for draws in batches]))
    weights = np.concatenate([draws.weights for draws in batches]) / pairs
    found = (_summarise(*each, weights) for each in zip(means.T, points.T, strict=True))
    return Sampled(
        tuple(found), tuple(_meeting_times(batches).tolist()), TRAJECTORY / leaps, k, 10 * k
    )


def _meeting_times(batches: list[Draws]) -> Ints:
    return np.concatenate([draws.meeting_times for draws in batches])


def _summarise(means: Floats, values: Floats, weights: Floats) -> Posterior:
    mean, order = float(means.mean()), np.argsort(values)
    # With negative weights the running total can dip, so its highest level so far is taken.
    reached = np.maximum.accumulate(np.cumsum(weights[order]))
    low, high = values[order[np.searchsorted(reached, [0.025, 0.975])]].tolist()
    spread = float(np.sqrt(max(np.sum(weights * (values - mean) ** 2), 0)))
    return Posterior(mean, low, high, spread, float(means.std(ddof=1) / np.sqrt(len(means))))
