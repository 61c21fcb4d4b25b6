"""Turn a formula and a table into a design matrix, with a coding that fits other tables too."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import product
from math import prod

import numpy as np

from sosie.arrays import Bools, Floats, Ints
from sosie.disclosure.floors import FLOORS
from sosie.disclosure.outliers import clip_outliers
from sosie.stats.formulas import COMPARISONS, Condition, Factor, Formula, Term, Transform, refuse
from sosie.stats.likelihoods import Family, Sample
from sosie.stats.model_rows import RepeatedRows, count_holders, person_of
from sosie.stats.terms import encode, indicator
from sosie.table.columns.schema import DAY, Column, Kind, Table
from sosie.table.linked.study import count_people

INTERCEPT = "intercept"
MAX_COEFFICIENTS = 100
"""A judgement: more than any table of results shows, and a fit's time grows with their square."""
YES = frozenset({"1", "t", "true", "y", "yes", "oui"})

Part = tuple[Factor, float | None]
"""A factor as a number, or the indicator of one of its levels."""


@dataclass(frozen=True, eq=False)
class Coding:
    """Coefficient c belongs to the product of `products[c]`, and is called `names[c]`.
    The spread of a random intercept has the last name, and no product.

    `event` is the value that counts as the event, or that the formula's condition compares with.
    It is NaN if the outcome is taken as a number.
    """

    formula: Formula
    family: Family
    event: float
    levels: dict[Factor, Floats] = field(repr=False)
    products: tuple[tuple[Part, ...], ...] = field(repr=False)
    names: tuple[str, ...] = field(repr=False)


def fit_coding(
    formula: Formula,
    real: Table,
    floor: int = FLOORS.show,
    *,
    by_size: bool = False,
    references: Mapping[str, float] | None = None,
) -> Coding:
    """A level that fewer than `floor` people hold in complete rows counts as a missing value.

    The reference is the one in `references`, else the first level or, `by_size`, the commonest.
    Raises `InputError` if no model can be set up.
    """
    for factor in (formula.outcome, *formula.inputs):
        if factor.transform is Transform.LOG and np.any(read_numbers(real, factor) <= 0):
            refuse(formula.text, f"needs {factor.column!r} to be above 0 throughout. Drop log().")
    levels = _common_levels(formula, real, floor, by_size)
    for factor, held in levels.items():
        if references and factor.column in references:
            levels[factor] = held[np.argsort(held != references[factor.column], kind="stable")]
    family, event = _family(formula, real, floor)
    terms = formula.terms if family is Family.COX else ((), *formula.terms)
    choices = [[_parts(formula, term, factor, levels) for factor in term] for term in terms]
    if sum(prod(map(len, choice)) for choice in choices) > MAX_COEFFICIENTS:
        refuse(formula.text, f"has more than {MAX_COEFFICIENTS} coefficients. Drop some terms.")
    products = tuple(parts for choice in choices for parts in product(*choice))
    names = tuple(":".join(_name(real, *p) for p in parts) or INTERCEPT for parts in products)
    spread = (f"sd({formula.group.column})",) if formula.group else ()
    return Coding(formula, family, event, levels, products, names + spread)


def term_names(coding: Coding, table: Table) -> list[str]:
    """For each coefficient, the term that it belongs to. These names show no label."""
    names = [":".join(_name(table, f, None) for f, _ in parts) for parts in coding.products]
    return [name or INTERCEPT for name in names] + [*coding.names[len(names) :]]


def reference_names(coding: Coding, table: Table) -> dict[str, str]:
    """For each coefficient of a label, what it is compared with: `region[north]`, say."""
    fitted = {frozenset(parts) for parts in coding.products}
    found = {}
    for name, parts in zip(coding.names, coding.products, strict=True):
        firsts = {(f, level): (f, coding.levels[f][0]) for f, level in parts if level is not None}
        left_out = [
            first for part, first in firsts.items() if {*parts} - {part} | {first} not in fitted
        ]
        if left_out:
            found[name] = " and ".join(_name(table, *first) for first in left_out)
    return found


