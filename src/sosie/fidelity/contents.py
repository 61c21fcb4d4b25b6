"""The codebook's figures: each synthetic column's values, and how far to widen standard errors."""

import math
from dataclasses import dataclass, replace

import numpy as np

from sosie.arrays import Floats
from sosie.disclosure.floors import FLOORS
from sosie.disclosure.rounding import round_step, to_tens
from sosie.fidelity.display_bins import MOST_LISTED, inner_range, is_unticked
from sosie.table.columns.composite.parts import WORD
from sosie.table.columns.form import ColumnForm, Form
from sosie.table.columns.schema import Column, Kind, Table
from sosie.table.columns.thresholds import FEW_LEVELS
from sosie.table.columns.typed import write_text


@dataclass(frozen=True)
class Contents:
    """One column's synthetic values. `title` is its variable label, if the file had one.

    `shares` pairs values with their share of the rows, and `others` is the share of the values
    that are not listed. A measurement has a `span` too: a low value, the median and a high one.
    """

    name: str
    title: str
    kind: str
    shares: tuple[tuple[str, float], ...]
    others: float
    span: tuple[str, str, str] | None
    missing: float


def list_contents(real: Table, made: Table, form: Form) -> tuple[Contents, ...]:
    """What each synthetic column holds, for the codebook.

    A value of few real people is left out, since another tool's rows may be copies of real ones.
    The words and the ticked options of a column that was taken apart are listed as its values.
    """
    found: dict[str, Contents] = {}
    for column, true, values in zip(made.columns, real.values, made.values, strict=True):
        own = _contents(column, form.columns[column.name], true, values)
        if column.is_option:
            main, option = found[column.part_of], column.name.removeprefix(f"{column.part_of}: ")
            listed = main.shares if main.kind == Kind.OPTIONS else ()
            if not is_unticked(column, values):
                listed += ((option, float(np.mean(values == 1))),)
            found[main.name] = replace(main, kind=Kind.OPTIONS, shares=listed, others=0, span=None)
        elif column.name == column.part_of + WORD:
            main = found[column.part_of]
            found[main.name] = replace(
                main,
                shares=main.shares + own.shares,
                others=main.others + own.others,
                missing=max(round(main.missing + own.missing - 1, 9), 0),
            )
        else:
            found[column.name] = own
    return tuple(found.values())


def widening(rows: int, people: int, syntheses: int = 1) -> float:
    """By what to multiply the standard errors from so many synthetic rows.

    The variance is that of the synthetic rows plus that of the real people. Rows beyond the
    number of people are taken to add nothing, since they all share the synthesis's own error.
    The mean of several `syntheses` is taken to lose half of that error at most: they share the
    rest, as they come from one fit and aim at the same blurred figures.

    >>> [widening(rows, 2139) for rows in (200, 2139, 21_390)]
    [1.1, 1.4, 4.5]
    """
    ratio = rows / to_tens(people)
    variance = ratio + max(ratio, 1) * (1 + 1 / syntheses) / 2
    return max(float(f"{math.sqrt(variance):.2g}"), 1.1)


def _contents(column: Column, form: ColumnForm, real: Floats, made: Floats) -> Contents:
    real, known = (np.sort(values[~np.isnan(values)]) for values in (real, made))
    levels, counts = np.unique(known, return_counts=True)
    held = np.searchsorted(real, levels, side="right") - np.searchsorted(real, levels)
    is_measured = not column.is_label and len(levels) > FEW_LEVELS
    meanings = {} if column.is_label else form.labelling.labels
    shown = held >= FLOORS.show
    if column.is_label:
        shown |= (held == 0) & (counts >= FLOORS.show)
    if is_measured:
        shown &= np.isin(levels, [code for code in meanings if not isinstance(code, str)])
    order = np.argsort(-counts, kind="stable") if column.is_label else np.arange(len(levels))
    named = order[shown[order]][:MOST_LISTED]
    shares = [
        (
            f"{text} = {meanings[levels[i]]}" if levels[i] in meanings else text,
            counts[i] / len(made),
        )
        for i, text in zip(named, write_text(column, levels[named], form), strict=True)
    ]
    span = None
    if is_measured:
        ends = _span(column, *(values[~np.isin(values, levels[named])] for values in (real, known)))
        span = None if ends is None else tuple(write_text(column, ends, form))
    others = 0.0 if span else (len(known) - counts[named].sum()) / len(made)
    missing = 1 - len(known) / len(made)
    if form.layout and form.layout.word and missing:
        shares, missing = [*shares, (form.layout.word, missing)], 0.0
    kind = form.layout.meaning if form.layout else column.kind
    kind = f"part of {column.part_of}" if column.part_of else kind
    return Contents(column.name, form.labelling.title, kind, tuple(shares), others, span, missing)


def _span(column: Column, real: Floats, made: Floats) -> Floats | None:
    """Round values with ten real people at or beyond each. Both arrays are sorted."""
    if not (inner := inner_range(real)) or not len(made):
        return None
    low, middle, high = np.quantile(made, [0.01, 0.5, 0.99]).clip(*inner)
    if low == high:
        return None
    unit = column.step if column.kind is Kind.DATE and column.step else 1.0
    step = max(unit * round_step((high - low) / 200 / unit), column.step)
    first, last = math.ceil(round(low / step, 6)), math.floor(round(high / step, 6))
    middle = round(middle / step) * step
    if column.kind is Kind.DATE:
        # A rounded date does not look rounded, and would hide which of two comes first. The mean
        # of the middle rows is no single person's.
        half = len(made) // 2
        middle = made[max(half - FLOORS.show, 0) : half + FLOORS.show].mean()
    places = np.array([first * step, np.clip(middle, first * step, last * step), last * step])
    return column.snap(places.round(12)) if first < last else None
