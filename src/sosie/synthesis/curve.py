"""Hide single values: a number is read off a quantile curve made of averages of k people."""

from dataclasses import dataclass

import numpy as np

from sosie.arrays import Bools, Floats, Ints
from sosie.disclosure.floors import FEW_PEOPLE
from sosie.disclosure.outliers import clip_outliers
from sosie.table.columns.schema import Column

NARROW_STEPS = 5
MAX_CODES = 4


@dataclass(frozen=True)
class Curve:
    """A column's values against rank. `ranks` places each real person on it, or is NaN."""

    column: Column
    ranks: Floats
    knots: Floats
    heights: Floats

    def read(self, donors: Ints, rng: np.random.Generator) -> Floats:
        """The value that stands in for each donor's own."""
        if not len(self.knots):
            return np.full(len(donors), np.nan)
        ranks = self.ranks[donors] + rng.uniform(-0.49, 0.49, len(donors))
        values = self.column.snap(np.interp(ranks, self.knots, self.heights))
        return np.where(np.isnan(ranks), np.nan, values)


def fit_curve(column: Column, values: Floats, k: int, rng: np.random.Generator) -> Curve:
    """Values held by k people are flat stretches; between them, groups of k are averaged."""
    known = rng.permutation(np.flatnonzero(~np.isnan(values)))
    known = known[np.argsort(values[known], kind="stable")]
    ranks = np.full(len(values), np.nan)
    ranks[known] = np.arange(len(known))
    if not len(known):
        return Curve(column, ranks, np.empty(0), np.empty(0))
    floor = min(k, FEW_PEOPLE)
    clipped = clip_outliers(values[known], floor)
    # Counted before the clip, which would otherwise pass off one person's value as three's.
    _, first, counts = np.unique(values[known], return_index=True, return_counts=True)
    stays = (counts >= k) | ((counts >= floor) & _set_apart(column, values[known], first, k))
    starts, ends = first[stays], (first + counts)[stays]
    parts = [(starts - 0.495, clipped[starts]), (ends - 0.505, clipped[starts])]
    runs = np.column_stack([np.r_[0, ends], np.r_[starts, len(known)]])
    parts += [_run(column, clipped, a, b, k) for a, b in runs[runs[:, 1] > runs[:, 0]]]
    knots, heights = (np.concatenate(part) for part in zip(*parts, strict=True))
    order = np.argsort(knots)
    heights = _short_of_extremes(column, values[known], heights[order], floor)
    return Curve(column, ranks, knots[order], heights)


def _set_apart(column: Column, ordered: Floats, first: Ints, k: int) -> Bools:
    """Which distinct values lie at an end, past a hole wider than the next k people's range.

    They are codes such as 999 or -9: averaged with measurements, they would be neither.
    """
    apart = np.zeros(len(first), bool)
    for codes in range(1, min(MAX_CODES + 1, len(first))):
        above, below = first[-codes], first[codes]
        for side, code, inner in (
            (slice(-codes, None), ordered[above], ordered[:above][::-1][:k]),
            (slice(codes), ordered[below - 1], ordered[below:][:k]),
        ):
            usual = max(np.ptp(inner), NARROW_STEPS * column.step)
            apart[side] |= len(inner) == k and abs(code - inner[0]) > usual
    return apart


def _run(column: Column, ordered: Floats, start: int, end: int, k: int) -> tuple[Floats, Floats]:
    """Knots for ordered[start:end], a run of rare values between common ones or the ends."""
    size, near = end - start, NARROW_STEPS * column.step
    below = ordered[start - 1] if start else -np.inf
    above = ordered[end] if end < len(ordered) else np.inf
    first, last = start - 0.495, end - 0.505
    lowest, highest = below + 0.51 * column.step, above - 0.51 * column.step
    if size >= k or size == len(ordered):
        edges = np.linspace(0, size, max(size // k, 1) + 1).round().astype(np.int64)
        # A common code beyond an outlier shields it from the clip of the whole column.
        inner = clip_outliers(ordered[start:end], min(k, FEW_PEOPLE))
        low = inner[0] if near < ordered[start] - below < np.inf else -np.inf
        high = inner[-1] if near < above - ordered[end - 1] < np.inf else np.inf
        means = np.add.reduceat(np.clip(ordered[start:end], low, high), edges[:-1]) / np.diff(edges)
        # A slope towards a far neighbour (zero, a code such as 999) would invent values
        # where nobody is, so there the curve stays flat.
        lowest = lowest if means[0] - below <= near else means[0]
        highest = highest if above - means[-1] <= near else means[-1]
        knots = start + (edges[:-1] + edges[1:] - 1) / 2
        return np.r_[first, knots, last], np.r_[lowest, means, highest]
    if size >= min(k, FEW_PEOPLE) and above - below <= near:
        # Rare levels of a scale: spread evenly, which shows their number and not their values.
        return np.array([first, last]), np.array([lowest, highest])
    nearest = np.where(ordered[start:end] - below <= above - ordered[start:end], below, above)
    return np.add.outer(np.arange(start, end), [-0.495, 0.495]).ravel(), np.repeat(nearest, 2)


def _short_of_extremes(column: Column, ordered: Floats, heights: Floats, floor: int) -> Floats:
    """Keep rounding from landing on a minimum or maximum that few people hold."""
    low, high = ordered[0], ordered[-1]
    inner = min(floor, len(ordered)) - 1
    low += column.step * (ordered[inner] != low)
    high -= column.step * (ordered[-1 - inner] != high)
    return np.clip(heights, low, high) if low <= high else heights
