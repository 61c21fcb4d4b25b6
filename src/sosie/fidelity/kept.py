"""A model on the real and the synthetic table, in figures that may leave with the release."""

from dataclasses import dataclass

import numpy as np

from sosie.disclosure.floors import ENOUGH_PEOPLE
from sosie.errors import InputError
from sosie.fidelity.effects import LEAST_CHANGE, add_keep, how_changed
from sosie.fidelity.faults import FALSE_ALARMS, Damage, Fault, Grade, bar, worst
from sosie.stats.design import INTERCEPT, Coding, make_sample
from sosie.stats.formulas import Formula, Transform
from sosie.stats.intervals import Z95, Estimate
from sosie.stats.levels import holders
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
    verdict: Grade


def judge_model(
    formula: Formula, real: Table, synthetic: Table, remedy: str | None = None
) -> tuple[KeptModel, list[Fault]]:
    """The model on both tables, and its terms that came out wrong. The `remedy` is to keep it."""
    keep = None if remedy else formula.text

    def fault(kind: Damage, verdict: Grade, text: str) -> Fault:
        way_out = remedy or add_keep(formula.text)
        return Fault(kind, formula.names, verdict, f"In {formula.text}, {text}.", way_out, keep)

    unfit = fault(Damage.EFFECT_CHANGED, Grade.POOR, "some terms cannot be estimated")
    try:
        model = fit_safely(formula, _without_hidden(formula, real, synthetic))
    except InputError:
        kind = fit_safely(formula, real).coding.family.value
        return KeptModel(formula.text, kind, (), LOST, Grade.POOR), [unfit]
    coding, fit = model.coding, model.fit
    estimates = _synthetic_estimates(coding, synthetic)
    # A model's own standard errors are too small where its residuals are uneven.
    robust = np.maximum(fit.errors, np.sqrt((model.influence**2).sum(axis=0)))
    needed = bar(2 * model.sturdy.sum(), 4 * FALSE_ALARMS)
    terms, errors, faults = [], [], []
    for c in np.flatnonzero(model.sturdy).tolist():
        step = _coarse(fit.errors[c] / 2)
        middle, reach = round(fit.coefficients[c] / step), round(2 * fit.reach)
        # All else follows from the rounded pair: rounding the ends apart would narrow it down.
        shown = Estimate(*(float(f"{(middle + s) * step:.15g}") for s in (0, -reach, reach)))
        other = estimates.get(c)
        terms.append(KeptTerm(coding.names[c], shown, other))
        if other is None:
            errors.append(max(abs(middle) / 2, LOST))
            continue
        errors.append(abs(other.value - shown.value) / (2 * step))
        own = max((other.high - other.value) / Z95, robust[c] * (real.rows / synthetic.rows) ** 0.5)
        z = abs(other.value - shown.value) / np.hypot(robust[c], own)
        verdict = _grade(shown.value, other.value, robust[c] * real.rows**0.5)
        if z > needed and verdict is not Grade.GOOD and coding.names[c] != INTERCEPT:
            kind, how = how_changed(shown.value, other.value, 2 * step)
            faults.append(fault(kind, verdict, f"the effect of {coding.names[c]} is {how}"))
    faults += [unfit] * any(term.synthetic is None for term in terms)
    error = round(np.mean(errors).item(), 1)
    return KeptModel(formula.text, coding.family.value, tuple(terms), error, worst(faults)), faults


def _grade(real: float, made: float, unit: float) -> Grade:
    """In `unit`s a coefficient is about a partial correlation, whatever the number of rows."""
    change, size = abs(made - real), max(abs(real), abs(made))
    if change >= size / 2 and change >= LEAST_CHANGE * unit:
        return Grade.POOR
    return Grade.CHECK if change >= 0.15 * size else Grade.GOOD


def _without_hidden(formula: Formula, real: Table, synthetic: Table) -> Table:
    """A rare level that the synthesis hid is no fault, and no term may name it."""
    values = real.values.copy()
    for factor in formula.factors:
        if factor.transform is Transform.LEVELS:
            j = real.names.index(factor.column)
            is_rare = holders(values[j]) < ENOUGH_PEOPLE
            values[j, is_rare & ~np.isin(values[j], synthetic.values[j])] = np.nan
    return Table(real.columns, values)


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
