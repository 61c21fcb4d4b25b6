"""From a user's table to a survey's findings, with notes on what was left out on the way."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from sosie.disclosure.floors import FLOORS
from sosie.errors import InputError, KindError
from sosie.notes import Note
from sosie.survey import questions as answers
from sosie.survey import tables
from sosie.survey.compliance import Compliance, measure_compliance, why_untestable
from sosie.survey.estimates import Estimates, arm_counts, estimate_survey, with_compliance
from sosie.survey.lying import Assumption
from sosie.survey.questions import NO_ANSWER, Answers, Question, Survey
from sosie.survey.regression import ReportModel, prepare_model
from sosie.survey.tables import Collected
from sosie.table import Column, Kind, ReadOptions, Table, encode, to_frame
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


MAX_GROUPS = 50


@dataclass(frozen=True, eq=False)
class Groups:
    """`left_out` says that some people are in none of the groups that are `shown`."""

    column: str
    shown: dict[str, Answers]
    left_out: bool


def split_reports(survey: Survey, collected: Collected, by: str) -> Groups:
    """Whatever is withheld adds up to ten people or more, or subtracting the groups from the
    whole would show it. The smallest group, or its answers to a question, make up the number."""
    position = _find(survey, collected.plain, by)
    column, values = collected.plain.columns[position], collected.plain.values[position]
    levels, sizes = np.unique(values[~np.isnan(values)], return_counts=True)
    levels, sizes = levels[sizes >= FLOORS.show], sizes[sizes >= FLOORS.show]
    if len(levels) and 0 < len(values) - sizes.sum() < FLOORS.show:
        levels = np.delete(levels, sizes.argmin())
    if not 0 < len(levels) <= MAX_GROUPS:
        raise InputError(
            f"Column {column.name!r} must make 1 to {MAX_GROUPS} groups of ten people or more, "
            "and leave none or at least ten over. Merge its values into broader groups."
        )
    shown = {_spell(column, v): collected.answers.take(values == v) for v in levels.tolist()}
    for name in collected.answers.codes:
        counts = {label: int(group.answered(name).sum()) for label, group in shown.items()}
        enough = {label: count for label, count in counts.items() if count >= FLOORS.show}
        if (
            enough
            and 0 < collected.answers.answered(name).sum() - sum(enough.values()) < FLOORS.show
        ):
            shown[min(enough, key=enough.__getitem__)].codes[name].fill(NO_ANSWER)
    return Groups(column.name, shown, not np.isin(values, levels).all())


def _find(survey: Survey, plain: Table, by: str) -> int:
    if by in plain.names:
        return plain.names.index(by)
    key = by.strip().casefold()
    if any(question.name.casefold() == key for question in survey.questions):
        raise InputError(
            f"{by!r} is a randomised question, so its reports are not true groups. "
            "Group by a plain column, or read the correlations."
        )
    alike = [j for j, name in enumerate(plain.names) if name.strip().casefold() == key]
    if len(alike) != 1:
        known = ", ".join(map(repr, plain.names[:20])) or "none"
        raise InputError(f"The table has no plain column {by!r} to group by. It has {known}.")
    return alike[0]


def _spell(column: Column, value: float) -> str:
    if column.kind is Kind.DATE:
        moment = np.datetime64(round(value * 1e6), "us")
        return str(np.datetime_as_string(moment, unit="auto"))
    return column.labels[int(value)] if column.is_label else f"{value:.15g}"
