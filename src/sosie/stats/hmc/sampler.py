"""Tune on pilot pairs, run the real ones over the cores, and sum them up."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from sosie.arrays import Floats, Ints
from sosie.options import Progress, silent, whole_number
from sosie.stats.hmc.pairs import Kernel, NotMetError, Runs, Schedule, run_pairs
from sosie.stats.hmc.target import Target, whiten
from sosie.stats.intervals import Measured
from sosie.stats.parallel import in_threads, single_threaded_algebra

PAIRS = 200
PILOTS = 50
BATCH = (25, 100)
"""The fewest and the most pairs that move together and share a generator, whatever the workers.
Large batches spend less of their time in the interpreter, where threads take turns."""
LEAPS = (5, 12, 30)
GOOD_ENOUGH = 40
"""With 90% of pilot pairs met by this step, shorter leapfrog steps would only cost more."""
PILOT_PATIENCE = 500
MIN_PATIENCE = 2_000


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


@dataclass(frozen=True)
class ChainBudget:
    pairs: int = PAIRS
    workers: int | None = None

    def __post_init__(self) -> None:
        whole_number("pairs", self.pairs, 10)
        whole_number("workers", self.workers, 1)


def sample(
    target: Target,
    start: Floats,
    rng: np.random.Generator,
    effort: ChainBudget,
    report_as: Floats | None = None,
    progress: Progress = silent,
) -> Sampled:
    """Posterior summaries of the point x, or of `report_as @ x`."""
    with single_threaded_algebra():
        whitening = whiten(target, start)
        white = whitening.of(target)

        def run(kernel: Kernel, schedule: Schedule, pairs: int, stage: str) -> list[Runs]:
            def batch(job: tuple[int, np.random.Generator]) -> Runs:
                starts = job[1].standard_normal((2, job[0], len(start)))
                return run_pairs(white, kernel, starts, schedule, job[1])

            sizes, done = np.diff([*range(0, pairs, int(np.clip(pairs // 4, *BATCH))), pairs]), []
            jobs = zip(sizes.tolist(), rng.spawn(len(sizes)), strict=True)
            for runs in in_threads(batch, jobs, effort.workers):
                done.append(runs)
                progress(stage, len(done), len(sizes))
            return done

        tried: dict[Kernel, int] = {}
        for kernel in map(Kernel, LEAPS):
            with suppress(NotMetError):
                pilots = run(
                    kernel, Schedule(0, 0, PILOT_PATIENCE), PILOTS, "Tuning on pilot pairs"
                )
                tried[kernel] = int(np.ceil(np.quantile(_meeting_times(pilots), 0.9)))
            if tried.get(kernel, PILOT_PATIENCE) <= GOOD_ENOUGH:
                break
        if not tried:
            raise NotMetError(PILOT_PATIENCE)
        kernel = min(tried, key=lambda each: tried[each] * each.leaps)
        k = tried[kernel]
        schedule = Schedule(k, 10 * k, max(MIN_PATIENCE, 100 * k))
        batches = run(kernel, schedule, effort.pairs, "Running pairs of chains")

    def restore(points: Floats) -> Floats:
        restored = whitening.restore(points)
        return restored if report_as is None else restored @ report_as.T

    means = restore(np.vstack([runs.means() for runs in batches]))
    points = restore(np.vstack([runs.points for runs in batches]))
    weights = np.concatenate([runs.weights for runs in batches]) / effort.pairs
    found = (_summarise(*each, weights) for each in zip(means.T, points.T, strict=True))
    return Sampled(tuple(found), tuple(_meeting_times(batches).tolist()), kernel.step, k, 10 * k)


def _meeting_times(batches: list[Runs]) -> Ints:
    return np.concatenate([runs.meeting_times for runs in batches])


def _summarise(means: Floats, values: Floats, weights: Floats) -> Posterior:
    mean, order = float(means.mean()), np.argsort(values)
    # With negative weights the running total can dip, so its highest level so far is taken.
    reached = np.maximum.accumulate(np.cumsum(weights[order]))
    low, high = values[order[np.searchsorted(reached, [0.025, 0.975])]].tolist()
    spread = float(np.sqrt(max(np.sum(weights * (values - mean) ** 2), 0)))
    return Posterior(mean, low, high, spread, float(means.std(ddof=1) / np.sqrt(len(means))))
