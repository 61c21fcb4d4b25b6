"""Find the ranges that hold a column's numbers or dates, from noisy counts alone.

The real minimum and maximum would give people away. So the people are counted on a public grid,
the empty ranges are dropped, and the crowded and the outermost ones are split and counted again.
"""

import math
from collections.abc import Iterable
from dataclasses import replace
from fractions import Fraction
from itertools import pairwise

import numpy as np

from sosie.arrays import Bools, Floats, Ints
from sosie.disclosure.floors import FLOORS
from sosie.synthesis.private.bins import Margin
from sosie.synthesis.private.budget import sigma_for
from sosie.synthesis.private.curator import Curator
from sosie.synthesis.private.votes import detectable
from sosie.table.columns.date_spelling import MONTH
from sosie.table.columns.notations import CLOCK, NUMBER, Notation
from sosie.table.columns.schema import DAY

MOST_SPLITS = 4
"""Passes after the first. Each is paid for, and the budget's shares allow for so many."""
FINEST = 64
"""Ranges are cut no finer than one in so many of the people, except at the ends. A judgement:
finer ones add noise, and the records hold fewer groups than this."""
LONGEST_RUN = 8
"""Up to eight neighbouring ranges are also judged by their sum. It bounds the search."""
SMALL_CODES = 20
"""The whole numbers from 0 up to this are common as codes of answers, so each is counted alone."""


def with_ranges(
    curator: Curator,
    margin: Margin,
    notation: Notation,
    cost: Fraction,
    people: int,
    is_bounded: bool,
) -> Margin:
    """The margin with ranges beside its common values. A schema gives both ends if `is_bounded`."""
    sigma, heaps = sigma_for(cost), margin.bins.low
    low, high = margin.bins.limits
    is_small = (heaps >= 0) & (heaps < SMALL_CODES)
    are_codes = bool(is_small.all() and margin.counts[: len(heaps)].sum() > people / 4)
    edges = np.unique(np.r_[_grid(notation, are_codes), heaps, heaps + 1].clip(low, high + 1))
    margin = _recounted(curator, margin, edges[:-1], edges[1:] - 1, cost)
    counted = margin
    margin = _trimmed(margin, heaps, *((3, 1.5) if is_bounded else (5, 2.5)))
    if is_bounded and not margin.bins.ranges:
        margin = counted
    for _ in range(MOST_SPLITS):
        if (parts := _split(margin, people, sigma)) is None:
            break
        counted = _recounted(curator, margin, *parts, cost)
        margin = _trimmed(counted, heaps, 4, 1.5 if notation.family == NUMBER else 2.5)
        if not margin.bins.ranges:
            margin = counted
    bins = margin.bins
    # A single value may be a code that does not exist, so it needs more evidence than a range.
    kept = (margin.counts / np.sqrt(margin.variances))[: bins.ranges] > np.where(
        bins.low == bins.high, 2, 0.5
    )
    kept |= np.isin(bins.low, heaps)
    return _only(margin, kept) if kept.any() else margin


def _grid(notation: Notation, are_codes: bool) -> Ints:
    """The public edges, in steps: every 3 hours, every 5 or 50 years, or at 1, 2, 5, 10, 20..."""
    if notation.family == CLOCK:
        return np.round(np.arange(0, DAY + 1, 3 * 3_600) / notation.step).astype(np.int64)
    if notation.family != NUMBER:
        years = np.r_[1500:1900:50, 1900:2050:5, 2050:2201:50]
        return np.round((years - 1970) * 12 * MONTH / notation.step).astype(np.int64)
    sizes = np.outer(10 ** np.arange(min(15 + notation.decimals, 18)), [1, 2, 5]).ravel()
    return np.r_[
        1 - sizes, 0, sizes, np.arange(SMALL_CODES if are_codes and notation.step == 1 else 0)
    ]


def _recounted(curator: Curator, old: Margin, low: Ints, high: Ints, cost: Fraction) -> Margin:
    """Count ranges that leave the old ones whole or split them, and pool old and new counts."""
    bins, variance = replace(old.bins, low=low, high=high), sigma_for(cost) ** 2
    counts = curator.count_bins(old.name, bins, cost, "ranges")
    variances = np.full(len(bins), variance)
    starts = np.r_[low.searchsorted(old.bins.low), len(low) + np.arange(len(bins.words))]
    ends = np.r_[high.searchsorted(old.bins.high), starts[old.bins.ranges :]] + 1
    for start, end, count, known in zip(starts, ends, old.counts, old.variances, strict=True):
        gain = variance / (known + (end - start) * variance)
        counts[start:end] += gain * (count - counts[start:end].sum())
        variances[start:end] *= 1 - gain
    return Margin(old.name, bins, counts, variances)


