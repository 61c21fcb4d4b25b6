"""Hide single values: a rare number is read off a quantile curve through averages of k people."""

from dataclasses import dataclass

import numpy as np

from sosie.arrays import Bools, Floats, Ints
from sosie.disclosure.floors import FLOORS
from sosie.disclosure.outliers import noisy_top
from sosie.notes import Note
from sosie.stats.levels import Levels, count_values, level_of
from sosie.synthesis.marginals.grids import Grids, find_grids
from sosie.synthesis.marginals.rare_numbers import (
    NARROW_STEPS,
    Nature,
    nature_of,
    on_curve,
    stand_ins,
)
from sosie.table.columns.schema import Column

WINDOW, MAX_MOVE = 50, 20
"""In ranks. A value is made as round as that of a random person so near, and moves no further."""
EDGE = 1e-6
"""In ranks. It keeps a draw off the border between two pieces of the curve."""


@dataclass(frozen=True, repr=False)
class Curve:
    """What stands in for each real person's value.

    Their `level` is an index into `shown`, which has two values to show, and into `spans`, which
    has their first rank on the curve and how many share it, or 0 if they are not on it. Each
    piece of the curve `starts` at a rank, and each rank has its roundest `grid`.
    """

    column: Column
    level: Ints
    shown: Floats
    spans: Ints
    knots: Floats
    heights: Floats
    starts: Ints
    grids: Grids
    grid: Ints
    notes: tuple[Note, ...]

    def read(self, donors: Ints, rng: np.random.Generator, *, evenly: bool = False) -> Floats:
        """The value that stands in for each donor's own.

        `evenly` spreads a whole column's donors over each interval in their order, since leaves
        that got too many or too few rows would otherwise change the column's spread.
        """
        level = self.level[donors]
        values, rows = self.shown[0, level], np.flatnonzero(self.spans[1, level])
        either = np.flatnonzero((self.shown[0] < self.shown[1])[level])
        values[either] = self.shown[rng.integers(2, size=len(either)), level[either]]
        if not len(rows):
            return values
        first, count = self.spans[:, level[rows]]
        ranks = first + count * rng.uniform(EDGE, 1 - EDGE, len(rows))
        after = np.searchsorted(self.starts, ranks)
        start, stop = self.starts[after - 1] + EDGE, self.starts[after] - EDGE
        if evenly:
            sizes, places = np.bincount(after), np.empty(len(rows))
            places[np.argsort(ranks)] = np.arange(len(rows)) + rng.random(len(rows))
            ranks = start + (places - np.cumsum(sizes)[after - 1]) / sizes[after] * (stop - start)
        near = rng.uniform(*np.clip([ranks - WINDOW, ranks + WINDOW], 0, len(self.grid) - EDGE))
        places = np.clip([ranks, ranks - MAX_MOVE, ranks + MAX_MOVE], start, stop)
        read, *bounds = np.interp(places, self.knots, self.heights)
        values[rows] = self.grids.round(read, self.grid[near.astype(np.int64)], bounds)
        return values

    @property
    def limits(self) -> tuple[float, float]:
        """The least and the greatest value that can be read."""
        kept = self.shown[:, :-1][:, self.spans[1, :-1] == 0]
        values = np.r_[kept.ravel(), self.grids.nearest(self.heights)]
        return (values.min(), values.max()) if len(values) else (0.0, 0.0)


def fit_curve(
    column: Column, values: Floats, k: int, rng: np.random.Generator, whole: Levels | None = None
) -> Curve:
    """Common values stay. The rare ones between two of them are averaged, or join them.

    If `values` are one block of a table, `whole` are that table's.
    """
    if whole is None or not np.isin(values[~np.isnan(values)], whole.values).all():
        whole = count_values(values)
    levels, counts = whole
    floor, floors = FLOORS.at(k).draw_one(rng), FLOORS.at(k).draw(rng, len(levels))
    # A code such as 999 then either stays, or is few enough to count as far out.
    floors[:1] = floors[-1:] = floor
    grids = find_grids(column, whole, floor, rng)
    nature, step = nature_of(whole, grids), grids.steps[0]
    stays = (counts >= floors) & ~((nature is Nature.MEASURE) & _blends_in(whole, step, 2 * k))
    interval, around = np.cumsum(stays), np.r_[-np.inf, levels[stays], np.inf]
    sizes = counts * (~stays & on_curve(whole, stays, nature, grids, floor)[interval])
    ordered, own = np.repeat([levels, interval], sizes, axis=1)
    starts, knots, heights = _pieces(ordered, own, floor), np.empty(0), np.empty(0)
    if len(ordered):
        used = own[starts[:-1]].astype(np.int64)
        ends = _ends(ordered, starts, around[[used, used + 1]], step, floor, rng)
        knots, heights = _through_averages(ordered, starts, ends, k, rng)
        # Rounding must not land on a minimum or maximum that few people hold.
        low, high = levels[0] + step * ~stays[0], levels[-1] - step * ~stays[-1]
        heights = np.clip(heights, low, high) if low <= high else heights
    return Curve(
        column,
        level_of(np.append(levels, np.nan), values),
        np.c_[column.snap(stand_ins(whole, stays, nature)), [np.nan, np.nan]],
        np.c_[np.stack([np.cumsum(sizes) - sizes, sizes]), [0, 0]],
        knots,
        heights,
        starts,
        grids,
        np.repeat(grids.roundest(levels), sizes),
        _notes(column.owner, stays, sizes, nature),
    )


