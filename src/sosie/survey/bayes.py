"""The regression of a true yes/no answer with priors, for when its likelihood has no peak."""

from dataclasses import dataclass

import numpy as np

from sosie.arrays import Floats
from sosie.options import Progress, silent
from sosie.stats.hmc.sampler import ChainBudget, Sampled, sample
from sosie.stats.hmc.target import Target
from sosie.survey.regression import Regression, ReportModel, log_likelihood, standardised

PRIOR_SD = 2.5
"""On the intercept, and on the coefficients of covariates scaled to mean 0 and SD 1."""
_BLOCK_ROWS = 2_500


@dataclass(frozen=True)
class BayesianRegression(Regression):
    """The coefficients are posterior summaries, and the log likelihood is at their means."""

    chains: Sampled


def fit_bayes(
    model: ReportModel, rng: np.random.Generator, effort: ChainBudget, progress: Progress = silent
) -> BayesianRegression:
    start = np.zeros(len(model.names))
    found = sample(_posterior(standardised(model)), start, rng, effort, model.basis, progress)
    height = log_likelihood(model, np.array([b.value for b in found.parameters]))
    coefficients = dict(zip(model.names, found.parameters, strict=True))
    return BayesianRegression({**coefficients}, height, len(model.reports), found)


def _posterior(model: ReportModel) -> Target:
    """With e = exp(-x·β), a person's report has the chance (if_yes + if_no·e) / (1 + e)."""
    rows, people = np.unique(
        np.column_stack([*model.report_chances, model.design]), axis=0, return_counts=True
    )
    # Blocks of people keep each pass in the cache.
    blocks = [
        (part[:, 0].copy(), part[:, 1].copy(), part[:, 2:].copy(), counts * 1.0)
        for start in range(0, len(rows), _BLOCK_ROWS)
        for part, counts in [
            (rows[start : start + _BLOCK_ROWS], people[start : start + _BLOCK_ROWS])
        ]
    ]

    def odds(points: Floats, design: Floats) -> Floats:
        predicted = -points @ design.T
        return np.exp(np.clip(predicted, -300, 300, out=predicted), out=predicted)

    def log_density(points: Floats) -> Floats:
        total = -(points**2).sum(axis=1) / (2 * PRIOR_SD**2)
        for if_no, if_yes, design, counts in blocks:
            e = odds(points, design)
            total += np.log((if_yes + if_no * e) / (1 + e)) @ counts
        return total

    def gradient(points: Floats) -> Floats:
        total = -points / PRIOR_SD**2
        for if_no, if_yes, design, counts in blocks:
            e = odds(points, design)
            total += (e / ((if_yes + if_no * e) * (1 + e)) * (counts * (if_yes - if_no))) @ design
        return total

    return Target(log_density, gradient)
