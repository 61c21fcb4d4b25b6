"""Look for the largest and smallest numbers of the real table in a release.

They are too few to be compared with pairs of real people, as other rare values are. The chance of
hitting one is worked out from the number of unused values around it instead.
"""

from collections.abc import Iterator

import numpy as np

from sosie.arrays import Bools, Floats, Ints
from sosie.attacks.counts import HANDFUL, Count, any_of, either
from sosie.attacks.searches.rare_values import ROOM, room_around, spaces_around
from sosie.stats.exact import successes_tail
from sosie.stats.levels import count_values
from sosie.table.columns.schema import Column, Table

TAIL = 100
"""The different values at each end that show how often real people share one there. Fewer would
give a noisy rate, and more would reach into the bulk."""
OUTERMOST = (5, 8, 12, 20)
"""The numbers of extremes that are tested together, from a handful up by about half each time."""
CLOSE_BY = 0.05
"""An extreme is as good as shown by a value within this share of the space around it. Chance
puts one there about once in ten."""
_ROUND = [first * 10**power for power in range(7) for first in (2, 5, 10)]


def extremes(real: Table, release: Table) -> list[Count]:
    """The counts for both ends of each column of numbers.

    Chance repeats one as often as the room around it allows, and more often where real people in
    that tail share values despite their room, as they do if there is a list to choose from.
    """
    among, in_turn, size = list[Count](), list[Count](), max(1, release.rows / real.rows)
    for column, true, made in zip(real.columns, real.values, release.values, strict=True):
        levels, held = count_values(true)
        if column.is_label or len(levels) < 4 * HANDFUL:
            continue
        room, shown = room_around(column, levels), count_values(made).values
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
    """Test how many of the outermost values are released, given the chance of each."""
    for top in sorted({min(n, len(rates)) for n in OUTERMOST}) if len(rates) >= HANDFUL else ():
        found = int(is_shown[:top].sum())
        chance = successes_tail(found, rates[:top]) if found >= HANDFUL else 1.0
        yield Count(found * (chance < 1), float(rates[:top].sum()), chance, names)


def _shown_in_turn(
    levels: Floats, shown: Floats, is_lone: Bools, rates: Floats, names: tuple[str, ...]
) -> Iterator[Count]:
    """Test whether the release's largest values are exactly the real largest ones, in turn.

    That tells even where few values are possible: by chance, the next value down would often be
    in one table alone. Only values that one person holds are counted. So too for the smallest.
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
    reach = CLOSE_BY * np.abs(spaces_around(levels))
    is_near = np.searchsorted(shown, levels + reach, "right") > np.searchsorted(
        shown, levels - reach
    )
    apart = np.r_[np.inf, np.abs(np.diff(levels)), np.inf]
    clumped = float(np.mean(np.minimum(apart[1:], apart[:-1]) <= reach))
    return is_near, min(max(2 * CLOSE_BY, 2 * clumped - 2 * CLOSE_BY), 1)


def _heaping(column: Column, levels: Floats, held: Ints) -> Floats:
    """How many times likelier each level is for being round, judged by the other people."""
    factors = np.ones(len(levels))
    for steps in _ROUND if column.step else ():
        is_round = np.round(levels / column.step) % steps == 0
        share = (held[is_round].sum() - 1) / held.sum()
        factors[is_round] = np.maximum(factors[is_round], share * steps)
    return factors