def _pieces(ordered: Floats, interval: Floats, floor: int) -> Ints:
    """The ranks at which a piece of the curve starts, and their number last. One starts with each
    interval, and after a void: a tenth of the range, and more than `floor` people span on its two
    sides together. Ages that are masked as 300 then leave no ages of 200."""
    at = np.arange(floor, len(ordered) - floor + 1)
    gaps, spans = ordered[at] - ordered[at - 1], ordered[at + floor - 1] - ordered[at - floor]
    is_void = (2 * gaps > spans) & (10 * gaps > np.ptp(ordered) if len(at) else False)
    voids = at[is_void & (interval[at - floor] == interval[at + floor - 1])]
    return np.union1d(np.flatnonzero(np.diff(interval, prepend=-1, append=-2)), voids)


def _blends_in(whole: Levels, step: float, most: int) -> Bools:
    """The values of fewer than `most` people that are about as common as the four beside them.

    The curve gives such a value about its share anyway. Its exact count is an accident of the
    sample, and a column full of those would show who is in it. Where the two values on
    one side have fewer people together, a steep tail starts, over which the curve would spread it.
    """
    (values, counts), below = whole, np.r_[0, np.cumsum(whole.counts)]
    lower = below[:-1] - below[np.searchsorted(values, values - 2.5 * step)]
    upper = below[np.searchsorted(values, values + 2.5 * step, side="right")] - below[1:]
    usual = (lower + upper) / 4
    is_usual = counts < np.minimum(2 * usual, usual + 2.5 * np.sqrt(usual))
    return np.asarray(is_usual & (counts < most) & (counts < np.minimum(lower, upper)))


def _ends(
    ordered: Floats, starts: Ints, around: Floats, step: float, floor: int, rng: np.random.Generator
) -> Floats:
    """Where each interval's curve starts and stops, given the two common values `around` it.

    A slope towards a far one (zero, a code such as 999) would invent values where nobody is.
    """
    (below, above), starts, stops, people = around, starts[:-1], starts[1:], len(ordered)
    high = noisy_top(ordered, starts, stops, floor, rng)
    low = -noisy_top(-ordered[::-1], people - stops, people - starts, floor, rng)
    inner, is_few = np.minimum(floor, stops - starts) - 1, stops - starts < floor
    joins_below = low - below <= np.maximum(NARROW_STEPS * step, ordered[starts + inner] - low)
    joins_above = above - high <= np.maximum(NARROW_STEPS * step, high - ordered[stops - 1 - inner])
    low = np.where(joins_below | (is_few & np.isfinite(below)), below + 0.51 * step, low)
    high = np.where(joins_above | (is_few & np.isfinite(above)), above - 0.51 * step, high)
    return np.sort([low, high], axis=0)


def _through_averages(
    ordered: Floats, starts: Ints, ends: Floats, k: int, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """The knots and heights of a curve that keeps the mean of each k people, give or take one."""
    # The two groups at each end of an interval hold k people, for its tails. Those between them
    # hold twice as many, as they would show more of the sample's accidents than of the population.
    sizes = np.diff(starts)
    parts = np.maximum(sizes // k, 1)
    groups = parts - np.maximum(parts - 4, 0) // 2
    own = np.repeat(np.arange(len(sizes)), groups)
    place = np.arange(len(own)) - (np.cumsum(groups) - groups)[own]
    cuts = (at + np.clip(at - 2, 0, (parts - groups)[own]) for at in (place, place + 1))
    first, last = (starts[own] + at * sizes[own] // parts[own] for at in cuts)
    clipped = np.clip(ordered, *np.repeat(ends, sizes, axis=1))

    def noisy_mean(start: Ints, stop: Ints, spread: Floats) -> Floats:
        sums = np.add.reduceat(np.append(clipped, 0), np.column_stack([start, stop]).ravel())[::2]
        return np.asarray((sums + spread * rng.standard_normal(len(start))) / (stop - start))

    # Two groups meet at the mean of the middle half of the k people around their border.
    inner = np.flatnonzero(place > 0)
    start, stop = first[inner] - max(k // 4, 1), first[inner] + max(k // 4, 1)
    borders = noisy_mean(start, stop, clipped[stop - 1] - clipped[start])
    low, high = ends[:, own]
    low[inner] = high[inner - 1] = np.sort(np.clip(borders, low[inner], high[inner]))
    # Each group bends once, as far as gives it its mean. That keeps a long tail long.
    mean = noisy_mean(first, last, high - low)
    share = np.divide(mean - low, high - low, out=np.full(len(low), 0.5), where=high > low)
    share = share.clip(0.02, 0.98)
    knots = first + EDGE / 2, last - share * (last - first), last - EDGE / 2
    heights = low, low + share * (high - low), high
    return np.column_stack(knots).ravel(), np.column_stack(heights).ravel()


def _notes(name: str, stays: Bools, on_the_curve: Ints, nature: Nature) -> tuple[Note, ...]:
    if nature is not Nature.MEASURE and (~stays & (on_the_curve == 0)).any():
        text = f"Replaced values too rare to show in {name!r} by common ones."
        return (Note("replaced", text, name),)
    cut = [end for end, at in (("smallest", stays[:1]), ("largest", stays[-1:])) if not at.all()]
    return (Note("cut", f"Cut the few {' and '.join(cut)} values of {name!r}.", name),) * bool(cut)
