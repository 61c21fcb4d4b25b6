"""Whether a model rests on a few people, by the weight that least squares gives each."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from sosie.arrays import Floats
from sosie.site.analysis.thresholds import Thresholds
from sosie.stats.likelihoods import Family, Sample
from sosie.stats.regression import standard_basis

_ROUNDING = 1e-9


def heavy_people(sample: Sample, names: tuple[str, ...], limits: Thresholds) -> Iterator[str]:
    """The flags. They are judged on the design alone."""
    if sample.family is Family.COX:
        # The baseline hazard acts as an intercept. Without one, adding a constant to a predictor
        # would hide the few who differ in it.
        sample = replace(sample, design=np.c_[np.ones(len(sample.design)), sample.design])
    basis = standard_basis(sample)
    x = sample.design @ basis
    weights = x @ np.linalg.inv(x.T @ x)
    leverages = (weights * x).sum(axis=1)
    if leverages.max() > limits.max_leverage:
        yield f"One person's leverage is above {limits.max_leverage:g}: they stand too far out."
    few, most = limits.min_people - 1, limits.max_influence + _ROUNDING
    squares = (weights @ basis.T)[:, -len(names) :] ** 2
    shares = np.partition(squares, -few, axis=0)[-few:].sum(axis=0) / squares.sum(axis=0)
    for name in np.array(names)[shares > most]:
        yield f"The coefficient of {name} rests on fewer than {limits.min_people} people."
    # The leverages of a group add up to at least its share, so one of them must be this high.
    suspects = np.flatnonzero(leverages > most / few).tolist()
    if shares.max() <= most and any(_group_share(x, weights, i, few) > most for i in suspects):
        yield f"A weighted sum of coefficients rests on fewer than {limits.min_people} people."


def _group_share(x: Floats, weights: Floats, person: int, few: int) -> float:
    """The most that the `few` people who weigh most on a person's fitted value supply of the
    variance of any weighted sum of coefficients."""
    group = np.argpartition(np.abs(weights @ x[person]), -few)[-few:]
    return float(np.linalg.eigvalsh(weights[group] @ x[group].T)[-1])
