"""Turn the researcher's form into the keys of a request."""

import csv
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from sosie.errors import InputError
from sosie.site.analysis.requests import MAX_BY, MAX_FILTERS, MISSING_TESTS, SETS, SHAPES, Value
from sosie.site.pages.browser import Fields
from sosie.table import Column, Kind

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
NUMERIC = (Kind.NUMBER, Kind.WHOLE)


def read_form(fields: Fields, table: str, columns: Sequence[Column]) -> dict[str, Any]:
    numeric = {column.name for column in columns if column.kind in NUMERIC}
    by, cuts = [], {}
    for row in range(MAX_BY):
        name, starts = fields.one(f"by{row}"), _items(fields.one(f"cuts{row}"))
        if starts and not name:
            raise InputError(f"Group {row + 1} has bands but no column. Choose one.")
        by += [name] * bool(name)
        if starts:
            cuts[name] = [_typed(start, name in numeric) for start in starts]
    given = {key: fields.one(key) for key in ("of", "outcome", "event")} | {
        "by": by,
        "cuts": cuts,
        "predictors": fields.every("predictors") + _items(fields.one("terms")),
    }
    analysis = fields.one("analysis")
    keys = SHAPES[analysis].model_fields if analysis in SHAPES else ()
    asked = {key: given[key] for key in keys if given[key]}
    return {"table": table, "analysis": analysis, **asked, "where": [*_filters(fields, numeric)]}


def _filters(fields: Fields, numeric: set[str]) -> Iterator[dict[str, Any]]:
    for row in range(MAX_FILTERS):
        column, op, text = (fields.one(f"{key}{row}") for key in ("column", "op", "value"))
        text = text.strip()
        if column and op in MISSING_TESTS:
            yield {"column": column, "op": op}
        elif column and text:
            values = [
                _typed(v, column in numeric) for v in (_items(text) if op in SETS else [text])
            ]
            yield {"column": column, "op": op, "value": values if op in SETS else values[0]}
        elif column or text:
            # Dropping it would answer for other people than the researcher meant.
            raise InputError(f"Filter {row + 1} needs a column and a value. Give both, or neither.")


def _items(text: str) -> list[str]:
    """
    >>> _items('North, "South, coast",')
    ['North', 'South, coast']
    """
    row = next(csv.reader([" ".join(text.splitlines())], skipinitialspace=True), [])
    return [item.strip() for item in row if item.strip()]


def _typed(text: str, numeric: bool) -> Value:
    """As in a request's file, so that both ways of asking give the same certificate."""
    for number in (int, float) if numeric else ():
        with suppress(ValueError):
            return number(text)
    return text
