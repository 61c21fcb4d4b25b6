"""Check the keys of a schema, survey, request or checks file, and word what is wrong with them.

Importing this loads pydantic, so a module that every command loads imports it late.
"""

import reprlib
from collections.abc import Iterable, Mapping
from typing import Any, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from sosie.errors import InputError, did_you_mean


class TomlTable(BaseModel):
    """The keys of one TOML table. A field's description ends the sentence "The key must be"."""

    model_config = ConfigDict(strict=True, extra="forbid", frozen=True, defer_build=True)

    @classmethod
    def read(cls, content: object, where: str) -> Self:
        """`where` names the table at the start of a message."""
        if not isinstance(content, Mapping):
            keys = ", ".join(cls.model_fields)
            raise InputError(f"{where} must be a table of keys, such as {keys}.")
        try:
            # A dict from Python may have a tuple where TOML has a list.
            lists = {k: list(v) for k, v in content.items() if isinstance(v, tuple)}
            return cls.model_validate({**content, **lists})
        except ValidationError as failure:
            # A misspelt key is also a missing one, and the spelling is the cause.
            error = min(failure.errors(), key=lambda error: error["type"] != "extra_forbidden")
        key = str(error["loc"][0] if error["loc"] else error["input"])[:40]
        if key not in cls.model_fields:
            known = [*getattr(content, "taken", ()), *cls.model_fields]
            advice = did_you_mean(key, known, f"Use {', '.join(known)}.")
            problem = f"is unknown or does not apply here. {advice}"
        elif error["type"] == "missing":
            problem = f"is missing. Give {cls.model_fields[key].description}."
        else:
            problem = (
                f"must be {cls.model_fields[key].description}. It is {reprlib.repr(content[key])}."
            )
        raise key_error(where, key, problem)


class OpenTomlTable(TomlTable):
    """Some keys of a table, which decide what keys the `rest` of it may have."""

    model_config = ConfigDict(extra="allow")
    _taken: tuple[str, ...] = ()

    @classmethod
    def read(cls, content: object, where: str) -> Self:
        head = super().read(content, where)
        head._taken = (*getattr(content, "taken", ()), *cls.model_fields)
        return head

    @property
    def rest(self) -> dict[str, Any]:
        return _Rest(self.model_extra or {}, self._taken)


class _Rest(dict[str, Any]):
    """What is left of a table. The keys already `taken` are kept to suggest for a misspelt one."""

    def __init__(self, left: dict[str, Any], taken: tuple[str, ...]) -> None:
        super().__init__(left)
        self.taken = taken


class _Versioned(OpenTomlTable):
    version: int = Field(1, ge=1, description="a whole number, such as 1")


def check_version(content: object, where: str, newest: int) -> dict[str, Any]:
    """The other keys. They come second, as a newer file may have some that are unknown here."""
    head = _Versioned.read(content, where)
    if head.version > newest:
        raise InputError(
            f"{where} has version {head.version}, but this sosie stops at {newest}. Upgrade sosie."
        )
    return head.rest


def key_error(where: str, key: str, problem: str) -> InputError:
    return InputError(f"{where}: the key {key!r} {problem}")


def one_of(words: Iterable[str]) -> Any:
    """The annotation of a text that is one of `words`, in any case."""
    known = tuple(words)

    def find(word: str | None) -> str | None:
        return None if word is None else known[known.index(word.strip().lower())]

    field = Field(description="one of " + ", ".join(f'"{word}"' for word in known))
    field.metadata.append(AfterValidator(find))
    return field
