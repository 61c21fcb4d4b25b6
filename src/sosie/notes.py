"""What a run tells its user: what was left out, pooled or assumed, and what to do next."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from sosie.errors import Question


class Note(str):
    """A sentence for the user. Code reads its `code` and `column`, and never its words.

    Where it speaks of the command line, `on_page` says the same to somebody who has menus.

    >>> note = Note("left_out", "Left out 'name'.", "name")
    >>> note, note.code, note.column
    ("Left out 'name'.", 'left_out', 'name')
    """

    code: str
    column: str | None
    question: Question | None
    on_page: str | None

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
        return note

    def __reduce__(self) -> tuple[type[Self], tuple[Any, ...]]:
        return type(self), (self.code, str(self), self.column, self.question, self.on_page)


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
