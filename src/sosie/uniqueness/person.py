"""Score one described person. No message quotes a value, or tells whether the sample has it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime

import numpy as np

from sosie.arrays import Floats
from sosie.disclosure.floors import FLOORS
from sosie.errors import InputError
from sosie.options import Model
from sosie.stats.levels import row_keys
from sosie.table.columns.schema import Column, Kind, Table
from sosie.uniqueness.models import score
from sosie.uniqueness.scores import Scores

QUICK_FROM = 10_000


@dataclass(frozen=True)
class Chances:
    """One over `correctness` counts the person's group, so for 2 to 9 people it is given as 1/2."""

    uniqueness: float
    correctness: float


def describe(people: Table, given: Mapping[str, object]) -> Table:
    """The person as a table of one row, in the codes of `people`."""
    pairs = zip(people.columns, people.values, strict=True)
    coded = [_code(column, held, given[column.name]) for column, held in pairs]
    return Table(tuple(column for column, _ in coded), np.array([[value] for _, value in coded]))


def score_person(
    model: Model,
    people: Table,
    scores: Scores,
    person: Table,
    population: int,
    rng: np.random.Generator,
    weights: Floats | None = None,
) -> Chances:
    rows = np.flatnonzero(row_keys(people.values) == row_keys(person.values))
    if not len(rows):
        joined = Table(person.columns, np.hstack([people.values, person.values]))
        quick = people.rows > QUICK_FROM
        weights = None if weights is None else np.append(weights, weights.mean())
        size = max(population, joined.rows)
        scores = score(model, joined, size, rng, quick=quick, weights=weights)
    row = rows[0] if len(rows) else -1
    uniqueness, correctness = float(scores.uniqueness[row]), float(scores.correctness[row])
    if len(rows) > 1 and correctness > 1 / FLOORS.show:
        return Chances(0.0, 0.5)
    return Chances(round(uniqueness, 3), round(correctness, 3))


def _code(column: Column, held: Floats, value: object) -> tuple[Column, float]:
    is_missing = value is None or (isinstance(value, float) and math.isnan(value))
    text = "" if is_missing else str(value).strip()
    if not text:
        return replace(column, has_missing=True), math.nan
    if column.is_label:
        return _code_label(column, text)
    if column.kind is Kind.DATE:
        try:
            return column, datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp()
        except ValueError:
            raise InputError(f"Write the person's {column.name!r} as YYYY-MM-DD.") from None
    try:
        # A comma before three digits may mark thousands or decimals, so it is refused.
        number = float(text if len(text.rpartition(",")[2]) == 3 else text.replace(",", "."))
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise InputError(f"Write the person's {column.name!r} as a plain number, such as 1250.5.")
    # A table may keep its decimals in single precision.
    near = held[np.isclose(held, number, 1e-7 * (column.kind is Kind.NUMBER), 0)]
    return column, float(near[np.argmin(abs(near - number))]) if len(near) else number


def _code_label(column: Column, text: str) -> tuple[Column, float]:
    if text in column.labels:
        return column, column.labels.index(text)
    folded = [label.strip().casefold() for label in column.labels]
    if text.casefold() in folded:
        return column, folded.index(text.casefold())
    return replace(column, labels=(*column.labels, text)), len(folded)
