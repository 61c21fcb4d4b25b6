"""The log-likelihoods of linear, logistic, Poisson and Cox models, with their derivatives."""

from dataclasses import dataclass, field
from enum import StrEnum

import numpy as np
from scipy.special import expit

from sosie.arrays import Bools, Floats, Ints, among_equals
from sosie.stats.newton import Derivatives

MAX_LOG_RISK = 200.0
"""Linear predictors are cut here, so that a product of three exponentials still fits a float."""
ROUNDING = 1e-12
"""The relative error that a running sum over many rows may have."""


class Family(StrEnum):
    LINEAR = "linear"
    LOGISTIC = "logistic"
    POISSON = "poisson"
    COX = "cox"


@dataclass(frozen=True, eq=False)
class Sample:
    """In a Cox model, `outcome` is the time, and a row is at risk only after its `entry`.

    `events` says who had the event in a logistic or Cox model, and who had any in a Poisson
    model, which alone has an `offset`. Survey `weights` have a mean of 1. Without `person`, each
    row is one. `groups` numbers, without gaps, those that share a random intercept.
    """

    family: Family
    design: Floats = field(repr=False)
    outcome: Floats = field(repr=False)
    events: Bools = field(repr=False)
    offset: Floats | float = field(default=0.0, repr=False)
    entry: Floats | None = field(default=None, repr=False)
    weights: Floats | None = field(default=None, repr=False)
    person: Ints | None = field(default=None, repr=False)
    groups: Ints | None = field(default=None, repr=False)

    @property
    def row_weights(self) -> Floats:
        return np.ones(len(self.outcome)) if self.weights is None else self.weights


def sum_by(owner: Ints, values: Floats, owners: int = 0) -> Floats:
    """The sum of the rows of `values` for each owner.

    >>> sum_by(np.array([1, 1]), np.array([[1.0, 2], [3, 4]]), 3).tolist()
    [[0.0, 0.0], [4.0, 6.0], [0.0, 0.0]]
    """
    if values.ndim == 1:
        return np.asarray(np.bincount(owner, values, owners), np.float64)
    return np.column_stack([sum_by(owner, column, owners) for column in values.T])


def row_likelihoods(sample: Sample, predicted: Floats) -> tuple[Floats, Floats, Floats]:
    """Each row's log-likelihood, with its slope and downward curvature in the linear predictor.

    A linear model has a variance of 1 here. A Cox model's likelihood is no sum over rows.
    """
    if sample.family is Family.LINEAR:
        residuals = sample.outcome - predicted
        return -(residuals**2) / 2, residuals, np.ones(len(residuals))
    if sample.family is Family.POISSON:
        means = np.exp(logs := np.clip(predicted, -MAX_LOG_RISK, MAX_LOG_RISK))
        return sample.outcome * logs - means, sample.outcome - means, means
    heights = -np.logaddexp(0, np.where(sample.events, -predicted, predicted))
    chances = expit(predicted)
    return heights, sample.events - chances, chances * expit(-predicted)


def derivatives(sample: Sample, coefficients: Floats) -> Derivatives:
    if sample.family is Family.COX:
        return _RiskSets(sample, coefficients).derivatives()
    x, w = sample.design, sample.row_weights
    heights, slopes, curvatures = row_likelihoods(sample, x @ coefficients + sample.offset)
    return float(w @ heights), w * slopes @ x, (x.T * (w * curvatures)) @ x


def own_scores(sample: Sample, coefficients: Floats) -> Floats:
    """Each row's part of its own sample's gradient."""
    if sample.family is Family.COX:
        return _RiskSets(sample, coefficients).scores()
    return row_scores(sample, coefficients, sample) * sample.row_weights[:, None]


def row_scores(sample: Sample, coefficients: Floats, among: Sample) -> Floats:
    """What each row would add to the gradient of `among`, to first order and without weights.

    For a Cox model these are the score residuals of Lin and Wei (1989), with Breslow's ties.
    """
    x = sample.design
    if sample.family is not Family.COX:
        return x * row_likelihoods(sample, x @ coefficients + sample.offset)[1][:, None]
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


class _RiskSets:
    """Who is at risk at each event, by Efron's method for ties. Rows are in the order of time."""

    def __init__(self, sample: Sample, coefficients: Floats) -> None:
        self.order = order = np.argsort(sample.outcome, kind="stable")
        self.x = x = (sample.design - sample.design.mean(axis=0))[order]
        self.events, self.weights = sample.events[order], sample.row_weights[order]
        times, starts, self.time = np.unique(
            sample.outcome[order], return_index=True, return_inverse=True
        )
        self.risks = _risks(x, coefficients)
        risks, self.when = self.weights * self.risks, self.time[self.events]
        weighted, when = np.column_stack([risks, x * risks[:, None]]), self.when
        # The i-th of d tied events sees a risk set that has lost i/d of each of them.
        self.ties = np.bincount(when)[when]
        self.lost = among_equals(when) / self.ties
        self.counts = np.bincount(when, self.weights[self.events])[when] / self.ties
        tied = np.add.reduceat(weighted * self.events[:, None], starts)
        sums = _from_here_on(weighted)[starts[when]] - self.lost[:, None] * tied[when]
        self.times, self.missed = len(times), np.zeros(len(x), np.int64)
        if sample.entry is not None:
            self.missed = np.searchsorted(times, sample.entry[order], side="right")
            later = _from_here_on(sum_by(self.missed, weighted, self.times + 1))[when + 1]
            # Beside later rows of enormous risk, rounding would leave nobody at risk.
            sums -= later * (1 - ROUNDING)
        self.totals, self.means = sums[:, 0], sums[:, 1:] / sums[:, :1]

    def derivatives(self) -> Derivatives:
        x, own, risks = self.x, self.weights[self.events], self.risks[self.events]
        expected = self.weights * self.risks * self._exposure(np.ones(len(own)))
        logs = self.counts * np.log(risks / self.totals) + (own - self.counts) * np.log(risks)
        means = self.means * np.sqrt(self.counts)[:, None]
        gradient = (self.weights * self.events - expected) @ x
        return float(logs.sum()), gradient, (x.T * expected) @ x - means.T @ means

    def scores(self) -> Floats:
        """The score residuals, in the sample's own order."""
        exposure = self._exposure(np.ones(len(self.when)))
        others = np.column_stack([self._exposure(column) for column in self.means.T])
        usual = sum_by(self.when, self.means / self.ties[:, None], self.times)[self.time]
        scores = self.events[:, None] * (self.x - usual)
        scores -= self.risks[:, None] * (self.x * exposure[:, None] - others)
        return np.asarray((self.weights[:, None] * scores)[np.argsort(self.order)])

    def _exposure(self, values: Floats) -> Floats:
        """For each row, the sum of hazard times value over the events at which it is at risk."""
        values = self.counts * values
        so_far = np.r_[0, np.cumsum(sum_by(self.when, values / self.totals, self.times))]
        lost = sum_by(self.when, self.lost * values / self.totals, self.times)[self.time]
        return np.asarray(so_far[self.time + 1] - so_far[self.missed] - self.events * lost)


def _risks(centred: Floats, coefficients: Floats) -> Floats:
    return np.asarray(np.exp(np.clip(centred @ coefficients, -MAX_LOG_RISK, MAX_LOG_RISK)))


def _from_here_on(values: Floats) -> Floats:
    return np.cumsum(values[::-1], axis=0)[::-1]
