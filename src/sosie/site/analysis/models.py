"""Turn a request for a linear, logistic or Cox model into a design matrix, or refuse it.

A researcher chooses an outcome and predictors, so the formula is written for them here.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sosie.arrays import Ints
from sosie.errors import InputError
from sosie.site.analysis.asked import Asked
from sosie.site.analysis.predictors import as_formula, check_terms
from sosie.site.analysis.qualifiers import at_limits
from sosie.site.analysis.requests import Filter, Request, Value
from sosie.site.analysis.selection import check_filter, find_column, select, spell
from sosie.stats.design import YES, Coding, fit_coding, make_sample
from sosie.stats.formulas import Formula, FormulaError, Transform, parse_formula
from sosie.stats.levels import count_values, is_categorical
from sosie.stats.likelihoods import Family, Sample
from sosie.table import Column, Kind, Table
from sosie.table.columns.thresholds import FEW_LEVELS

WITHHELD = "The model was not fitted, or a coefficient would rest on too few people."
_SCALES = {
    Family.LINEAR: "coefficients are in the outcome's units",
    Family.LOGISTIC: "coefficients are log odds ratios",
    Family.COX: "coefficients are log hazard ratios",
}
_FAMILIES = {"linear": Family.LINEAR, "logistic": Family.LOGISTIC, "survival": Family.COX}


@dataclass(frozen=True)
class ModelData:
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
    columns, values = list(table.columns), table.values.copy()
    if request.event_value is not None:
        j = find_column(table, name := request.event or request.outcome)
        events = select(table, [Filter(name, "==", (request.event_value,))])
        columns[j] = Column(name, Kind.WHOLE)
        values[j] = np.where(np.isnan(values[j]), np.nan, events)
    parts = request.outcome, request.event, *request.predictors
    outcome, event, *terms = (as_formula(text, table.names) for text in parts)
    left, right = f"Surv({outcome}, {event})" if event else outcome, " + ".join(terms)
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
    """Raises `InputError` if the model cannot be set up on the stand-in."""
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


def prepare(asked: Asked) -> ModelData:
    """The design among the chosen people, less those with a gap or in too small a category."""
    formula, table = read_model(asked.request, asked.table)
    for name in logged(formula):
        values = table.values[find_column(table, name)]
        values[values <= 0] = np.nan
    coding = code_terms(asked, formula, table, asked.thresholds.min_people)
    return model_data(asked, table, with_table_event(coding, table))


def code_terms(asked: Asked, formula: Formula, table: Table, floor: int) -> Coding:
    """The columns of the design, for the categories that `floor` of the chosen people have."""
    request, chosen = asked.request, asked.chosen()
    references = {name: _level(table, name, level) for name, level in request.reference.items()}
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
    return replace(coding, family=family)


def with_table_event(coding: Coding, table: Table) -> Coding:
    """If the whole table codes a Cox model's event as 1 and 2, the event is 2. Otherwise the 1
    would pass for it where the filters leave only the censored."""
    if not coding.formula.event:
        return coding
    j = find_column(table, coding.formula.event)
    is_1_2 = count_values(table.values[j]).values.tolist() == [1, 2]
    return replace(coding, event=2.0) if is_1_2 and not table.columns[j].is_label else coding


def model_data(asked: Asked, table: Table, coding: Coding) -> ModelData:
    """Of the chosen people who have every term."""
    rows = np.flatnonzero(make_sample(coding, table)[1] & asked.chosen())
    return ModelData(table, coding, make_sample(coding, table.take(rows))[0], rows)


def meaning(prepared: ModelData, asked: Asked) -> dict[str, Any]:
    """What is modelled, and what each coefficient is measured against."""
    coding, table, chosen = prepared.coding, asked.table, asked.request.event_value
    formula, columns = coding.formula, dict(zip(table.names, table.columns, strict=True))
    outcome = formula.outcome.column
    is_log = formula.outcome.transform is Transform.LOG
    said: dict[str, Any] = {
        "scale": _SCALES[coding.family],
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
