"""Answer a request: refuse what the stand-in shows cannot be asked, compute the noisy result, and
flag filters that single out a few people."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from sosie.disclosure.sums import LEAST_COUNT_NOISE, NoisySum
from sosie.errors import InputError
from sosie.site.analysis.asked import Asked
from sosie.site.analysis.groups import check_groups
from sosie.site.analysis.models import check_model
from sosie.site.analysis.noisy_models import fit_model
from sosie.site.analysis.noisy_tables import tabulate
from sosie.site.analysis.qualifier_checks import check_qualifiers, qualifier_notes
from sosie.site.analysis.requests import Request
from sosie.site.analysis.results import NOISE, UNANSWERED, VERSION, Analysis, has_figures
from sosie.site.analysis.selection import check_filter, find_column
from sosie.site.analysis.thresholds import read_thresholds
from sosie.table import Table

_TOO_FEW_LEFT_OUT = (
    "A filter seems to leave out few or none of the people who pass the others, so the figures "
    "would show that nearly all of them share a trait. Ask again without it."
)


def check_request(request: Request, standin: Table) -> None:
    """Refuse what cannot be asked. Never give it the real table: its errors would tell of it."""
    for each in request.where:
        check_filter(standin, each)
    asked = Asked.on_standin(replace(request, where=()), standin, read_thresholds({}))
    (check_model if request.is_model else check_groups)(asked)
    check_qualifiers(request, standin)


def analyse(asked: Asked) -> Analysis:
    """The real table enters the result through noisy sums alone, and the rest not at all."""
    request, public = asked.request, asked.public
    try:
        found = (fit_model if request.is_model else tabulate)(asked)
    except InputError as error:
        found = Analysis({"withheld": UNANSWERED}, (f"The stand-in cannot answer it. {error}",))
    result, costs = found.result, found.costs
    for name, left_out in _checks_of_filters(public) if costs else ():
        count = left_out.count(_left_out(asked, name), asked.draws, f"left out by {name}")
        if count < asked.thresholds.min_people:
            result = {"withheld": _TOO_FEW_LEFT_OUT}
        for each in asked.passes:
            costs[each] += left_out.most
    if has_figures(result):
        notes = qualifier_notes(request, public.table)
        result = result | ({"notes": notes} if notes else {}) | {"noise": NOISE}
    head = {"version": VERSION, "analysis": request.analysis}
    return Analysis(head | result, (*_narrow_filters(public), *found.flags), costs)


def _left_out(asked: Asked, name: str) -> int:
    """How many pass all filters but those on one column."""
    return int(np.sum(asked.chosen(but=name) & ~asked.passes[name]))


def _checks_of_filters(public: Asked) -> Iterator[tuple[str, NoisySum]]:
    """The stand-in may miss that a whole team is ill, so what it does not flag is counted too.

    The noise is a sixth of the count that is expected, which thus hardly ever fails by chance.
    """
    for name in public.passes:
        if (expected := _left_out(public, name)) >= public.thresholds.min_people:
            yield name, NoisySum(1, max(expected / 6, LEAST_COUNT_NOISE))


def _narrow_filters(asked: Asked) -> Iterator[str]:
    floor = asked.thresholds.min_people
    if asked.chosen().sum() < floor:
        yield "The filters select too few people of the stand-in, or nobody. Ask for a wider group."
        return
    for name, passing in asked.passes.items():
        own = [each for each in asked.request.where if each.column == name]
        # Among adults, `age >= 18` is harmless. `born != 1970-03-08` means somebody real.
        is_label = asked.table.columns[find_column(asked.table, name)].is_label
        is_aimed = not is_label and any(each.op in ("!=", "not in") for each in own)
        if _left_out(asked, name) < floor and (is_aimed or not passing.all()):
            yield (
                f"The filter {' and '.join(map(str, own))} leaves out few or none of the chosen "
                "people in the stand-in. It aims at those few, or would show that nearly all share "
                "this trait. Ask for the request without it, unless the trait is common knowledge."
            )
