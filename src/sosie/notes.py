"""What a run tells its user: what was left out, pooled or assumed."""

from typing import Self


class Note(str):
    """A sentence for the user. Code reads its `code` and `column`, and never its words.

    >>> note = Note("left_out", "Left out 'name'.", "name")
    >>> note, note.code, note.column
    ("Left out 'name'.", 'left_out', 'name')
    """

    code: str
    column: str | None

    def __new__(cls, code: str, text: str, column: str | None = None) -> Self:
        note = super().__new__(cls, text)
        note.code, note.column = code, column
        return note

    def __reduce__(self) -> tuple[type[Self], tuple[str, str, str | None]]:
        return type(self), (self.code, str(self), self.column)