def _trimmed(margin: Margin, heaps: Ints, sure: float, likely: float) -> Margin:
    """Keep each run of ranges whose count is `sure` times its noise, the strongest first. Beside
    a kept one, a single range need only be `likely` times its noise.

    Narrow gaps between them stay too. A wide one goes, as between the ages and a code 999.
    """
    low, high, size = margin.bins.low, margin.bins.high, margin.bins.ranges
    runs = [(i, j) for i in range(size) for j in range(i + 1, min(i + LONGEST_RUN, size) + 1)]
    start, stop = np.array(runs, np.int64).reshape(-1, 2).T

    def in_runs(values: Floats | Bools) -> Floats:
        so_far = np.r_[0, np.cumsum(values)]
        return np.asarray(so_far[stop] - so_far[start])

    people, kept = in_runs(margin.counts), np.isin(low, heaps)
    z = np.where(people < FLOORS.show, 0, people / np.sqrt(in_runs(margin.variances)))
    while True:
        adjoins = np.pad(kept, 1)[[start, stop + 1]].any(axis=0)
        needed = np.where(adjoins, np.where(stop - start > 1, min(sure, 4), likely), sure)
        excess = np.where(in_runs(kept) > 0, 0, z - needed)
        if not (excess > 0).any():
            break
        kept[start[excess.argmax()] : stop[excess.argmax()]] = True
    held = np.flatnonzero(kept)
    for before, after in pairwise(held):
        kept[before:after] |= low[after] - high[before] < (high[held[-1]] - low[held[0]]) / 4
    return _only(margin, kept)


def _only(margin: Margin, ranges: Bools) -> Margin:
    bins, kept = margin.bins, np.r_[ranges, np.ones(len(margin.bins.words), bool)]
    bins = replace(bins, low=bins.low[ranges], high=bins.high[ranges])
    return Margin(margin.name, bins, margin.counts[kept], margin.variances[kept])


def _split(margin: Margin, people: int, sigma: float) -> tuple[Ints, Ints] | None:
    """The ranges, cut at round steps, or None if none is coarse enough to pay for a pass."""
    low, high, counts = margin.bins.low, margin.bins.high, margin.counts[: margin.bins.ranges]
    wide, least = np.flatnonzero(high > low), detectable(5, sigma)
    if not len(wide):
        return None
    is_end = np.isin(np.arange(len(low)), wide[[0, -1]])
    # Numbers tail off, but dates start and stop at once, anywhere within their outermost ranges.
    at_end, in_part = max(min(people / 8, 8 * least), 2 * least), least
    if margin.bins.notation.family != NUMBER:
        at_end, in_part = least, least / 2
    crowd = np.where(is_end, at_end, max(people / 8, 2 * least))
    parts = counts / np.where(is_end, in_part, max(least, people / FINEST))
    cuts: dict[int, Iterable[int]] = {}
    for i in wide[parts[wide] >= 2].tolist():
        step = _round_width((high[i] - low[i] + 1) / min(parts[i], FINEST))
        cuts[i] = range((low[i] // step + 1) * step, high[i] + 1, step)
    tails = _tail_cuts(low, high, counts, wide[-1])
    mirrored = _tail_cuts(-high[::-1], -low[::-1], counts[::-1], len(low) - 1 - wide[0])
    tails |= {len(low) - 1 - i: [1 - cut for cut in own] for i, own in mirrored.items()}
    if not (tails or (counts > crowd)[wide].any()):
        return None
    inner = np.array([cut for some in (cuts | tails).values() for cut in some], np.int64)
    return (np.sort(np.r_[low, inner]), np.sort(np.r_[high, inner - 1])) if len(inner) else None


def _tail_cuts(low: Ints, high: Ints, counts: Floats, last: int) -> dict[int, list[int]]:
    """Cuts that widen outwards, if the last range is wider than all below it together.

    Years from 1995 to 2003 would otherwise end in a range from 2000 to 4999.
    """
    below = np.cumsum(counts[:last].clip(min=0))
    if not last or below[-1] < counts[last]:
        return {}
    span = int(low[last] - low[below.searchsorted(below[-1] / 10)])
    step = _round_width(span / 2)
    cuts = [cut for i in range(4) if (cut := int(low[last]) + step * 4**i) <= high[last]]
    return {int(last): cuts} if high[last] - low[last] > span and cuts else {}


def _round_width(width: float) -> int:
    """The nearest of 1, 2, 5, 10, 20 and so on."""
    power = 10 ** max(math.floor(math.log10(width)), 0)
    return min((power * m for m in (1, 2, 5, 10)), key=lambda w: abs(math.log(w / width)))
