"""Run each analysis of a survey on a user's table, with notes on what was left out on the way."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from sosie.disclosure.floors import FLOORS
from sosie.disclosure.small_counts import is_few
from sosie.errors import InputError, KindError
from sosie.notes import Note
from sosie.stats.levels import count_values
from sosie.survey import tables
from sosie.survey.compliance import Compliance, measure_compliance, why_untestable
from sosie.survey.estimates import Estimates, arm_counts, estimate_survey, with_compliance
from sosie.survey.lying import Assumption
from sosie.survey.questions import NO_ANSWER, Answers, Question, Survey, randomise
from sosie.survey.regression import ReportModel, prepare_model
from sosie.survey.tables import Collected
from sosie.table import Column, Kind, ReadOptions, Table, encode, to_frame
from sosie.table.columns.form import Origin
from sosie.table.files.read import Input, read_input

MAX_GROUPS = 50
"""A judgement: each group takes a whole analysis, and a row in each of the report's tables."""


@dataclass(frozen=True, eq=False)
class Randomised:
    """One row of reports for each row of true answers, in the same order."""

    survey: Survey = field(repr=False)
    reports: Answers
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


def read_table(survey: Survey, table: object, read: ReadOptions | None) -> Input:
    try:
        return read_input(table, tables.options_for(survey, read or ReadOptions()))
    except KindError as error:
        raise InputError(f"{error.refusal}.") from None


def randomise_table(survey: Survey, given: Input, seed: int | None) -> Randomised:
    reports = randomise(survey, tables.read_truths(survey, given), np.random.default_rng(seed))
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
) -> tuple[Estimates, str | None, dict[str, Estimates], tuple[str, ...]]:
    """The estimates for everybody, the column that `by` names, those of its groups, and notes."""
    if isinstance(table, Randomised) and table.survey == survey:
        # A simulation need not spell its reports only to read them back.
        given, plain = None, Table((), np.empty((0, table.people)))
        collected = tables.Collected(table.reports, plain).respondents()
    else:
        given = read_table(survey, table, read)
        collected = tables.read_reports(survey, given).respondents()
    by = None if by is None else _plain_column(survey, collected.plain, by)
    groups = {} if by is None else _split(collected, by)

    def estimated(reports: Answers) -> Estimates:
        found = estimate_survey(survey, reports, rng, assumed, liars)
        return with_compliance(survey, reports, found, rng)

    overall = estimated(collected.answers)
    if not any(found.shares for found in overall.questions.values()):
        raise InputError("No question has ten answers. Collect more before estimating.")
    notes = tables.reading_notes(survey, given, (by,) if by else ()) if given else ()
    if groups and sum(group.people for group in groups.values()) < overall.people:
        text = (
            f"Some people are in no group shown: those with no {by!r}, groups under "
            "ten people and, if these are under ten in all, the next smallest group."
        )
        notes += (Note("in_no_group", text, by),)
    return overall, by, {label: estimated(reports) for label, reports in groups.items()}, notes


def model_of_table(
    survey: Survey, given: Input, formula: str
) -> tuple[ReportModel, tuple[str, ...]]:
    model = prepare_model(survey, tables.read_reports(survey, given), formula)
    notes = tables.reading_notes(survey, given, model.formula.names[1:])
    if model.rows < len(given.readings[0].values):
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


def _split(collected: Collected, by: str) -> dict[str, Answers]:
    """Whatever is withheld adds up to ten people or more, or subtracting the groups from the
    whole would show it. The smallest group, or its answers to a question, make up the number."""
    position = collected.plain.names.index(by)
    column, values = collected.plain.columns[position], collected.plain.values[position]
    levels, sizes = count_values(values)
    levels, sizes = levels[sizes >= FLOORS.show], sizes[sizes >= FLOORS.show]
    if len(levels) and is_few(len(values) - int(sizes.sum())):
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
        if enough and is_few(int(collected.answers.answered(name).sum()) - sum(enough.values())):
            shown[min(enough, key=enough.__getitem__)].codes[name].fill(NO_ANSWER)
    return shown


def _plain_column(survey: Survey, plain: Table, by: str) -> str:
    if by in plain.names:
        return by
    key = by.strip().casefold()
    if any(question.name.casefold() == key for question in survey.questions):
        raise InputError(
            f"{by!r} is a randomised question, so its reports are not true groups. "
            "Group by a plain column, or read the correlations."
        )
    alike = [name for name in plain.names if name.strip().casefold() == key]
    if len(alike) != 1:
        known = ", ".join(map(repr, plain.names[:20])) or "none"
        raise InputError(f"The table has no plain column {by!r} to group by. It has {known}.")
    return alike[0]


def _spell(column: Column, value: float) -> str:
    if column.kind is Kind.DATE:
        moment = np.datetime64(round(value * 1e6), "us")
        return str(np.datetime_as_string(moment, unit="auto"))
    return column.labels[int(value)] if column.is_label else f"{value:.15g}"
