"""Decide whether a column of numbers is a measure, a scale or codes, and so what becomes of its
rare values: they are read off the quantile curve, or replaced by common ones."""

from enum import Enum, auto

import numpy as np

from sosie.arrays import Bools, Floats, mid_ranks
from sosie.disclosure.floors import FLOORS
from sosie.stats.levels import Levels
from sosie.synthesis.marginals.grids import Grids
from sosie.table.columns.codes import are_amounts
from sosie.table.columns.schema import Kind
from sosie.table.columns.thresholds import FEW_LEVELS

NARROW_STEPS = 5
"""Between common values so few steps apart, any value is plausible."""
CLOSED_ALONE, CLOSED_RARE, SPARSE_RARE, CODES_RARE = 0.025, 0.4, 0.7, 0.08
"""Shares of the people, chosen on public tables. With more alone or rare, a column with holes or a
sparse one is a measure. With fewer rare, codes do as well as a scale."""


class Nature(Enum):
    MEASURE = auto()
    """Any value on the grid could be somebody's."""
    SCALE = auto()
    """Only certain values occur, and near ones are alike."""
    CODES = auto()
    """Only certain values occur, and their order means little. Long codes are labels already."""


def nature_of(levels: Levels, grids: Grids) -> Nature:
    """Only certain values occur if the grid has holes, though hardly anybody is alone."""
    (values, counts), step = levels, grids.steps[0]
    common = np.flatnonzero(2 * counts >= FLOORS.show + FLOORS.keep - 1)
    if len(values) <= FEW_LEVELS or not len(common):
        return Nature.SCALE if len(values) <= FEW_LEVELS else Nature.MEASURE
    # A mass of zeros says nothing about the other values.
    people = counts.sum() - counts.max()
    rare, alone = (counts.sum() - counts[common].sum()) / people, np.sum(counts == 1) / people
    has_holes = 0.9 * (np.ptp(values[common]) + step) > (np.ptp(common) + 1) * step
    is_sparse = 5 * len(values) * step < np.ptp(values) and 3 * alone < rare < SPARSE_RARE
    is_closed = has_holes and alone < CLOSED_ALONE and rare < CLOSED_RARE
    if (is_closed or is_sparse) and rare > CODES_RARE and grids.column.kind is Kind.WHOLE:
        # A measure's counts rise and fall smoothly, or it takes nearly every step with counts that
        # differ by chance. The numbers of states take every step too, but differ far more.
        sizes, jumps = np.log(counts) - np.log(counts).mean(), np.abs(np.diff(2 * counts**0.5))
        middle = np.diff(values)[len(values) // 4 : -len(values) // 4]
        is_full = 0.85 * middle.mean() < step and np.median(jumps) < 2 * 2**0.5
        is_smooth = sizes[1:] @ sizes[:-1] > 0.4 * (sizes @ sizes)
        if not (is_smooth or is_full or are_amounts(values, counts)):
            return Nature.CODES
    return Nature.SCALE if is_closed else Nature.MEASURE


def on_curve(levels: Levels, stays: Bools, nature: Nature, grids: Grids, floor: int) -> Bools:
    """For the interval before the first common value and after each: whether it has a curve."""
    common, interval = levels.values[stays], np.cumsum(stays)[~stays]
    values, counts, size = levels.values[~stays], levels.counts[~stays], len(common) + 1
    if size == 1 or nature is Nature.CODES:
        return np.full(size, size == 1)
    people, distinct = np.bincount(interval, counts, size), np.bincount(interval, minlength=size)
    enough, width = (people >= floor) & (distinct > 1), np.diff(np.r_[-np.inf, common, np.inf])
    if nature is Nature.MEASURE:
        # Giving a few ages to the next common one would leave holes and spikes all along.
        narrow = max(NARROW_STEPS * grids.steps[0], np.ptp(_quantiles(levels, 0.1, 0.9)) / 10)
        return np.asarray(enough | ((width <= narrow) & (2 * people >= floor)))
    # On a scale, a curve invents nothing where people hardly share a value or fill the grid. A
    # tail gets one too if it is long, or would otherwise move by half a standard deviation.
    curved, spread = enough & (2 * distinct > people), np.cov(levels[0], fweights=levels[1]) ** 0.5
    for i in np.flatnonzero(enough & ~curved):
        own = Levels(values[interval == i], counts[interval == i])
        low, high = _quantiles(own, 0.25, 0.75)
        step = grids.steps[np.sort(grids.roundest(np.repeat(*own)))[own.counts.sum() // 5]]
        taken = np.sum((low <= own.values) & (own.values <= high))
        move = np.average(np.abs(own.values - common[max(int(i) - 1, 0)]), weights=own.counts)
        is_long = np.isinf(width[i]) and (move > spread / 2 or distinct[i] >= 2 * floor)
        curved[i] = is_long or 2 * taken * step > (high - low or 3 * step)
    return np.asarray(curved)


def stand_ins(levels: Levels, stays: Bools, nature: Nature) -> Floats:
    """The two common values that each value may become, if it is not on the curve.

    One that lies about midway becomes either, so that neither swells much. Any other has one twice.
    """
    values, counts = levels
    common, rare = values[stays], counts * ~stays
    if stays.all() or not stays.any():
        return np.stack([values, values])
    if nature is not Nature.CODES:
        borders = common[:-1] + np.array([[0.6], [0.4]]) * np.diff(common)
        return common[[np.searchsorted(border, values) for border in borders]]
    # In their order, but by size, so that no code swells for having many rare ones beside it.
    quotas = np.cumsum(counts[stays])[:-1] / counts[stays].sum()
    given = common[np.searchsorted(quotas, mid_ranks(rare) / rare.sum())]
    return np.tile(np.where(stays, values, given), (2, 1))


def _quantiles(levels: Levels, *shares: float) -> Floats:
    below = np.cumsum(levels.counts)
    return levels.values[np.searchsorted(below, below[-1] * np.array(shares))]
