"""Read a linear, logistic or Cox model, and check whether a coefficient rests on a few people."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sosie.arrays import Ints
from sosie.disclosure.floors import FLOORS
from sosie.disclosure.influence import heavy_people
from sosie.disclosure.suppression import why_disclosive, why_few_outcomes
from sosie.errors import InputError
from sosie.phrases import listed
from sosie.site.analysis.asked import Asked
from sosie.site.analysis.measures import at_limits
from sosie.site.analysis.requests import Filter, Request, Value
from sosie.site.analysis.selection import check_filter, find_column, select, spell
from sosie.site.analysis.terms import as_formula, check_terms
from sosie.stats.design import YES, Coding, fit_coding, make_sample, read_factor
from sosie.stats.formulas import Formula, FormulaError, Transform, parse_formula
from sosie.stats.levels import FEW_LEVELS, count_values, is_categorical, row_keys
from sosie.stats.likelihoods import Family, Sample
from sosie.stats.regression import Fit, fit_sample, standard_basis
from sosie.table import Column, Kind, Table

WITHHELD = "The model was not fitted, or a coefficient would rest on too few people."
SCALES = {
    Family.LINEAR: "coefficients are in the outcome's units",
    Family.LOGISTIC: "coefficients are log odds ratios",
    Family.COX: "coefficients are log hazard ratios",
}
_FAMILIES = {"linear": Family.LINEAR, "logistic": Family.LOGISTIC, "survival": Family.COX}


@dataclass(frozen=True)
class Prepared:
    """`rows` are the people of `table` who are in `sample`."""

    table: Table
    coding: Coding
    sample: Sample
    rows: Ints


@contextmanager
def _without_formula() -> Iterator[None]:
    """The researcher chose columns, and wrote no formula."""
    try:
        yield
    except FormulaError as error:
        raise InputError(f"The model {error.cause}") from None


def read_model(request: Request, table: Table) -> tuple[Formula, Table]:
    """Each part is a column's exact name, or else a piece of formula such as `C(arm)`.

    In the table that comes back, an event whose value was chosen is coded 0/1, and an outcome
    that is a number counts at its limit.
    """

    def part(text: str) -> str:
        return as_formula(text, table.names)

    columns, values = list(table.columns), table.values.copy()
    if request.event_value is not None:
        j = find_column(table, name := request.event or request.outcome)
        events = select(table, [Filter(name, "==", (request.event_value,))])
        columns[j], values[j] = (
            Column(name, Kind.WHOLE),
            np.where(np.isnan(values[j]), np.nan, events),
        )
    outcome = part(request.outcome)
    left = f"Surv({outcome}, {part(request.event)})" if request.event else outcome
    right = " + ".join(map(part, request.predictors))
    with _without_formula():
        formula = parse_formula(f"{left} ~ {right}", columns, plain=True)
    if (formula.event is not None) != (request.analysis == "survival"):
        raise InputError("Only a survival analysis takes a time and an event. Change one of them.")
    if request.analysis == "linear" and formula.outcome.transform is Transform.LEVELS:
        raise InputError("A linear model needs numbers as its outcome. Ask for a logistic one.")
    if request.analysis != "logistic":
        j = find_column(table, formula.outcome.column)
        values[j] = at_limits(table, j)
    return formula, Table(tuple(columns), values)


def check_model(asked: Asked) -> None:
    request, table = asked.request, asked.table
    check_terms(request, table)
    name = request.event or request.outcome
    if request.event_value is not None:
        if not is_categorical(table, find_column(table, name)):
            raise InputError(
                f"Column {name!r} has over {FEW_LEVELS} different numbers, so none of them can "
                "count as the event. Choose another column."
            )
        _level(table, name, request.event_value)
    elif request.analysis != "linear" and name in table.names:
        _require_plain_event(table, name, is_cox=bool(request.event))
    for column, level in request.reference.items():
        _level(table, column, level)
    prepare(asked)


def _require_plain_event(table: Table, name: str, *, is_cox: bool) -> None:
    j = find_column(table, name)
    held = [spell(table.columns[j], v) for v in np.unique(table.values[j]) if not np.isnan(v)]
    is_coded = held == ["1", "2"] or any(each.casefold() in YES for each in held)
    if is_categorical(table, j) and (len(held) > 2 or (is_cox and not is_coded)):
        say = f"Say which value of {name!r} counts as the event: {', '.join(held[:FEW_LEVELS])}."
        raise InputError(
            f"{say} The key is event_value.",
            on_page=f"{say} Type it under “Value that counts as the event”.",
        )


def _level(table: Table, name: str, value: Value) -> float:
    """The code of a value that somebody has."""
    check_filter(table, equal := Filter(name, "==", (value,)))
    held = table.values[find_column(table, name)][select(table, [equal])]
    if not len(held):
        raise InputError(f"Column {name!r} has no value {value!r}. See the stand-in.")
    return float(held[0])


def logged(formula: Formula) -> list[str]:
    """The columns whose logarithm it takes."""
    factors = formula.outcome, *formula.factors
    return list(dict.fromkeys(f.column for f in factors if f.transform is Transform.LOG))


def prepare(asked: Asked) -> Prepared:
    request, chosen = asked.request, asked.chosen()
    formula, table = read_model(request, asked.table)
    for name in logged(formula) if asked.method > 3 else ():
        values = table.values[find_column(table, name)]
        values[values <= 0] = np.nan
    references = {name: _level(table, name, level) for name, level in request.reference.items()}
    floor = asked.limits(chosen).min_people if asked.method > 1 else 1
    for factor in (each for each in formula.factors if each.transform is Transform.LEVELS):
        if np.sum(count_values(read_factor(table, factor)[chosen]).counts >= floor) < 2:
            raise InputError(
                f"Nearly all of the chosen people have the same {factor.column}, so it explains "
                "nothing. Take it out of the predictors."
            )
    with _without_formula():
        coding = fit_coding(formula, table.take(chosen), floor, references=references)
    bases = {factor.column: levels[0] for factor, levels in coding.levels.items()}
    for name, level in references.items():
        if name not in bases:
            raise InputError(
                f"Column {name!r} has a reference level, but is no predictor with categories. "
                f"Drop that level, or add it to the predictors, as C({name}) if it holds numbers."
            )
        if bases[name] != level:
            raise InputError(f"Too few people have the reference level of {name!r}.")
    family = _FAMILIES[request.analysis]
    if family is Family.LOGISTIC and coding.family is not family:
        raise InputError("A logistic model needs an outcome with two values. Ask for a linear one.")
    coding = replace(coding, family=family)
    if formula.event and asked.method > 1 and _is_coded_1_2(table, formula.event):
        # Where the filters leave only the censored, their 1 must not pass for the event.
        coding = replace(coding, event=2.0)
    rows = np.flatnonzero(make_sample(coding, table)[1] & chosen)
    return Prepared(table, coding, make_sample(coding, table.take(rows))[0], rows)


def _groupings(prepared: Prepared) -> Iterator[tuple[Ints, list[str]]]:
    """Each person's group, and the groups' names: all together, and by each categorical term."""
    table, coding = prepared.table, prepared.coding
    yield np.zeros(len(prepared.rows), np.int64), ["the whole group"]
    for term in coding.formula.terms:
        values = {factor: read_factor(table, factor)[prepared.rows] for factor in term}
        coded = {f: v for f, v in values.items() if f in coding.levels or len(np.unique(v)) <= 2}
        if coded:
            keys = row_keys(np.array([*coded.values()]))
            _, firsts, group = np.unique(keys, return_index=True, return_inverse=True)
            columns = [find_column(table, factor.column) for factor in coded]
            yield group, [_category(table, columns, row) for row in prepared.rows[firsts]]


def _category(table: Table, columns: list[int], row: int) -> str:
    """The people who share this row's values. A value that few have is not shown."""
    parts = []
    for j in columns:
        column, value = table.columns[j], table.values[j, row]
        is_common = np.sum(table.values[j] == value) >= FLOORS.show
        parts.append(f"{column.name} is {spell(column, value) if is_common else 'a rare value'}")
    return f"the category where {listed(parts)}"


