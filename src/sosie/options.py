"""The choices that users make. They live apart so that `--help` need not load NumPy."""

from enum import StrEnum
from numbers import Integral
from typing import TypeVar

from sosie.errors import InputError

Choice = TypeVar("Choice", bound=StrEnum)


class Method(StrEnum):
    AVATAR = "avatar"
    CLASSIC = "classic"
    TREES = "trees"


class Context(StrEnum):
    """Who receives a table: anyone, a party under contract, or colleagues."""

    OPEN = "open"
    PARTNER = "partner"
    INTERNAL = "internal"


def choose(kind: type[Choice], name: str) -> Choice:
    try:
        return kind(str(name).lower())
    except ValueError:
        what = kind.__name__.lower()
        raise InputError(f"There is no {what} {name!r}. Choose {', '.join(kind)}.") from None


def whole_number(name: str, value: object, least: int) -> None:
    """Refuse anything but None or a whole number of at least `least`."""
    if value is None:
        return
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} is {value!r}. Give a whole number of at least {least}.")
