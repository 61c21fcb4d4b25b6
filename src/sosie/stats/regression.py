"""Fit linear, logistic, Poisson and Cox models (Efron's ties) by maximum likelihood."""

from dataclasses import dataclass, field, replace
from enum import StrEnum

import numpy as np
from scipy.special import stdtrit

from sosie.arrays import Floats
from sosie.stats.intervals import Z95, Estimate
from sosie.stats.likelihoods import Family, Sample, derivatives

MAX_STEPS = 30
MAX_HALVINGS = 20
TOLERANCE = 1e-8
SINGULAR = 1e-11


class Trouble(StrEnum):
    TOO_FEW = "there are too few complete rows or events"
    COLLINEAR = "a term is constant or follows from the others"
    SEPARATED = "the predictors separate the outcome, so a coefficient is infinite"


@dataclass(frozen=True, eq=False)
class Fit:
    """After `trouble`, the coefficients and their covariance are NaN.

    `freedom` is the residual degrees of freedom; a Cox model counts events, not people.
    `dispersion` is the residual variance of a linear model, and otherwise 1.
    """

    family: Family
    coefficients: Floats = field(repr=False)
    covariance: Floats = field(repr=False)
    freedom: int
    dispersion: float = 1.0
    trouble: Trouble | None = None

    @property
    def converged(self) -> bool:
        return self.trouble is None

    @property
    def errors(self) -> Floats:
        return np.sqrt(np.diag(self.covariance))

    @property
    def reach(self) -> float:
        """Half the width of a 95% interval, in standard errors."""
        return float(stdtrit(self.freedom, 0.975)) if self.family is Family.LINEAR else Z95

    def estimates(self) -> list[Estimate]:
        pairs = zip(self.coefficients.tolist(), (self.reach * self.errors).tolist(), strict=True)
        return [Estimate(value, value - half, value + half) for value, half in pairs]


def fit_sample(sample: Sample, ridge: float = 0.0) -> Fit:
    """A small `ridge` on the standardised terms gives a finite fit despite their troubles."""
    people, width = sample.design.shape
    freedom = (int(sample.events.sum()) if sample.family is Family.COX else people) - width

    def failed(trouble: Trouble) -> Fit:
        unknown = np.full((width, width), np.nan)
        return Fit(sample.family, np.diag(unknown), unknown, freedom, trouble=trouble)

    if freedom < 1:
        return failed(Trouble.TOO_FEW)
    basis = standard_basis(sample)
    standard = replace(sample, design=sample.design @ basis)
    if not ridge and is_singular(derivatives(standard, _start(standard))[2], people):
        return failed(Trouble.COLLINEAR)
    coefficients = _climb(standard, ridge)
    if coefficients is None:
        return failed(Trouble.SEPARATED)
    height, _, information = derivatives(standard, coefficients)
    dispersion = -2 * height / freedom if sample.family is Family.LINEAR else 1.0
    covariance = dispersion * basis @ np.linalg.inv(information + ridge * np.eye(width)) @ basis.T
    return Fit(sample.family, basis @ coefficients, covariance, freedom, dispersion)


def standard_basis(sample: Sample) -> Floats:
    """The matrix that scales the design and, if it has an intercept, centres it."""
    x = sample.design
    constant = np.ptp(x, axis=0) == 0
    intercepts = np.flatnonzero(constant & (x[0] != 0))
    centred = len(intercepts) > 0 or sample.family is Family.COX
    means = np.where(constant | (not centred), 0, x.mean(axis=0))
    scales = np.sqrt(np.mean((x - means) ** 2, axis=0))
    basis = np.eye(len(means))
    if len(intercepts):
        basis[intercepts[0]] -= means / x[0, intercepts[0]]
    return np.asarray(basis / np.where(scales > 0, scales, 1))


def is_singular(information: Floats, people: int) -> bool:
    return bool(np.linalg.eigvalsh(information)[0] <= SINGULAR * people)


def _start(sample: Sample) -> Floats:
    """From zero, large counts or exposures would take Newton's method too many steps."""
    if sample.family is not Family.POISSON:
        return np.zeros(sample.design.shape[1])
    logs = np.log(sample.outcome + 0.5) - sample.offset
    return np.asarray(np.linalg.lstsq(sample.design, logs)[0], np.float64)


def _climb(sample: Sample, ridge: float) -> Floats | None:
    """Newton's method. Under separation the steps never shrink, and the information vanishes."""
    people, width = sample.design.shape
    coefficients = _start(sample)
    height, gradient, information = derivatives(sample, coefficients)
    for _ in range(MAX_STEPS):
        information = information + ridge * np.eye(width)
        if is_singular(information, people):
            return None
        step = np.linalg.solve(information, gradient - ridge * coefficients)
        if sample.family is Family.LINEAR or np.abs(step).max() < TOLERANCE:
            return np.asarray(coefficients + step)
        floor = height - 1e-10 * abs(height)
        for halvings in range(MAX_HALVINGS):
            tried = coefficients + step / 2**halvings
            height, gradient, information = derivatives(sample, tried)
            height -= ridge * float(tried @ tried) / 2
            if height >= floor:
                break
        coefficients = tried
    return None
