"""Tables of counts, and summaries of a number by group."""

from collections import Counter
from dataclasses import dataclass
from itertools import pairwise, product
from math import prod
from typing import Any

import numpy as np

from sosie.arrays import Floats, Ints
from sosie.disclosure.suppression import Thresholds, protect, why_disclosive
from sosie.errors import InputError
from sosie.site.analysis.requests import Request
from sosie.site.analysis.results import Analysis, Grouping, rounded
from sosie.site.analysis.selection import as_number, find_column, select, spell
from sosie.table import Kind, Table

MAX_CELLS = 2_000
QUANTILES = {"q1": 0.25, "median": 0.5, "q3": 0.75}


@dataclass(frozen=True)
class Crossing:
    """`groups` holds each cell's summarised values, and `problems` why it is unsafe."""

    levels: list[list[str]]
    grouping: Grouping
    groups: list[Floats]
    problems: list[str | None]
    unlisted: bool


def cross(request: Request, table: Table, limits: Thresholds) -> Crossing:
    chosen, values = select(table, request.where), np.zeros(table.rows)
    if request.of:
        j = find_column(table, request.of)
        if table.columns[j].kind not in (Kind.NUMBER, Kind.WHOLE):
            raise InputError(
                f"A summary needs numbers, and {request.of!r} has none. Ask for a table."
            )
        values = table.values[j]
        chosen &= ~np.isnan(values)
    axes = [_axis(request, table, name, limits) for name in request.by]
    shape = tuple(len(labels) for labels, _ in axes)
    if not 0 < prod(shape) <= MAX_CELLS:
        raise InputError(
            f"A table must have 1 to {MAX_CELLS:,} cells. Use `cuts`, or other columns."
        )
    cell, listed = np.zeros(table.rows, np.int64), chosen.copy()
    for labels, level in axes:
        cell, listed = cell * len(labels) + level, listed & (level >= 0)
    counts = np.bincount(cell[listed], minlength=prod(shape))
    groups = np.split(
        values[listed][np.argsort(cell[listed], kind="stable")], np.cumsum(counts)[:-1]
    )
    problems = [
        why_disclosive(group, limits) if request.of or len(group) < limits.min_people else None
        for group in groups
    ]
    unsafe = np.array([problem is not None for problem in problems])
    hidden = protect(counts.reshape(shape), unsafe.reshape(shape), limits.min_people).ravel()
    grouping = Grouping(np.where(listed, cell, -1), tuple((~hidden).tolist()))
    unlisted = bool((chosen & ~listed).any())
    return Crossing([labels for labels, _ in axes], grouping, groups, problems, unlisted)


def tabulate(request: Request, table: Table, limits: Thresholds) -> Analysis:
    found, cells = cross(request, table, limits), []
    for levels, group, shown in zip(
        product(*found.levels), found.groups, found.grouping.shown, strict=True
    ):
        cell = {
            "levels": list(levels),
            "suppressed": not shown,
            "people": len(group) if shown else None,
        }
        cells.append(cell | (_summary(group if shown else None, limits) if request.of else {}))
    causes = Counter(filter(None, found.problems))
    flags = [
        f"Suppressed {n} of {len(cells)} cells, each because {why}." for why, n in causes.items()
    ]
    if further := found.grouping.shown.count(False) - causes.total():
        flags.append(f"Suppressed {further} more, so that totals do not give those away.")
    if found.unlisted:
        flags.append(
            "A few people with a rare label or a missing value are in no cell, "
            "which a total would show."
        )
    result = {"by": list(request.by), "cells": cells} | ({"of": request.of} if request.of else {})
    return Analysis(result, tuple(flags))


def _axis(request: Request, table: Table, name: str, limits: Thresholds) -> tuple[list[str], Ints]:
    """The labels of a column's levels, and each person's level, or -1 for one too rare to name.

    Levels are the whole table's, less those that a filter on this very column rules out, so
    that the list does not tell which are empty among the chosen people.
    """
    j = find_column(table, name)
    column, values = table.columns[j], table.values[j]
    possible, missing = (
        select(table, (f for f in request.where if f.column == name)),
        np.isnan(values),
    )
    if name in request.cuts:
        if column.is_label:
            raise InputError(f"Column {name!r} holds labels, which cannot be cut. Remove its cuts.")
        cuts = np.unique([as_number(column, cut) for cut in request.cuts[name]])
        ends = [spell(column, cut) for cut in cuts]
        bands = [
            f"under {ends[0]}",
            *(f"{a} to under {b}" for a, b in pairwise(ends)),
            f"{ends[-1]} and over",
        ]
        level = np.searchsorted(cuts, values, side="right")
        # Unless a filter thins them, all bands are listed, however few people are in one.
        sizes = np.bincount(level[possible & ~missing], minlength=len(bands))
        named = np.flatnonzero((sizes >= limits.min_people) | possible.all())
        labels = [bands[i] for i in named]
    else:
        held, level = np.unique(values, return_inverse=True)
        named = np.flatnonzero(
            np.bincount(level[possible & ~missing], minlength=len(held)) >= limits.min_people
        )
        labels = [spell(column, value) for value in held[named]]
    position = np.where(np.isin(level, named) & ~missing, np.searchsorted(named, level), -1)
    for label, rest in (("(other)", (position < 0) & ~missing), ("(missing)", missing)):
        if np.sum(rest & possible) >= limits.min_people:
            position[rest] = len(labels)
            labels.append(label)
    return labels, position


def _summary(group: Floats | None, limits: Thresholds) -> dict[str, Any]:
    """A quantile is given only with enough people on each side, or it would be an extreme."""
    figures: dict[str, Any] = dict.fromkeys(("mean", "sd", *QUANTILES))
    if group is not None:
        figures |= {"mean": rounded(group.mean()), "sd": rounded(group.std(ddof=1))}
        for name, share in QUANTILES.items():
            if min(share, 1 - share) * len(group) >= limits.min_people:
                figures[name] = rounded(np.quantile(group, share))
    return figures
