"""The errors that sosie raises on purpose. Their text never quotes a confidential value."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from importlib.util import find_spec


class SosieError(Exception):
    """Base of every deliberate error; `exit_code` is what the command line returns for it."""

    exit_code = 1


@dataclass(frozen=True)
class Question:
    """What a file does not tell. `answers` names each value that the reading `option` may get.

    If it is about one `table` among several, the option is a key of that table in the schema.
    """

    text: str
    option: str
    answers: Mapping[str, str]
    table: str | None = None


class InputError(SosieError, ValueError):
    """The input is refused. The message is one line: the cause, then the way out.

    Where the way out is to answer a `question`, a page can ask it. Where it names an option of
    the command line, `on_page` says the same to somebody who has menus. A refusal that rests on
    noisy counts has spent `epsilon`.
    """

    exit_code = 2

    def __init__(
        self,
        *message: str,
        question: Question | None = None,
        on_page: str | None = None,
        epsilon: float = 0,
    ) -> None:
        super().__init__(*message)
        self.question, self.on_page, self.epsilon = question, on_page, epsilon

    def within(self, table: str) -> "InputError":
        """The same refusal, said of one table among several."""
        on_page = self.on_page and f"In {table}: {self.on_page}"
        return InputError(
            f"In {table}: {self}", question=self.question, on_page=on_page, epsilon=self.epsilon
        )


class KindError(InputError):
    """Cells do not fit their column's kind. `by_schema` ends the sentence with a second way out,
    which a caller that takes no schema file leaves off.
    """

    def __init__(self, refusal: str, by_schema: str) -> None:
        super().__init__(refusal, by_schema, on_page=f"{refusal}, or choose another kind for it.")
        self.refusal, self.by_schema = refusal, by_schema

    def __str__(self) -> str:
        return f"{self.refusal}{self.by_schema}."


class WithheldError(SosieError):
    """The work was done, but its result must not be released."""

    exit_code = 3


def did_you_mean(typed: str, names: Iterable[str], otherwise: str) -> str:
    """The sentence that offers the name nearest to a mistyped one, whatever its case.

    >>> did_you_mean("AGEE", ["age", "sex"], "Correct it."), did_you_mean("x", [], "Correct it.")
    ("Did you mean 'age'?", 'Correct it.')
    """
    folded = {name.casefold(): name for name in names}
    close = get_close_matches(typed.strip().casefold(), folded, 1, 0.7)
    return f"Did you mean {folded[close[0]]!r}?" if close else otherwise


LIBRARIES = {
    "cluster": ("distributed", "cryptography"),
    "pandas": ("pandas", "pyarrow"),
    "servers": ("fastapi", "uvicorn", "cryptography"),
    "stats-formats": ("pyreadstat", "rdata"),
}


def has_extra(extra: str) -> bool:
    return all(map(find_spec, LIBRARIES[extra]))


def require_extra(extra: str, job: str) -> None:
    if not has_extra(extra):
        raise InputError(
            f"{job} needs the extra {extra!r}. In the checkout of sosie, run: "
            f'pip install ".[{extra}]" (for a wheel, put its path in place of the dot).'
        )
