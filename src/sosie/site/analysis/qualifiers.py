"""What qualifies the numbers of a column: limits such as `90+`, other words, and mixed units.

They are read once, when a table is added, so that a rerun does not depend on how cells are read.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
import polars as pl

from sosie.arrays import Floats, Ints
from sosie.disclosure.floors import FLOORS
from sosie.site.analysis.censored import Limit, read_limit
from sosie.stats.units import (
    Conversion,
    MixedUnitsError,
    find_conversion,
    has_unnamed_unit,
    units_of,
)
from sosie.table import Column, Kind, ReadOptions, Source, Table
from sosie.table.columns.cells import MISSING_WORDS
from sosie.table.columns.composite.parts import WORD
from sosie.table.columns.form import ColumnForm
from sosie.table.columns.numbers import NumberSpelling
from sosie.table.columns.options import DecimalMark
from sosie.table.columns.simple import zeros_notes
from sosie.table.files.read import read_input

NO_UNIT = "numbers without a unit"

Labels = tuple[tuple[str, ...], Ints]
"""Some texts, and each person's place among them or -1."""


@dataclass(frozen=True, eq=False, repr=False)
class Qualifiers:
    """`held` is each person's place in `limits`, or -1. Whoever has a limit has no number.

    `has_words` only if ten people have a word that is no limit. Several units were either brought
    into one `unit`, or are `rival_units` that cannot be.
    """

    limits: tuple[Limit, ...]
    held: Ints
    has_words: bool = False
    rival_units: tuple[str, ...] = ()
    unit: str = ""

    def each(self, end: Literal["low", "high", "number"], numbers: Floats) -> Floats:
        """The `numbers`, and this end of the limit for those who have one."""
        ends = np.array([*(getattr(limit, end) for limit in self.limits), np.nan])
        return np.where(self.held < 0, numbers, ends[self.held])

    def describe_limits(self) -> str:
        """Empty unless ten people have a limit, and with an example only if many have that."""
        holders = np.bincount(self.held[self.held >= 0], minlength=1)
        if holders.sum() < FLOORS.show:
            return ""
        is_common = holders.max() >= FLOORS.keep
        return "a limit" + f" such as {self.limits[holders.argmax()].text!r}" * bool(is_common)


@dataclass(frozen=True, eq=False)
class QualifiedTable(Table):
    """A table with the `qualifiers` of those of its columns that have more than plain numbers."""

    qualifiers: Mapping[str, Qualifiers] = field(default_factory=dict, repr=False)


def qualifiers_of(table: Table, name: str) -> Qualifiers | None:
    return table.qualifiers.get(name) if isinstance(table, QualifiedTable) else None


def ends(table: Table, j: int) -> tuple[Floats, Floats]:
    """The least and the most that each person's value can be."""
    values, found = table.values[j], qualifiers_of(table, table.names[j])
    return (found.each("low", values), found.each("high", values)) if found else (values, values)


def at_limits(table: Table, j: int) -> Floats:
    """The column's numbers, with `90+` as 90."""
    found = qualifiers_of(table, table.names[j])
    return found.each("number", table.values[j]) if found else table.values[j]


def qualified_source(
    source: Source, table: Table, given: object, read: ReadOptions
) -> QualifiedTable:
    """`table` holds columns of `source`, which was loaded from `given`.

    The reader drops a column's words if they are few. If a limit is among them, it is read again.
    """

    def as_written(name: str) -> Labels:
        options = replace(read, kinds={name: Kind.LABEL}, lenient=True)
        (own,) = (r for r in read_input(given, options).readings if r.column.name == name)
        return own.column.labels, _places(own.values[source.positions])

    return qualified(table, source.form.columns, as_written)