def make_sample(coding: Coding, table: Table) -> tuple[Sample, Bools]:
    """The model's arrays on the complete rows, and which rows those are."""
    formula = coding.formula
    complete = _complete(formula, table, coding.levels)
    values = {f: read_factor(table, f)[complete] for f in formula.variables}
    terms = [
        [(factor, np.asarray if level is None else indicator(level)) for factor, level in parts]
        for parts in coding.products
    ]
    outcome = values[formula.outcome]
    status = outcome if formula.event is None else _cells(table, formula.event)[complete]
    events = _are_events(formula, status, coding.event)
    if coding.family is Family.LOGISTIC or (formula.family and not np.isnan(coding.event)):
        outcome = events.astype(np.float64)
    if coding.family is Family.POISSON:
        events = outcome > 0
    offset = 0.0 if formula.offset is None else values[formula.offset]
    weights = _cells(table, formula.weight)[complete] if formula.weight else None
    sample = Sample(
        coding.family,
        encode(terms, values, int(complete.sum())).T,
        outcome,
        events,
        offset,
        entry=values[formula.entry] if formula.entry else None,
        weights=None if weights is None else weights * len(weights) / weights.sum(),
        person=table.person[complete] if isinstance(table, RepeatedRows) else None,
        groups=_groups(table, formula.group.column, complete) if formula.group else None,
    )
    return sample, complete


def _groups(table: Table, name: str, complete: Bools) -> Ints:
    """Those whose small groups were pooled under one label do not make a large one."""
    cells, column = _cells(table, name)[complete], _column(table, name)
    pooled = np.flatnonzero(np.isin(column.labels, list(column.pooled)))
    cells = np.where(np.isin(cells, pooled), -1 - person_of(table)[complete], cells)
    return np.unique(cells, return_inverse=True)[1]


def _are_events(formula: Formula, status: Floats, event: float) -> Bools:
    compare = COMPARISONS[formula.condition.comparison if formula.condition else "=="]
    return np.asarray(compare(status, event))


def read_factor(table: Table, factor: Factor) -> Floats:
    """A factor's values, with NaN where it has none. Dates count in days."""
    cells = read_numbers(table, factor)
    if factor.transform is Transform.LOG:
        return np.asarray(np.log(np.where(cells > 0, cells, np.nan)))
    return cells / DAY if _column(table, factor.column).kind is Kind.DATE else cells**factor.power


def read_numbers(table: Table, factor: Factor) -> Floats:
    """A factor's column, in one unit."""
    if factor.conversion:
        return factor.conversion.apply(table, factor.column)
    return _cells(table, factor.column)


def clip_factor(table: Table, factor: Factor) -> Floats:
    """A factor's column without its extremes, each cell still in its own unit."""
    cells = read_numbers(table, factor).copy()
    known = ~np.isnan(cells)
    if known.any():
        # The bounds count people: all the extreme rows may be one person's.
        person, values = np.unique(person_of(table)[known], return_inverse=True)[1], cells[known]
        low, high = np.full(person.max() + 1, np.inf), np.full(person.max() + 1, -np.inf)
        np.minimum.at(low, person, values)
        np.maximum.at(high, person, values)
        cells[known] = values.clip(clip_outliers(low).min(), clip_outliers(high).max())
    if not factor.conversion:
        return cells
    scale, shift = factor.conversion.by_row(table, factor.column)
    return np.asarray((cells - shift) / scale)


def _cells(table: Table, name: str) -> Floats:
    return np.asarray(table.values[table.names.index(name)])


def _column(table: Table, name: str) -> Column:
    return table.columns[table.names.index(name)]


def _complete(formula: Formula, table: Table, levels: dict[Factor, Floats]) -> Bools:
    complete = np.ones(table.rows, bool)
    for factor in formula.variables:
        values = read_factor(table, factor)
        complete &= np.isin(values, levels[factor]) if factor in levels else np.isfinite(values)
    for name in formula.names:
        complete &= np.isfinite(_cells(table, name))
    if formula.weight:
        complete &= _cells(table, formula.weight) > 0
    if formula.entry:
        complete &= read_factor(table, formula.entry) < read_factor(table, formula.outcome)
    return complete


def _common_levels(
    formula: Formula, real: Table, floor: int, by_size: bool
) -> dict[Factor, Floats]:
    levels: dict[Factor, Floats] = {}
    complete = _complete(formula, real, levels)
    counted = "people" if formula.level else "complete rows"
    # Dropping the holders of one rare level can make a level of another column rare.
    while True:
        for factor in formula.factors:
            if factor.transform is Transform.LEVELS:
                found, counts = count_holders(real, read_factor(real, factor), complete)
                order = np.argsort(-counts if by_size else found, kind="stable")
                levels[factor] = found[order[counts[order] >= floor]]
                if len(levels[factor]) < 2:
                    refuse(
                        formula.text,
                        f"needs two levels of {factor.column!r} with {floor} {counted} "
                        "each. Drop that column.",
                    )
        before, complete = complete, _complete(formula, real, levels)
        if np.array_equal(before, complete):
            return levels


