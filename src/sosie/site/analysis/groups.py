"""Cross-classify people by up to three columns: the levels of each, and who is in each cell."""

from dataclasses import dataclass
from itertools import pairwise
from math import prod

import numpy as np

from sosie.arrays import Floats, Ints
from sosie.errors import InputError
from sosie.site.analysis.asked import Asked
from sosie.site.analysis.qualifiers import at_limits, ends, qualifiers_of
from sosie.site.analysis.selection import bands, find_column, places_among, spell
from sosie.table import Kind
from sosie.table.columns.schema import POOLED

MAX_CELLS = 2_000
"""A judgement: more than anybody reads, and few enough to suppress in seconds."""
_MISSING = "(missing)"


@dataclass(frozen=True)
class Crosstab:
    """`rows` are the people of each cell, and `values` everybody's in the summarised column."""

    levels: list[list[str]]
    values: Floats
    rows: list[Ints]

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(len, self.levels))


def check_groups(asked: Asked) -> None:
    """Raises `InputError` if the table cannot be made, or would pool most of a column's numbers."""
    cross(asked)
    for name in asked.request.by:
        labels, level = _axis(asked, name, asked.thresholds.min_people)
        j = find_column(asked.table, name)
        is_pooled = level == labels.index(POOLED) if POOLED in labels else level < 0
        known = np.sum(~np.isnan(asked.table.values[j]))
        if not asked.table.columns[j].is_label and 2 * is_pooled.sum() > known:
            raise InputError(
                f"Column {name!r} has too many different values to group by. Cut it into bands."
            )


def cross(asked: Asked, like: Crosstab | None = None) -> Crosstab:
    """With the table's own levels, or with those of the table that it is to be `like`."""
    request, table, least = asked.request, asked.table, asked.thresholds.min_people
    values = np.zeros(table.rows)
    if request.of:
        j = find_column(table, request.of)
        if table.columns[j].kind not in (Kind.NUMBER, Kind.WHOLE):
            raise InputError(
                f"A summary needs numbers, and {request.of!r} has none. Ask for a table."
            )
        values = at_limits(table, j)
    axes = [
        _onto(asked, name, like.levels[i]) if like else _axis(asked, name, least)
        for i, name in enumerate(request.by)
    ]
    shape = tuple(len(labels) for labels, _ in axes)
    if not 0 < prod(shape) <= MAX_CELLS:
        raise InputError(
            f"A table must have 1 to {MAX_CELLS:,} cells. Use fewer bands, or other columns."
        )
    cell, listed = np.zeros(table.rows, np.int64), ~np.isnan(values)
    for labels, level in axes:
        cell, listed = cell * len(labels) + level, listed & (level >= 0)
    people = np.flatnonzero(listed & asked.chosen())
    counts = np.bincount(cell[people], minlength=prod(shape))
    rows = np.split(people[np.argsort(cell[people], kind="stable")], np.cumsum(counts)[:-1])
    return Crosstab([labels for labels, _ in axes], values, rows)


def _onto(asked: Asked, name: str, labels: list[str]) -> tuple[list[str], Ints]:
    """Each person's place among these labels."""
    own, level = _axis(asked, name, 1)
    places = places_among(labels, own)
    if _MISSING in own and _MISSING not in labels:
        places[own.index(_MISSING)] = -1
    return labels, np.r_[places, -1][level]


def _axis(asked: Asked, name: str, least: int) -> tuple[list[str], Ints]:
    """The labels of a column's levels, and each person's level: -1 if under `least` share it.

    Levels are the whole table's, less those that a filter on this very column rules out, so
    that the list does not tell which are empty among the chosen people.
    """
    request, table = asked.request, asked.table
    j = find_column(table, name)
    column, values = table.columns[j], table.values[j]
    possible = asked.passes.get(name, np.ones(table.rows, bool))
    missing = np.isnan(ends(table, j)[0])
    if name in request.cuts:
        if column.is_label:
            raise InputError(f"Column {name!r} holds labels, which cannot be cut into bands.")
        cuts, level, last = bands(table, j, request.cuts[name])
        missing |= level != last
        starts = [spell(column, cut) for cut in cuts]
        names = [
            f"under {starts[0]}",
            *(f"{a} to under {b}" for a, b in pairwise(starts)),
            f"{starts[-1]} and over",
        ]
        # Without a filter all bands are listed, however few people are in one.
        lists_all = name not in asked.passes
        sizes = np.bincount(level[possible & ~missing], minlength=len(names))
        named = np.flatnonzero((sizes >= least) | lists_all)
        labels = [names[i] for i in named]
    else:
        held, level = np.unique(values, return_inverse=True)
        texts: list[str] = []
        if qualifiers := qualifiers_of(table, name):
            texts = [limit.text for limit in qualifiers.limits]
            level = np.where(qualifiers.held < 0, level, len(held) + qualifiers.held)
        named = np.flatnonzero(np.bincount(level[possible & ~missing]) >= least)
        labels = [spell(column, held[i]) if i < len(held) else texts[i - len(held)] for i in named]
    position = np.where(np.isin(level, named) & ~missing, np.searchsorted(named, level), -1)
    for label, rest in ((POOLED, (position < 0) & ~missing), (_MISSING, missing)):
        if np.sum(rest & possible) >= least:
            position[rest] = len(labels)
            labels.append(label)
    return labels, position