def qualified(
    table: Table,
    forms: Mapping[str, ColumnForm],
    as_written: Callable[[str], Labels] | None = None,
) -> QualifiedTable:
    """`forms` say how the columns were written, and `as_written` gives a column's own cells."""
    columns, values, qualifiers = list(table.columns), table.values.copy(), {}
    for j, column in enumerate(table.columns):
        if column.is_label or not (form := forms.get(column.name)):
            continue
        words = _part(table, column.name + WORD)
        if as_written and any(_limit(text, column, form) for text in form.unread):
            words = as_written(column.name)
        elif not words[0] and form.layout and form.layout.word:
            words = (form.layout.word,), np.zeros(table.rows, np.int64)
        values[j], found = _qualify(table, j, form, words)
        if found.limits or found.has_words or found.rival_units or found.unit:
            qualifiers[column.name] = found
        if found.unit:
            columns[j] = replace(column, kind=Kind.NUMBER, step=0.0)
    return QualifiedTable(tuple(columns), values, qualifiers)


def _qualify(table: Table, j: int, form: ColumnForm, words: Labels) -> tuple[Floats, Qualifiers]:
    column, values = table.columns[j], table.values[j].copy()
    texts, word = list(words[0]), np.where(np.isnan(values), words[1], -1)
    holder = units_of(table, column.name) or ""
    labels, unit = _part(table, holder)
    units = []
    for place, label in enumerate(labels):
        # Where limits are many and varied, the reader takes their sign for a unit.
        if not _limit(_signed(label, 1, form), column, form):
            units.append(label)
            continue
        own = (unit == place) & ~np.isnan(values)
        numbers, which = np.unique(values[own], return_inverse=True)
        word[own], values[own] = len(texts) + which, np.nan
        texts += [_signed(label, number, form) for number in numbers]
    rivals: tuple[str, ...] = ()
    try:
        conversion = find_conversion(units)
    except MixedUnitsError:
        conversion, rivals = None, tuple(units)
    if holder and not (conversion or rivals) and has_unnamed_unit(table, column.name, holder):
        rivals = *units, NO_UNIT
    if conversion:
        values = replace(conversion, holder=holder).apply(table, column.name)
        column = replace(column, kind=Kind.NUMBER)
    limits: list[Limit] = []
    places = np.full(len(texts) + 1, -1)
    for place in np.unique(word[word >= 0]).tolist():
        found = _limit(texts[place], column, form)
        if found and (limit := _converted(*found, conversion) if conversion else found[0]):
            places[place] = len(limits)
            limits.append(limit)
    is_word = np.array([*(text.lower() not in MISSING_WORDS for text in texts), False])
    has_words = bool(np.sum(is_word[word] & (places[word] < 0)) >= FLOORS.show)
    # "none" and "ND" are read as missing, but may mean zero.
    if zeros_notes(pl.Series([form.missing_word]), column.name):
        has_words |= bool(np.sum(np.isnan(values) & (places[word] < 0)) >= FLOORS.show)
    one = conversion.unit if conversion else ""
    return values, Qualifiers(tuple(limits), places[word], has_words, rivals, one)


def _converted(limit: Limit, unit: str, conversion: Conversion) -> Limit | None:
    """None if it has none of the column's units."""
    for label, scale, shift in conversion.steps:
        if label.casefold() == unit.casefold():
            numbers = limit.low, limit.high, limit.number
            return Limit(limit.text, *(number * scale + shift for number in numbers))
    return None


def _part(table: Table, name: str) -> Labels:
    if name not in table.names:
        return (), np.full(table.rows, -1)
    j = table.names.index(name)
    return table.columns[j].labels, _places(table.values[j])


def _places(codes: Floats) -> Ints:
    return np.nan_to_num(codes, nan=-1).astype(np.int64)


def _signed(sign: str, number: float, form: ColumnForm) -> str:
    digits = np.format_float_positional(number, trim="-").replace(".", _decimal(form))
    return sign + digits if sign.startswith(tuple("<>≤≥")) else f"{digits} {sign}"


def _limit(text: str, column: Column, form: ColumnForm) -> tuple[Limit, str] | None:
    if column.kind is Kind.DATE:
        return None
    return read_limit(text, _decimal(form), whole=column.kind is Kind.WHOLE)


def _decimal(form: ColumnForm) -> DecimalMark:
    return form.spelling.decimal if isinstance(form.spelling, NumberSpelling) else "."
