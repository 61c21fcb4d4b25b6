"""Where a request meets limits such as `90+`, words, mixed units or log(0): refuse it if its
figures would mislead, and otherwise say in the result what was done with such cells."""

import numpy as np

from sosie.arrays import Bools
from sosie.errors import InputError
from sosie.site.analysis.models import logged, read_model
from sosie.site.analysis.qualifiers import (
    NO_UNIT,
    QualifiedTable,
    Qualifiers,
    at_limits,
    qualifiers_of,
)
from sosie.site.analysis.requests import MISSING_TESTS, Request
from sosie.site.analysis.selection import bands, find_column, verdicts
from sosie.stats.units import UNIT, units_of
from sosie.table import Table
from sosie.table.columns.composite.parts import WORD


def check_qualifiers(request: Request, standin: Table) -> None:
    """Judged on the people of the stand-in whom no filter rules out."""
    found = [verdicts(standin, each) for each in request.where]
    possible = np.logical_and.reduce([np.ones(standin.rows, bool), *(may for _, may in found)])
    for each, (passing, _) in zip(request.where, found, strict=True):
        _require_decided(standin, each.column, possible & ~passing, f"whether {each}")
    for name, cuts in request.cuts.items():
        _, first, last = bands(standin, find_column(standin, name), cuts)
        _require_decided(standin, name, possible & (first != last), "which band they are in")
    figured, predictors, compared = _uses(request, standin)
    for name in (figured, *predictors, *compared):
        holder = (own := qualifiers_of(standin, name)) and units_of(standin, name)
        if own and holder and holder not in (*request.by, *predictors):
            _require_one_unit(request, standin, name, holder, own)
    for name in _logged(request, standin):
        if np.any(at_limits(standin, find_column(standin, name))[possible] <= 0):
            raise InputError(
                f"The model takes log({name}), and some people have 0 or less. Drop log(), or "
                f"leave them out with the filter {name} > 0."
            )


def _logged(request: Request, table: Table) -> list[str]:
    return logged(read_model(request, table)[0]) if request.is_model else []


def _require_decided(standin: Table, name: str, undecided: Bools, what: str) -> None:
    if (own := qualifiers_of(standin, name)) and undecided.any():
        text = own.limits[np.bincount(own.held[undecided]).argmax()].text
        parts = [name + ending for ending in (WORD, UNIT) if name + ending in standin.names]
        other = f", or leave such people out with a filter on {parts[0]!r}" if parts else ""
        raise InputError(
            f"Some people's {name} is given as {text!r}, which does not tell {what}. "
            f"Choose a value that this limit decides{other}."
        )


def _require_one_unit(
    request: Request, standin: Table, name: str, holder: str, own: Qualifiers
) -> None:
    if not own.rival_units:
        return
    j, chosen = find_column(standin, holder), np.ones(standin.rows, bool)
    for each in request.where:
        chosen &= verdicts(standin, each)[0] | (each.column != holder)
    labels, codes = standin.columns[j].labels, standin.values[j][chosen]
    held = {NO_UNIT if np.isnan(code) else labels[int(code)] for code in np.unique(codes)}
    if len(units := sorted(held.intersection(own.rival_units))) > 1:
        raise InputError(
            f"Column {name!r} mixes {' and '.join(units)}, which cannot be converted. "
            f"Choose one with a filter on {holder!r}, or group by that column."
        )


def qualifier_notes(request: Request, table: Table) -> list[str]:
    """They follow from the whole table, and so do not tell whether the request meets such cells."""
    notes = [f"Anybody whose {name} is 0 or less is left out." for name in _logged(request, table)]
    figured, predictors, compared = _uses(request, table)
    for name, own in table.qualifiers.items() if isinstance(table, QualifiedTable) else ():
        limit, said = own.describe_limits(), []
        if limit and name in compared:
            said.append(f"{limit} is compared and grouped wherever it decides the matter")
        if limit and name == figured:
            said.append(f"{limit} counts as its number, so the figures understate the spread")
        if limit and name in predictors:
            said.append(f"{limit} gives no number, so those people are left out of the model")
        is_used = name in (figured, *predictors, *compared)
        if own.unit and is_used:
            said.append(f"every number counts in {own.unit}, and one without a unit as missing")
        if own.has_words and is_used:
            said.append("a word counts as a missing value")
        notes += [f"In {name}, {text}." for text in said]
    return notes


def _uses(request: Request, table: Table) -> tuple[str, tuple[str, ...], tuple[str, ...]]:
    """The column that counts at its limits, the others of a model, and those that pick people."""
    compared = (*request.by, *(f.column for f in request.where if f.op not in MISSING_TESTS))
    if not request.is_model:
        return request.of, (), compared
    names = read_model(request, table)[0].names
    return (
        ("", names, compared) if request.analysis == "logistic" else (names[0], names[1:], compared)
    )
