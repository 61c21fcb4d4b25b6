"""The choices that users make. They live apart so that `--help` need not load NumPy."""

import re
from collections.abc import Callable
from enum import StrEnum
from numbers import Integral
from typing import TypeVar

from sosie.errors import InputError

Choice = TypeVar("Choice", bound=StrEnum)
MAX_POPULATION = 10**11


class MethodName(StrEnum):
    AVATAR = "avatar"
    CLASSIC = "classic"
    TREES = "trees"


class Context(StrEnum):
    """Who receives a table: anyone, a party under contract, or colleagues."""

    OPEN = "open"
    PARTNER = "partner"
    INTERNAL = "internal"


class Model(StrEnum):
    CHAIN = "chain"
    COPULA = "copula"


def choose(kind: type[Choice], name: str) -> Choice:
    try:
        return kind(str(name).lower())
    except ValueError:
        what = kind.__name__.lower().removesuffix("name")
        raise InputError(f"There is no {what} {name!r}. Choose {', '.join(kind)}.") from None


def whole_number(name: str, value: object, least: int) -> None:
    """Refuse anything but None or a whole number of at least `least`."""
    if value is None:
        return
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} is {value!r}. Give a whole number of at least {least}.")


def read_population(given: object) -> int:
    """
    >>> {read_population(n) for n in ("5,000,000", "5 000 000", "5.000.000", "5e6", 5e6)}
    {5000000}
    """
    text = str(given).strip()
    if isinstance(given, str) and re.fullmatch(r"\d{1,3}([,.'\s]\d{3})+", text):
        text = re.sub(r"\D", "", text)
    try:
        size = float(text)
    except ValueError:
        size = 0.0
    if not (1 <= size <= MAX_POPULATION and size.is_integer()):
        raise InputError(
            f"The population is {given!r}. Give a whole number of people, such as 5,000,000 or 5e6."
        )
    return int(size)


Progress = Callable[[str, int, int], None]
"""Called with the name of a stage, the steps done and the steps in all."""


def silent(stage: str, done: int, total: int) -> None:
    """Show no progress."""
