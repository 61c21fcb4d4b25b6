"""Check a request on the stand-in, and answer it on any table."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from sosie.arrays import Bools
from sosie.disclosure.sums import LEAST_COUNT_NOISE, Sum
from sosie.errors import InputError
from sosie.site.analysis.asked import Asked
from sosie.site.analysis.cells import tabulate
from sosie.site.analysis.fitting import fit_model
from sosie.site.analysis.groups import check_groups
from sosie.site.analysis.measures import ends
from sosie.site.analysis.models import check_model
from sosie.site.analysis.readings import check_readings, reading_notes
from sosie.site.analysis.requests import MISSING_TESTS, Filter, Request
from sosie.site.analysis.results import NOISE, UNANSWERED, VERSION, Analysis, has_figures
from sosie.site.analysis.selection import check_filter, find_column, select
from sosie.site.analysis.thresholds import read_thresholds
from sosie.table import Table

_NEARLY_ALL = (
    "A filter seems to leave out few or none of the people who pass the others, so the figures "
    "would show that nearly all of them share a trait. Ask again without it."
)


def check_request(request: Request, standin: Table) -> None:
    """Refuse what cannot be asked. Never give it the real table: its errors would tell of it."""
    for each in request.where:
        check_filter(standin, each)
    asked = Asked.on_standin(replace(request, where=()), standin, read_thresholds({}))
    (check_model if request.is_model else check_groups)(asked)
    check_readings(request, standin)


def analyse(asked: Asked) -> Analysis:
    """The real table enters the result through noisy sums alone, and the rest not at all."""
    request, public = asked.request, asked.public
    try:
        found = (fit_model if request.is_model else tabulate)(asked)
    except InputError as error:
        found = Analysis({"withheld": UNANSWERED}, (f"The stand-in cannot answer it. {error}",))
    result, costs = found.result, dict(found.costs)
    for name, left_out in _checks_of_filters(public) if costs else ():
        count = left_out.count(_left_out(asked, name), asked.draws, f"left out by {name}")
        if count < asked.thresholds.min_people:
            result = {"withheld": _NEARLY_ALL}
        for each in asked.passes:
            costs[each] += left_out.most
    if has_figures(result):
        notes = reading_notes(request, public.table)
        result = result | ({"notes": notes} if notes else {}) | {"noise": NOISE}
    head = {"version": VERSION, "analysis": request.analysis}
    return Analysis(head | result, (*_narrow_filters(public), *found.flags), costs)


def _left_out(asked: Asked, name: str) -> int:
    """How many pass all filters but those on one column."""
    return int(np.sum(asked.chosen(but=name) & ~asked.passes[name]))


def _checks_of_filters(public: Asked) -> Iterator[tuple[str, Sum]]:
    """The stand-in may miss that a whole team is ill, so what it does not flag is counted too.

    The noise is a sixth of the count that is expected, which thus hardly ever fails by chance.
    """
    for name in public.passes:
        if (expected := _left_out(public, name)) >= public.thresholds.min_people:
            yield name, Sum(1, max(expected / 6, LEAST_COUNT_NOISE))


def _narrow_filters(asked: Asked) -> Iterator[str]:
    floor = asked.thresholds.min_people
    if asked.chosen().sum() < floor:
        yield "The filters select too few people of the stand-in, or nobody. Ask for a wider group."
        return
    for name in asked.passes:
        own = [each for each in asked.request.where if each.column == name]
        busy = [each for each in own if not _is_idle(asked.table, each, floor)]
        if busy and _left_out(asked, name) < floor:
            others = "who pass the other filters" if len(asked.passes) > 1 else "in the table"
            yield _narrow(own, others)
        # Beside `pay > 20000`, which leaves out many, `pay != 45312` still aims at one person.
        elif aimed := [each for each in busy if _is_aimed(asked.table, each, floor)]:
            yield _narrow(aimed, f"who have a value for {name}")


def _narrow(filters: list[Filter], others: str) -> str:
    return (
        f"The filter {' and '.join(map(str, filters))} leaves out few or none of the stand-in's "
        f"people {others}. It aims at those few, or would show that nearly all share this trait. "
        "Ask for the request without this filter, unless the trait is common knowledge."
    )


def _is_aimed(table: Table, given: Filter, floor: int) -> bool:
    """Whether it leaves out few or none of the people who have a value, and is no natural bound."""
    known = ~np.isnan(ends(table, find_column(table, given.column))[0])
    left_out = np.sum(known & ~select(table, [given]))
    return bool(left_out < floor) and not _is_idle(table, given, floor, among=known)


def _is_idle(table: Table, given: Filter, floor: int, among: Bools | slice = slice(None)) -> bool:
    """Whether everybody passes a filter that, like age >= 18, probes for nobody in particular.

    A bound beyond a thin end of a column does: it asks how far out the last person is.
    """
    if not select(table, [given])[among].all():
        return False
    j = find_column(table, given.column)
    if given.op in MISSING_TESTS or table.columns[j].is_label:
        return True
    low, high = ends(table, j)
    values = (low if given.op[0] == ">" else high)[among]
    end = {">": values.min(initial=np.inf), "<": values.max(initial=-np.inf)}.get(given.op[0])
    return end is not None and (given.values == (0,) or bool(np.sum(values == end) >= floor))