def _family(formula: Formula, real: Table, floor: int) -> tuple[Family, float]:
    """The family that was asked for, or else the one that suits the outcome; and the event."""
    name, asked = formula.outcome.column, formula.family
    if formula.condition:
        event = _named_event(formula, formula.condition, real, floor)
        return asked or (Family.COX if formula.event else Family.LOGISTIC), event
    family, event = _usual_family(formula, real)
    if asked is None or asked is family:
        return family, event
    if asked is Family.LOGISTIC:
        refuse(formula.text, f"needs two values in {name!r}. Name the event, as in {name} == 1.")
    if formula.outcome.transform is Transform.LEVELS:
        return asked, event
    if asked is Family.POISSON and np.any(_cells(real, name) < 0):
        refuse(formula.text, f"needs counts, but {name!r} goes below 0. Drop the family.")
    return asked, np.nan


def _named_event(formula: Formula, condition: Condition, real: Table, floor: int) -> float:
    name = formula.event or formula.outcome.column
    cells, labels, event = _cells(real, name), _column(real, name).labels, condition.value
    if formula.event is None:
        cells = read_numbers(real, formula.outcome)
    if isinstance(event, str):
        folded = {label.casefold(): code for code, label in enumerate(labels)}
        event = labels.index(event) if event in labels else folded.get(event.casefold(), -1)
    known, whose = ~np.isnan(cells), "people's rows" if formula.level else "rows"
    events, person = _are_events(formula, cells[known], event), person_of(real)[known]
    # A value that nobody has and one that a few have get the same answer.
    if min(count_people(person, events), count_people(person, ~events)) < floor:
        refuse(
            formula.text,
            f"needs {floor} {whose} of {name!r} with the event and {floor} without. "
            "Check how the value is written.",
        )
    return float(event)


def _usual_family(formula: Formula, real: Table) -> tuple[Family, float]:
    name = formula.outcome.column if formula.event is None else formula.event
    cells, column = _cells(real, name), _column(real, name)
    values = np.unique(cells[~np.isnan(cells)]).tolist()
    yes = [v for v in values if column.is_label and column.labels[int(v)].casefold() in YES]
    if formula.event is not None:
        if len(yes) == 1 and len(values) <= 2:
            return Family.COX, yes[0]
        if column.is_label or values not in ([1], [0, 1], [1, 2]):
            advice = "" if formula.plain else f", or name the event, as in {name} == 2"
            cause = f"cannot tell the events in {name!r}. Code it 0/1 or no/yes{advice}."
            refuse(formula.text, cause)
        return Family.COX, values[-1]
    if len(values) < 2:
        refuse(formula.text, f"has the outcome {name!r}, which does not vary. Choose another.")
    is_measured = formula.outcome.transform is Transform.LOG or column.kind is Kind.DATE
    if len(values) == 2 and not is_measured:
        if column.is_label:
            return Family.LOGISTIC, max(yes or values, key=lambda v: column.labels[int(v)])
        return Family.LOGISTIC, values[-1]
    if formula.outcome.transform is Transform.LEVELS:
        refuse(formula.text, f"has more than two levels in its outcome {name!r}. Choose another.")
    return Family.LINEAR, np.nan


def _parts(
    formula: Formula, term: Term, factor: Factor, levels: dict[Factor, Floats]
) -> list[Part]:
    if factor not in levels:
        return [(factor, None)]
    # As in R, a level serves as reference only if the term without this factor stands for it.
    rest = set(term) - {factor}
    has_reference = not rest or any(rest == set(other) for other in formula.terms)
    return [(factor, level) for level in levels[factor].tolist()[has_reference:]]


def _name(table: Table, factor: Factor, level: float | None) -> str:
    if factor.power > 1:
        return f"I({factor.column}^{factor.power})"
    if level is None:
        return f"log({factor.column})" if factor.transform is Transform.LOG else factor.column
    column = _column(table, factor.column)
    return f"{column.name}[{column.labels[int(level)] if column.is_label else f'{level:.15g}'}]"
