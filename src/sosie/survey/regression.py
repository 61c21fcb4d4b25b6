"""Logistic regression of the true answer to a yes/no question, of which only reports are seen.

A report's chance is a mixture of its chances under a true no and a true yes. The fit is by maximum
likelihood, or Bayesian with normal priors.
"""

from dataclasses import dataclass

import numpy as np

from sosie.arrays import Floats
from sosie.disclosure.floors import FLOORS
from sosie.errors import InputError
from sosie.options import Progress, silent
from sosie.stats.design import fit_coding, make_sample, reference_names
from sosie.stats.formulas import Formula, parse_formula, refuse, spell_name
from sosie.stats.hmc.sampler import PAIRS, Sampled, sample
from sosie.stats.hmc.target import Target
from sosie.stats.intervals import Z95, Measured
from sosie.stats.likelihoods import MAX_LOG_RISK
from sosie.stats.newton import Derivatives, Peak, is_singular, maximise
from sosie.stats.parallel import batches
from sosie.stats.regression import standard_basis
from sosie.survey.designs import YesNo
from sosie.survey.questions import NO_ANSWER, Question, Survey
from sosie.survey.tables import Collected
from sosie.table import Column, Kind, Table

MAX_ERROR = 50.0
"""In log odds per standard deviation. Past it, the likelihood is flat rather than peaked."""
STRETCHES = (3, 10, 100)
"""The multiples of a peak at which a higher one is sought, out to where the likelihood is level."""
PRIOR_SD = 2.5
"""On the intercept and the standardised coefficients: the scale of Gelman and others (2008)."""


@dataclass(frozen=True, eq=False, repr=False)
class ReportModel:
    """The distinct complete rows, of so many `people` each, with the chance of their report `if_no`
    is the truth, and `if_yes`. The `design` is standardised, and `basis @ b` is in own units.

    Methods take one set of coefficients in each row of `points`.
    """

    formula: Formula
    names: tuple[str, ...]
    references: dict[str, str]
    basis: Floats
    design: Floats
    if_no: Floats
    if_yes: Floats
    people: Floats

    @property
    def rows(self) -> int:
        return int(self.people.sum())

    def log_likelihood(self, points: Floats) -> Floats:
        total = np.zeros(len(points))
        for part in batches(len(self.people), PAIRS):
            e = self._odds(points, part)
            total += (
                np.log((self.if_yes[part] + self.if_no[part] * e) / (1 + e)) @ self.people[part]
            )
        return total

    def gradient(self, points: Floats) -> Floats:
        total = np.zeros(points.shape)
        for part in batches(len(self.people), PAIRS):
            scores = self._scores(self._odds(points, part), part)
            total += (scores * self.people[part]) @ self.design[part]
        return total

    def information(self, point: Floats) -> tuple[Floats, Floats]:
        """The observed information, and the outer product of the scores."""
        e, weighted = self._odds(point, slice(None)), self.design.T * self.people
        scores = self._scores(e, slice(None))
        observed = scores * (scores + (1 - e) / (1 + e))
        return (weighted * observed) @ self.design, (weighted * scores**2) @ self.design

    def _odds(self, points: Floats, part: slice) -> Floats:
        """The odds e of a true no. The report then has the chance (if_yes + if_no·e) / (1 + e)."""
        logs = -points @ self.design[part].T
        return np.exp(np.clip(logs, -MAX_LOG_RISK, MAX_LOG_RISK, out=logs), out=logs)

    def _scores(self, e: Floats, part: slice) -> Floats:
        if_no, if_yes = self.if_no[part], self.if_yes[part]
        return e * (if_yes - if_no) / ((if_yes + if_no * e) * (1 + e))


@dataclass(frozen=True)
class Regression:
    """`references` says what each coefficient of a label is compared with."""

    coefficients: dict[str, Measured]
    log_likelihood: float
    people: int
    references: dict[str, str]


@dataclass(frozen=True)
class BayesianRegression(Regression):
    """The coefficients are posterior summaries, and the log likelihood is at their means."""

    chains: Sampled


