"""The log-likelihoods of linear, logistic, Poisson and Cox models, with their derivatives."""

from dataclasses import dataclass, field
from enum import StrEnum

import numpy as np
from scipy.special import expit

from sosie.arrays import Bools, Floats, among_equals

MAX_LOG_RISK = 200.0


class Family(StrEnum):
    LINEAR = "linear"
    LOGISTIC = "logistic"
    POISSON = "poisson"
    COX = "cox"


@dataclass(frozen=True, eq=False)
class Sample:
    """`design` has one row per person. In a Cox model, `outcome` is the time.

    `events` says who had the event in a logistic or Cox model, and who had any in a Poisson
    model, which alone has an `offset`.
    """

    family: Family
    design: Floats = field(repr=False)
    outcome: Floats = field(repr=False)
    events: Bools = field(repr=False)
    offset: Floats | float = field(default=0.0, repr=False)


def derivatives(sample: Sample, coefficients: Floats) -> tuple[float, Floats, Floats]:
    """The log-likelihood, its gradient and the information; at variance 1 if linear."""
    if sample.family is Family.COX:
        return _efron(sample, coefficients)
    x, predicted = sample.design, sample.design @ coefficients
    if sample.family is Family.LINEAR:
        residuals = sample.outcome - predicted
        return -float(residuals @ residuals) / 2, residuals @ x, x.T @ x
    if sample.family is Family.POISSON:
        means = _means(sample, coefficients)
        height = float(sample.outcome @ np.log(means) - means.sum())
        return height, (sample.outcome - means) @ x, (x.T * means) @ x
    chances = expit(predicted)
    height = -float(np.logaddexp(0, np.where(sample.events, -predicted, predicted)).sum())
    return height, (sample.events - chances) @ x, (x.T * (chances * expit(-predicted))) @ x


def row_scores(sample: Sample, coefficients: Floats, among: Sample) -> Floats:
    """What each row would add to the gradient of `among`, to first order.

    For a Cox model these are the score residuals of Lin and Wei (1989).
    """
    x = sample.design
    if sample.family is Family.LINEAR:
        return np.asarray(x * (sample.outcome - x @ coefficients)[:, None])
    if sample.family is Family.LOGISTIC:
        return np.asarray(x * (sample.events - expit(x @ coefficients))[:, None])
    if sample.family is Family.POISSON:
        return np.asarray(x * (sample.outcome - _means(sample, coefficients))[:, None])
    centre = among.design.mean(axis=0)
    x, others = x - centre, among.design - centre
    times, time = np.unique(among.outcome, return_inverse=True)
    risks = _risks(others, coefficients)
    by_time = np.array([np.bincount(time, risks * c) for c in (1, *others.T)], float)
    sums = _from_here_on(by_time.T)
    at_risk, means = sums[:, 0], sums[:, 1:] / sums[:, :1]
    hazards = np.bincount(time, among.events) / at_risk
    last = np.searchsorted(times, sample.outcome, side="right") - 1
    exposure, last = _risks(x, coefficients) * (last >= 0), np.maximum(last, 0)
    expected = x * np.cumsum(hazards)[last, None] - np.cumsum(means.T * hazards, axis=1).T[last]
    return np.asarray(sample.events[:, None] * (x - means[last]) - exposure[:, None] * expected)


def _efron(sample: Sample, coefficients: Floats) -> tuple[float, Floats, Floats]:
    order = np.argsort(sample.outcome, kind="stable")
    x, events = (sample.design - sample.design.mean(axis=0))[order], sample.events[order]
    _, starts, time = np.unique(sample.outcome[order], return_index=True, return_inverse=True)
    risks = _risks(x, coefficients)
    weighted = np.column_stack([risks, x * risks[:, None]])
    when = time[events]
    # The i-th of d tied events sees a risk set that has lost i/d of each of them.
    lost = among_equals(when) / np.bincount(when)[when]
    tied = np.add.reduceat(weighted * events[:, None], starts)
    sums = _from_here_on(weighted)[starts[when]] - lost[:, None] * tied[when]
    totals, means = sums[:, 0], sums[:, 1:] / sums[:, :1]
    hazards = np.cumsum(np.bincount(when, 1 / totals, len(starts)))[time]
    expected = risks * (hazards - events * np.bincount(when, lost / totals, len(starts))[time])
    height = float(np.log(risks[events] / totals).sum())
    return height, (events - expected) @ x, (x.T * expected) @ x - means.T @ means


def _risks(centred: Floats, coefficients: Floats) -> Floats:
    return np.asarray(np.exp(np.clip(centred @ coefficients, -MAX_LOG_RISK, MAX_LOG_RISK)))


def _means(sample: Sample, coefficients: Floats) -> Floats:
    logs = sample.design @ coefficients + sample.offset
    return np.asarray(np.exp(np.clip(logs, -MAX_LOG_RISK, MAX_LOG_RISK)))


def _from_here_on(values: Floats) -> Floats:
    return np.cumsum(values[::-1], axis=0)[::-1]
