"""A kept model on the real and the synthetic table, in figures that may leave with the release."""

from dataclasses import dataclass

import numpy as np

from sosie.stats.design import Coding, make_sample
from sosie.stats.formulas import Formula
from sosie.stats.intervals import Estimate
from sosie.stats.regression import fit_sample
from sosie.stats.safe_coefficients import fit_safely
from sosie.table.columns.schema import Table

STEPS_PER_DECADE = 20
FADING_RIDGES = (1e-3, 1e-4)
LOST = 2.0
"""The least error, in standard errors, of a term that the synthetic table cannot fit."""


@dataclass(frozen=True)
class KeptTerm:
    """Coefficients: log odds ratios in a logistic model, log hazard ratios in a Cox model."""

    name: str
    real: Estimate
    synthetic: Estimate | None


@dataclass(frozen=True)
class KeptModel:
    """`kind` is linear, logistic or cox. `error` is the mean difference, in real standard errors.

    Terms that rest on fewer than ten people are left out.
    """

    formula: str
    kind: str
    terms: tuple[KeptTerm, ...]
    error: float


def compare_model(formula: Formula, real: Table, synthetic: Table) -> KeptModel:
    model = fit_safely(formula, real)
    coding, fit = model.coding, model.fit
    estimates = _synthetic_estimates(coding, synthetic)
    terms, errors = [], []
    for c in np.flatnonzero(model.sturdy).tolist():
        step = _coarse(fit.errors[c] / 2)
        middle, reach = round(fit.coefficients[c] / step), round(2 * fit.reach)
        # All else follows from the rounded pair: rounding the ends apart would narrow it down.
        shown = Estimate(*(float(f"{(middle + s) * step:.15g}") for s in (0, -reach, reach)))
        other = estimates.get(c)
        terms.append(KeptTerm(coding.names[c], shown, other))
        difference = (
            abs(other.value - shown.value) / (2 * step) if other else max(abs(middle) / 2, LOST)
        )
        errors.append(difference)
    return KeptModel(
        formula.text, coding.family.value, tuple(terms), round(np.mean(errors).item(), 1)
    )


def _coarse(step: float) -> float:
    """Within about 6% of `step`, since an exact standard error is a real figure too."""
    return float(f"{10 ** (round(STEPS_PER_DECADE * np.log10(step)) / STEPS_PER_DECADE):.2g}")


def _synthetic_estimates(coding: Coding, synthetic: Table) -> dict[int, Estimate]:
    sample = make_sample(coding, synthetic)[0]
    fit = fit_sample(sample)
    if fit.converged:
        return dict(enumerate(fit.estimates()))
    # One missing or separated level need not spoil the other terms: those are the ones whose
    # standard errors stay put as a ridge fades.
    firm, faint = (fit_sample(sample, ridge) for ridge in FADING_RIDGES)
    if not (firm.converged and faint.converged):
        return {}
    settled = np.isclose(firm.errors, faint.errors, rtol=0.01, atol=0)
    return {c: estimate for c, estimate in enumerate(faint.estimates()) if settled[c]}