def _is_coded_1_2(table: Table, name: str) -> bool:
    j = find_column(table, name)
    return not table.columns[j].is_label and count_values(table.values[j]).values.tolist() == [1, 2]


def checked_fit(prepared: Prepared, asked: Asked) -> tuple[Fit, list[str]]:
    """The fit, and the reasons to withhold it."""
    sample, limits = prepared.sample, asked.thresholds
    fit, flags = fit_sample(sample), list(_thin_groups(prepared, asked))
    if fit.freedom < limits.min_freedom:
        flags.append(f"The model has fewer than {limits.min_freedom} residual degrees of freedom.")
    if fit.trouble:
        flags.append(f"The model cannot be fitted: {fit.trouble}.")
    elif not flags:
        if sample.family is Family.COX:
            # The baseline hazard acts as an intercept. Without one, adding a constant to a
            # predictor would hide the few who differ in it.
            sample = replace(sample, design=np.c_[np.ones(len(sample.design)), sample.design])
        flags += heavy_people(sample.design, standard_basis(sample), prepared.coding.names, limits)
    return fit, flags


def is_exact(sample: Sample, fit: Fit) -> bool:
    return fit.family is Family.LINEAR and bool(fit.dispersion <= 1e-12 * sample.outcome.var())


def meaning(prepared: Prepared, asked: Asked) -> dict[str, Any]:
    """What is modelled, and what each coefficient is measured against."""
    coding, table, chosen = prepared.coding, asked.table, asked.request.event_value
    formula, columns = coding.formula, dict(zip(table.names, table.columns, strict=True))
    outcome = formula.outcome.column
    is_log = formula.outcome.transform is Transform.LOG
    said: dict[str, Any] = {
        "scale": SCALES[coding.family],
        "outcome": f"log({outcome})" if is_log else outcome,
    }
    if coding.family is not Family.LINEAR:
        name = formula.event or outcome
        event = coding.event if chosen is None else _level(table, name, chosen)
        said |= {"event": name, "event_value": spell(columns[name], event)}
    said["reference"] = {
        factor.column: spell(columns[factor.column], levels[0])
        for factor, levels in coding.levels.items()
    }
    dates = (f.column for f in formula.factors if columns[f.column].kind is Kind.DATE)
    return said | {"units": dict.fromkeys(dates, "days since 1970-01-01")}


def _thin_groups(prepared: Prepared, asked: Asked) -> Iterator[str]:
    """A model with a level's indicator tells that level's mean, so each is checked like a cell."""
    sample = prepared.sample
    for group, names in _groupings(prepared):
        for level, name in enumerate(names):
            events, limits = (
                sample.events[group == level],
                asked.limits(prepared.rows[group == level]),
            )
            if sample.family is Family.LINEAR or len(events) < limits.min_people:
                problem = why_disclosive(sample.outcome[group == level], limits)
            else:
                problem = why_few_outcomes(events, limits, both=sample.family is Family.LOGISTIC)
            if problem:
                yield f"In {name}, {problem}."
                break
