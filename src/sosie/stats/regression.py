"""Fit linear, logistic, Poisson and Cox models by maximum likelihood, with standard errors.

All but the last may have a random intercept. Weights and repeated rows get a sandwich covariance.
"""

from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import partial

import numpy as np
from scipy.linalg import block_diag
from scipy.special import stdtrit

from sosie.arrays import Floats, Ints
from sosie.stats.intervals import Z95, Estimate
from sosie.stats.likelihoods import Family, Sample, derivatives, own_scores, sum_by
from sosie.stats.mixed import mixed_derivatives, mixed_scores
from sosie.stats.newton import Derivatives, is_singular, maximise

LEAST_SPREAD = 1e-4
"""The least SD of a random intercept, on the standard scale. At zero it would have no score."""
QUADRATURE_SLACK = 0.1
"""A step may lower an approximate log-likelihood by so much, far less than chance does."""


class Trouble(StrEnum):
    TOO_FEW = "there are too few complete rows or events"
    COLLINEAR = "a term is constant or follows from the others"
    SEPARATED = "the predictors separate the outcome, so a coefficient is infinite"
    NO_SPREAD = "the outcome varies too little within the groups to tell their spread"


@dataclass(frozen=True, eq=False)
class Fit:
    """After `trouble`, the coefficients and their covariance are NaN.

    `freedom` is the residual degrees of freedom; a Cox model counts events, not people.
    `dispersion` is the residual variance of a linear model, and otherwise 1.
    With a random intercept, the last coefficient is the standard deviation of the groups.

    A score at the `parameters`, times `inverse`, is how far it moves the coefficients.
    """

    family: Family
    coefficients: Floats = field(repr=False)
    covariance: Floats = field(repr=False)
    freedom: int
    dispersion: float = 1.0
    trouble: Trouble | None = None
    parameters: Floats = field(default_factory=lambda: np.empty(0), repr=False)
    inverse: Floats = field(default_factory=lambda: np.empty((0, 0)), repr=False)
    has_clusters: bool = False

    @property
    def converged(self) -> bool:
        return self.trouble is None

    @property
    def errors(self) -> Floats:
        return np.sqrt(np.diag(self.covariance))

    @property
    def reach(self) -> float:
        """Half the width of a 95% interval, in standard errors."""
        is_t = self.family is Family.LINEAR or self.has_clusters
        return float(stdtrit(self.freedom, 0.975)) if is_t else Z95

    def estimates(self) -> list[Estimate]:
        pairs = zip(self.coefficients.tolist(), (self.reach * self.errors).tolist(), strict=True)
        return [Estimate(value, value - half, value + half) for value, half in pairs]


def fit_sample(sample: Sample, ridge: float = 0.0) -> Fit:
    """A small `ridge` on the standardised terms gives a finite fit despite their troubles.

    With weights, or several rows a person, the covariance is the sandwich estimate.
    """
    fit = _fit_rows(replace(sample, groups=None), ridge)
    if sample.groups is not None:
        fit = _fit_groups(sample, fit, ridge)
    if fit.trouble or (sample.weights is None and sample.person is None and sample.groups is None):
        return fit
    person = np.arange(len(sample.outcome)) if sample.person is None else sample.person
    clusters = min(len(np.unique(own)) for own in (person, sample.groups) if own is not None)
    if clusters < 2:
        return _failed(sample, Trouble.TOO_FEW)
    fit = replace(fit, freedom=min(fit.freedom, clusters - 1), has_clusters=True)
    if sample.weights is None and sample.person is None:
        return fit
    return replace(fit, covariance=_sandwich(sample, fit, person))


def _failed(sample: Sample, trouble: Trouble) -> Fit:
    width = sample.design.shape[1] + (sample.groups is not None)
    unknown = np.full((width, width), np.nan)
    return Fit(sample.family, np.diag(unknown), unknown, _freedom(sample), trouble=trouble)


def _freedom(sample: Sample) -> int:
    rows, width = sample.design.shape
    return int((sample.events.sum() if sample.family is Family.COX else rows) - width)


