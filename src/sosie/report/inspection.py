"""The result of `sosie inspect`: each column's kind and role, as text, JSON and a schema file.

No value is shown.
"""

import datetime
import html
import os
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import tomli_w

from sosie.arrays import Bools
from sosie.disclosure.floors import FLOORS
from sosie.disclosure.small_counts import public_count
from sosie.notes import Note
from sosie.outputs import Output, check_outputs, write_outputs
from sosie.report.result import Result
from sosie.report.rules import in_sentences
from sosie.rules import Rule
from sosie.table.columns.choices import Choice, Choices, Role, version_for
from sosie.table.columns.composite.parts import is_missing
from sosie.table.columns.composite.ticks import Ticks
from sosie.table.columns.date_spelling import DateSpelling
from sosie.table.columns.form import ColumnForm
from sosie.table.columns.schema import Kind
from sosie.table.source import Source
from sosie.terminal import aligned, printable

FAULTS = ("unreadable", "not_as_declared")
"""The codes of notes on what any other command would refuse."""
_INTRODUCTION = """\
# A schema for sosie. Edit it, and give it back with --schema.
# Remove any line or column to leave that matter to sosie.
version = {version}

# Rules that the synthetic rows obey. Add or remove lines; without this key, they are discovered.
rules = [
"""
_LEGEND = """\
]

# kind:   "number", "whole number", "date", "list of options", or "label" for cells as they are
# parts:  false to keep cells whole, and to read words among numbers or dates as missing values
# role:   "keep", "drop", "invent" for made-up identifiers, or "survey weight"
# person: true if rows that share a value are one person, false if they are not
# time:   true if it orders a person's rows, false if it does not
# end:    true if no row of the person is later than it, false if some may be
# weight: from 0.01 to 100, how much the column counts in choosing neighbours (1 if absent)
"""
_DATE_CODES = {"Y": "YYYY", "y": "YY", "m": "MM", "B": "Month", "d": "DD", "a": "Day", "A": "Day"}
_DATE_CODES |= {"H": "hh", "I": "hh", "M": "mm", "S": "ss", "f": ".s", "p": "AM", "P": "am"}


@dataclass(frozen=True)
class Description:
    """`reason` says why the column is not kept; `repeats`, that it shows a person twice.

    `cells` says how it was understood where its kind does not, and `parts` names its other parts.
    """

    name: str
    kind: Kind
    role: Role
    gaps: str
    reason: str
    person: bool | None
    repeats: bool
    weight: float
    cells: str
    parts: tuple[str, ...]
    whole: bool
    table: str | None = None
    time: bool = False
    end: bool = False

    @property
    def remark(self) -> str:
        parts = f"other parts: {', '.join(self.parts)}" if self.parts else ""
        said = [self.reason, self.cells, parts, "people repeat" * self.repeats]
        return "; ".join(
            filter(None, [*said, "the time" * self.time, "the end of follow-up" * self.end])
        )


def describe(
    people: Source, not_persons: Sequence[str], whole: Sequence[str]
) -> tuple[Description, ...]:
    """Missing values are counted on one row per person."""
    read = defaultdict(list)
    for column, values in zip(people.table.columns, people.table.values, strict=True):
        read[column.owner].append((column, values))
    for part in (part for reading in people.left_out for part in reading.simple):
        read[part.column.owner].append((part.column, part.values[people.positions]))
    person = dict.fromkeys(not_persons, False) | dict.fromkeys(people.persons, True)
    forms = {r.column.name: r.form for r in people.left_out} | {**people.form.columns}
    faults = {note.column: note.removesuffix(".") for note in people.notes if note.code in FAULTS}
    suggested = (n.column for n in people.notes if n.code == "survey_weight_suggested")
    weights = dict.fromkeys(suggested, 'looks like a survey weight: set role = "survey weight"')
    parts = [c for c in people.schema.columns if c.part_of]
    return tuple(
        Description(
            column.name,
            _declared_as(read[column.name][0][0].kind, forms[column.name]),
            people.roles[column.name],
            _share(is_missing(read[column.name], forms[column.name])),
            column.reason,
            person.get(column.name),
            column.name in people.repeated,
            column.weight,
            faults.get(column.name) or weights.get(column.name) or _cells(forms[column.name]),
            tuple(part.name for part in parts if part.part_of == column.name),
            column.name in whole,
        )
        for column in people.schema.columns
        if not column.part_of
    )


def _declared_as(kind: Kind, form: ColumnForm) -> Kind:
    return Kind.OPTIONS if form.layout and isinstance(form.layout.shape, Ticks) else kind


