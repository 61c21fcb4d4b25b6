"""Count a column's distinct values, and hash whole rows into keys so that they can be compared.

A missing value counts as a value, unless a function says otherwise.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from sosie.arrays import Bools, Floats, Ints
from sosie.stats.parallel import in_threads
from sosie.table.columns.schema import Table
from sosie.table.columns.thresholds import FEW_LEVELS

Keys = NDArray[np.uint64]
# The constants of the SplitMix64 hash.
_ODD, _LAST_SHIFT = np.uint64(0x9E3779B97F4A7C15), np.uint64(31)
_MIXING = [
    (np.uint64(30), np.uint64(0xBF58476D1CE4E5B9)),
    (np.uint64(27), np.uint64(0x94D049BB133111EB)),
]


class Levels(NamedTuple):
    """The distinct known values of a column, ascending, and how many people hold each."""

    values: Floats
    counts: Ints


def count_values(values: Floats) -> Levels:
    return Levels(*np.unique(values[~np.isnan(values)], return_counts=True))


def merge_levels(parts: Iterable[Levels]) -> Levels:
    values, counts = (np.concatenate(part) for part in zip(*parts, strict=True))
    values, place = np.unique(values, return_inverse=True)
    return Levels(values, np.bincount(place, counts, len(values)).astype(np.int64))


def is_categorical(table: Table, j: int) -> bool:
    """Whether column j holds labels, or so few numbers that they may be codes."""
    if table.columns[j].is_label:
        return True
    values = table.values[j]
    parts = (values[:200], values)
    return all(len(np.unique(part[~np.isnan(part)])) <= FEW_LEVELS for part in parts)


def level_of(levels: Floats, values: Floats) -> Ints:
    """Each value's position in `levels` (as from `np.unique`), or -1."""
    position = np.minimum(np.searchsorted(levels, values), len(levels) - 1)
    found = levels[position]
    return np.where((found == values) | (np.isnan(found) & np.isnan(values)), position, -1)


def holders(values: Floats | Keys) -> Ints:
    """For each entry, how many entries equal it.

    >>> holders(np.array([3.0, np.nan, 3.0, 1.0, np.nan])).tolist()
    [2, 2, 2, 1, 2]
    """
    _, level, counts = np.unique(values, return_inverse=True, return_counts=True)
    return counts[level]


def row_keys(values: Floats) -> Keys:
    """A 64-bit hash of each person's values; `values` has one row per column."""
    keys, shifted = np.zeros(values.shape[1], np.uint64), np.empty(values.shape[1], np.uint64)
    for column in values:
        # A missing value counts as infinity, and -0.0 as 0.0.
        keys += np.fmin(column + 0.0, np.inf).view(np.uint64)
        keys += _ODD
        for shift, factor in _MIXING:
            keys ^= np.right_shift(keys, shift, shifted)
            keys *= factor
        keys ^= np.right_shift(keys, _LAST_SHIFT, shifted)
    return keys


def one_cell_apart(rows: Floats, others: Floats) -> Ints:
    """For each of `rows`, how many of `others` differ from it in exactly one column."""
    both, count = np.hstack([rows, others]), rows.shape[1]

    def cell_keys(j: int) -> Keys:
        return row_keys(np.stack([np.full(both.shape[1], float(j)), both[j]]))

    def equals(keys: Keys) -> Ints:
        _, place = np.unique(keys, return_inverse=True)
        return np.bincount(place[count:], minlength=len(keys))[place[:count]]

    # A sum of keys lets one column be taken out again.
    whole = np.zeros(both.shape[1], np.uint64)
    for j in range(len(both)):
        whole += cell_keys(j)
    without = in_threads(lambda j: equals(whole - cell_keys(j)), range(len(both)))
    return sum(without) - len(both) * equals(whole)


def is_among(keys: Keys, others: Keys) -> Bools:
    """As `np.isin`, which takes ten times as long on a million keys."""
    return pl.Series(keys).is_in(pl.Series(others).implode()).to_numpy(writable=True)


def coarse_codes(real: Table, j: int, values: Floats) -> Ints:
    """Code `values` by real column j's levels or, if it is continuous, deciles; 0 is missing."""
    known = real.values[j][~np.isnan(real.values[j])]
    if real.columns[j].is_label:
        codes = np.nan_to_num(values).astype(np.int64)
    elif is_categorical(real, j):
        levels = np.unique(known)
        codes = np.searchsorted((levels[1:] + levels[:-1]) / 2, values)
    else:
        edges, deciles = np.unique(np.quantile(known, np.arange(1, 10) / 10), return_counts=True)
        # A value that spans deciles, such as a ceiling, is a bin apart from those below it.
        spikes = edges[(deciles > 1) & (edges > known.min())]
        codes = np.searchsorted(np.union1d(edges, np.nextafter(spikes, -np.inf)), values)
    return np.where(np.isnan(values), 0, codes + 1)
