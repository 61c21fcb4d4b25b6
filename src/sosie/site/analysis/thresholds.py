"""The figures that the output checks go by. `checks.toml` explains each, and gives its default."""

import tomllib
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from importlib.resources import files
from typing import Any

from sosie.disclosure.floors import FEW_PEOPLE
from sosie.errors import InputError

DEFAULT_CHECKS = files(__package__).joinpath("checks.toml").read_text(encoding="utf-8")


@dataclass(frozen=True)
class Thresholds:
    min_people: int
    max_two_largest: float
    min_rest: float
    min_freedom: int
    max_leverage: float
    max_influence: float

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def read_thresholds(given: Mapping[str, Any]) -> Thresholds:
    """A key that is absent keeps its default."""
    values = tomllib.loads(DEFAULT_CHECKS)
    if given.get("version", 1) != values["version"]:
        raise InputError("The checks file is of a newer version. Upgrade sosie.")
    del values["version"]
    for key in given.keys() - {"version"}:
        if key not in values:
            raise InputError(f"The checks have no key {key!r}. Use {', '.join(values)}.")
        value, is_count = given[key], isinstance(values[key], int)
        if is_count and not (type(value) is int and value >= FEW_PEOPLE):
            raise InputError(
                f"In the checks, {key!r} must be a whole number, {FEW_PEOPLE} or more."
            )
        if not is_count and not (type(value) in (int, float) and 0 < value <= 1):
            raise InputError(f"In the checks, {key!r} must be a share above 0 and at most 1.")
        values[key] = value
    return Thresholds(**values)
