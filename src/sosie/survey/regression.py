"""Logistic regression of a true yes/no answer through its design: by likelihood, or with priors."""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy.special import expit

from sosie.arrays import Bools, Floats
from sosie.disclosure.floors import FLOORS
from sosie.errors import InputError
from sosie.options import Progress, silent
from sosie.stats.design import fit_coding, make_sample, reference_names
from sosie.stats.formulas import Formula, parse_formula, refuse, spell_name
from sosie.stats.hmc.sampler import ChainBudget, Sampled, sample
from sosie.stats.hmc.target import Target
from sosie.stats.intervals import Z95, Measured
from sosie.stats.likelihoods import Family, Sample
from sosie.stats.newton import Derivatives, is_singular, maximise
from sosie.stats.regression import standard_basis
from sosie.survey.questions import Question, Survey
from sosie.survey.tables import Collected
from sosie.table import Column, Kind, Table

MAX_ERROR = 50.0
"""In log odds per standard deviation. Past it, the likelihood is flat rather than peaked."""
STRETCHES = (3, 10, 100)


@dataclass(frozen=True, eq=False)
class ReportModel:
    """The complete rows. P(report yes) = floors + slopes * logistic(design @ coefficients).

    `design` is in the covariates' own units, and its first column is the intercept's.
    """

    formula: Formula
    names: tuple[str, ...] = field(repr=False)
    design: Floats = field(repr=False)
    reports: Bools = field(repr=False)
    floors: Floats = field(repr=False)
    slopes: Floats = field(repr=False)
    references: dict[str, str] = field(repr=False, default_factory=dict)

    @property
    def report_chances(self) -> tuple[Floats, Floats]:
        """Of each person's own report, were their true answer no, and were it yes."""
        rates = (self.floors, self.floors + self.slopes)
        if_no, if_yes = (np.where(self.reports, yes, 1 - yes) for yes in rates)
        return if_no, if_yes

    @property
    def basis(self) -> Floats:
        """`design @ basis` has covariates of mean 0 and SD 1; `basis @ b` is in own units."""
        return standard_basis(
            Sample(Family.LOGISTIC, self.design, self.reports.astype(float), self.reports)
        )


@dataclass(frozen=True)
class Regression:
    """`references` says what each coefficient of a label is compared with."""

    coefficients: dict[str, Measured]
    log_likelihood: float
    people: int
    references: dict[str, str]


