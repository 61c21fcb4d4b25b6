"""Turn the researcher's form into the keys of a request, and a request back into the form."""

import csv
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any
from urllib.parse import urlencode

import numpy as np

from sosie.errors import InputError
from sosie.site.analysis.requests import (
    MAX_BY,
    MAX_FILTERS,
    MAX_PREDICTORS,
    MISSING_TESTS,
    SETS,
    Request,
    Value,
)
from sosie.site.analysis.selection import spell
from sosie.site.pages.browser import Fields
from sosie.stats.levels import is_categorical
from sosie.table import Column, Kind, Table

ANALYSES = {
    "table": "Table of counts",
    "summary": "Summary",
    "linear": "Linear model",
    "logistic": "Logistic model",
    "survival": "Cox model",
}
OPERATORS = {
    "==": "is",
    "!=": "is not",
    "<": "is under",
    "<=": "is at most",
    ">": "is over",
    ">=": "is at least",
    "in": "is one of",
    "not in": "is none of",
    "is missing": "is missing",
    "is not missing": "is not missing",
}
NEEDED = {
    "table": {},
    "summary": {"of": "Number to summarise"},
    "linear": {"outcome": "Outcome"},
    "logistic": {"outcome": "Outcome"},
    "survival": {"outcome": "Time", "event": "Event"},
}
"""The columns that each analysis needs, and their labels on the form."""
NUMERIC = (Kind.NUMBER, Kind.WHOLE)
_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")
_FOR_SEVERAL = {"==": "in", "!=": "not in"}

Columns = dict[str, Column]


def form_choices(standin: Table, fields: Fields) -> dict[str, Any]:
    """What the form's template offers. `levels` are those of labels and of codes."""
    levels, analysis = {}, fields.one("analysis")
    for j, (column, values) in enumerate(zip(standin.columns, standin.values, strict=True)):
        if column.kind is not Kind.DATE and is_categorical(standin, j):
            held = (spell(column, value) for value in np.unique(values[~np.isnan(values)]))
            levels[column.name] = [level for level in held if level not in column.pooled]
    return {
        "columns": standin.columns,
        "numbers": [column for column in standin.columns if column.kind in NUMERIC],
        "levels": levels,
        "analysis": analysis if analysis in ANALYSES else "table",
        "fields": fields,
        "ANALYSES": ANALYSES,
        "NEEDED": NEEDED,
        "OPERATORS": OPERATORS,
        "MAX_BY": MAX_BY,
        "MAX_FILTERS": MAX_FILTERS,
    }


def read_form(fields: Fields, table: str, columns: Sequence[Column]) -> dict[str, Any]:
    """Whatever could be meant in two ways is refused, in the words of the form."""
    named, analysis = {column.name: column for column in columns}, fields.one("analysis")
    asked: dict[str, Any] = {"table": table, "analysis": analysis}
    if analysis not in ANALYSES:
        raise InputError("Choose a kind of analysis.")
    for key, label in NEEDED[analysis].items():
        asked[key] = fields.one(key)
        if not asked[key]:
            raise InputError(f"Choose a column under “{label}”.")
    is_model = "outcome" in asked
    asked |= _model(fields, named, asked) if is_model else _groups(fields, named)
    return asked | {"where": [*_filters(fields, named)]}


def _groups(fields: Fields, named: Columns) -> dict[str, Any]:
    by, cuts = [], {}
    for row in range(MAX_BY):
        name, text, place = fields.one(f"by{row}"), fields.one(f"cuts{row}"), f"Group {row + 1}"
        if text.strip() and not name:
            raise InputError(f"{place} has bands but no column. Choose one.")
        if name in by:
            raise InputError(
                f"{place} repeats the column {name!r}. Give all its bands in one group."
            )
        by += [name] * bool(name)
        _refuse_ranges(text, named.get(name), place)
        if starts := _values(text, named.get(name), place):
            is_numeric = not any(isinstance(start, str) for start in starts)
            if is_numeric and starts != sorted(set(starts)):
                raise InputError(f"{place}: give the bands from low to high, such as 1000, 5000.")
            cuts[name] = starts
    return {"by": by, "cuts": cuts}


def _refuse_ranges(text: str, column: Column | None, place: str) -> None:
    if column and column.kind in NUMERIC and re.search(r"\d\s*(?:[-–+]|to)|[<>≤≥]", text):
        starts = [re.search(r"-?[\d.]+", item) for item in _items(text)[1:]]
        example = ", ".join(start[0] for start in starts if start) or "40, 60"
        raise InputError(f"{place}: give only where each next band starts, such as {example}.")


