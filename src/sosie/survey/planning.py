"""Sample size planning: the margins that a survey will give, and the people that it needs."""

import math
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from sosie.arrays import Floats
from sosie.stats.intervals import Z95
from sosie.survey.compliance import power, why_untestable
from sosie.survey.designs import Subset, Wave, YesNo
from sosie.survey.questions import Question, Survey
from sosie.survey.scores import report_scores


@dataclass(frozen=True)
class Precision:
    """Margins are half a 95% interval: `margin` with the planned people, `wanted` with `needed`.

    That of a share holds whatever the share. That of a mean, in the question's units, is for
    answers spread evenly over the range, and `at_worst` for answers split between its ends.
    `power` is that of the compliance test, where the question allows one.
    """

    margin: float
    at_worst: float
    wanted: float
    needed: int
    power: float | None


@dataclass(frozen=True)
class PairPrecision:
    """For a weak correlation, with half saying yes and numbers that peak mid-range."""

    a: str
    b: str
    margin: float
    needed: int


@dataclass(frozen=True)
class SurveyPlan:
    people: int
    precision: float
    questions: dict[str, Precision]
    correlations: tuple[PairPrecision, ...]

    @property
    def hardest(self) -> str:
        """The question that needs most people."""
        return max(self.questions, key=lambda name: self.questions[name].needed)

    @property
    def needed(self) -> int:
        """The people with whom every share and mean has the wanted precision."""
        return self.questions[self.hardest].needed


def plan_survey(survey: Survey, people: int, precision: float) -> SurveyPlan:
    """`precision` is the wanted margin; for a mean, as a share of the question's range."""
    questions = {q.name: _precision(q, people, precision) for q in survey.questions}
    inflations = {
        q.name: _inflation(q) for q in survey.questions if not isinstance(q.design, Subset)
    }
    pairs = tuple(
        PairPrecision(a, b, _margin(one * other, people), _needed(one * other, precision))
        for (a, one), (b, other) in combinations(inflations.items(), 2)
    )
    return SurveyPlan(people, precision, questions, pairs)


def _margin(variance: float, people: int) -> float:
    return Z95 * math.sqrt(variance / people)


def _needed(variance: float, margin: float) -> int:
    return math.ceil(variance * (Z95 / margin) ** 2)


def _precision(question: Question, people: int, wanted: float) -> Precision:
    if question.grid:
        step, points = float(question.grid.step), question.grid.points
        even, ends = np.full(points, 1 / points), np.r_[0.5, np.zeros(points - 2), 0.5]
        usual, worst = (step**2 * _score_variance(question, shares) for shares in (even, ends))
        wanted *= step * (points - 1)
    else:
        usual = worst = _share_variance(question)
    chance = None if why_untestable(question) else power(question, people)
    return Precision(
        _margin(usual, people), _margin(worst, people), wanted, _needed(usual, wanted), chance
    )


def _share_variance(question: Question) -> float:
    """For one person, at the share that is hardest to measure."""
    arms = (question.design,) if isinstance(question.design, Subset) else question.binaries
    floors, slopes = np.array([(arm.floor, arm.slope) for arm in arms]).T
    rates = floors + slopes * np.linspace(0, 1, 1001)[:, None]
    return float((slopes**2 * rates * (1 - rates)).mean(axis=1).max() / np.mean(slopes**2) ** 2)


def _inflation(question: Question) -> float:
    """How many times the variance of the scores is that of the true answers."""
    positions = np.arange(len(question.answers))
    peaked = np.minimum(positions, positions[::-1]) + 1.0
    peaked /= peaked.sum()
    return _score_variance(question, peaked) / _variance(positions.astype(float), peaked)


def _score_variance(question: Question, shares: Floats) -> float:
    design = question.design
    if isinstance(design, Wave):
        # Not through the design's table, which can have 75 million cells.
        near = np.convolve(shares, np.ones(design.window))
        chances = (design.outside + near * (design.inside - design.outside)) / design.total
    else:
        chances = shares @ YesNo(question.binaries).table()
    return _variance(report_scores(question)[0], chances / chances.sum())


def _variance(values: Floats, chances: Floats) -> float:
    return float(chances @ (values - chances @ values) ** 2)
