"""What a synthetic table holds, and how far to trust it, in figures fit for its recipient."""

import math
from dataclasses import dataclass

import numpy as np

from sosie.arrays import Floats
from sosie.disclosure.floors import FEW_PEOPLE
from sosie.disclosure.rounding import round_step, to_tens
from sosie.fidelity.cells import spell
from sosie.stats.levels import FEW_LEVELS
from sosie.table.columns.form import Form, Labelling
from sosie.table.columns.schema import DAY, Column, Kind, Table

MOST_NAMED = 30


@dataclass(frozen=True)
class Contents:
    """One column's synthetic values. `title` is its variable label, if the file had one.

    `shares` pairs values with their share of the rows, and `others` is the share of the values
    that are not listed. A measurement has a `span` instead: a low value, the median and a high one.
    """

    name: str
    title: str
    kind: Kind
    shares: tuple[tuple[str, float], ...]
    others: float
    span: tuple[str, str, str] | None
    missing: float


def list_contents(real: Table, made: Table, form: Form) -> tuple[Contents, ...]:
    """The real table only vetoes: another tool's rows may be copies, rare labels and all."""
    return tuple(
        _contents(column, form.columns[column.name].labelling, true, synthetic)
        for column, true, synthetic in zip(made.columns, real.values, made.values, strict=True)
    )


def widening(rows: int, people: int) -> float:
    """By what to multiply the standard errors from so many synthetic rows.

    The variance is that of the synthetic rows plus that of the real people. Rows beyond the
    number of people are taken to add nothing, since they all share the synthesis's own error.

    >>> [widening(rows, 2139) for rows in (200, 2139, 21_390)]
    [1.1, 1.4, 4.5]
    """
    ratio = rows / to_tens(people)
    return max(float(f"{math.sqrt(ratio + max(ratio, 1)):.2g}"), 1.1)


def _contents(column: Column, labelling: Labelling, real: Floats, made: Floats) -> Contents:
    real, known = (np.sort(values[~np.isnan(values)]) for values in (real, made))
    levels, counts = np.unique(known, return_counts=True)
    held = np.searchsorted(real, levels, side="right") - np.searchsorted(real, levels)
    is_measured = not column.is_label and len(levels) > FEW_LEVELS
    shown = held >= FEW_PEOPLE
    if column.is_label:
        shown |= (held == 0) & (counts >= FEW_PEOPLE)
    if is_measured:
        shown &= np.isin(levels, [code for code in labelling.labels if not isinstance(code, str)])
    order = np.argsort(-counts, kind="stable") if column.is_label else np.arange(len(levels))
    named = order[shown[order]][:MOST_NAMED]
    shares = tuple((_name(column, labelling, levels[i]), counts[i] / len(made)) for i in named)
    span = None
    if is_measured:
        span = _span(column, *(values[~np.isin(values, levels[named])] for values in (real, known)))
    others = 0.0 if span else (len(known) - counts[named].sum()) / len(made)
    missing = 1 - len(known) / len(made)
    return Contents(column.name, labelling.title, column.kind, shares, others, span, missing)


def _name(column: Column, labelling: Labelling, value: float) -> str:
    meaning = None if column.is_label else labelling.labels.get(value)
    return f"{spell(column, value)} = {meaning}" if meaning else spell(column, value)


def _span(column: Column, real: Floats, made: Floats) -> tuple[str, str, str] | None:
    """Round values with ten real people at or beyond each. Both arrays are sorted."""
    if len(real) < 3 * FEW_PEOPLE or not len(made):
        return None
    inner = real[FEW_PEOPLE - 1], real[-FEW_PEOPLE]
    low, middle, high = np.quantile(made, [0.01, 0.5, 0.99]).clip(*inner)
    if low == high:
        return None
    unit = DAY if column.kind is Kind.DATE and high - low > 10 * DAY else 1.0
    step = max(unit * round_step(max((high - low) / 200 / unit, unit / DAY / 1e6)), column.step)
    if unit == DAY:
        step = max(step, DAY)
    first, last = math.ceil(round(low / step, 6)), math.floor(round(high / step, 6))
    if first >= last:
        return None
    places = first, min(max(round(middle / step), first), last), last
    low_text, middle_text, high_text = (spell(column, float(f"{p * step:.12g}")) for p in places)
    return low_text, middle_text, high_text
