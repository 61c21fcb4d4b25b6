"""Fit a model that the user named with `--keep` or `--check` on both tables, and grade its terms.

The real coefficients are rounded, so that they may leave with the release.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.special import chdtrc

from sosie.disclosure.floors import FLOORS
from sosie.errors import InputError
from sosie.fidelity.effects import CLEAR_Z, LEAST_CHANGE, add_keep, how_changed
from sosie.fidelity.faults import FALSE_ALARMS, Damage, Fault, Grade, critical, worst
from sosie.stats.design import INTERCEPT, Coding, clip_factor, make_sample
from sosie.stats.formulas import Formula, Transform
from sosie.stats.intervals import Z95, Estimate
from sosie.stats.levels import count_values
from sosie.stats.model_rows import count_holders, rows_of
from sosie.stats.regression import fit_sample
from sosie.stats.safe_coefficients import SafeFit, fit_rows_safely, fit_safely
from sosie.table.columns.schema import Table

STEPS_PER_DECADE = 20
"""A real standard error is shown on so coarse a scale, to within 6%, since it is a real figure."""
FADING_RIDGES = (1e-3, 1e-4)
"""Both are too faint to move a term that the rows determine. Any other term's variance grows with
the step between them."""
MODEL_ALARMS = 5 * FALSE_ALARMS
"""The user chose these models, so they get a larger share of the false alarms than a search."""


@dataclass(frozen=True)
class KeptTerm:
    """Coefficients: log odds ratios in a logistic model, log hazard ratios in a Cox model.

    Among those of several models, a term has the `kind` of its own.
    """

    name: str
    real: Estimate
    synthetic: Estimate | None
    kind: str | None = None


@dataclass(frozen=True)
class KeptModel:
    """`kind` is linear, logistic, poisson or cox, or several for `. ~ arm`. `error` is the mean
    difference, in real standard errors.

    Coefficients that rest on few people are not among the `terms`, and `left_out` names the terms
    that they belong to. `. ~ arm` has no model for the columns `passed_over`. `units` has the unit
    into which each column that mixes several was brought. The fit is weighted by the columns
    `weights`, and `is_clustered` by person if people have several of its rows.
    """

    formula: str
    kind: str
    terms: tuple[KeptTerm, ...]
    error: float
    verdict: Grade
    units: dict[str, str] = field(default_factory=dict)
    weights: tuple[str, ...] = ()
    is_clustered: bool = False
    left_out: tuple[str, ...] = ()
    passed_over: tuple[str, ...] = ()

    @property
    def title(self) -> str:
        units = "".join(f", with {x} in {unit}" for x, unit in self.units.items())
        return self.formula + units + "".join(f", weighted by {name}" for name in self.weights)


def as_given(formulas: Sequence[Formula], models: Sequence[KeptModel]) -> tuple[KeptModel, ...]:
    """One result for each formula that the user wrote, from those of the models it stands for."""
    parts: dict[str, list[tuple[Formula, KeptModel]]] = {}
    for formula, model in dict(zip(formulas, models, strict=True)).items():
        parts.setdefault(formula.given, []).append((formula, model))
    return tuple(map(_together, parts.values()))


def _together(parts: list[tuple[Formula, KeptModel]]) -> KeptModel:
    """Intercepts would double the table, and say little more than each column's own chart."""
    (first, _), models = parts[0], [model for _, model in parts]
    if not first.part_of:
        return models[0]
    terms = tuple(
        replace(term, name=formula.qualified(term.name), kind=model.kind)
        for formula, model in parts
        for term in model.terms
        if term.name != INTERCEPT
    )
    return KeptModel(
        first.given,
        "several",
        terms,
        round(float(np.mean([model.error for model in models])), 1),
        max((model.verdict for model in models), key=lambda grade: grade.rank),
        {name: unit for model in models for name, unit in model.units.items()},
        tuple(dict.fromkeys(name for model in models for name in model.weights)),
        any(model.is_clustered for model in models),
        tuple(formula.qualified(name) for formula, model in parts for name in model.left_out),
        first.part_of.passed_over,
    )


def judge_model(
    formula: Formula, real: Table, synthetic: Table, among: int = 1
) -> tuple[KeptModel, list[Fault]]:
    """One model `among` so many on both tables, and the terms that came out wrong."""

    def fault(kind: Damage, verdict: Grade, text: str) -> Fault:
        text, keep = f"In {formula.text}, {text}.", formula.given
        return Fault(kind, formula.names, verdict, text, add_keep(keep), keep)

    unfit = fault(Damage.EFFECT_CHANGED, Grade.POOR, "some terms cannot be estimated")
    made_rows = rows_of(formula, synthetic)
    rows, hidden = _without_hidden(formula, rows_of(formula, real), made_rows)
    try:
        model = fit_rows_safely(formula, rows, real.rows)
    except InputError:
        family = fit_safely(formula, real).coding.family
        return KeptModel(formula.text, family.value, (), round(Z95, 1), Grade.POOR), [unfit]
    terms, error = _compare(model, made_rows)
    faults = [unfit] * any(term.synthetic is None for term in terms.values())
    alike = _synthetic_estimates(model.coding, _clipped(formula, made_rows))
    off = _beyond_chance(model, terms, alike, real.rows / synthetic.rows, MODEL_ALARMS / among)
    for c, z in off.items():
        term, made, own = terms[c], alike[c].value, model.fit.errors[c]
        if (verdict := _grade(term.real.value, made, own * real.rows**0.5, z)) is not Grade.GOOD:
            kind, how = how_changed(term.real.value, made, own)
            what = "the effect of" if c < len(model.coding.products) else "the spread"
            faults.append(fault(kind, verdict, f"{what} {term.name} is {how}"))
    found = KeptModel(
        formula.text,
        model.coding.family.value,
        tuple(terms.values()),
        error,
        worst(faults),
        formula.units,
        (formula.weight,) if formula.weight else (),
        formula.level > 0,
        tuple(dict.fromkeys([*model.left_out, *hidden])),
    )
    return found, faults


