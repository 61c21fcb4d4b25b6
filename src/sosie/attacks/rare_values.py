"""Look for values that one real person alone holds, released exactly. No controls are needed.

Were the release fresh people, the sizes of the two tables alone would decide how often a value's
two holders are one real and one released row, and how often both are in the same table.
"""

from dataclasses import replace

import numpy as np

from sosie.arrays import Floats, Ints
from sosie.attacks.counts import HANDFUL, Count, against, any_of, at_the_top, most_to_blame
from sosie.stats.exact import binomial_tail
from sosie.table.columns.schema import Column, Table

ROOM = 4
"""A number is telling if its grid has so many places for each value that lies around it."""
_AROUND = 3
FINEST = 3
TAIL = 100
CROWD = 20
"""A value that more rows hold is too common to start a pair."""


def lone_values(real: Table, release: Table, of_labels: bool) -> list[Count]:
    """In the labels or in the numbers, of which the most isolated are taken first."""
    found = [np.empty((5, 0))]
    for j, column in enumerate(real.columns):
        if column.is_label == of_labels:
            both = np.r_[real.values[j], release.values[j]]
            levels, holder, level = np.unique(both, return_index=True, return_inverse=True)
            parts = np.split(level, [real.rows])
            held, shown = (np.bincount(part, minlength=len(levels)) for part in parts)
            room = _room(column, levels[~np.isnan(levels)])
            telling = np.flatnonzero(room >= ROOM)
            rows = (x[telling] for x in (room, held, shown, holder, np.full(len(room), j)))
            found.append(np.array(list(rows), np.float64))
    values = np.hstack(found)
    room, held, shown, holder, columns = values[:, np.argsort(-values[0], kind="stable")]
    size, counts = release.rows / real.rows, []
    is_shown = (held == 1) & (shown > 0)
    comparisons = [(is_shown | (held == 2), 2 * size)]
    if of_labels:
        # Sharper, as it also counts twins within the release. Numbers that were spread evenly
        # over their range have too few of those, and would seem copied.
        comparisons.append((held + shown == 2, 2 * size / (1 + size**2)))
    for compared, odds in comparisons:
        once = _first_of_each(holder, np.flatnonzero(compared))
        blamed = columns[once[is_shown[once]]].astype(np.int64)
        for count in at_the_top(room[once], is_shown[once], odds, 2 * HANDFUL, len(once)):
            tally = np.bincount(blamed[: int(count.found)], minlength=len(real.columns))
            counts.append(replace(count, columns=most_to_blame(real.names, tally.astype(float))))
    return any_of(counts)


def extremes(real: Table, release: Table) -> list[Count]:
    """The few largest and smallest numbers, which are too few for `lone_values` to judge.

    Chance repeats one no more often than real people share a value, in that tail or overall.
    """
    counts, size = [], max(1, release.rows / real.rows)
    for column, true, made in zip(real.columns, real.values, release.values, strict=True):
        levels, held = np.unique(true[~np.isnan(true)], return_counts=True)
        if column.is_label or len(levels) < TAIL:
            continue
        for way in (slice(TAIL), slice(-1, -TAIL - 1, -1)):
            shared = max(1 - (np.sum(h == 1) - 1) / h.sum() for h in (held, held[way]))
            rate = 1 - max(1 - float(shared), 0) ** size
            shown = np.isin(levels[way][held[way] == 1][: 2 * HANDFUL], made)
            for top in (shown[:HANDFUL], shown):
                found = int(top.sum())
                chance = binomial_tail(found, len(top), rate) if found >= HANDFUL else 1.0
                counts.append(Count(found * (chance < 1), rate * len(top), chance, (column.name,)))
    return any_of(counts)


def lone_pairs(real: Table, release: Table) -> list[Count]:
    """Pairs of values, such as a birth date and a town, that one person alone holds.

    Each of the finest columns is paired with every other. That finds the people who keep a few
    real values in an otherwise fresh row, even if they are a small part of the table.
    """
    both = np.hstack([real.values, release.values])
    codes = np.array([np.unique(values, return_inverse=True)[1] for values in both])
    levels, size, counts = codes.max(axis=1) + 1, release.rows / real.rows, []
    finest = np.argsort(-levels, kind="stable")[:FINEST].tolist()
    for place, first in enumerate(finest):
        held = np.bincount(codes[first])[codes[first]]
        rows = np.flatnonzero((held > 1) & (held <= CROWD))
        if len(rows) < 4 * HANDFUL:
            continue
        for second in np.delete(np.arange(len(codes)), finest[: place + 1]):
            cells = codes[first, rows] * levels[second] + codes[second, rows]
            _, cell, holders = np.unique(cells, return_inverse=True, return_counts=True)
            in_real = np.bincount(cell, rows < real.rows)
            shown, twins = (in_real == 1) & (holders > 1), in_real == 2
            count = against(int(shown.sum()), int(twins.sum()), 2 * size)
            counts.append(replace(count, columns=(real.names[first], real.names[second])))
    return any_of(counts)


def _room(column: Column, levels: Floats) -> Floats:
    if column.is_label or not column.step:
        return np.full(len(levels), np.inf)
    places = np.arange(len(levels))
    low, high = np.maximum(places - _AROUND, 0), np.minimum(places + _AROUND, len(levels) - 1)
    return (levels[high] - levels[low]) / np.maximum(high - low, 1) / column.step


def _first_of_each(holder: Floats, values: Ints) -> Ints:
    """Columns that follow from each other would count one person's coincidence several times."""
    return values[np.sort(np.unique(holder[values], return_index=True)[1])]
