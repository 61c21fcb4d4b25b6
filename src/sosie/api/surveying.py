"""`sosie.read_survey`, and all that a researcher does with a survey."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from sosie.api.survey_compliance import ComplianceResult
from sosie.api.survey_estimates import EstimatesResult
from sosie.api.survey_plan import PlanResult
from sosie.api.survey_regression import RegressionResult
from sosie.documents import read_toml
from sosie.errors import InputError, KindError
from sosie.options import Progress, silent, whole_number
from sosie.stats.hmc.sampler import Effort
from sosie.survey import answers, tables
from sosie.survey.bayes import fit_bayes
from sosie.survey.compliance import measure_compliance, why_untestable
from sosie.survey.definition import build_survey
from sosie.survey.estimates import Estimates, arm_counts, estimate_survey, with_compliance
from sosie.survey.groups import split_reports
from sosie.survey.lying import DEFAULT_LIARS, read_assumptions
from sosie.survey.planning import plan_survey
from sosie.survey.questions import Survey
from sosie.survey.regression import fit_model, prepare_model
from sosie.table import ReadOptions, Table, encode, to_frame
from sosie.table.columns.form import Origin
from sosie.table.files.read import Input, read_input

DEFAULT_PEOPLE = 1_000
DEFAULT_PRECISION = 0.05
MIN_PRECISION = 1e-4


@dataclass(frozen=True, eq=False)
class Randomised:
    """One row of reports for each row of true answers, in the same order."""

    survey: Survey = field(repr=False)
    reports: answers.Answers
    _origin: Origin = field(repr=False)
    notes: tuple[str, ...]

    @property
    def people(self) -> int:
        return self.reports.people

    @cached_property
    def table(self) -> Any:
        """A pandas, polars or Arrow table, as was given; polars for a file."""
        return to_frame(*tables.reports_table(self.survey, self.reports, self._origin))

    def encode(self, path: Path) -> bytes:
        """The content of a file in the format that the suffix names."""
        return encode(*tables.reports_table(self.survey, self.reports), path)


@dataclass(frozen=True, repr=False)
class Questionnaire:
    """A checked survey. Its methods take a path, or a pandas, polars or Arrow table."""

    survey: Survey

    def __repr__(self) -> str:
        names = ", ".join(question.name for question in self.survey.questions)
        return f"<Survey {self.survey.title!r}: {names}>"

    def plan(self, *, people: int | None = None, precision: float | None = None) -> PlanResult:
        """The protection, the margins with `people`, and the people needed for `precision`."""
        whole_number("people", people, 1)
        wanted = DEFAULT_PRECISION if precision is None else precision
        _check_share("precision", wanted, MIN_PRECISION)
        found = plan_survey(self.survey, int(people or DEFAULT_PEOPLE), float(wanted))
        return PlanResult(self.survey, found)

    def randomise(
        self, table: object, *, seed: int | None = None, read: ReadOptions | None = None
    ) -> Randomised:
        """Turn true answers into reports. No other column is copied; `seed` is for simulations."""
        whole_number("seed", seed, 0)
        given, survey = self._read(table, read), self.survey
        truths = tables.read_truths(survey, given)
        reports = answers.randomise(survey, truths, np.random.default_rng(seed))
        notes = list(tables.reading_notes(survey, given))
        if others := len(given.readings) - len(survey.questions):
            columns = "1 other column" if others == 1 else f"{others} other columns"
            notes.append(f"Left out {columns}: only the questions are written, randomised.")
        if seed is not None:
            notes.append("A seed is for simulations only: whoever guesses it can undo the noise.")
        return Randomised(survey, reports, given.origin, tuple(notes))

    def estimate(
        self,
        table: object,
        *,
        by: str | None = None,
        liars: float | None = None,
        assume: str | Sequence[str] = (),
        seed: int | None = None,
        read: ReadOptions | None = None,
    ) -> EstimatesResult:
        """Shares, means, distributions and correlations of the true answers, from reports.

        `liars` is the largest share of people who may always say no, for the sensitivity range.
        `assume` corrects for a stated lie, such as `"age=-2"` or `"income=-10%"`.
        """
        whole_number("seed", seed, 0)
        survey, liars = self.survey, DEFAULT_LIARS if liars is None else liars
        _check_share("liars", liars, 0)
        assumed = read_assumptions(survey, [assume] if isinstance(assume, str) else assume)
        if isinstance(table, Randomised) and table.survey == survey:
            # A simulation need not spell its reports only to read them back.
            given, plain = None, Table((), np.empty((0, table.people)))
            collected = tables.Collected(table.reports, plain).respondents()
        else:
            given = self._read(table, read)
            collected = tables.read_reports(survey, given).respondents()
        groups = None if by is None else split_reports(survey, collected, by)
        rng = np.random.default_rng(seed)

        def estimated(reports: answers.Answers) -> Estimates:
            found = estimate_survey(survey, reports, rng, assumed, liars)
            return with_compliance(survey, reports, found, rng)

        overall = estimated(collected.answers)
        if not any(found.shares for found in overall.questions.values()):
            raise InputError("No question has ten answers. Collect more before estimating.")
        shown = groups.shown if groups else {}
        by_group = {k: estimated(v) for k, v in shown.items()}
        used = (groups.column,) if groups else ()
        notes = tables.reading_notes(survey, given, used) if given else ()
        if groups and groups.left_out:
            notes += (
                f"Some people are in no group shown: those with no {groups.column!r}, groups under "
                "ten people and, if these are under ten in all, the next smallest group.",
            )
        column = groups.column if groups else None
        return EstimatesResult(survey, overall, float(liars), column, by_group, notes)

    def regress(
        self,
        table: object,
        formula: str,
        *,
        bayes: bool = False,
        seed: int | None = None,
        read: ReadOptions | None = None,
        progress: Progress = silent,
    ) -> RegressionResult:
        """Logistic regression of a yes/no question's true answer on plain columns.

        By maximum likelihood or, with `bayes`, as posterior means under weak priors.
        """
        whole_number("seed", seed, 0)
        given = self._read(table, read)
        model = prepare_model(self.survey, tables.read_reports(self.survey, given), formula)
        notes = tables.reading_notes(self.survey, given, model.formula.names[1:])
        if len(model.reports) < len(given.readings[0].values):
            notes += (
                "Left out the rows with a missing value, or a label that fewer than ten share.",
            )
        rng = np.random.default_rng(seed)
        found = fit_bayes(model, rng, Effort(), progress) if bayes else fit_model(model)
        return RegressionResult(model.formula.text, found, notes)

    def compliance(
        self,
        table: object,
        question: str,
        *,
        seed: int | None = None,
        read: ReadOptions | None = None,
    ) -> ComplianceResult:
        """For a question with two arms: who follows the instructions, and the corrected share."""
        whole_number("seed", seed, 0)
        asked = self.survey.question(question)
        if reason := why_untestable(asked):
            raise InputError(reason)
        given = self._read(table, read)
        reports = tables.read_reports(self.survey, given).answers.given(asked.name)
        found = measure_compliance(asked, arm_counts(asked, reports), np.random.default_rng(seed))
        return ComplianceResult(asked, found, tables.reading_notes(self.survey, given))

    def _read(self, table: object, read: ReadOptions | None) -> Input:
        try:
            return read_input(table, tables.options_for(self.survey, read or ReadOptions()))
        except KindError as error:
            raise InputError(f"{error.refusal}.") from None


def read_survey(source: str | os.PathLike[str] | Mapping[str, Any]) -> Questionnaire:
    """Read and check a survey file, or a dict with the same keys."""
    if isinstance(source, str | os.PathLike):
        source = read_toml(Path(source), "survey file")
    return Questionnaire(build_survey(source))


def _check_share(name: str, value: object, least: float) -> None:
    if isinstance(value, bool) or not isinstance(value, Real) or not least <= float(value) < 1:
        raise InputError(
            f"{name} is {value!r}. Give a share from {least} to below 1, such as 0.05."
        )
