"""Linear, logistic and Cox models, withheld where a coefficient would rest on a few people."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sosie.arrays import Ints
from sosie.disclosure.influence import heavy_people
from sosie.disclosure.suppression import Thresholds, why_disclosive, why_few_outcomes
from sosie.errors import InputError
from sosie.site.analysis.requests import Request
from sosie.site.analysis.results import Analysis, Grouping, rounded
from sosie.site.analysis.selection import select
from sosie.stats.design import Coding, fit_coding, make_sample, read_factor
from sosie.stats.formulas import Formula, Transform, parse_formula, spell_name
from sosie.stats.levels import row_keys
from sosie.stats.likelihoods import Family, Sample
from sosie.stats.regression import Fit, fit_sample, standard_basis
from sosie.table import Table

WITHHELD = "The model was not fitted, or a coefficient would rest on too few people."
_FAMILIES = {"linear": Family.LINEAR, "logistic": Family.LOGISTIC, "survival": Family.COX}
_SCALES = {
    Family.LINEAR: "coefficients are in the outcome's units",
    Family.LOGISTIC: "coefficients are log odds ratios",
    Family.COX: "coefficients are log hazard ratios",
}


@dataclass(frozen=True)
class Prepared:
    """`rows` are the people in `sample`. `groups` splits them by each categorical term."""

    coding: Coding
    sample: Sample
    rows: Ints
    groups: dict[str, Ints]


def read_formula(request: Request, table: Table) -> Formula:
    """Each part is a column's exact name, or else a piece of formula such as `C(arm)`."""

    def part(text: str) -> str:
        return spell_name(text) if text in table.names else text

    outcome = part(request.outcome)
    left = f"Surv({outcome}, {part(request.event)})" if request.event else outcome
    right = " + ".join(map(part, request.predictors))
    formula = parse_formula(f"{left} ~ {right}", table.columns, plain=True)
    if (formula.event is not None) != (request.analysis == "survival"):
        raise InputError("Only a survival analysis takes a time and an event. Change one of them.")
    if request.analysis == "linear" and formula.outcome.transform is Transform.LEVELS:
        raise InputError("A linear model needs numbers as its outcome. Ask for a logistic one.")
    return formula


def prepare(request: Request, table: Table) -> Prepared:
    formula, chosen = read_formula(request, table), np.flatnonzero(select(table, request.where))
    people = table.take(chosen)
    coding, family = fit_coding(formula, people, floor=1), _FAMILIES[request.analysis]
    if family is Family.LOGISTIC and coding.family is not family:
        raise InputError("A logistic model needs an outcome with two values. Ask for a linear one.")
    coding = replace(coding, family=family)
    sample, complete = make_sample(coding, people)
    groups = {"the model": np.zeros(complete.sum(), np.int64)}
    for term in formula.terms:
        values = {factor: read_factor(people, factor)[complete] for factor in term}
        if coded := [v for f, v in values.items() if f in coding.levels or len(np.unique(v)) <= 2]:
            name = f"a level of {':'.join(factor.column for factor in term)}"
            groups[name] = np.unique(row_keys(np.array(coded)), return_inverse=True)[1]
    return Prepared(coding, sample, chosen[complete], groups)


def model_groupings(prepared: Prepared, people: int) -> list[Grouping]:
    groupings = []
    for group in prepared.groups.values():
        cell = np.full(people, -1)
        cell[prepared.rows] = group
        groupings.append(Grouping(cell, (True,) * (group.max(initial=0) + 1)))
    return groupings


def fit_model(request: Request, table: Table, limits: Thresholds) -> Analysis:
    prepared = prepare(request, table)
    coding, sample = prepared.coding, prepared.sample
    fit, flags = fit_sample(sample), list(_thin_groups(prepared, limits))
    if fit.freedom < limits.min_freedom:
        flags.append(f"The model has fewer than {limits.min_freedom} residual degrees of freedom.")
    if fit.trouble:
        flags.append(f"The model cannot be fitted: {fit.trouble}.")
    elif not flags:
        if sample.family is Family.COX:
            # The baseline hazard acts as an intercept. Without one, adding a constant to a
            # predictor would hide the few who differ in it.
            sample = replace(sample, design=np.c_[np.ones(len(sample.design)), sample.design])
        flags += heavy_people(sample.design, standard_basis(sample), coding.names, limits)
    if flags:
        return Analysis({"withheld": WITHHELD}, tuple(flags))
    result = {"people": len(prepared.rows), "scale": _SCALES[coding.family]}
    return Analysis(result | {"coefficients": _coefficients(coding, fit)}, ())


def _coefficients(coding: Coding, fit: Fit) -> dict[str, Any]:
    return {
        name: {key: rounded(x) for key, x in (vars(estimate) | {"se": error}).items()}
        for name, estimate, error in zip(coding.names, fit.estimates(), fit.errors, strict=True)
    }


def _thin_groups(prepared: Prepared, limits: Thresholds) -> Iterator[str]:
    """A model with a level's indicator tells that level's mean, so each is checked like a cell."""
    sample, least = prepared.sample, limits.min_people
    for name, group in prepared.groups.items():
        for level in range(group.max(initial=0) + 1):
            events = sample.events[group == level]
            if sample.family is Family.LINEAR or len(events) < least:
                problem = why_disclosive(sample.outcome[group == level], limits)
            else:
                problem = why_few_outcomes(events, limits, both=sample.family is Family.LOGISTIC)
            if problem:
                yield f"In {name}, {problem}."
                break
