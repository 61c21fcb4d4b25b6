"""Check a request on the stand-in, and answer it on any table."""

from dataclasses import replace

from sosie.errors import InputError
from sosie.site.analysis import models
from sosie.site.analysis.cells import cross, tabulate
from sosie.site.analysis.requests import Request
from sosie.site.analysis.results import VERSION, Analysis, Grouping
from sosie.site.analysis.selection import select
from sosie.site.analysis.thresholds import Thresholds, read_thresholds
from sosie.table import Table

_UNANSWERED = "The request could not be computed on the people that it selects."


def check_request(request: Request, standin: Table) -> None:
    """Refuse what cannot be asked. Never give it the real table: its errors would tell of it."""
    select(standin, request.where)
    if request.is_model:
        # Without the filters, which may select more people in the real table than here.
        models.prepare(replace(request, where=()), standin)
    else:
        cross(replace(request, where=()), standin, read_thresholds({}))


def analyse(request: Request, table: Table, limits: Thresholds) -> Analysis:
    """Whatever goes wrong with the data is told to the steward alone, as a flag."""
    try:
        found = (models.fit_model if request.is_model else tabulate)(request, table, limits)
    except InputError as error:
        found = Analysis({"withheld": _UNANSWERED}, (f"It cannot be computed. {error}",))
    chosen, flags = int(select(table, request.where).sum()), found.flags
    if chosen < limits.min_people:
        flags = (f"The filters select fewer than {limits.min_people} people.", *flags)
    elif 0 < table.rows - chosen < limits.min_people:
        flags = (
            f"The filters leave out fewer than {limits.min_people} people; a total shows them.",
            *flags,
        )
    return Analysis({"version": VERSION, "analysis": request.analysis} | found.result, flags)


def groupings(request: Request, table: Table, limits: Thresholds) -> list[Grouping]:
    """The groups of people that the answer is about."""
    try:
        if request.is_model:
            return models.model_groupings(models.prepare(request, table), table.rows)
        return [cross(request, table, limits).grouping]
    except InputError:
        return []
