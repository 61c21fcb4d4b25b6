"""Two Bayesian methods of the surveys, offered for the user's own models: `sosie.unbiased_hmc`
samples a posterior without bias, and `sosie.mixture_test` compares two models."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sosie.arrays import Floats
from sosie.errors import InputError
from sosie.options import whole_number
from sosie.report.inference import ChainsResult, MixtureResult
from sosie.stats.hmc.sampler import PAIRS, sample
from sosie.stats.hmc.target import Target
from sosie.stats.mixture import SIMULATIONS, Candidate, fit_mixture


def unbiased_hmc(
    log_density: Callable[[Floats], Any],
    gradient: Callable[[Floats], Any],
    start: ArrayLike,
    *,
    vectorised: bool = False,
    pairs: int = PAIRS,
    workers: int | None = None,
    seed: int | None = None,
) -> ChainsResult:
    """Posterior means without burn-in bias, from any log density and its gradient.

    They take one point or, if `vectorised`, one point per row, which is much faster. `start`
    is where the search for the mode begins. The result does not depend on `workers`.
    """

    def batched(function: Callable[[Floats], Any]) -> Callable[[Floats], Floats]:
        return lambda x: np.asarray(function(x) if vectorised else [*map(function, x)], np.float64)

    whole_number("seed", seed, 0)
    point = np.atleast_1d(np.asarray(start, np.float64))
    target = Target(batched(log_density), batched(gradient))
    return ChainsResult(sample(target, point, np.random.default_rng(seed), pairs, workers))


def mixture_test(
    data: ArrayLike,
    first: Candidate,
    second: Candidate,
    parameters: ArrayLike,
    *,
    prior: float = 0.5,
    simulations: int = SIMULATIONS,
    seed: int | None = None,
) -> MixtureResult:
    """The posterior of the first model's weight α in a mixture of two, against each alone.

    `parameters` is a grid or a sample of their prior, one row for each equally likely value.
    α is Beta(`prior`, `prior`).
    """
    whole_number("seed", seed, 0)
    whole_number("simulations", simulations, 19)
    observed, grid = np.atleast_1d(data), np.atleast_1d(np.asarray(parameters, np.float64))
    if not (len(observed) and len(grid) and 0.01 <= prior <= 10):
        raise InputError(
            "Give observations, values of the parameters, and a prior from 0.01 to 10."
        )
    rng, rows = np.random.default_rng(seed), grid.reshape(len(grid), -1)
    return MixtureResult(fit_mixture(observed, (first, second), rows, rng, prior, simulations))