def _compare(model: SafeFit, synthetic: Table) -> tuple[dict[int, KeptTerm], float]:
    """The terms that may be shown, by their place in the model, and their mean error."""
    coding, fit = model.coding, model.fit
    estimates = _synthetic_estimates(coding, synthetic)
    terms, errors = {}, []
    for c in np.flatnonzero(model.sturdy).tolist():
        step = _coarse(fit.errors[c] / 2)
        middle, reach = round(fit.coefficients[c] / step), round(2 * fit.reach)
        # All else follows from the rounded pair: rounding the ends apart would narrow it down.
        shown = Estimate(*(float(f"{(middle + s) * step:.15g}") for s in (0, -reach, reach)))
        other = estimates.get(c)
        if c == len(coding.products):
            # A spread is never below zero.
            shown = replace(shown, low=max(shown.low, 0.0))
            other = other and replace(other, low=max(other.low, 0.0))
        terms[c] = KeptTerm(coding.names[c], shown, other)
        # A term that the synthetic table cannot fit counts as lost, and as outside the interval.
        lost = max(abs(middle) / 2, Z95)
        errors.append(abs(other.value - shown.value) / (2 * step) if other else lost)
    return terms, round(np.mean(errors).item(), 1)


def _beyond_chance(
    model: SafeFit,
    terms: dict[int, KeptTerm],
    estimates: dict[int, Estimate],
    shortfall: float,
    alarms: float,
) -> dict[int, float]:
    """The z of each slope that a fresh sample, `shortfall` times smaller, would not miss so far.

    Several that are each a little off count too, if Wald's test finds them off together.
    """
    made = {c: e for c, e in estimates.items() if c in terms and terms[c].name != INTERCEPT}
    if not (slopes := list(made)):
        return {}
    errors = model.fit.errors[slopes]
    # A model's own standard errors are too small where its residuals are uneven.
    robust = np.maximum(errors, np.sqrt((model.influence[:, slopes] ** 2).sum(axis=0)))
    own = np.maximum([(e.high - e.value) / Z95 for e in made.values()], robust * shortfall**0.5)
    z = np.array([e.value - terms[c].real.value for c, e in made.items()]) / np.hypot(robust, own)
    correlation = model.fit.covariance[np.ix_(slopes, slopes)] / np.outer(errors, errors)
    # The ridge keeps the rounding of near-collinear terms from passing for a difference.
    together = z @ np.linalg.solve(correlation + 0.05 * np.eye(len(z)), z)
    needed = Z95 if chdtrc(len(z), together) < alarms else critical(2 * len(z), alarms)
    return {c: size for c, size in zip(slopes, np.abs(z).tolist(), strict=True) if size > needed}


def _grade(real: float, made: float, unit: float, z: float) -> Grade:
    """In `unit`s a coefficient is about a partial correlation, whatever the number of rows."""
    change, size = abs(made - real), max(abs(real), abs(made))
    if change >= size / 2 and change >= LEAST_CHANGE * unit and z > CLEAR_Z:
        return Grade.POOR
    return Grade.CHECK if change >= 0.15 * size else Grade.GOOD


def _clipped(formula: Formula, synthetic: Table) -> Table:
    """Without its extremes, as the real table is fitted: a fresh sample has its own."""
    values = synthetic.values.copy()
    for factor in formula.factors if formula.entry else (formula.outcome, *formula.factors):
        cells = values[synthetic.names.index(factor.column)]
        if factor.transform is not Transform.LEVELS and len(count_values(cells).values) > 2:
            cells[:] = clip_factor(synthetic, factor)
    return replace(synthetic, values=values)


def _without_hidden(formula: Formula, real: Table, synthetic: Table) -> tuple[Table, list[str]]:
    """A rare level that the synthesis hid is no fault, and no term may name it.

    The columns that have one come second.
    """
    values, names = real.values.copy(), []
    for factor in formula.factors:
        if factor.transform is Transform.LEVELS:
            j = real.names.index(factor.column)
            levels, people = count_holders(real, values[j], ~np.isnan(values[j]))
            hidden = np.setdiff1d(levels[people < FLOORS.keep], synthetic.values[j])
            values[j, np.isin(values[j], hidden)] = np.nan
            names += [factor.column] if len(hidden) else []
    return replace(real, values=values), names


def _coarse(step: float) -> float:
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
    settled = np.isclose(np.diag(firm.inverse), np.diag(faint.inverse), rtol=0.02, atol=0)
    return {c: estimate for c, estimate in enumerate(faint.estimates()) if settled[c]}