def _cells(form: ColumnForm) -> str:
    if form.layout:
        return form.layout.meaning
    if not isinstance(form.spelling, DateSpelling):
        return ""
    shown = re.sub(r"%[-.36]*(.)", lambda code: _DATE_CODES.get(code[1], ""), form.spelling.pattern)
    return f"written {shown}" + ", around midnight" * bool(form.spelling.first_hour)


def schema_text(columns: Sequence[Description], rules: Sequence[Rule], choices: Choices) -> str:
    lines = [f"    {_quoted(rule.text)},  # {printable(rule.meaning)}\n" for rule in rules]
    entries = []
    for name in dict.fromkeys(column.name for column in columns):
        # An entry holds for the column of that name in every table, so they must agree.
        alike = [column for column in columns if column.name == name]
        keys, *others = (_keys(column, choices.columns.get(name, Choice())) for column in alike)
        if all(other == keys for other in others):
            comment = "; ".join(filter(None, [f"Missing values: {alike[0].gaps}", alike[0].remark]))
            entries.append(f"\n# {printable(comment)}.\n{tomli_w.dumps({'columns': {name: keys}})}")
    said = {
        name: {k: v for k, v in asdict(own).items() if v} for name, own in choices.tables.items()
    }
    more = f"\n{tomli_w.dumps({'tables': said})}" if said else ""
    return "".join(
        [_INTRODUCTION.format(version=version_for(said)), *lines, _LEGEND, *entries, more]
    )


def _keys(column: Description, declared: Choice) -> dict[str, object]:
    keys: dict[str, object] = {"kind": str(column.kind), "role": str(column.role)}
    if column.whole:
        keys["parts"] = False
    if column.person is not None:
        keys["person"] = column.person
    if column.weight != 1:
        keys["weight"] = column.weight
    public = {"labels": declared.labels, "min": declared.min, "max": declared.max}
    keys |= {key: value for key, value in public.items() if value is not None}
    if (bound := keys.get("min", keys.get("max"))) is not None:
        fitting = [Kind.DATE] if isinstance(bound, datetime.date) else [Kind.NUMBER, Kind.WHOLE]
        if column.kind not in fitting:
            del keys["kind"]
    return keys | {name: True for name in ("time", "end") if getattr(column, name)}


def _quoted(text: str) -> str:
    return tomli_w.dumps({"x": text}).removeprefix("x = ").rstrip("\n")


def _share(missing: Bools) -> str:
    count, rows = int(missing.sum()), len(missing)
    if count in (0, rows):
        return "all" if count else "none"
    if min(count, rows - count) < FLOORS.show:
        return "a few" if count < FLOORS.show else "nearly all"
    return f"{min(max(public_count(count, rows) / rows, 0.01), 0.99):.0%}"


@dataclass(frozen=True, repr=False, eq=False)
class Inspection(Result):
    """How sosie understands a table. `refused` is true if people repeat and no column is kept."""

    columns: tuple[Description, ...]
    rules: tuple[Rule, ...]
    refused: bool
    notes: tuple[Note, ...]
    _inputs: tuple[Path, ...]
    _choices: Choices
    source: Source
    """The table as it was read, with its real rows."""

    def to_toml(self) -> str:
        """The file that `--schema` takes back."""
        return schema_text(self.columns, self.rules, self._choices)

    def save(self, path: str | os.PathLike[str]) -> None:
        check_outputs([Path(path)], self._inputs)
        write_outputs([Output(Path(path), self.to_toml().encode())])

    def to_dict(self) -> dict[str, Any]:
        return {
            "columns": [asdict(column) for column in self.columns],
            "rules": [{"text": rule.text, "meaning": rule.meaning} for rule in self.rules],
            "refused": self.refused,
        }

    def to_html(self) -> str:
        return f'<!doctype html><meta charset="utf-8"><pre>{html.escape(self.summary())}</pre>'

    def summary(self) -> str:
        rows = [["column", "kind", "role", "missing", ""]]
        rows += [
            [
                printable(f"{c.table}: {c.name}" if c.table else c.name),
                c.kind,
                c.role,
                c.gaps,
                printable(c.remark),
            ]
            for c in self.columns
        ]
        lines = aligned(rows)
        lines += ["", "Rules:" if self.rules else "No rules."]
        lines += [printable(f"  {sentence}") for sentence in in_sentences(self.rules)]
        lines += [note for note in self.notes if note.code in FAULTS and not note.column]
        if self.refused:
            lines.append(
                "People repeat, and every column is left out. If rows that agree in the marked "
                "columns are different people, set person = false for those columns in the schema."
            )
        return "\n".join(lines)
