"""Look for numbers that one real person alone holds, released exactly."""

from dataclasses import replace

import numpy as np

from sosie.attacks.counts import HANDFUL, Count, any_of, at_the_top, most_to_blame
from sosie.table.columns.schema import Table

ROOM = 4
"""A value is telling if the grid has so many free places for each value around it."""
_AROUND = 3


def rare_values(real: Table, release: Table) -> list[Count]:
    """Take the values that occur just twice, the most isolated first.

    Were the release fresh people, the sizes of the two tables alone would decide how often the
    two holders are one real and one released row.
    """
    found = [np.empty((4, 0))]
    for j, column in enumerate(real.columns):
        if column.is_label:
            continue
        true, made = real.values[j], column.snap(release.values[j])
        levels, holder, level = np.unique(np.r_[true, made], return_index=True, return_inverse=True)
        held, shown = (np.bincount(x, minlength=len(levels)) for x in np.split(level, [real.rows]))
        size = np.count_nonzero(~np.isnan(levels))
        # A real value that the release repeats is no less disclosed, if that is all it is.
        twice = np.flatnonzero(((held + shown == 2) | ((held == 1) & (shown > 1)))[:size])
        low, high = np.maximum(twice - _AROUND, 0), np.minimum(twice + _AROUND, size - 1)
        spacing = (levels[high] - levels[low]) / np.maximum(high - low, 1)
        room = spacing / column.step if column.step else np.full(len(twice), 1e9)
        rows = [room, held[twice] == 1, holder[twice], np.full(len(twice), j)]
        found.append(np.array(rows, np.float64)[:, room >= ROOM])
    room, is_shown, holder, columns = np.hstack(found)
    # Columns that follow from each other would count one coincidence several times.
    order = np.argsort(-room)
    once = order[np.sort(np.unique(holder[order], return_index=True)[1])]
    odds = 2 * real.rows * release.rows / (real.rows**2 + release.rows**2)
    counts = at_the_top(room[once], is_shown[once] > 0, odds, 2 * HANDFUL, len(once))
    blamed = columns[once][is_shown[once] > 0].astype(np.int64)
    tallies = (np.bincount(blamed[: int(c.found)], minlength=len(real.columns)) for c in counts)
    return any_of(
        replace(count, columns=most_to_blame(real.names, tally.astype(np.float64)))
        for count, tally in zip(counts, tallies, strict=True)
    )
