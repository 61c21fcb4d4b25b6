"""The thresholds of a site's output checks, which the steward sets in `checks.toml`."""

import tomllib
from collections.abc import Mapping
from importlib.resources import files
from typing import Annotated, Any

from pydantic import Field

from sosie.disclosure.floors import FLOORS
from sosie.validation import TomlTable, check_version

DEFAULT_CHECKS = files(__package__).joinpath("checks.toml").read_text(encoding="utf-8")
_DEFAULTS = tomllib.loads(DEFAULT_CHECKS)
VERSION = _DEFAULTS.pop("version")

_People = Annotated[
    int, Field(ge=FLOORS.show, description=f"a whole number, {FLOORS.show} or more")
]
_Share = Annotated[int | float, Field(gt=0, le=1, description="a share above 0 and at most 1")]


class Thresholds(TomlTable):
    """`checks.toml` explains each, and gives its default."""

    min_people: _People
    max_two_largest: _Share
    min_rest: _Share
    min_freedom: _People
    max_leverage: _Share
    max_influence: _Share
    budget: Annotated[int | float, Field(gt=0, le=1e6, description="a number above 0, up to 10^6")]


def read_thresholds(given: Mapping[str, Any]) -> Thresholds:
    """A key that is absent keeps its default."""
    keys = _DEFAULTS | check_version(given, "The checks file", VERSION)
    return Thresholds.read(keys, "The checks file")
