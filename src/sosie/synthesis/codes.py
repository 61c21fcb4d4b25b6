"""Tell from its values whether a column of numbers may take values between the real ones."""

from enum import Enum, auto

import numpy as np

from sosie.arrays import Bools
from sosie.stats.levels import FEW_LEVELS, Levels
from sosie.table.columns.schema import Column, Kind

JITTER = 0.15
MAX_ALONE = 0.025
MAX_RARE = 0.4
MIN_EMPTY = 0.1
MAX_RARE_CODES = 0.7
MIN_RARE_CODES = 0.08
MAX_CODES_ALONE = 1 / 3


class Nature(Enum):
    MEASURE = auto()
    """Any value on the grid could be somebody's."""
    SCALE = auto()
    """Only certain values occur, and near ones are alike."""
    CODES = auto()
    """Only certain values occur, and their order means little."""


def nature_of(column: Column, levels: Levels, stays: Bools, rng: np.random.Generator) -> Nature:
    """`stays` marks the common values. The limits are blurred, so that nobody tips them."""
    values, counts = levels
    if not stays.any():
        return Nature.MEASURE
    blur = rng.uniform(1 - JITTER, 1 + JITTER)
    # A mass of zeros says nothing about the other values.
    people = max(counts.sum() - counts.max(), 1)
    rare, alone = counts[~stays].sum() / people, np.sum(counts == 1) / people
    first, last = np.flatnonzero(stays)[[0, -1]]
    inside = (values[last] - values[first]) / column.step + 1 if column.step else np.inf
    empty = 1 - (last - first + 1) / inside
    is_closed = alone < MAX_ALONE * blur and rare < MAX_RARE * blur and empty > MIN_EMPTY * blur
    is_sparse = (
        len(values) * column.step < (values[-1] - values[0]) * blur / 5
        and alone < MAX_CODES_ALONE * blur * rare
        and rare < MAX_RARE_CODES * blur
    )
    if (is_closed or is_sparse) and rare > MIN_RARE_CODES * blur and _like_codes(column, levels):
        return Nature.CODES
    return Nature.SCALE if is_closed or len(values) <= FEW_LEVELS else Nature.MEASURE


def _like_codes(column: Column, levels: Levels) -> bool:
    """Whole, short or equally long, no rounder than chance, and without a peak or a slope."""
    values, counts = levels
    if column.kind is Kind.DATE or column.decimals or len(values) <= FEW_LEVELS:
        return False
    low, high = values[np.searchsorted(np.cumsum(counts), counts.sum() * np.array([0.05, 0.95]))]
    is_short = low >= 0 and (high < 1000 or len(str(int(low))) >= len(str(int(high))))
    sizes = np.log(counts) - np.log(counts).mean()
    is_smooth = sizes[1:] @ sizes[:-1] > 0.4 * (sizes @ sizes)
    is_heaped = counts[values % (5 * column.step) == 0].sum() > 0.6 * counts.sum()
    return bool(is_short and not is_smooth and not is_heaped)
