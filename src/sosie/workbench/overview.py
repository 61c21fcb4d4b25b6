"""Inspect a table in a worker, and keep of it what a page may show."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from sosie.api.inspection import inspect
from sosie.errors import InputError
from sosie.fidelity.display_bins import bin_for_display
from sosie.fidelity.distributions import describe
from sosie.report.inspection import FAULTS, Description
from sosie.report.rules import in_sentences
from sosie.report.wording import count
from sosie.stats.formulas import parse_formula, spell_name
from sosie.stats.levels import is_categorical
from sosie.synthesis.private.header import named_keys
from sosie.table import Column, Kind, Source, Table
from sosie.table.columns.choices import KINDS, Choice, Role, read_choices
from sosie.table.linked.inputs import Given, several_tables
from sosie.table.linked.profiles import with_counts
from sosie.uniqueness.known import every_column, suggest
from sosie.workbench.inputs import Inputs
from sosie.workbench.messages import SCHEMA, Chart, ColumnView, Failure, Menus, Overview

_ANY = Column("any\0", Kind.NUMBER)
"""Stands for the rest of a formula, while one piece is tried."""


def read(inputs: Inputs) -> Overview | Failure:
    real, lenient = inputs.given("real"), replace(inputs.read, lenient=True)
    several = several_tables(real, lenient)
    try:
        found = inspect(real, **inputs.options)
    except InputError as error:
        names = (
            () if error.question else _names(several.items() or [(None, Given.of(real, lenient))])
        )
        return Failure(error.on_page or str(error), error.question, tuple(several), names)
    source, said = found.source, read_choices(SCHEMA).columns
    tables = source.one_row_per_person(source.table, np.random.default_rng(0))
    charts = {
        (name, column.name): _chart(people, j)
        for name, people, _ in tables
        for j, column in enumerate(people.columns)
    }
    is_linked = not source.table.is_flat
    return Overview(
        columns=tuple(_view(c, source, charts.get((c.table, c.name))) for c in found.columns),
        tables=tuple(several),
        size=f"{count(source.table.rows)} people",
        is_linked=is_linked,
        notes=tuple(note for note in found.notes if note.code != "role"),
        rules=tuple(in_sentences(found.rules)),
        kinds=tuple(map(str, KINDS)),
        roles=tuple(map(str, Role)),
        menus=_menus(with_counts(source.table.study, 0)),
        named_keys=tuple(named_keys({c.name: said.get(c.name, Choice()) for c in found.columns})),
        repeated=() if several else source.repeated_by,
        known=() if is_linked else _known(source),
    )


def _names(tables: Iterable[tuple[str | None, Given]]) -> tuple[tuple[str | None, str], ...]:
    """Of the columns of those tables that can be read."""
    names: list[tuple[str | None, str]] = []
    for name, table in tables:
        with suppress(InputError):
            names += ((name, r.column.name) for r in table.read(read_choices(SCHEMA)).readings)
    return tuple(names)


def _view(column: Description, source: Source, chart: Chart | None) -> ColumnView:
    faults = (note for note in source.notes if note.code in FAULTS and note.column == column.name)
    return ColumnView(
        column.name,
        column.table,
        str(column.kind),
        str(column.role),
        column.gaps,
        column.remark,
        next(faults, None),
        bool(column.parts) or column.whole,
        chart,
    )


def _chart(people: Table, j: int) -> Chart | None:
    column, values = people.columns[j], people.values[j]
    if np.isnan(values).all():
        return None
    cells = bin_for_display(column, values, values[:0])
    bars = describe(column, cells, values, values).bars
    shown = tuple(
        (bar.label, bar.real) for bar in bars if bar.real and bar.label != cells.names[-1]
    )
    return Chart(shown, cells.ordered) if shown else None


def _known(source: Source) -> tuple[str, ...]:
    with suppress(InputError):
        return tuple(suggest(every_column(source), source))
    return ()


def _menus(people: Table) -> Menus:
    """Whatever the parser of formulas takes in each place."""
    outcomes, times, events, predictors = {}, {}, {}, {}
    rest = spell_name(_ANY.name)
    for j, column in enumerate(people.columns):
        name = spell_name(column.name)
        # The name of an option may be a label of few people.
        if column.is_option or np.isnan(people.values[j]).all():
            continue
        if _parses(f"{rest} ~ {name}", column):
            predictors[name] = column.name
        if _parses(f"{name} ~ {rest}", column):
            outcomes[name] = column.name
        if is_categorical(people, j):
            for piece, label in _events(people, j):
                if _parses(f"{piece} ~ {rest}", column):
                    events[piece] = label
                    outcomes |= {} if name in outcomes else {piece: label}
        if name not in events and _parses(f"log({name}) ~ {rest}", column):
            times[name] = column.name
    return Menus(outcomes, times, events, predictors)


def _events(people: Table, j: int) -> Iterator[tuple[str, str]]:
    """A column of zeros and ones as it is, or else each of its values that a chart would name."""
    column, values = people.columns[j], people.values[j]
    name = spell_name(column.name)
    if not column.is_label and np.isin(values[~np.isnan(values)], (0, 1)).all():
        yield name, column.name
        return
    for value in bin_for_display(column, values, values[:0]).names[:-2]:
        quote = "'" if '"' in value else '"'
        literal = f"{quote}{value}{quote}" if column.is_label else value
        yield f"{name} == {literal}", f"{column.name} is {value}"


def _parses(formula: str, column: Column) -> bool:
    with suppress(InputError):
        return bool(parse_formula(formula, [column, _ANY]))
    return False
