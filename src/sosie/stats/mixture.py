"""Testing by mixture estimation (Kamary, Mengersen, Robert and Rousseau 2014).

Instead of choosing between two models, each observation is taken to come from the first with
chance α. The posterior of α is then set against what it looks like under each model alone.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.sparse import csc_array
from scipy.special import betainc

from sosie.arrays import Floats, Ints
from sosie.errors import InputError
from sosie.stats.intervals import Estimate

SIMULATIONS = 499
"""With the observed data set they make 500, so p-values come in steps of 0.002."""
PLOT_BINS = 50
"""For the chart of a posterior: steps of two points."""
GRID_CELLS = 4_000_000
"""Of the posteriors that are computed at once (32 MB). Larger batches share more of their work."""


@dataclass(frozen=True)
class Candidate:
    """One of the two models. Both read the same parameters, so they may share any of them.

    `log_likelihood(observations, parameters)` gives one row for each row of `parameters` and
    one column for each observation. `simulate(parameters, rng)` draws, for one such row, a data
    set like the observed one.
    """

    log_likelihood: Callable[[Any, Floats], Floats]
    simulate: Callable[[Floats, np.random.Generator], Any]


@dataclass(frozen=True)
class NullDistribution:
    """Under one model alone: how often α's median is as far from that model as the observed
    one, the usual range of the median, and the mean posterior over `PLOT_BINS` even bins."""

    p_value: float
    medians: Estimate
    posterior: tuple[float, ...]


@dataclass(frozen=True)
class MixtureFit:
    """`weight` is α's posterior median, with a central interval. `joint[a, g]` is the posterior
    of α being about `weights[a]` and the parameters being their row g."""

    weight: Estimate
    posterior: tuple[float, ...]
    under_first: NullDistribution
    under_second: NullDistribution
    weights: Floats = field(repr=False)
    joint: Floats = field(repr=False)


def fit_mixture(
    data: Any,
    models: tuple[Candidate, Candidate],
    parameters: Floats,
    rng: np.random.Generator,
    prior: float = 0.5,
    simulations: int = SIMULATIONS,
) -> MixtureFit:
    """α is Beta(`prior`, `prior`), and the rows of `parameters` are equally likely beforehand."""
    edges = _edges(len(data))
    weights, masses = (edges[1:] + edges[:-1]) / 2, np.diff(betainc(prior, prior, edges))
    bins = np.linspace(0, 1, PLOT_BINS + 1)

    def odds(sets: list[Any]) -> Floats:
        """The posterior of each data set, up to a factor."""
        logs = _log_likelihoods(sets, models, parameters, weights)
        logs += np.log(masses)[:, None]
        logs -= logs.max(axis=(1, 2), keepdims=True)
        # Most cells are next to nothing, and `exp` is many times slower where it underflows.
        return np.exp(np.maximum(logs, -200, out=logs), out=logs)

    def summary(marginal: Floats) -> tuple[Floats, Floats]:
        below = np.concatenate([[0], marginal.cumsum() / marginal.sum()])
        binned = np.diff(np.interp(bins, edges, below))
        return np.interp([0.5, 0.025, 0.975], below, edges), binned

    joint = odds([data])[0]
    joint /= joint.sum()
    (median, low, high), posterior = summary(joint.sum(axis=1))
    (held, which), nulls = _distinct(data), []
    for side, model in zip((1, -1), models, strict=True):
        fitted = parameters[np.argmax(_floored(model, held, parameters) @ np.bincount(which))]
        batches = np.array_split(
            np.arange(simulations), min(simulations, 1 + simulations * joint.size // GRID_CELLS)
        )
        sets = ([model.simulate(fitted, rng) for _ in batch] for batch in batches)
        found = [summary(marginal) for some in sets for marginal in odds(some).sum(axis=2)]
        quantiles, shapes = map(np.array, zip(*found, strict=True))
        as_far = np.sum(side * (quantiles[:, 0] - median) <= 1e-12)
        usual = Estimate(*np.quantile(quantiles[:, 0], [0.5, 0.025, 0.975]).tolist())
        shape = tuple(shapes.mean(axis=0).tolist())
        nulls.append(NullDistribution(float((1 + as_far) / (1 + simulations)), usual, shape))
    weight = Estimate(float(median), float(low), float(high))
    return MixtureFit(weight, tuple(posterior.tolist()), nulls[0], nulls[1], weights, joint)


def grid_points(observations: int) -> int:
    """Enough points for a posterior that narrows as the root of the sample's size."""
    return int(np.clip(3 * np.sqrt(observations), 40, 400))


def _edges(observations: int) -> Floats:
    """Even cells for α, split finer at both ends, where a small Beta prior has most of its mass."""
    points = grid_points(observations)
    ends = np.geomspace(1e-6, 1 / points, 8)[:-1]
    return np.unique(np.r_[np.linspace(0, 1, points + 1), ends, 1 - ends])


def _distinct(observations: Any) -> tuple[Any, Ints]:
    # By rows is many times slower, so only where an observation is a row.
    if np.ndim(observations) > 1:
        return np.unique(observations, axis=0, return_inverse=True)
    held = np.unique(observations)
    return held, np.searchsorted(held, observations)


def _floored(model: Candidate, observations: Any, parameters: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        logs = np.asarray(model.log_likelihood(observations, parameters), np.float64)
    if logs.shape != (len(parameters), len(observations)) or not (logs < np.inf).all():
        raise InputError(
            "A log likelihood must give one number for each row of the parameters and each "
            "observation, and never NaN. Check the models."
        )
    return np.maximum(logs, -1e12)


def _log_likelihoods(
    sets: list[Any], models: tuple[Candidate, Candidate], parameters: Floats, weights: Floats
) -> Floats:
    """By data set, α and parameters. Equal observations are computed once for all the sets."""
    held, which = _distinct(np.concatenate(sets))
    owner = np.repeat(np.arange(len(sets)), [len(each) for each in sets])
    counts = csc_array((np.ones(len(owner)), (owner, which)))
    total = np.zeros((len(sets), len(weights) * len(parameters)))
    size = max(1, GRID_CELLS // total.shape[1])
    for start in range(0, len(held), size):
        part = held[start : start + size]
        first, second = (_floored(model, part, parameters).T[:, None] for model in models)
        top, alpha = np.maximum(first, second), weights[:, None]
        mixed = top + np.log(alpha * np.exp(first - top) + (1 - alpha) * np.exp(second - top))
        total += counts[:, start : start + size].toarray() @ mixed.reshape(len(part), -1)
    return total.reshape(len(sets), len(weights), len(parameters))