def prepare_model(survey: Survey, collected: Collected, text: str) -> ReportModel:
    """As in every model, the holders of a label that fewer than ten share count as incomplete."""
    question, formula = _read_formula(survey, collected.plain, text)
    codes, answered = (
        collected.answers.codes[question.name],
        collected.answers.answered(question.name),
    )
    plain = collected.plain.select([collected.plain.names.index(n) for n in formula.names[1:]])
    table = Table(
        (Column(question.name, Kind.WHOLE), *plain.columns),
        np.vstack([np.where(answered, codes % 2, np.nan), plain.values]),
    )
    coding = fit_coding(formula, table)
    sample, complete = make_sample(coding, table)
    if complete.sum() < len(coding.names) + FLOORS.show:
        refuse(text, "has too few complete rows. Drop the columns with most missing values.")
    if len(set(coding.names)) < len(coding.names):
        refuse(text, "gives two coefficients one name. Rename the column.")
    varied = (sample.design != np.median(sample.design, axis=0)).sum(axis=0)
    if (varied[1:] < FLOORS.show).any():
        name = coding.names[1 + int(varied[1:].argmin())]
        refuse(text, f"has the term {name!r}, which is alike for nearly everybody. Drop it.")
    arms = np.array([(arm.floor, arm.slope) for arm in question.binaries])
    floors, slopes = arms[codes[complete] // 2].T
    references = reference_names(coding, table)
    return ReportModel(
        formula, coding.names, sample.design, sample.events, floors, slopes, references
    )


def standardised(model: ReportModel) -> ReportModel:
    standard = replace(model, design=model.design @ model.basis)
    if is_singular(standard.design.T @ standard.design, len(model.reports)):
        refuse(model.formula.text, "has a term that follows from the others. Drop it.")
    return standard


def fit_model(model: ReportModel) -> Regression:
    """Raises `InputError` unless the likelihood peaks at finite coefficients."""
    basis, standard, people = model.basis, standardised(model), len(model.reports)
    peak = _climb(standard, np.zeros(len(basis)))
    # The likelihood levels off instead of falling, so it can rise again beyond a peak.
    for stretch in STRETCHES:
        if log_likelihood(standard, stretch * peak) > log_likelihood(standard, peak) + 1e-6:
            peak = _climb(standard, stretch * peak)
    information = _derivatives(standard, peak)[1]
    if np.linalg.eigvalsh(information)[0] < MAX_ERROR**-2:
        raise _no_maximum()
    errors = np.sqrt(np.diag(basis @ np.linalg.inv(information) @ basis.T))
    rows = zip(model.names, (basis @ peak).tolist(), errors.tolist(), strict=True)
    found = {name: Measured(b, b - Z95 * se, b + Z95 * se, se) for name, b, se in rows}
    return Regression(found, log_likelihood(standard, peak), people, model.references)


def log_likelihood(model: ReportModel, coefficients: Floats) -> float:
    return float(np.log(_chances(model, model.design @ coefficients)).sum())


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


def _chances(model: ReportModel, predicted: Floats) -> Floats:
    """Of each person's own report; a sum of two positive parts, so that nothing cancels."""
    if_no, if_yes = model.report_chances
    return np.maximum(if_no * expit(-predicted) + if_yes * expit(predicted), 1e-300)


def _derivatives(model: ReportModel, coefficients: Floats) -> tuple[Floats, Floats, Floats]:
    """The gradient, the observed information, and the outer product of the scores."""
    x, predicted = model.design, model.design @ coefficients
    yes, no = expit(predicted), expit(-predicted)
    scores = np.where(model.reports, 1, -1) * model.slopes * yes * no / _chances(model, predicted)
    return scores @ x, (x.T * (scores * (scores + yes - no))) @ x, (x.T * scores**2) @ x


def _climb(model: ReportModel, coefficients: Floats) -> Floats:
    rows = len(model.reports)

    def derive(at: Floats) -> Derivatives:
        # Where the likelihood is not concave, the scores' outer product stands in (BHHH).
        gradient, information, outer = _derivatives(model, at)
        curvature = outer if is_singular(information, rows) else information
        return log_likelihood(model, at), gradient, curvature

    # A step of over two log odds may land where the likelihood has levelled off.
    peak = maximise(derive, coefficients, rows=rows, length=lambda step: np.abs(step).max() / 2)
    if not peak.converged:
        raise _no_maximum()
    return peak.point


def _no_maximum() -> InputError:
    return InputError(
        "The model has no finite best fit: in some group, the reports suit a true share of 0% or "
        "100%. Use --bayes, whose priors keep it finite; or drop terms, or ask more people."
    )


PRIOR_SD = 2.5
"""On the intercept, and on the coefficients of covariates scaled to mean 0 and SD 1."""
_BLOCK_ROWS = 2_500


@dataclass(frozen=True)
class BayesianRegression(Regression):
    """The coefficients are posterior summaries, and the log likelihood is at their means."""

    chains: Sampled


def fit_bayes(
    model: ReportModel, rng: np.random.Generator, effort: ChainBudget, progress: Progress = silent
) -> BayesianRegression:
    start = np.zeros(len(model.names))
    found = sample(_posterior(standardised(model)), start, rng, effort, model.basis, progress)
    height = log_likelihood(model, np.array([b.value for b in found.parameters]))
    coefficients = dict(zip(model.names, found.parameters, strict=True))
    return BayesianRegression({**coefficients}, height, len(model.reports), model.references, found)


def _posterior(model: ReportModel) -> Target:
    """With e = exp(-x·β), a person's report has the chance (if_yes + if_no·e) / (1 + e)."""
    rows, people = np.unique(
        np.column_stack([*model.report_chances, model.design]), axis=0, return_counts=True
    )
    # Blocks of people keep each pass in the cache.
    blocks = [
        (part[:, 0].copy(), part[:, 1].copy(), part[:, 2:].copy(), counts * 1.0)
        for start in range(0, len(rows), _BLOCK_ROWS)
        for part, counts in [
            (rows[start : start + _BLOCK_ROWS], people[start : start + _BLOCK_ROWS])
        ]
    ]

    def odds(points: Floats, design: Floats) -> Floats:
        predicted = -points @ design.T
        return np.exp(np.clip(predicted, -300, 300, out=predicted), out=predicted)

    def log_density(points: Floats) -> Floats:
        total = -(points**2).sum(axis=1) / (2 * PRIOR_SD**2)
        for if_no, if_yes, design, counts in blocks:
            e = odds(points, design)
            total += np.log((if_yes + if_no * e) / (1 + e)) @ counts
        return total

    def gradient(points: Floats) -> Floats:
        total = -points / PRIOR_SD**2
        for if_no, if_yes, design, counts in blocks:
            e = odds(points, design)
            total += (e / ((if_yes + if_no * e) * (1 + e)) * (counts * (if_yes - if_no))) @ design
        return total

    return Target(log_density, gradient)
