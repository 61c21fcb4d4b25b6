"""Estimate each question's true shares, mean and distribution, and their correlations."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from sosie.arrays import Ints
from sosie.disclosure.floors import FLOORS
from sosie.stats.intervals import Z95, Estimate, Measured
from sosie.survey.compliance import Compliance, measure_compliance, why_untestable
from sosie.survey.deconvolution import reconstruct
from sosie.survey.designs import Subset, Wave
from sosie.survey.lying import DEFAULT_LIARS, Assumption, share_if_lying
from sosie.survey.questions import Answers, Grid, Question, Survey
from sosie.survey.scores import correlate, report_scores, unbiased_scores
from sosie.survey.shares import estimate_shares

MAX_RANGES = 40
"""A judgement: the bars that a chart of the reports can show."""


@dataclass(frozen=True)
class QuestionEstimate:
    """`reported` is the share of the reports at each of `Question.report_labels()`.

    `if_lying` is the range of the share of yes if some always say no, and `assumed` the lie
    that the figures were corrected for. With too few `answers` there are no shares.
    """

    answers: int
    shares: dict[str, Measured]
    reported: dict[str, float]
    mean: Measured | None = None
    if_lying: Estimate | None = None
    assumed: str | None = None
    compliance: Compliance | None = None

    @property
    def is_refuted(self) -> bool:
        """`shares` and `if_lying` start from everybody following, which the test has rejected."""
        return bool(self.compliance and self.compliance.rejects)


@dataclass(frozen=True)
class Correlation:
    a: str
    b: str
    estimate: Estimate


@dataclass(frozen=True)
class Estimates:
    people: int
    questions: dict[str, QuestionEstimate]
    correlations: tuple[Correlation, ...]


def estimate_survey(
    survey: Survey,
    reports: Answers,
    rng: np.random.Generator,
    assumptions: Mapping[str, Assumption] | None = None,
    liars: float = DEFAULT_LIARS,
) -> Estimates:
    questions, spreads = {}, {}
    for question in survey.questions:
        given = reports.given(question.name)
        assumed = (assumptions or {}).get(question.name, Assumption(""))
        if len(given) < FLOORS.show:
            questions[question.name] = QuestionEstimate(len(given), {}, {})
        elif isinstance(question.design, Subset):
            questions[question.name] = _choice(question, question.design, given)
        elif isinstance(question.design, Wave) and question.grid:
            found = _number(question, question.design, question.grid, given, assumed, rng)
            questions[question.name], spreads[question.name] = found
        else:
            found = _yes_no(question, given, assumed, liars)
            questions[question.name], spreads[question.name] = found
    scores = {name: unbiased_scores(survey.question(name), reports.codes[name]) for name in spreads}
    correlations = [
        Correlation(a, b, r)
        for a, b in combinations(spreads, 2)
        if (r := correlate(scores[a], scores[b], (spreads[a], spreads[b])))
    ]
    return Estimates(reports.people, questions, tuple(correlations))


def with_compliance(
    survey: Survey, reports: Answers, found: Estimates, rng: np.random.Generator
) -> Estimates:
    """Add the test of compliance to each question whose arms allow one."""
    questions = dict(found.questions)
    for question in (q for q in survey.questions if not why_untestable(q)):
        counts = arm_counts(question, reports.given(question.name))
        if counts.sum(axis=1).min() >= FLOORS.show:
            tested = measure_compliance(question, counts, rng)
            questions[question.name] = replace(questions[question.name], compliance=tested)
    return replace(found, questions=questions)


def arm_counts(question: Question, given: Ints) -> Ints:
    """For each arm of a yes/no question, the reports of no and of yes."""
    return np.bincount(given, minlength=2 * len(question.binaries)).reshape(-1, 2)


def _reported(question: Question, counts: Ints) -> dict[str, float]:
    return dict(zip(question.report_labels(), (counts / counts.sum()).tolist(), strict=True))


def _choice(question: Question, design: Subset, given: Ints) -> QuestionEstimate:
    counts = np.bincount(given.ravel(), minlength=design.labels)
    found = estimate_shares([design], counts[None], np.array([len(given)]))
    shares = dict(zip(question.answers, found, strict=True))
    return QuestionEstimate(len(given), shares, _reported(question, counts))


def _yes_no(
    question: Question, given: Ints, assumed: Assumption, liars: float
) -> tuple[QuestionEstimate, float]:
    """Also the spread of the true answers, in the units of the stated ones."""
    counts = arm_counts(question, given)
    (stated,) = estimate_shares(question.binaries, counts[:, 1:], counts.sum(axis=1))
    yes = assumed.undo(stated, 0, 1)
    no = Measured(1 - yes.value, 1 - yes.high, 1 - yes.low, yes.se)
    if_lying = share_if_lying(question, yes, liars)
    reported = _reported(question, counts.sum(axis=0))
    found = QuestionEstimate(
        len(given), {"yes": yes, "no": no}, reported, None, if_lying, assumed.text or None
    )
    return found, assumed.scale * float(np.sqrt(yes.value * no.value))


def _number(
    question: Question,
    design: Wave,
    grid: Grid,
    given: Ints,
    assumed: Assumption,
    rng: np.random.Generator,
) -> tuple[QuestionEstimate, float]:
    """Also the spread of the stated answers, in steps of the grid."""
    counts, positions = np.bincount(given, minlength=design.reports), np.arange(grid.points)
    scores = grid.at(report_scores(question)[0][given])
    centre, se = float(scores.mean()), float(scores.std(ddof=1) / np.sqrt(len(given)))
    if np.ptp(given) == 0:
        # Equal reports show no spread, but the noise is there: take that of any report.
        se = float(grid.at(report_scores(question)[0]).std() / np.sqrt(len(given)))
    low, high = grid.at(positions[[0, -1]] * 1.0).tolist()
    # An estimate off the grid says that the mean is near its end, and not that it is certain.
    inside = min(max(centre, low), high)
    lower, upper = min(centre - Z95 * se, high - se), max(centre + Z95 * se, low + se)
    mean = assumed.undo(Measured(inside, lower, upper, se), low, high)
    stated, errors = reconstruct(design, counts, rng)
    values, errors = (assumed.undo_shares(grid, x) for x in (stated, errors))
    ends = np.clip([values, values - Z95 * errors, values + Z95 * errors], 0, 1)
    shares = dict(
        zip(question.answers, map(Measured, *ends.tolist(), errors.tolist()), strict=True)
    )
    variance = stated @ (positions - stated @ positions) ** 2
    found = QuestionEstimate(
        len(given), shares, _reported(question, counts), mean, None, assumed.text or None
    )
    return found, float(np.sqrt(variance))


@dataclass(frozen=True)
class Range:
    """From `low` to `high`, both included."""

    low: float
    high: float
    share: float


def reported_ranges(question: Question, found: QuestionEstimate) -> list[Range]:
    """Each holds ten reports or more: under uniform noise, a lone extreme report is a truth."""
    grid, design = question.grid, question.design
    if not (grid and isinstance(design, Wave) and found.reported):
        return []
    counts = np.round(np.array(list(found.reported.values())) * found.answers)
    below, width = np.r_[0, np.cumsum(counts)], -(-design.reports // MAX_RANGES)
    edges = [0]
    for edge in range(width, design.reports, width):
        if min(below[edge] - below[edges[-1]], below[-1] - below[edge]) >= FLOORS.show:
            edges.append(edge)
    edges.append(design.reports)
    lows = grid.at(np.array(edges[:-1]) - design.reach).round(grid.decimals)
    highs = grid.at(np.array(edges[1:]) - design.reach - 1).round(grid.decimals)
    shares = np.diff(below[edges]) / below[-1]
    return [Range(*row) for row in np.column_stack([lows, highs, shares]).tolist()]