def _fit_rows(sample: Sample, ridge: float) -> Fit:
    (people, width), freedom = sample.design.shape, _freedom(sample)
    if freedom < 1:
        return _failed(sample, Trouble.TOO_FEW)
    basis = standard_basis(sample)
    standard = replace(sample, design=sample.design @ basis)
    start = _start(standard)
    _, gradient, information = derivatives(standard, start)
    if is_singular(information := information + ridge * np.eye(width), people):
        return _failed(sample, Trouble.COLLINEAR)
    if sample.family is Family.LINEAR:
        top = np.asarray(np.linalg.solve(information, gradient), float)
    else:
        top, converged = maximise(partial(derivatives, standard), start, rows=people, ridge=ridge)
        if not converged:
            return _failed(sample, Trouble.SEPARATED)
    height, _, information = derivatives(standard, top)
    dispersion = -2 * height / freedom if sample.family is Family.LINEAR else 1.0
    inverse, found = np.linalg.inv(information + ridge * np.eye(width)), basis @ top
    covariance, inverse = dispersion * basis @ inverse @ basis.T, basis @ inverse @ basis.T
    return Fit(sample.family, found, covariance, freedom, dispersion, None, found, inverse)


def _fit_groups(sample: Sample, pooled: Fit, ridge: float) -> Fit:
    """With a random intercept, starting from the `pooled` fit without one."""
    assert sample.groups is not None
    if pooled.trouble:
        return _failed(sample, pooled.trouble)
    is_linear, sizes = sample.family is Family.LINEAR, np.bincount(sample.groups)
    residuals = sample.outcome - sample.design @ pooled.coefficients
    means = np.bincount(sample.groups, residuals) / sizes
    unit = np.std(residuals - means[sample.groups]) if is_linear else 1.0
    if sizes.max() < 2 or unit**2 <= 1e-12 * pooled.dispersion:
        return _failed(sample, Trouble.NO_SPREAD)
    spreads = [np.std(means) / unit + 0.1, 1.0] if is_linear else [0.5]
    basis, size = standard_basis(sample), len(pooled.coefficients) + 1
    standard = replace(sample, design=sample.design @ basis, outcome=sample.outcome / unit)
    start = np.r_[np.linalg.solve(basis, pooled.coefficients) / unit, spreads]
    # Else it would pull hard on the intercept of an outcome that lies far from zero.
    ridge = ridge / max(1, start @ start)
    top, converged = maximise(
        partial(_concave, standard), start, rows=len(residuals), ridge=ridge, slack=QUADRATURE_SLACK
    )
    if not converged:
        return _failed(sample, Trouble.NO_SPREAD)
    top[size - 1 :] = np.maximum(np.abs(top[size - 1 :]), LEAST_SPREAD)
    information = _concave(standard, top)[2] + ridge * np.eye(len(top))
    basis = unit * block_diag(basis, np.eye(len(spreads)))
    found, inverse = basis @ top, basis @ np.linalg.inv(information) @ basis[:size].T
    return replace(
        pooled,
        coefficients=found[:size],
        covariance=inverse[:size],
        dispersion=found[-1] ** 2 if is_linear else 1.0,
        parameters=found,
        inverse=inverse,
    )


def _concave(sample: Sample, parameters: Floats) -> Derivatives:
    """Far from its top a mixed model's likelihood curves upwards, which would mislead a step."""
    height, gradient, information = mixed_derivatives(sample, parameters)
    values, axes = np.linalg.eigh(information)
    return height, gradient, (axes * np.abs(values)) @ axes.T


def _sandwich(sample: Sample, fit: Fit, person: Ints) -> Floats:
    """Clustered by person, and by group as well if there are any (Cameron and others 2011)."""
    scores = own_scores if sample.groups is None else mixed_scores
    moves = scores(sample, fit.parameters) @ fit.inverse

    def clustered(keys: Ints) -> Floats:
        sums = sum_by(np.unique(keys, return_inverse=True)[1], moves)
        return np.asarray(sums.T @ sums * len(sums) / (len(sums) - 1))

    if sample.groups is None:
        return clustered(person)
    both = person * (sample.groups.max() + 1) + sample.groups
    covariance = clustered(sample.groups) + clustered(person) - clustered(both)
    # The sandwich vanishes for a spread near zero and for a term that marks a single group. The
    # real figures are rounded by their standard errors, so they would then be shown exactly.
    least = np.diag(fit.covariance)
    return np.asarray(covariance + np.diag(np.maximum(least - np.diag(covariance), 0)))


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


def _start(sample: Sample) -> Floats:
    """From zero, large counts or exposures would take Newton's method too many steps."""
    if sample.family is not Family.POISSON:
        return np.zeros(sample.design.shape[1])
    logs = np.log(sample.outcome + 0.5) - sample.offset
    return np.asarray(np.linalg.lstsq(sample.design, logs)[0], np.float64)