def prepare_model(survey: Survey, collected: Collected, text: str) -> ReportModel:
    """As in every model, the holders of a label that fewer than ten share count as incomplete."""
    question, formula = _read_formula(survey, collected.plain, text)
    codes = collected.answers.codes[question.name]
    plain = collected.plain.select([collected.plain.names.index(n) for n in formula.names[1:]])
    table = Table(
        (Column(question.name, Kind.WHOLE), *plain.columns),
        np.vstack([np.where(codes == NO_ANSWER, np.nan, codes % 2), plain.values]),
    )
    coding = fit_coding(formula, table)
    rows, complete = make_sample(coding, table)
    if complete.sum() < len(coding.names) + FLOORS.show:
        refuse(text, "has too few complete rows. Drop the columns with most missing values.")
    if len(set(coding.names)) < len(coding.names):
        refuse(text, "gives two coefficients one name. Rename the column.")
    varied = (rows.design != np.median(rows.design, axis=0)).sum(axis=0)
    if (varied[1:] < FLOORS.show).any():
        name = coding.names[1 + int(varied[1:].argmin())]
        refuse(text, f"has the term {name!r}, which is alike for nearly everybody. Drop it.")
    design = rows.design @ (basis := standard_basis(rows))
    if is_singular(design.T @ design, len(design)):
        refuse(formula.text, "has a term that follows from the others. Drop it.")
    # The arm that was drawn is known, so the chance of drawing it is left out.
    chances = YesNo(question.binaries).table() * len(question.binaries)
    distinct, people = np.unique(
        np.column_stack([chances.T[codes[complete]], design]), axis=0, return_counts=True
    )
    parts = (np.array(x, float) for x in (distinct[:, 2:], *distinct.T[:2], people))
    return ReportModel(formula, coding.names, reference_names(coding, table), basis, *parts)


def _read_formula(survey: Survey, plain: Table, text: str) -> tuple[Question, Formula]:
    left, tilde, right = text.partition("~")
    if not tilde:
        refuse(text, "has no ~. Write it like answer ~ age + sex.")
    question = survey.question(left.strip().strip("`"))
    if not question.binaries:
        refuse(text, f"explains {question.name!r}, which is not a yes/no question. Choose one.")
    asked = {q.name: Column(q.name, Kind.WHOLE) for q in survey.questions}
    outcome = spell_name(question.name)
    columns = [*plain.columns, *asked.values()]
    formula = parse_formula(f"{outcome} ~ {right.strip()}", columns, plain=True)
    for factor in formula.factors:
        if factor.column in asked:
            refuse(
                text,
                f"has the randomised question {factor.column!r} as a covariate, whose noise would "
                "bias every coefficient. Use plain columns, or read the correlations.",
            )
    return question, formula


def fit_model(model: ReportModel) -> Regression:
    """Raises `InputError` unless the likelihood peaks at finite coefficients."""

    def height(point: Floats) -> float:
        return float(model.log_likelihood(point[None])[0])

    def derive(point: Floats) -> Derivatives:
        # Where the likelihood is not concave, the scores' outer product stands in (BHHH).
        observed, outer = model.information(point)
        curvature = outer if is_singular(observed, model.rows) else observed
        return height(point), model.gradient(point[None])[0], curvature

    def climb(start: Floats) -> Peak:
        # A step of over two log odds may land where the likelihood has levelled off.
        return maximise(derive, start, rows=model.rows, length=lambda step: np.abs(step).max() / 2)

    peak, converged = climb(np.zeros(len(model.names)))
    # The likelihood levels off instead of falling, so it can rise again beyond a peak.
    for stretch in STRETCHES:
        if converged and height(stretch * peak) > height(peak) + 1e-6:
            peak, converged = climb(stretch * peak)
    information = model.information(peak)[0]
    if not converged or np.linalg.eigvalsh(information)[0] < MAX_ERROR**-2:
        raise InputError(
            "The model has no finite best fit: in some group, the reports suit a true share of 0% "
            "or 100%. Use --bayes, whose priors keep it finite; or drop terms, or ask more people."
        )
    errors = np.sqrt(np.diag(model.basis @ np.linalg.inv(information) @ model.basis.T))
    rows = zip(model.names, (model.basis @ peak).tolist(), errors.tolist(), strict=True)
    found = {name: Measured(b, b - Z95 * se, b + Z95 * se, se) for name, b, se in rows}
    return Regression(found, height(peak), model.rows, model.references)


def fit_bayes(
    model: ReportModel,
    rng: np.random.Generator,
    progress: Progress = silent,
    pairs: int = PAIRS,
    workers: int | None = None,
) -> BayesianRegression:
    posterior = Target(
        lambda points: model.log_likelihood(points) - (points**2).sum(axis=1) / (2 * PRIOR_SD**2),
        lambda points: model.gradient(points) - points / PRIOR_SD**2,
    )
    found = sample(
        posterior, np.zeros(len(model.names)), rng, pairs, workers, model.basis, progress
    )
    means = np.linalg.solve(model.basis, [b.value for b in found.parameters])
    height = float(model.log_likelihood(np.array([means]))[0])
    coefficients = dict(zip(model.names, found.parameters, strict=True))
    return BayesianRegression({**coefficients}, height, model.rows, model.references, found)
