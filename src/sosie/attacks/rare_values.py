"""Look for values that one real person alone holds, released exactly. No controls are needed.

Were the release fresh people, the sizes of the two tables alone would decide how often a value's
two holders are one real and one released row, and how often both are in the same table.
"""

from dataclasses import replace

import numpy as np

from sosie.arrays import Floats, Ints
from sosie.attacks.counts import HANDFUL, Count, against, any_of, at_the_top, most_to_blame
from sosie.table.columns.schema import Column, Table

ROOM = 4
"""A number is telling if its grid has so many places for each value that lies around it."""
_AROUND = 3
FINEST = 3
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
    # The first comparison is the sharper, and the second also sees values that are repeated.
    for compared, odds in (
        (held + shown == 2, 2 * size / (1 + size**2)),
        (is_shown | (held == 2), 2 * size),
    ):
        once = _first_of_each(holder, np.flatnonzero(compared))
        blamed = columns[once[is_shown[once]]].astype(np.int64)
        for count in at_the_top(room[once], is_shown[once], odds, 2 * HANDFUL, len(once)):
            tally = np.bincount(blamed[: int(count.found)], minlength=len(real.columns))
            counts.append(replace(count, columns=most_to_blame(real.names, tally.astype(float))))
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
            in_real = np.bincount(cell, rows < real.rows)[holders == 2]
            shown = int(np.sum(in_real == 1))
            count = against(shown, len(in_real) - shown, 2 * size / (1 + size**2))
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
