"""From a user's table to a survey's findings, with notes on what was left out on the way."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from sosie.errors import InputError, KindError
from sosie.notes import Note
from sosie.survey import answers, tables
from sosie.survey.compliance import Compliance, measure_compliance, why_untestable
from sosie.survey.estimates import Estimates, arm_counts, estimate_survey, with_compliance
from sosie.survey.groups import split_reports
from sosie.survey.lying import Assumption
from sosie.survey.questions import Question, Survey
from sosie.survey.regression import ReportModel, prepare_model
from sosie.table import ReadOptions, Table, encode, to_frame
from sosie.table.columns.form import Origin
from sosie.table.files.read import Input, read_input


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


@dataclass(frozen=True)
class GroupedEstimates:
    """The estimates for everybody, and for each value of the plain column `by`."""

    overall: Estimates
    by: str | None
    groups: dict[str, Estimates]
    notes: tuple[str, ...]


def read_table(survey: Survey, table: object, read: ReadOptions | None) -> Input:
    try:
        return read_input(table, tables.options_for(survey, read or ReadOptions()))
    except KindError as error:
        raise InputError(f"{error.refusal}.") from None


def randomise_table(survey: Survey, given: Input, seed: int | None) -> Randomised:
    reports = answers.randomise(
        survey, tables.read_truths(survey, given), np.random.default_rng(seed)
    )
    notes = tables.reading_notes(survey, given)
    if others := len(given.readings) - len(survey.questions):
        columns = "1 other column" if others == 1 else f"{others} other columns"
        text = f"Left out {columns}: only the questions are written, randomised."
        notes += (Note("other_columns", text),)
    if seed is not None:
        text = "A seed is for simulations only: whoever guesses it can undo the noise."
        notes += (Note("seeded", text),)
    return Randomised(survey, reports, given.origin, notes)


def estimate_table(
    survey: Survey,
    table: object,
    read: ReadOptions | None,
    by: str | None,
    assumed: Mapping[str, Assumption],
    liars: float,
    rng: np.random.Generator,
) -> GroupedEstimates:
    if isinstance(table, Randomised) and table.survey == survey:
        # A simulation need not spell its reports only to read them back.
        given, plain = None, Table((), np.empty((0, table.people)))
        collected = tables.Collected(table.reports, plain).respondents()
    else:
        given = read_table(survey, table, read)
        collected = tables.read_reports(survey, given).respondents()
    groups = None if by is None else split_reports(survey, collected, by)

    def estimated(reports: answers.Answers) -> Estimates:
        found = estimate_survey(survey, reports, rng, assumed, liars)
        return with_compliance(survey, reports, found, rng)

    overall = estimated(collected.answers)
    if not any(found.shares for found in overall.questions.values()):
        raise InputError("No question has ten answers. Collect more before estimating.")
    notes = tables.reading_notes(survey, given, (groups.column,) if groups else ()) if given else ()
    if groups is None:
        return GroupedEstimates(overall, None, {}, notes)
    if groups.left_out:
        text = (
            f"Some people are in no group shown: those with no {groups.column!r}, groups under "
            "ten people and, if these are under ten in all, the next smallest group."
        )
        notes += (Note("in_no_group", text, groups.column),)
    by_group = {label: estimated(reports) for label, reports in groups.shown.items()}
    return GroupedEstimates(overall, groups.column, by_group, notes)


def model_of_table(
    survey: Survey, given: Input, formula: str
) -> tuple[ReportModel, tuple[str, ...]]:
    model = prepare_model(survey, tables.read_reports(survey, given), formula)
    notes = tables.reading_notes(survey, given, model.formula.names[1:])
    if len(model.reports) < len(given.readings[0].values):
        text = "Left out the rows with a missing value, or a label that fewer than ten share."
        notes += (Note("incomplete_rows", text),)
    return model, notes


def compliance_of_table(
    survey: Survey,
    asked: Question,
    table: object,
    read: ReadOptions | None,
    rng: np.random.Generator,
) -> tuple[Compliance, tuple[str, ...]]:
    if reason := why_untestable(asked):
        raise InputError(reason)
    given = read_table(survey, table, read)
    reports = tables.read_reports(survey, given).answers.given(asked.name)
    found = measure_compliance(asked, arm_counts(asked, reports), rng)
    return found, tables.reading_notes(survey, given)
