"""What a run tells its user: what was left out, pooled or assumed, and what to do next."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from sosie.errors import Question
from sosie.phrases import listed, quoted

MOST_ALIKE = 3
"""More notes of one kind than this are printed as one, which trades detail for a short screen."""
_IN_BRIEF = {
    "identifier": "Left out the identifiers {columns}.",
    "parts": "Read the cells of {columns} in several parts, such as a number or a word.",
    "case_merged": "Merged labels that differ only by case in {columns}.",
    "pooled": "Pooled labels too rare to show in {columns}.",
    "replaced": "Replaced values too rare to show in {columns}.",
    "filled": "Filled in the few missing values of {columns}.",
    "rounded": "Rounded the few values that were finer than the rest in {columns}.",
    "cut": "Cut the few most extreme values of {columns}.",
    "combination": "Left out combinations that only a few people have, for {count} columns.",
    "rule_broken": "Could not keep {count} of the rules in every row.",
}


class Note(str):
    """A sentence for the user. Code reads its `code` and `column`, and never its words.

    Where it speaks of the command line, `on_page` says the same to somebody who has menus. The
    note on one of several tables names it in `table`, and `holds` the columns that are its own.

    >>> note = Note("left_out", "Left out 'name'.", "name")
    >>> note, note.code, note.column
    ("Left out 'name'.", 'left_out', 'name')
    """

    code: str
    kind: str
    """Notes of one kind may be printed as one. It is the code, unless that covers several."""
    column: str | None
    question: Question | None
    on_page: str | None
    table: str = ""
    holds: tuple[str, ...] = ()

    def __new__(
        cls,
        code: str,
        text: str,
        column: str | None = None,
        question: Question | None = None,
        on_page: str | None = None,
    ) -> Self:
        note = super().__new__(cls, text)
        note.code, note.column, note.question, note.on_page = code, column, question, on_page
        note.kind = code
        return note

    def __reduce__(self) -> tuple[type[Self], tuple[str, str], dict[str, Any]]:
        return type(self), (self.code, str(self)), vars(self)


def in_brief(notes: Iterable[str]) -> list[str]:
    """The notes to print. Many of one kind share a line, which names their columns by table.

    >>> in_brief(Note("cut", f"Cut the few largest values of {n!r}.", n) for n in "ab")
    ["Cut the few most extreme values of 'a', 'b'."]
    """
    every = [note if isinstance(note, Note) else Note("", note) for note in notes]
    of_kind, lines, has_more = defaultdict[str, list[Note]](list), list[str](), False
    for note in every:
        of_kind[note.kind].append(note)
    for note in every:
        alike = of_kind[note.kind]
        # Nearly every measure has its ends cut, so those notes always share a line.
        is_usual = note.kind == "cut"
        if note.kind not in _IN_BRIEF or len(alike) <= (1 if is_usual else MOST_ALIKE):
            lines.append(note)
        elif note is alike[0]:
            columns = _by_table([other.column or "" for other in alike], every)
            lines.append(_IN_BRIEF[note.kind].format(columns=columns, count=len(alike)))
            has_more |= not is_usual
    return lines + ["To read each of these notes in full, add --json FILE."] * has_more


def _by_table(columns: Sequence[str], notes: Sequence[Note]) -> str:
    tables = [note for note in notes if note.table]
    found: dict[str, dict[str, None]] = {note.table: {} for note in tables}
    holders = defaultdict(list)
    for note in tables:
        for name in dict.fromkeys(note.holds):
            holders[name].append(note.table)
    for name in columns:
        table = listed(holders[name], "or")
        found.setdefault(table, {})[name.removeprefix(f"{table}: ")] = None
    named = ((table, quoted([*own])) for table, own in found.items() if own)
    return "; ".join(f"{own} ({table})" if table else own for table, own in named)


@dataclass(frozen=True)
class Change:
    """How the next run differs. `text` says so without speaking of the command line.

    It sets these `options`, adds the formula `keep`, and sets these keys of the schema's `columns`.
    """

    text: str
    options: Mapping[str, object] = field(default_factory=dict)
    keep: str | None = None
    columns: Mapping[str, Mapping[str, object]] = field(default_factory=dict)


class Advice(str):
    """A sentence of advice that a program can follow, by making its `change`."""

    change: Change

    def __new__(cls, text: str, change: Change) -> Self:
        advice = super().__new__(cls, text)
        advice.change = change
        return advice

    def __reduce__(self) -> tuple[type[Self], tuple[str, Change]]:
        return type(self), (str(self), self.change)
