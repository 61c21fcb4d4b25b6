"""Columns that a file or a frame stores with a type, and what R, SPSS, Stata and SAS add to them.

These programs store a date as a number, and an answer as a code that has a value label.
"""

from collections import Counter
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Literal

import numpy as np
import polars as pl

from sosie.arrays import Floats
from sosie.disclosure.floors import FLOORS
from sosie.errors import InputError
from sosie.notes import Note
from sosie.table.columns.date_spelling import microseconds
from sosie.table.columns.form import Labelling, Origin
from sosie.table.columns.precision import EXACT
from sosie.table.columns.schema import DAY, Kind
from sosie.table.files.missing_codes import Reasons

YEARS_1_TO_9999 = tuple(
    int(end.replace(microsecond=0, tzinfo=UTC).timestamp()) for end in (datetime.min, datetime.max)
)
"""The first and the last second of Python's calendar, counted from 1970."""

Timing = Literal["clock", "moment", "month", "date"]


@dataclass(frozen=True, eq=False, repr=False)
class Variable:
    """A column as it is stored. `reasons` tells why its missing values are missing."""

    name: str
    series: pl.Series
    labelling: Labelling = field(default_factory=Labelling)
    reasons: Reasons | None = None
    notes: tuple[Note, ...] = ()


@dataclass(frozen=True, eq=False, repr=False)
class TypedTable:
    variables: list[Variable]
    origin: Origin = field(default_factory=lambda: Origin("polars", {}))


def as_times(name: str, seconds: Floats, timing: Timing, *, raw: bool) -> pl.Series:
    """Seconds since 1970, or on a clock since midnight, as dates or times. A month is text.

    A clock that leaves the day makes the column one of durations, and a date outside the calendar
    is refused. With `raw`, only that cell becomes a number, or is missing.
    """
    first, last = (0, np.nextafter(DAY, 0)) if timing == "clock" else YEARS_1_TO_9999
    outside = (seconds < first) | (seconds > last)
    moments = microseconds(np.where(outside, np.nan, seconds)).cast(pl.Datetime("us"))
    if timing == "clock":
        if raw:
            numbers = pl.Series(seconds, nan_to_null=True).cast(pl.String).str.strip_suffix(".0")
            return moments.cast(pl.Time).cast(pl.String).fill_null(numbers)
        if outside.any():
            return microseconds(seconds).cast(pl.Duration("us"))
        return moments.cast(pl.Time)
    if outside.any() and not raw:
        raise InputError(
            f"Column {name!r} has a date format, but values outside the years 1 to 9999. "
            "Correct its format, or make them missing."
        )
    if timing == "month":
        return moments.dt.strftime("%Y-%m")
    return moments if timing == "moment" else moments.dt.date()


def whole_if_possible(series: pl.Series) -> pl.Series:
    known = series.drop_nans().drop_nulls()
    is_whole = len(known) and ((known % 1 == 0) & (known.abs() < EXACT)).all()
    return series.cast(pl.Int64, strict=False) if is_whole else series


def with_value_labels(variable: Variable, kind: Kind | None) -> Variable:
    """Replace the codes by their labels, if they all have one or are declared to be labels.

    Only the labels of codes that the rows hold are kept.
    """
    series, labelling, labels = variable.series, variable.labelling, variable.labelling.labels
    unlabelled = replace(variable, labelling=replace(labelling, labels={}))
    if not labels or series.dtype.is_temporal():
        return unlabelled
    counts = dict(series.alias("code").drop_nulls().value_counts().sort("code").rows())
    counts.pop("", None)
    named = {code: labels[code].strip() for code in counts if labels.get(code, "").strip()}
    if not named:
        return unlabelled
    all_named = len(named) == len(counts) or series.dtype == pl.String
    if kind in (Kind.NUMBER, Kind.WHOLE, Kind.DATE) or not (all_named or kind):
        # A synthetic number can land on a rare code by chance, and must not bring its label.
        common = {code: text for code, text in named.items() if counts[code] >= FLOORS.show}
        note = Note(
            "partly_labelled",
            f"Column {variable.name!r} has labels for some of its values only, so it is read as "
            "numbers. If they are codes, label every value, or declare it a label where a schema "
            "is taken.",
            variable.name,
        )
        notes = () if kind else (note,)
        return replace(variable, labelling=replace(labelling, labels=common), notes=notes)
    texts = {code: named.get(code, str(code)) for code in counts}
    uses = Counter(texts.values())
    texts = {code: text if uses[text] == 1 else f"{text} ({code})" for code, text in texts.items()}
    order = pl.Enum(list(dict.fromkeys(texts.values())))
    series = series.replace_strict(texts, default=None, return_dtype=pl.String).cast(order)
    return replace(variable, series=series, labelling=replace(labelling, labels=texts))
