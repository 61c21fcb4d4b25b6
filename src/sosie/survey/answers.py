"""Answers as arrays, and the step from true ones to reports."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from sosie.arrays import Bools, Ints
from sosie.survey.questions import Survey

NO_ANSWER = -1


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
