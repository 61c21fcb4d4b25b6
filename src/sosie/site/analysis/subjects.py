"""The groups of people that an answer tells about, for the ledger to compare."""

from dataclasses import dataclass, field

import numpy as np

from sosie.arrays import Floats
from sosie.errors import InputError
from sosie.site.analysis import models
from sosie.site.analysis.amounts import SOLVABLE
from sosie.site.analysis.cells import cross
from sosie.site.analysis.requests import Request
from sosie.site.analysis.results import Grouping
from sosie.site.analysis.selection import find_column
from sosie.site.analysis.thresholds import Thresholds
from sosie.table import Table


@dataclass(frozen=True)
class Subjects:
    """`counted` are the groups whose sizes the answer gives away, and `summed` names the column
    whose total it gives in each.

    People who share a usual value, such as no debt, hide nobody in a difference of two totals.
    `contributors` therefore holds the groups without them, by that value.
    """

    counted: list[Grouping]
    summed: str = ""
    contributors: dict[float, list[Grouping]] = field(default_factory=dict)


def find_subjects(request: Request, table: Table, limits: Thresholds) -> Subjects:
    try:
        if request.is_model:
            prepared = models.prepare(request, table)
            groupings = models.model_groupings(prepared, table.rows)
            formula = prepared.coding.formula
            summed = "" if formula.event else formula.outcome.column
        else:
            groupings, summed = [cross(request, table, limits).grouping], request.of
    except InputError:
        return Subjects([])
    if not summed:
        return Subjects(groupings)
    values = table.values[find_column(table, summed)]
    held = np.unique(values[groupings[0].cell >= 0])
    solved = held if len(held) <= SOLVABLE else ()
    by_value = [grouping.among(values == value) for value in solved for grouping in groupings]
    contributors = {
        usual: [grouping.among(values != usual) for grouping in groupings]
        for usual in _usual_values(values, limits.min_people)
    }
    return Subjects(groupings + by_value, summed, contributors)


def _usual_values(values: Floats, least: int) -> set[float]:
    """Zero and the commonest value, if `least` people have them."""
    held, holders = np.unique(values[~np.isnan(values)], return_counts=True)
    commonest = np.arange(len(held)) == (holders.argmax() if len(held) else 0)
    return set(held[(commonest | (held == 0)) & (holders >= least)].tolist())
