"""Sensitivity to lying: correct estimates for a lie that the user assumes, or bound its effect.

A false answer is randomised like a true one, so the reports cannot show it.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from sosie.arrays import Floats
from sosie.errors import InputError
from sosie.stats.intervals import Estimate, Measured
from sosie.survey.questions import Grid, Question, Survey

DEFAULT_LIARS = 0.1
"""A round figure to start a sensitivity analysis from, and no estimate."""
_ASSUMPTION = re.compile(r"\s*(\w+)\s*=\s*([-+]?\d{1,12}(?:[.,]\d{1,6})?)\s*(%?)\s*")


@dataclass(frozen=True)
class Assumption:
    """People enter `scale` times the truth, plus `shift`. For yes/no, that is about the share."""

    text: str
    scale: float = 1.0
    shift: float = 0.0

    def undo(self, stated: Measured, low: float, high: float) -> Measured:
        ends = (
            np.clip((x - self.shift) / self.scale, low, high)
            for x in (stated.value, stated.low, stated.high)
        )
        value, lower, upper = map(float, ends)
        return Measured(value, lower, upper, stated.se / self.scale)

    def undo_shares(self, grid: Grid, stated: Floats) -> Floats:
        """What would fall off the grid stays at its end."""
        positions = np.arange(grid.points + 1) - 0.5
        edges = self.scale * grid.at(positions[1:-1]) + self.shift
        below = np.interp(edges, grid.at(positions), np.r_[0, np.cumsum(stated)])
        return np.maximum(np.diff(np.r_[0, below, stated.sum()]), 0)


def read_assumptions(survey: Survey, texts: Iterable[str]) -> dict[str, Assumption]:
    """`age=-2`: people take 2 off. `income=-10%`: a tenth off; for yes/no, a tenth deny it."""
    found = {}
    for text in texts:
        if not (match := _ASSUMPTION.fullmatch(text)):
            raise InputError(f"Cannot read the assumption {text!r}. Write age=-2 or income=-10%.")
        question, amount = survey.question(match[1]), float(match[2].replace(",", "."))
        if question.name in found:
            raise InputError(f"There are two assumptions about {question.name!r}. Give one.")
        found[question.name] = _assumption(question, amount, bool(match[3]))
    return found


def _assumption(question: Question, amount: float, percent: bool) -> Assumption:
    direction = "less" if amount < 0 else "more"
    if question.grid and not percent:
        return Assumption(f"people enter {abs(amount):g} {direction} than the truth", shift=amount)
    if question.grid and amount > -100:
        return Assumption(
            f"people enter {abs(amount):g}% {direction} than the truth", 1 + amount / 100
        )
    if question.binaries and percent and -100 < amount <= 0:
        return Assumption(f"{-amount:g}% of those whose answer is yes enter no", 1 + amount / 100)
    raise InputError(
        f"That assumption does not fit {question.name!r}. A number takes an amount or a "
        "percentage, a yes/no question a negative percentage, and a choice none."
    )


def share_if_lying(question: Question, share: Measured, liars: float) -> Estimate:
    """The interval for everybody's share of yes, if up to `liars` always say no.

    Each of them may hide a yes, and also withholds the yes that chance would have forced. Where
    reports mostly say the opposite of the truth, their no passes for a yes, and `withheld` is
    negative.
    """
    arms = question.binaries
    withheld = sum(arm.slope * arm.floor for arm in arms) / sum(arm.slope**2 for arm in arms)
    low = max(0.0, share.low + liars * min(withheld, 0))
    return Estimate(share.value, low, min(1.0, share.high + liars * max(1 + withheld, 1)))
