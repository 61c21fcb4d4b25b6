"""The result of a request, and what the steward is told about it."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sosie.arrays import Bools, Ints
from sosie.terminal import aligned

DIGITS = 6
VERSION = 1


@dataclass(frozen=True)
class Analysis:
    """`result` is what the researcher gets once it is approved; `flags` are for the steward."""

    result: dict[str, Any]
    flags: tuple[str, ...]


@dataclass(frozen=True)
class Grouping:
    """The groups of people that a result tells something about.

    `cell` is each person's group, or -1. `shown[cell]` is false where it was suppressed.
    """

    cell: Ints = field(repr=False)
    shown: tuple[bool, ...]

    def among(self, people: Bools) -> "Grouping":
        return Grouping(np.where(people, self.cell, -1), self.shown)


def rounded(value: float) -> float:
    return float(f"{value:.{DIGITS}g}")


def same_result(one: Any, other: Any) -> bool:
    """Equal but for a last digit, which another processor may round the other way."""
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(same_result(one[k], other[k]) for k in one)
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(same_result, one, other))
    if isinstance(one, float) and isinstance(other, float):
        return math.isclose(one, other, rel_tol=10.0 ** (1 - DIGITS), abs_tol=1e-12)
    return bool(one == other)


def result_table(result: dict[str, Any]) -> list[list[str]]:
    """A header and rows of text; nothing for a result that was withheld."""
    if "withheld" in result:
        return []
    if "coefficients" in result:
        keys = ["value", "se", "low", "high"]
        rows = [[name, *(f"{b[k]:g}" for k in keys)] for name, b in result["coefficients"].items()]
        return [["term", "coefficient", "standard error", "95% from", "to"], *rows]
    keys = ["people", *(["mean", "sd", "q1", "median", "q3"] if "of" in result else [])]
    rows = [
        [*cell["levels"], *("-" if cell[k] is None else f"{cell[k]:.10g}" for k in keys)]
        for cell in result["cells"]
    ]
    return [[*result["by"], *keys], *rows]


def result_lines(result: dict[str, Any]) -> list[str]:
    if not (rows := result_table(result)):
        return [result["withheld"]]
    lines = aligned(rows)
    if "coefficients" in result:
        return [*lines, f"{result['people']:,} people; {result['scale']}."]
    if any(cell["suppressed"] for cell in result["cells"]):
        lines.append("A row of dashes is suppressed.")
    return lines
