"""Check a request on the stand-in, and answer it on any table."""

from dataclasses import replace

import numpy as np

from sosie.disclosure.suppression import Thresholds
from sosie.errors import InputError
from sosie.site.analysis import models
from sosie.site.analysis.cells import cross, tabulate
from sosie.site.analysis.requests import Request
from sosie.site.analysis.results import VERSION, Analysis
from sosie.site.analysis.selection import find_column, select
from sosie.site.analysis.thresholds import read_thresholds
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
    elif 0 < table.rows - _people_used(request, table) < limits.min_people:
        flags = (
            f"Missing values leave out fewer than {limits.min_people} people; a total shows them.",
            *flags,
        )
    return Analysis({"version": VERSION, "analysis": request.analysis} | found.result, flags)


def _people_used(request: Request, table: Table) -> int:
    """Those who pass the filters and have no missing value in what is summarised or modelled."""
    try:
        names = models.read_formula(request, table).names if request.is_model else (request.of,)
        values = table.values[[find_column(table, name) for name in names if name]]
    except InputError:
        return 0
    return int(np.sum(select(table, request.where) & ~np.isnan(values).any(axis=0)))
