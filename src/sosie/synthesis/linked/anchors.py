"""What a value is counted from: nothing, the row before, a column higher up, or one of its own row.

Each real row gets the anchor from which its value is cheapest to describe, in bits. A discharge is
then drawn from its admission, or from the day of death if the stay ended so. A value that tends to
repeat its anchor exactly, as a region does, is tied to it.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sosie.arrays import Bools, Floats, Ints
from sosie.disclosure.floors import FLOORS
from sosie.stats.levels import holders
from sosie.table.columns.schema import Column
from sosie.table.columns.thresholds import FEW_LEVELS
from sosie.table.linked.study import Level, count_people, once_per_person
from sosie.table.linked.timing import STRAYS

MARGIN = 1
"""A row leaves the anchor of its like for one that saves so many bits. Chance saves up to one."""
TIE = 2
"""A value is tied to an anchor that it repeats so many times as often as chance would, so that
most of the repeats are no chance."""


class RowStates(NamedTuple):
    """Rows of one level, along the last axis, and how many are `left` after each in its history.

    They have the columns `above` them, their own `values` and those of their history's `first` row.
    Each series has its `last` known value, the one `before` it last changed, and a bit for each
    class that it has `had`.
    """

    left: Ints
    above: Floats
    values: Floats
    first: Floats
    last: Floats
    before: Floats
    had: Ints

    @classmethod
    def of(cls, above: Floats, values: Floats, series: Floats, level: Level) -> "RowStates":
        """Real rows, in which the series have these values. Only a draw reads what they `had`."""
        at, last = level.position, _last_known(series, level.position)
        left = np.bincount(level.owner)[level.owner] - at - 1
        first = np.where(at > 0, values[:, np.arange(len(at)) - at], np.nan)
        before = _last_known(np.where(np.abs(series - last) > 0, last, np.nan), at)
        return cls(left, above, values, first, last, before, np.empty((0, len(left)), np.int64))

    @classmethod
    def before_any(cls, above: Floats, columns: int, series: int) -> "RowStates":
        had = np.zeros((series, above.shape[1]), np.int64)
        values, first = np.full((2, columns, above.shape[1]), np.nan)
        last, before = np.full((2, *had.shape), np.nan)
        return cls(had[0], above, values, first, last, before, had)

    def part(self, which: slice | Ints) -> "RowStates":
        """A slice shares its memory with the whole."""
        return RowStates._make(own[..., which] for own in self)


def _last_known(values: Floats, position: Ints) -> Floats:
    """For each series and row, the last value that an earlier row of the same history has.

    >>> _last_known(np.array([[3, np.nan, 5, 7]]), np.array([0, 1, 2, 0])).tolist()
    [[nan, 3.0, 3.0, nan]]
    """
    rows = np.arange(len(position))
    latest = np.maximum.accumulate(np.where(np.isnan(values), -1, rows), axis=1)
    before = np.roll(latest, 1, axis=1)
    is_own = (before >= rows - position) & (position > 0)
    return np.where(is_own, np.take_along_axis(values, before, axis=1), np.nan)


@dataclass(frozen=True)
class Anchor:
    """`read` gives its value in each row. From a tie, no offset is drawn."""

    read: Callable[[RowStates], Floats]
    is_tie: bool = False


def on_grid(part: str, place: int, column: Column) -> Anchor:
    """A time in this part of the rows, rounded down: a day meets a timestamp by the day."""
    return Anchor(lambda rows: column.snap(getattr(rows, part)[place] - column.step * 0.499999))


def tie(part: str, place: int) -> Anchor:
    return Anchor(lambda rows: getattr(rows, part)[place], is_tie=True)


def on_time(real: RowStates, j: int, time: int, column: Column, is_alike: bool) -> Iterator[Anchor]:
    """For a number that follows the time, as an age does, its first value plus a slope. For one
    that `is_alike` and nearer to the time than to its own mean, the time itself."""
    rise, run = (real.values[i] - real.first[i] for i in (j, time))
    rise, run = rise[known := ~np.isnan(rise + run)], run[known]
    if not (run.any() and rise.any()):
        return
    slope = float(f"{rise @ run / (run @ run):.4g}")
    # Rounding excuses a step, but only in a column that moves by more than that.
    step = column.step * (np.abs(rise).max() > 2 * column.step)
    if np.mean(np.abs(rise - slope * run) > step + 1e-3 * np.abs(rise)) <= STRAYS:
        yield Anchor(lambda r: column.snap(r.first[j] + slope * (r.values[time] - r.first[time])))
    if is_alike and 2 * np.nanstd(real.values[j] - real.values[time]) < np.nanstd(real.values[j]):
        yield on_grid("values", time, column)


def rises(values: Floats, last: Floats, person: Ints) -> bool:
    """Whether a number only grows. A sparse or coarse one could by chance, so it must mostly."""
    later = ~np.isnan(steps := values - last)
    is_fine = len(np.unique(values)) > FEW_LEVELS and not np.isnan(values).any()
    falls, grows = (count_people(person, rows) for rows in (steps < 0, steps > 0))
    is_plain = is_fine or 2 * np.sum(steps > 0) > later.sum()
    return falls < FLOORS.show <= grows and np.sum(steps < 0) <= STRAYS * later.sum() and is_plain


def choose(
    possible: Sequence[Anchor],
    real: RowStates,
    s: int,
    values: Floats,
    step: float,
    person: Ints,
    k: int,
) -> tuple[list[Anchor], Floats]:
    """The anchors that series s uses, from zero to the ties, and the place among them of each real
    row that has a value."""
    known, least = ~np.isnan(values), FLOORS.at(k).group
    anchors = [Anchor(lambda rows: np.zeros(len(rows.left))), *possible]
    offsets = [values - anchor.read(real) for anchor in anchors if not anchor.is_tie]
    chosen = np.zeros(len(values), np.int64)
    if len(offsets) > 1:
        chosen = _cheapest(offsets, ~np.isnan(real.last[s]), real.left == 0, step, person, least)
    for a, anchor in enumerate(anchors[len(offsets) :], len(offsets)):
        # All repeats are ties or none is, so that a draw need not repeat by chance as well.
        free = known & (chosen == 0) & ~np.isnan(start := anchor.read(real))
        if count_people(person, repeats := free & (values == start)) >= least:
            by_chance = holders(values)[repeats].mean() / known.sum() * free.sum()
            chosen[repeats & (repeats.sum() > TIE * by_chance)] = a
    used = np.unique(np.r_[0, chosen[known]])
    return [anchors[a] for a in used], np.where(known, np.searchsorted(used, chosen), np.nan)


def _cheapest(
    offsets: list[Floats], is_later: Bools, is_final: Bools, step: float, person: Ints, least: int
) -> Ints:
    """Each row's place among the `offsets`, the first of which are the values themselves. First,
    later and final rows each get their best, and at `least` so many people may leave it."""
    known, chosen = ~np.isnan(offsets[0]), np.zeros(len(person), np.int64)
    bits = np.array([_bits(own, step, person) for own in offsets])
    # A draw knows that a row is the final one, so those are compared among themselves.
    final = np.array([_bits(own[is_final], step, person[is_final]) for own in offsets])
    bits[:, is_final] = np.where(np.isnan(final), bits[:, is_final], final)
    for rows in (~is_later, is_later, ~is_later & is_final, is_later & is_final):
        if count_people(person, rows & known) >= least:
            best = np.nansum((bits[0] - bits)[:, rows], axis=1).argmax()
            chosen[rows] = np.where(np.isnan(bits[best, rows]), 0, best)
    for _ in offsets:
        gains = np.fmax(np.take_along_axis(bits, chosen[None], axis=0) - bits - MARGIN, 0)
        totals = [own.sum() * (count_people(person, own > 0) >= least) for own in gains]
        if not max(totals):
            break
        chosen[gains[np.argmax(totals)] > 0] = np.argmax(totals)
    people = np.array([count_people(person, known & (chosen == a)) for a in range(len(offsets))])
    return np.asarray(chosen * (people[chosen] >= least))


def _bits(offsets: Floats, step: float, person: Ints) -> Floats:
    """What each offset costs, by how crowded the offsets of other people are around it."""
    offsets = np.round(offsets, 9)
    entries = once_per_person(offsets, person)[0]
    if (near := max(FLOORS.keep, int(np.sqrt(len(entries))))) > len(entries) / 2:
        return offsets * np.nan
    low, high = (np.searchsorted(entries, offsets, side) for side in ("left", "right"))
    around = np.r_[[-np.inf] * near, entries, [np.inf] * near]
    width = np.minimum(offsets - around[high], around[low + 2 * near - 1] - offsets)
    crowd = np.where(high - low >= near, high - low, near / (1 + width / (step or 1e-9)))
    return np.asarray(np.log2(len(entries) / crowd))
