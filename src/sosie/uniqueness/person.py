"""Read and score the one person whom `--person` describes.

No message quotes a value, or tells whether the sample has it.
"""

import math
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime

import numpy as np
import polars as pl

from sosie.arrays import Floats
from sosie.disclosure.floors import FLOORS
from sosie.errors import InputError
from sosie.phrases import quoted
from sosie.stats.levels import row_keys
from sosie.table import ReadOptions, Source
from sosie.table.columns.cells import distinct, gather
from sosie.table.columns.date_spelling import iso_spelling
from sosie.table.columns.form import ColumnForm
from sosie.table.columns.infer import infer
from sosie.table.columns.schema import Column, Kind, Table
from sosie.table.columns.typed import write_text
from sosie.uniqueness.chain import QUICK_ROWS
from sosie.uniqueness.known import find_name
from sosie.uniqueness.population_sample import PopulationSample
from sosie.uniqueness.scores import Scores

Person = str | Mapping[str, object]


@dataclass(frozen=True)
class PersonScores:
    """One over `correctness` counts the person's group, so for 2 to 9 people it is given as 1/2."""

    uniqueness: float
    correctness: float


def read_person(person: Person, names: Collection[str]) -> dict[str, object]:
    """Each column that is named, with its value.

    >>> read_person("Age=46, job=clerk, senior", ["age", "job"])
    {'age': '46', 'job': 'clerk, senior'}
    """
    pairs: list[Sequence[object]]
    if isinstance(person, str):
        pairs = [part.split("=", 1) for part in re.split(r",(?=[^,=]*=)", person.strip(", "))]
    else:
        pairs = [*person.items()]
    if not pairs or any(len(pair) != 2 for pair in pairs):
        raise InputError("Describe the person by column=value, such as --person age=46,sex=F.")
    given = {find_name(str(name), names): value for name, value in pairs}
    if len(given) < len(pairs):
        raise InputError("The person has two values for one column. Give each column once.")
    return given


def _in_parts(
    given: Mapping[str, object], source: Source, names: Collection[str]
) -> dict[str, object]:
    """The person's values, read as the table's cells were, for each of the simple columns."""
    forms = {r.column.name: r.form for whole in source.left_out for r in whole.simple}
    forms |= source.form.columns
    values = dict(given)
    for name, value in given.items():
        if forms[name].layout is None:
            continue
        text = pl.Series(["" if value is None or value != value else str(value)])
        (reading,) = infer([gather(name, *distinct(text), None)], ",", ReadOptions(like=forms))
        if any(reading.form.unread):
            raise InputError(f"Write the person's {name!r} as the table's usual cells are written.")
        for part in (part for part in reading.simple if part.column.name in names):
            plain = iso_spelling(part.column) if part.column.kind is Kind.DATE else None
            form = ColumnForm(pl.String(), plain)
            values[part.column.name] = write_text(part.column, part.values, form)[0]
    return values


def describe(people: Table, given: Mapping[str, object], source: Source) -> Table:
    """The person as a table of one row, in the codes of `people`."""
    given = _in_parts(given, source, people.names)
    if unmatched := sorted({*given} ^ {*people.names}):
        raise InputError(
            f"The person and the known columns differ by {quoted(unmatched)}. "
            "Give a value for each known column and no other, or drop --known."
        )
    pairs = zip(people.columns, people.values, strict=True)
    coded = [_code(column, held, given[column.name]) for column, held in pairs]
    return Table(tuple(column for column, _ in coded), np.array([[value] for _, value in coded]))


def score_person(
    sample: PopulationSample, scores: Scores, person: Table, rng: np.random.Generator
) -> PersonScores:
    """The `scores` of a row with the same values, or else those of a fit with the person added."""
    people, weights = sample.people, sample.weights
    rows = np.flatnonzero(row_keys(people.values) == row_keys(person.values))
    if not len(rows):
        joined = Table(person.columns, np.hstack([people.values, person.values]))
        weights = None if weights is None else np.append(weights, weights.mean())
        wider = PopulationSample(sample.model, joined, max(sample.population, joined.rows), weights)
        scores = wider.scores(rng, quick=people.rows > QUICK_ROWS)
    row = rows[0] if len(rows) else -1
    uniqueness, correctness = float(scores.uniqueness[row]), float(scores.correctness[row])
    if len(rows) > 1 and correctness > 1 / FLOORS.show:
        return PersonScores(0.0, 0.5)
    return PersonScores(round(uniqueness, 3), round(correctness, 3))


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
