"""A researcher's request: data and never code. Its shape is checked before any table is read."""

import datetime
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from sosie.stats.formulas import MAX_TERMS
from sosie.validation import OpenTomlTable, TomlTable, key_error, one_of

MAX_FILTERS, MAX_BY, MAX_VALUES, MAX_TEXT = 10, 3, 100, 200
"""The filters and grouping columns of a request, the values in a list and the characters in a text.
They are judgements: enough for a paper's analyses, and little enough for a steward to read."""
MAX_PREDICTORS = MAX_TERMS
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
    """`cuts` gives, for a column in `by`, the values at which its next band starts.

    `event_value` counts as the event, and `reference` gives a predictor's reference level.
    """

    table: str
    analysis: str
    of: str = ""
    by: Sequence[str] = ()
    cuts: Mapping[str, Sequence[Value]] = field(default_factory=dict)
    outcome: str = ""
    event: str = ""
    event_value: Value | None = None
    predictors: Sequence[str] = ()
    reference: Mapping[str, Value] = field(default_factory=dict)
    where: tuple[Filter, ...] = ()

    @property
    def is_model(self) -> bool:
        return bool(self.outcome)

    def to_dict(self) -> dict[str, Any]:
        """What `parse_request` reads back to the same request."""
        given = vars(self) | {"where": [each.to_dict() for each in self.where]}
        return {key: value for key, value in given.items() if value or value == 0}

    def describe(self) -> str:
        if self.is_model:
            outcome = f"{self.outcome} until {self.event}" if self.event else self.outcome
            if self.event_value is not None:
                outcome += f" == {self.event_value!r}"
            kind = "Cox" if self.analysis == "survival" else self.analysis
            what = f"A {kind} model of {outcome} on {', '.join(self.predictors)}"
            for name, level in self.reference.items():
                what += f", with {level!r} as the reference for {name}"
        else:
            what = f"A summary of {self.of}" if self.of else "A count of people"
            if self.by:
                what += f" by {' and '.join(self.by)}"
            for name, cuts in self.cuts.items():
                what += f", with {name} cut at {', '.join(map(str, cuts))}"
        where = f", where {' and '.join(map(str, self.where))}" if self.where else ""
        return f"{what}, in {self.table}{where}."


def _line(text: str) -> str:
    if not 0 < len(text) <= MAX_TEXT or re.search(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", text):
        raise ValueError
    return text


def _value(given: object) -> Value:
    if isinstance(given, bool):
        return str(given).lower()
    if isinstance(given, datetime.date):
        return given.isoformat()
    if isinstance(given, int | float) and abs(given) < 1e18:
        return given
    return _line(given if isinstance(given, str) else "")


_TEXT = f"a text of 1 to {MAX_TEXT} characters, on one line"
_VALUE = f"a number below 10^18, a date, or {_TEXT}"
_Text = Annotated[str, AfterValidator(_line), Field(description=_TEXT)]
_Value = Annotated[Value, BeforeValidator(_value), Field(description=_VALUE)]
_Names = Annotated[
    list[_Text], BeforeValidator(lambda given: [given] if isinstance(given, str) else given)
]
_Starts = Annotated[
    list[_Value],
    BeforeValidator(lambda given: list(given) if isinstance(given, tuple) else given),
    Field(min_length=1, max_length=MAX_VALUES),
]


class _CountKeys(TomlTable):
    by: _Names = Field([], max_length=MAX_BY, description=f"a list of at most {MAX_BY} columns")
    cuts: Mapping[str, _Starts] = Field(
        {}, description=f"like {{ age = [40, 60] }}, with 1 to {MAX_VALUES} values each"
    )


class _SummaryKeys(_CountKeys):
    of: _Text


class _LinearKeys(TomlTable):
    outcome: _Text
    predictors: _Names = Field(
        min_length=1,
        max_length=MAX_PREDICTORS,
        description=f"a list of at least one column and at most {MAX_PREDICTORS}",
    )
    reference: Mapping[_Text, _Value] = Field(
        {}, max_length=MAX_PREDICTORS, description='like { region = "North" }'
    )


class _LogisticKeys(_LinearKeys):
    event_value: _Value | None = Field(None, description=_VALUE)


class _SurvivalKeys(_LogisticKeys):
    event: _Text = ""


_KEYS: dict[str, type[TomlTable]] = {
    "table": _CountKeys,
    "summary": _SummaryKeys,
    "linear": _LinearKeys,
    "logistic": _LogisticKeys,
    "survival": _SurvivalKeys,
}
"""The keys of each analysis, besides `table`, `analysis` and `where`."""


class _RequestKeys(OpenTomlTable):
    table: _Text
    analysis: Annotated[str, one_of(_KEYS)]
    where: list[Any] = Field(
        [],
        max_length=MAX_FILTERS,
        description=f'at most {MAX_FILTERS} filters: [{{ column = "age", op = ">", value = 30 }}]',
    )


class _FilterKeys(TomlTable):
    column: _Text
    op: Annotated[str, one_of((*COMPARISONS, "=", *SETS, *MISSING_TESTS))]
    value: Any = None


class _Compared(TomlTable):
    value: _Value


class _Among(TomlTable):
    value: list[_Value] = Field(
        max_length=MAX_VALUES, description=f"a list of at most {MAX_VALUES}, each {_VALUE}"
    )


def parse_request(content: object) -> Request:
    head = _RequestKeys.read(content, "The request")
    where = f"The {head.analysis} request"
    keys = dict(_KEYS[head.analysis].read(head.rest, where))
    keys |= {key: list(dict.fromkeys(keys[key])) for key in keys.keys() & {"by", "predictors"}}
    if cuts := keys.get("cuts"):
        if not cuts.keys() <= set(keys["by"]):
            raise key_error(where, "cuts", "names a column that is not in 'by'. Add it there.")
        keys["cuts"] = {name: cuts[name] for name in keys["by"] if name in cuts}
    if keys.get("event") == "" and not keys["outcome"].startswith("Surv("):
        raise key_error(where, "event", "is missing. Give the column that says who had the event.")
    filters = (_filter(each, f"Filter {i} of the request") for i, each in enumerate(head.where, 1))
    return Request(head.table, head.analysis, where=tuple(filters), **keys)


def _filter(table: object, where: str) -> Filter:
    keys = _FilterKeys.read(table, where)
    op = "==" if keys.op == "=" else keys.op
    given = {} if keys.value is None else {"value": keys.value}
    if op in MISSING_TESTS:
        return Filter(keys.column, op, ())
    values = _Among.read(given, where).value if op in SETS else [_Compared.read(given, where).value]
    return Filter(keys.column, op, tuple(values))
