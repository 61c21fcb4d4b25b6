"""Look for values that one real person alone holds, released exactly. No controls are needed.

Were the release fresh people, the sizes of the two tables alone would decide how often a value's
two holders are one real and one released row, and how often both are in the same table.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from sosie.arrays import Bools, Floats, Ints
from sosie.attacks.counts import HANDFUL, Count, against, any_of, at_the_top, either, most_to_blame
from sosie.stats.exact import successes_tail
from sosie.stats.levels import count_values
from sosie.table.columns.schema import Column, Table

ROOM = 4
"""A number is telling if its grid has so many places for each value that lies around it."""
_AROUND = 3
FINEST = 3
TAIL = 100
OUTERMOST = (5, 8, 12, 20)
NEAR = 0.05
"""An extreme is as good as shown by a value within this share of the space around it."""
_ROUND = [first * 10**power for power in range(7) for first in (2, 5, 10)]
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

    Chance repeats one as often as the room around it allows, and more often where real people in
    that tail share values despite their room, as they do if there is a list to choose from.
    """
    among, in_turn, size = list[Count](), list[Count](), max(1, release.rows / real.rows)
    for column, true, made in zip(real.columns, real.values, release.values, strict=True):
        levels, held = count_values(true)
        if column.is_label or len(levels) < 4 * HANDFUL:
            continue
        room, shown = _room(column, levels), count_values(made).values
        for way in (slice(TAIL), slice(-1, -TAIL - 1, -1)):
            crowding, is_lone = _heaping(column, levels[way], held[way]) / room[way], held[way] == 1
            is_roomy = crowding <= 1 / ROOM
            twins = np.sum(is_roomy & ~is_lone) - crowding[is_roomy].sum() / 2
            listed = (2 * max(twins, 0) + 0.5) / max(np.sum(is_roomy & is_lone), 2 * HANDFUL)
            rates = 1 - (1 - np.minimum(crowding + listed, 1)) ** size
            lone, names = is_roomy & is_lone, (column.name,)
            among += _among_shown(np.isin(levels[way][lone], shown), rates[lone], names)
            is_near, nearness = _nearly_shown(levels[way], shown)
            wider = 1 - (1 - rates) * (1 - nearness) ** size
            among += _among_shown(is_near[lone], wider[lone], names)
            in_turn += _shown_in_turn(levels[way], shown[way], is_lone, rates, names)
    return either(any_of(among), any_of(in_turn))


def _among_shown(is_shown: Bools, rates: Floats, names: tuple[str, ...]) -> Iterator[Count]:
    for top in sorted({min(n, len(rates)) for n in OUTERMOST}) if len(rates) >= HANDFUL else ():
        found = int(is_shown[:top].sum())
        chance = successes_tail(found, rates[:top]) if found >= HANDFUL else 1.0
        yield Count(found * (chance < 1), float(rates[:top].sum()), chance, names)


def _shown_in_turn(
    levels: Floats, shown: Floats, is_lone: Bools, rates: Floats, names: tuple[str, ...]
) -> Iterator[Count]:
    """The release's outermost values are the real ones, one after the other with none between.

    That tells even where a value has little room: two samples must both take each place that
    either takes. Only the values of one person count.
    """
    size = min(len(levels), len(shown), OUTERMOST[-1])
    if is_lone[:size].sum() >= HANDFUL:
        is_counted = np.logical_and.accumulate(levels[:size] == shown[:size]) & is_lone[:size]
        both = (rates / (2 - rates))[:size][is_counted]
        is_enough = len(both) >= HANDFUL
        expected = float(both.cumprod().sum())
        yield Count(len(both), expected, float(both.prod()), names) if is_enough else Count(0, 0, 1)


def _nearly_shown(levels: Floats, shown: Floats) -> tuple[Bools, float]:
    """Which levels have a released value close by, and the chance of that.

    It is greater where real values come in clumps, and so are often that close to each other.
    """
    reach = NEAR * np.abs(_spaces(levels))
    is_near = np.searchsorted(shown, levels + reach, "right") > np.searchsorted(
        shown, levels - reach
    )
    apart = np.r_[np.inf, np.abs(np.diff(levels)), np.inf]
    clumped = float(np.mean(np.minimum(apart[1:], apart[:-1]) <= reach))
    return is_near, min(max(2 * NEAR, 2 * clumped - 2 * NEAR), 1)


def _heaping(column: Column, levels: Floats, held: Ints) -> Floats:
    """How many times likelier each level is for being round, judged by the other people."""
    factors = np.ones(len(levels))
    for steps in _ROUND if column.step else ():
        is_round = np.round(levels / column.step) % steps == 0
        share = (held[is_round].sum() - 1) / held.sum()
        factors[is_round] = np.maximum(factors[is_round], share * steps)
    return factors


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
    return _spaces(levels) / column.step


def _spaces(levels: Floats) -> Floats:
    """The usual distance between the levels around each."""
    places = np.arange(len(levels))
    low, high = np.maximum(places - _AROUND, 0), np.minimum(places + _AROUND, len(levels) - 1)
    return (levels[high] - levels[low]) / np.maximum(high - low, 1)


def _first_of_each(holder: Floats, values: Ints) -> Ints:
    """Columns that follow from each other would count one person's coincidence several times."""
    return values[np.sort(np.unique(holder[values], return_index=True)[1])]
