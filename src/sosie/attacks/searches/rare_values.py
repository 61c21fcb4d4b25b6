"""Look for values that one real person alone holds, released exactly. No controls are needed."""

from dataclasses import replace

import numpy as np

from sosie.arrays import Floats, Ints
from sosie.attacks.counts import HANDFUL, Count, any_of, most_to_blame
from sosie.attacks.matching.linkage import FINEST
from sosie.attacks.searches.pair_odds import CROWD, Matches, Pairs
from sosie.table.columns.schema import Column, Table

ROOM = 4
"""A number is telling if only one in so many of the possible values around it is used. Where more
are, chance repeats it too often for a match to say much."""
_AROUND = 3
"""The space around a value is the mean of so many gaps on each side, as a single one is noisy."""


def lone_values(real: Table, release: Table, of_labels: bool) -> list[Count]:
    """In the labels or in the numbers, of which the most isolated are taken first."""
    parts = []
    for j, column in enumerate(real.columns):
        if column.is_label == of_labels:
            found = Matches.of(np.concatenate([real.values[j], release.values[j]]), real.rows)
            room = room_around(column, found.values[~np.isnan(found.values)])
            telling = np.flatnonzero(room >= ROOM)
            parts.append([x[telling] for x in (room, np.full(len(room), j), *found)])
    if not parts:
        return []
    fields = [np.concatenate(field) for field in zip(*parts, strict=True)]
    order = np.argsort(-fields[0], kind="stable")
    room, columns, *rest = (field[order] for field in fields)
    found, counts = Matches(*rest), []
    # Counting twins within the release too is sharper. Numbers that were spread evenly over their
    # range have too few of those, and would seem copied.
    for with_released in (False, True) if of_labels else (False,):
        compared = found.is_twice if with_released else found.is_pair
        once = _one_for_each_row(found.first_row, np.flatnonzero(compared))
        pairs = Pairs(found.is_shown[once], release.rows / real.rows, with_released)
        for count in pairs.count_strongest(room[once]):
            blamed = columns[once[pairs.is_mixed]][: int(count.found)]
            tally = np.bincount(blamed, minlength=len(real.columns))
            counts.append(replace(count, columns=most_to_blame(real.names, tally.astype(float))))
    return any_of(counts)


def lone_pairs(real: Table, release: Table) -> list[Count]:
    """Pairs of values, such as a birth date and a town, that one person alone holds.

    That finds the people who keep a few real values in an otherwise fresh row, even if they are
    a small part of the table.
    """
    both = np.hstack([real.values, release.values])
    codes = np.array([np.unique(values, return_inverse=True)[1] for values in both])
    levels, names, counts = codes.max(axis=1) + 1, real.names, []
    finest = np.argsort(-levels, kind="stable")[:FINEST].tolist()
    for place, first in enumerate(finest):
        held = np.bincount(codes[first])[codes[first]]
        rows = np.flatnonzero((held > 1) & (held <= CROWD))
        if len(rows) < 4 * HANDFUL:
            continue
        for second in np.delete(np.arange(len(codes)), finest[: place + 1]):
            cells = codes[first, rows] * levels[second] + codes[second, rows]
            found = Matches.of(cells, int(rows.searchsorted(real.rows)))
            count = Pairs(found.is_shown[found.is_pair], release.rows / real.rows).count()
            counts.append(replace(count, columns=(names[first], names[second])))
    return any_of(counts)


def room_around(column: Column, levels: Floats) -> Floats:
    """For each of the sorted levels, the possible values around it for each one that is used."""
    if column.is_label or not column.step:
        return np.full(len(levels), np.inf)
    return spaces_around(levels) / column.step


def spaces_around(levels: Floats) -> Floats:
    """The usual distance between the levels around each."""
    places = np.arange(len(levels))
    low, high = np.maximum(places - _AROUND, 0), np.minimum(places + _AROUND, len(levels) - 1)
    return (levels[high] - levels[low]) / np.maximum(high - low, 1)


def _one_for_each_row(rows: Ints, values: Ints) -> Ints:
    """Columns that follow from each other would count one person's coincidence several times."""
    return values[np.sort(np.unique(rows[values], return_index=True)[1])]
