"""What the server asks of a worker, and what it gets back. No real row comes back."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from sosie.errors import Question
from sosie.notes import Change, Note

Command = Literal["inspect", "synthesize", "audit", "risk"]
SCHEMA = "schema.toml"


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

    def corrected(self, part: str, name: str, keys: Mapping[str, object]) -> "Request":
        """With these keys set for one of the schema's `columns` or `tables`. None removes a key.

        >>> first = Request("inspect", {}).corrected("columns", "age", {"role": "drop"})
        >>> first.schema, first.corrected("columns", "age", {"role": None}).schema
        ({'columns': {'age': {'role': 'drop'}}}, {})
        """
        entries = dict(self.schema.get(part, {}))
        entries[name] = {
            k: v for k, v in {**entries.get(name, {}), **keys}.items() if v is not None
        }
        schema = {**self.schema, part: {name: entry for name, entry in entries.items() if entry}}
        return replace(self, schema={key: value for key, value in schema.items() if value != {}})

    def undoes(self, other: "Request") -> bool:
        """Whether it only takes corrections of the other back."""
        return self.read == other.read and all(
            entry.items() <= other.schema.get(part, {}).get(name, {}).items()
            for part in ("columns", "tables")
            for name, entry in self.schema.get(part, {}).items()
        )


@dataclass(frozen=True)
class Step:
    """Progress, as the pipeline reports it."""

    stage: str
    done: int
    total: int


@dataclass(frozen=True)
class Failure:
    """Why there is no result.

    Where the files can be read but not understood, `tables` and `columns` name what they hold,
    so that a correction can be made.
    """

    text: str
    question: Question | None = None
    tables: tuple[str, ...] = ()
    columns: tuple[str, ...] = ()
    is_refusal: bool = True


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
class Reading:
    """A table as it was understood, and what its forms can offer.

    `tables` is empty for a single one. `named_keys` are the columns that a run with epsilon would
    take for a key by their names, the likeliest first, and `known` those that
    an outsider seems able to know.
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
    known: tuple[str, ...]

    @property
    def questions(self) -> list[Question]:
        """One for each option, since its answer holds for every column."""
        asked = [c.fault.question for c in self.columns if c.fault and c.fault.question]
        return list({question.option: question for question in reversed(asked)}.values())


@dataclass(frozen=True)
class Offer:
    """A piece of advice, with its `change` if one click can take it."""

    text: str
    detail: str
    change: Change | None


@dataclass(frozen=True)
class Outcome:
    """A finished run.

    `answer` and `details` are HTML from the report's own templates,
    and `style` is that report's style sheet.

    `files` names what can be downloaded from the run's folder, by its kind, and `inputs` what
    `command` expects to find. `figures` are those that two runs are compared by.
    """

    answer: str
    verdict: str
    command: str
    inputs: tuple[str, ...]
    files: Mapping[str, str]
    figures: Mapping[str, str]
    details: str = ""
    style: str = ""
    notes: tuple[Note, ...] = ()
    offers: tuple[Offer, ...] = ()
    tables: tuple[Path, ...] = ()
    is_withheld: bool = False
    has_failed: bool = False
    proof: Proof | None = None


Result = Reading | Outcome | Failure
