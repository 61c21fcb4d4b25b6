"""Split the reports by a plain column, without giving a few people away."""

from dataclasses import dataclass

import numpy as np

from sosie.disclosure.floors import FEW_PEOPLE
from sosie.errors import InputError
from sosie.survey.answers import NO_ANSWER, Answers
from sosie.survey.questions import Survey
from sosie.survey.tables import Collected
from sosie.table import Column, Kind, Table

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
    levels, sizes = levels[sizes >= FEW_PEOPLE], sizes[sizes >= FEW_PEOPLE]
    if len(levels) and 0 < len(values) - sizes.sum() < FEW_PEOPLE:
        levels = np.delete(levels, sizes.argmin())
    if not 0 < len(levels) <= MAX_GROUPS:
        raise InputError(
            f"Column {column.name!r} must make 1 to {MAX_GROUPS} groups of ten people or more, "
            "and leave none or at least ten over. Merge its values into broader groups."
        )
    shown = {_spell(column, v): collected.answers.take(values == v) for v in levels.tolist()}
    for name in collected.answers.codes:
        counts = {label: int(group.answered(name).sum()) for label, group in shown.items()}
        enough = {label: count for label, count in counts.items() if count >= FEW_PEOPLE}
        if (
            enough
            and 0 < collected.answers.answered(name).sum() - sum(enough.values()) < FEW_PEOPLE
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
