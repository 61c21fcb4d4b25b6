"""A request is data. Here its shape is checked, before any table is looked at."""

import datetime
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NoReturn

from sosie.errors import InputError

MAX_FILTERS = 10
MAX_BY = 3
MAX_PREDICTORS = 30
MAX_VALUES = 100
MAX_TEXT = 200
KEYS = {
    "table": ("by", "cuts"),
    "summary": ("of", "by", "cuts"),
    "linear": ("outcome", "predictors"),
    "logistic": ("outcome", "predictors"),
    "survival": ("outcome", "event", "predictors"),
}
"""The keys of each analysis, besides `table`, `analysis` and `where`."""
COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
SETS = ("in", "not in")
MISSING_TESTS = ("is missing", "is not missing")

Value = str | int | float


@dataclass(frozen=True)
class Filter:
    """Dates are ISO texts. A comparison has one value, and a test for missing values none."""

    column: str
    op: str
    values: tuple[Value, ...]

    def to_dict(self) -> dict[str, Any]:
        value = list(self.values) if self.op in SETS else next(iter(self.values), None)
        return {"column": self.column, "op": self.op} | ({} if value is None else {"value": value})

    def __str__(self) -> str:
        return f"{self.column} {self.op} {', '.join(map(repr, self.values))}".rstrip()


@dataclass(frozen=True)
class Request:
    """`cuts` gives, for a column in `by`, the values at which its next band starts."""

    table: str
    analysis: str
    where: tuple[Filter, ...] = ()
    by: tuple[str, ...] = ()
    cuts: Mapping[str, tuple[Value, ...]] = field(default_factory=dict)
    of: str = ""
    outcome: str = ""
    event: str = ""
    predictors: tuple[str, ...] = ()

    @property
    def is_model(self) -> bool:
        return bool(self.outcome)

    def to_dict(self) -> dict[str, Any]:
        """What `parse_request` reads back to the same request."""
        given = {
            "table": self.table,
            "analysis": self.analysis,
            "of": self.of,
            "by": list(self.by),
            "cuts": {name: list(cuts) for name, cuts in self.cuts.items()},
            "outcome": self.outcome,
            "event": self.event,
            "predictors": list(self.predictors),
            "where": [each.to_dict() for each in self.where],
        }
        return {key: value for key, value in given.items() if value}

    def describe(self) -> str:
        if self.is_model:
            outcome = f"{self.outcome} until {self.event}" if self.event else self.outcome
            kind = "Cox" if self.analysis == "survival" else self.analysis
            what = f"A {kind} model of {outcome} on {', '.join(self.predictors)}"
        else:
            what = f"A summary of {self.of}" if self.of else "A count of people"
            if self.by:
                what += f" by {' and '.join(self.by)}"
            for name, cuts in self.cuts.items():
                what += f", with {name} cut at {', '.join(map(str, cuts))}"
        where = f", where {' and '.join(map(str, self.where))}" if self.where else ""
        return f"{what}, in {self.table}{where}."


def parse_request(content: Mapping[str, Any]) -> Request:
    if not isinstance(content, Mapping):
        raise InputError("A request must be a table of keys, such as `table` and `analysis`.")
    table, analysis = (_text(key, content.get(key)) for key in ("table", "analysis"))
    if (analysis := analysis.strip().lower()) not in KEYS:
        _refuse("analysis", f"one of {', '.join(KEYS)}")
    allowed = ("table", "analysis", "where", *KEYS[analysis])
    if unknown := [str(key) for key in content if key not in allowed]:
        raise InputError(
            f"A {analysis} request has no key {unknown[0][:40]!r}. Use {', '.join(allowed)}."
        )
    where = tuple(map(_filter, _list("where", content.get("where", []), MAX_FILTERS)))
    if "by" in allowed:
        by = _names("by", content.get("by", []), MAX_BY)
        of = _text("of", _only("of", content.get("of"))) if analysis == "summary" else ""
        return Request(table, analysis, where, by, _cuts(content.get("cuts", {}), by), of)
    outcome, event = content.get("outcome"), content.get("event", "")
    if analysis == "survival" and isinstance(outcome, list) and len(outcome) == 2 and not event:
        outcome, event = outcome
    outcome = _text("outcome", outcome)
    if event != "" or (analysis == "survival" and not outcome.startswith("Surv(")):
        event = _text("event", event)
    if not (predictors := _names("predictors", content.get("predictors"), MAX_PREDICTORS)):
        _refuse("predictors", "a list of at least one column")
    return Request(table, analysis, where, outcome=outcome, event=event, predictors=predictors)


def _refuse(key: str, expected: str) -> NoReturn:
    raise InputError(f"In the request, {key!r} must be {expected}.")


def _text(key: str, value: object) -> str:
    if not isinstance(value, str) or not 0 < len(value) <= MAX_TEXT or any(map(_is_control, value)):
        _refuse(key, f"a text of 1 to {MAX_TEXT} characters, on one line")
    return value


def _is_control(character: str) -> bool:
    return character < " " or "\x7f" <= character <= "\x9f" or "\ud800" <= character <= "\udfff"


def _list(key: str, value: object, most: int) -> list[Any]:
    if not isinstance(value, list | tuple) or len(value) > most:
        _refuse(key, f"a list of at most {most} items")
    return list(value)


def _only(key: str, value: object) -> object:
    return next(iter(_list(key, value, 1)), None) if isinstance(value, list) else value


def _names(key: str, value: object, most: int) -> tuple[str, ...]:
    names = _list(key, [value] if isinstance(value, str) else value, most)
    return tuple(dict.fromkeys(_text(key, name) for name in names))


def _value(key: str, value: object) -> Value:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, datetime.date):
        return value.isoformat()
    if isinstance(value, int | float):
        return value if abs(value) < 1e18 and math.isfinite(value) else _refuse(key, "below 10^18")
    return _text(key, value)


def _filter(given: object) -> Filter:
    if not isinstance(given, Mapping) or not given.keys() <= {"column", "op", "value"}:
        _refuse("where", 'a list like [{ column = "age", op = ">=", value = 30 }]')
    column, op = _text("column", given.get("column")), _text("op", given.get("op")).strip().lower()
    op = "==" if op == "=" else op
    if op in MISSING_TESTS:
        return Filter(column, op, ())
    if op not in (*COMPARISONS, *SETS):
        _refuse("op", f"one of {', '.join((*COMPARISONS, *SETS, *MISSING_TESTS))}")
    values = _list("value", given.get("value"), MAX_VALUES) if op in SETS else [given.get("value")]
    return Filter(column, op, tuple(_value("value", value) for value in values))


def _cuts(given: object, by: tuple[str, ...]) -> dict[str, tuple[Value, ...]]:
    if not isinstance(given, Mapping) or not given.keys() <= set(by):
        _refuse("cuts", "like { age = [40, 60] }, for columns in 'by'")
    cuts = {
        name: tuple(_value("cuts", cut) for cut in _list("cuts", given[name], MAX_VALUES))
        for name in by
        if name in given
    }
    if not all(cuts.values()):
        _refuse("cuts", "a list of at least one value for each column")
    return cuts
