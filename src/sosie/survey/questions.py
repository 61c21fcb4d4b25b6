"""A survey, its questions, and the answers to them as arrays."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from enum import StrEnum

import numpy as np
from numpy.typing import ArrayLike

from sosie.arrays import Bools, Floats, Ints
from sosie.errors import InputError
from sosie.survey.designs import Binary, Design, Wave, YesNo

SEPARATOR = "|"
"""Joins the labels of a choice report."""


class QuestionKind(StrEnum):
    YES_NO = "yes_no"
    CHOICE = "choice"
    COUNT = "count"
    NUMBER = "number"


@dataclass(frozen=True)
class Grid:
    low: Decimal
    step: Decimal
    points: int

    @property
    def decimals(self) -> int:
        return max(0, *(-int(x.normalize().as_tuple().exponent) for x in (self.low, self.step)))

    def at(self, positions: ArrayLike) -> Floats:
        return float(self.low) + float(self.step) * np.asarray(positions)

    def spell(self, position: int) -> str:
        return f"{self.low + self.step * position:.{self.decimals}f}"


@dataclass(frozen=True)
class Question:
    """`answers` spells the possible truths: no and yes, the choices, or the points of `grid`."""

    name: str
    text: str
    kind: QuestionKind
    answers: tuple[str, ...]
    design: Design
    grid: Grid | None = None

    @property
    def arm_column(self) -> str:
        return f"{self.name}.arm"

    @property
    def binaries(self) -> tuple[Binary, ...]:
        """The design of a yes/no question in each of its arms; nothing for other kinds."""
        return self.design.arms if isinstance(self.design, YesNo) else ()

    def report_labels(self) -> tuple[str, ...]:
        """The spelling of each report of a count or number; the answers, for other kinds."""
        if self.grid is None or not isinstance(self.design, Wave):
            return self.answers
        return tuple(self.grid.spell(r - self.design.reach) for r in range(self.design.reports))


@dataclass(frozen=True)
class Survey:
    """`language` is that of the questions, if the file says."""

    title: str
    questions: tuple[Question, ...]
    language: str | None = None

    @property
    def epsilon(self) -> float:
        """For a person who answers everything."""
        return sum(question.design.epsilon for question in self.questions)

    def question(self, name: str) -> Question:
        for question in self.questions:
            if question.name.casefold() == name.strip().casefold():
                return question
        names = ", ".join(question.name for question in self.questions)
        raise InputError(f"The survey has no question {name!r}. It has {names}.")


NO_ANSWER = -1
"""The code of a skipped question. Those of answers and reports start at 0."""


@dataclass(frozen=True, eq=False)
class Answers:
    """By question, one entry per person, coded as its design does; `NO_ANSWER` fills the rest.

    The reports to a choice question have one row of labels per person.
    """

    codes: Mapping[str, Ints] = field(repr=False)

    @property
    def people(self) -> int:
        return len(next(iter(self.codes.values())))

    def answered(self, name: str) -> Bools:
        codes = self.codes[name]
        return (codes if codes.ndim == 1 else codes[:, 0]) != NO_ANSWER

    def given(self, name: str) -> Ints:
        """The codes of those who answered."""
        answered = self.answered(name)
        return self.codes[name] if answered.all() else self.codes[name][answered]

    def take(self, rows: Ints | Bools) -> "Answers":
        return Answers({name: codes[rows] for name, codes in self.codes.items()})


def randomise(survey: Survey, truths: Answers, rng: np.random.Generator) -> Answers:
    reports = {}
    for question in survey.questions:
        drawn = question.design.draw(np.maximum(truths.codes[question.name], 0), rng)
        drawn[~truths.answered(question.name)] = NO_ANSWER
        reports[question.name] = drawn
    return Answers(reports)