def _model(fields: Fields, named: Columns, asked: dict[str, Any]) -> dict[str, Any]:
    predictors = fields.every("predictors") + _items(fields.one("terms"))
    if not 0 < len(predictors) <= MAX_PREDICTORS:
        raise InputError(f"Tick at least one predictor, and at most {MAX_PREDICTORS}.")
    keys: dict[str, Any] = {"predictors": predictors, "reference": {}}
    if asked["analysis"] != "linear" and (event := fields.one("event_value").strip()):
        column = named.get(asked.get("event") or asked["outcome"])
        keys["event_value"] = _value(event, column, "The value that counts as the event")
    for name, column in named.items():
        if level := fields.one(f"reference:{name}"):
            keys["reference"][name] = _value(level, column, f"The reference level of {name}")
    return keys


def _filters(fields: Fields, named: Columns) -> Iterator[dict[str, Any]]:
    for row in range(MAX_FILTERS):
        name, op, text = (fields.one(f"{key}{row}") for key in ("column", "op", "value"))
        text, place, column = text.strip(), f"Filter {row + 1}", named.get(name)
        if name and op in MISSING_TESTS:
            if text:
                raise InputError(f"{place}: “{OPERATORS[op]}” takes no value. Empty it.")
            yield {"column": name, "op": op}
        elif name and text:
            values = _values(text, column, place)
            # “Is not North, South” can only mean that it is neither.
            op = _FOR_SEVERAL.get(op, op) if len(values) != 1 else op
            if op not in SETS and len(values) != 1:
                raise InputError(f"{place} compares with one value. Give one, without commas.")
            yield {"column": name, "op": op, "value": values if op in SETS else values[0]}
        elif name or text:
            # Dropping it would answer for other people than the researcher meant.
            raise InputError(f"{place} needs a column and a value. Give both, or neither.")


def _values(text: str, column: Column | None, place: str) -> list[Value]:
    if column and text.casefold() in map(str.casefold, column.labels):
        return [text]
    if column and column.kind in NUMERIC and re.search(r"\d,\d|,\s*0\d", text):
        raise InputError(
            f"{place}: a comma between digits could mean several things. Write numbers like 1000 "
            "or 1.5, and put a space after each comma between them."
        )
    return [_value(item, column, place) for item in _items(text)]


def _items(text: str) -> list[str]:
    """
    >>> _items('North, "South, coast",')
    ['North', 'South, coast']
    """
    row = next(csv.reader([" ".join(text.splitlines())], skipinitialspace=True), [])
    return [item.strip() for item in row if item.strip()]


def _value(text: str, column: Column | None, place: str) -> Value:
    """As in a request's file, so that both ways of asking give the same certificate."""
    if column is None or column.kind not in NUMERIC:
        return text
    if _THOUSANDS.fullmatch(text):
        decimal = f"{float(text):g}" if text.endswith("0") else f"{text}0"
        whole = text.replace(".", "")
        raise InputError(f"{place}: {text} could mean {decimal} or {whole}. Write one of those.")
    for number in (int, float):
        with suppress(ValueError):
            if abs(number(text)) < 1e18:
                return number(text)
    way = "For a range, use two filters. " * bool(re.search(r"\d\s*(?:[-–]|to)\s*\d", text))
    raise InputError(f"{place}: {column.name!r} holds numbers. {way}Write one like 1000 or 1.5.")


def form_address(request: Request, columns: Sequence[str]) -> str:
    """The address of the form that `read_form` reads as this request."""
    keys = {key: getattr(request, key) for key in ("analysis", "of", "outcome", "event")}
    keys["predictors"] = [each for each in request.predictors if each in columns]
    keys["terms"] = _joined([each for each in request.predictors if each not in columns])
    keys["event_value"] = "" if request.event_value is None else _typed(request.event_value)
    keys |= {f"reference:{name}": _typed(level) for name, level in request.reference.items()}
    for row, name in enumerate(request.by):
        keys |= {f"by{row}": name, f"cuts{row}": _joined(request.cuts.get(name, ()))}
    for row, each in enumerate(request.where):
        values = _joined(each.values)
        keys |= {f"column{row}": each.column, f"op{row}": each.op, f"value{row}": values}
    query = urlencode({key: value for key, value in keys.items() if value}, doseq=True)
    return f"/tables/{request.table}?{query}"


def _typed(value: Value) -> str:
    is_ambiguous = isinstance(value, float) and _THOUSANDS.fullmatch(str(value))
    return f"{value}0" if is_ambiguous else str(value)


def _joined(values: Sequence[Value]) -> str:
    """What `_items` reads back."""
    texts = (_typed(value).replace('"', '""') for value in values)
    return ", ".join(f'"{text}"' if re.search('[,"]', text) else text for text in texts)
