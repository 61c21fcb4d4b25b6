"""What the server asks of a worker, and what it gets back, which holds no real row."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from sosie.errors import Question
from sosie.notes import Change, Note
from sosie.options import AuditOptions, FileOptions, Options, RiskOptions

Command = Literal["inspect", "synthesize", "audit", "risk"]
OPTIONS: dict[Command, type[Options]] = {
    "synthesize": FileOptions,
    "audit": AuditOptions,
    "risk": RiskOptions,
}
SCHEMA, READY = "schema.toml", "ready"
Entry = tuple[str, ...]
"""The way to an entry of the schema, as in `("tables", "visits", "columns", "status")`."""


def column_entry(table: str | None, name: str) -> Entry:
    """In this table alone or, without one, wherever the column is."""
    return ("tables", table, "columns", name) if table else ("columns", name)


@dataclass(frozen=True)
class Proof:
    """A guarantee that holds. `unit` is what it protects, as in "per row"."""

    epsilon: float
    unit: str
    promises_little: bool


@dataclass(frozen=True)
class Request:
    """One command. `files` has the `real` tables and, for an audit, `synthetic` and `holdout`.

    `schema` has the keys of a schema file, `read` the fields of `ReadOptions`, and `options` the
    other arguments of the command's function. `proof` is that of the audited table, if the
    workbench made that itself.
    """

    command: Command
    files: Mapping[str, tuple[Path, ...]]
    schema: Mapping[str, Any] = field(default_factory=dict)
    read: Mapping[str, Any] = field(default_factory=dict)
    options: Mapping[str, Any] = field(default_factory=dict)
    proof: Proof | None = None

    def entry(self, entry: Entry) -> Mapping[str, Any]:
        found = self.schema
        for step in entry:
            found = found.get(step, {})
        return found

    def said_of(self, table: str | None, name: str) -> dict[str, Any]:
        """The corrections that hold for a column."""
        return {**self.entry(column_entry(None, name)), **self.entry(column_entry(table, name))}

    def corrected(self, entry: Entry, keys: Mapping[str, object]) -> "Request":
        """With these keys set in the entry. None removes a key.

        >>> first = Request("inspect", {}).corrected(("columns", "age"), {"role": "drop"})
        >>> first.schema, first.corrected(("columns", "age"), {"role": None}).schema
        ({'columns': {'age': {'role': 'drop'}}}, {})
        """
        return replace(self, schema=_with(self.schema, entry, keys))

    def apart(self, name: str, tables: Sequence[str]) -> "Request":
        """The same, but what is said of a name in every table is said in each of these instead."""
        request, everywhere = self, column_entry(None, name)
        for table in tables:
            request = request.corrected(column_entry(table, name), self.said_of(table, name))
        return request.corrected(
            everywhere, dict.fromkeys(self.entry(everywhere) if tables else ())
        )

    def undoes(self, other: "Request") -> bool:
        """Whether it only takes corrections of the other back."""
        theirs = list(_leaves(other.schema))
        return self.read == other.read and all(
            leaf in theirs or leaf[2:] in theirs for leaf in _leaves(self.schema)
        )


def _with(part: Mapping[str, Any], entry: Entry, keys: Mapping[str, object]) -> dict[str, Any]:
    changes = {entry[0]: _with(part.get(entry[0], {}), entry[1:], keys)} if entry else keys
    return {key: value for key, value in {**part, **changes}.items() if value not in (None, {})}


def _leaves(part: Mapping[str, Any]) -> Iterator[tuple[object, ...]]:
    """Each value, after the way to it."""
    for key, value in part.items():
        rests = _leaves(value) if isinstance(value, Mapping) else [(value,)]
        yield from ((key, *rest) for rest in rests)


@dataclass(frozen=True)
class Stage:
    """Progress, as the pipeline reports it."""

    stage: str
    done: int
    total: int


@dataclass(frozen=True)
class Failure:
    """Why there is no result.

    Where the files can be read but not understood, `tables` and `columns` name what they hold,
    so that a correction can be made. Each column comes after its table, if there are several.
    A refusal that rests on noisy counts has spent `epsilon`.
    """

    text: str
    question: Question | None = None
    tables: tuple[str, ...] = ()
    columns: tuple[tuple[str | None, str], ...] = ()
    is_refusal: bool = True
    epsilon: float = 0


CANCELLED = Failure("The run was cancelled. Nothing of it was kept.", is_refusal=False)


@dataclass(frozen=True)
class Chart:
    """The shares of a column's values, none of fewer than ten people."""

    bars: tuple[tuple[str, float], ...]
    is_ordered: bool


@dataclass(frozen=True)
class ColumnView:
    """One column as it was understood. `fault` is set if a run would refuse it."""

    name: str
    table: str | None
    kind: str
    role: str
    missing: str
    remark: str
    fault: Note | None
    has_parts: bool
    chart: Chart | None


@dataclass(frozen=True)
class Menus:
    """What an analysis can be made of. Each maps a piece of a formula to its name in the menu."""

    outcomes: Mapping[str, str]
    times: Mapping[str, str]
    events: Mapping[str, str]
    predictors: Mapping[str, str]


@dataclass(frozen=True)
class Overview:
    """A table as it was understood, and what its forms can offer.

    `tables` is empty for a single one. `named_keys` are the columns that a run with epsilon would
    take for a key by their names, the likeliest first, `repeated` those by which several rows of
    a single table were taken for one person, and `known` those that an outsider seems able to know.
    """

    columns: tuple[ColumnView, ...]
    tables: tuple[str, ...]
    size: str
    is_linked: bool
    notes: tuple[Note, ...]
    rules: tuple[str, ...]
    kinds: tuple[str, ...]
    roles: tuple[str, ...]
    menus: Menus
    named_keys: tuple[str, ...]
    repeated: tuple[str, ...]
    known: tuple[str, ...]

    @property
    def questions(self) -> list[Question]:
        """One for each option, since its answer holds for every column."""
        asked = [c.fault.question for c in self.columns if c.fault and c.fault.question]
        return list({question.option: question for question in reversed(asked)}.values())


@dataclass(frozen=True)
class Suggestion:
    """A piece of advice, with its `change` if one click can take it.

    If that takes no new run, its outcome is `ready`, with its files in the subfolder `READY`.
    """

    text: str
    detail: str
    change: Change | None
    ready: "Outcome | None" = None


@dataclass(frozen=True)
class Outcome:
    """A finished run.

    `answer` and `details` are HTML from the report's own templates. `files` names what can be
    downloaded from the run's folder, by its kind, and `inputs` what `command` expects to find.
    `figures` are those that two runs are compared by.
    """

    answer: str
    verdict: str
    command: str
    inputs: tuple[str, ...]
    files: Mapping[str, str]
    figures: Mapping[str, str]
    details: str = ""
    notes: tuple[Note, ...] = ()
    suggestions: tuple[Suggestion, ...] = ()
    tables: tuple[Path, ...] = ()
    is_withheld: bool = False
    has_failed: bool = False
    proof: Proof | None = None


Reply = Overview | Outcome | Failure
