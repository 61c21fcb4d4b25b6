"""Join the chain's regressions and urns into a forecast of each cell's chance, and its error."""

from dataclasses import dataclass

import numpy as np

from sosie.arrays import Bools, Floats, Ints, mid_ranks
from sosie.uniqueness.column_levels import ColumnLevels

LEAST_LOG_CHANCE = -30.0
"""One in ten trillion: whoever has a lower chance is unique in any population anyway."""


@dataclass(frozen=True)
class Forecast:
    """By cell: the log of its chance; the `noise` of the regressions, as a relative variance; the
    gamma `shape` of the doubt from that and from the urns; and whether it has a `thin` value."""

    log_chances: Floats
    noise: Floats
    shape: Floats
    thin: Bools


def forecast(
    logs: Floats, log_shares: Floats, columns: list[ColumnLevels], sizes: Ints
) -> Forecast:
    """`logs` are the regressions' log chances. Of a thin value they say only whom it goes with, so
    the `log_shares` that they gave to such values' levels are replaced by the urns'."""
    chances = logs - log_shares + sum(np.log(column.chance) for column in columns)
    shape = np.min([column.shape for column in columns], axis=0)
    noise = _noise(np.maximum(logs, LEAST_LOG_CHANCE), columns, sizes)
    joint = product_shape(1 + 1 / noise, shape)
    return Forecast(np.maximum(chances, LEAST_LOG_CHANCE), noise, joint, np.isfinite(shape))


def product_shape(one: Floats, other: Floats) -> Floats:
    """The shape of the gamma that is about as wide, on the log scale, as the product of two.

    >>> product_shape(np.array([0.3, 8.0]), np.array([np.inf, 8.0])).round(1).tolist()
    [0.3, 4.2]
    """
    variance = 1 / one + 0.6 / one**2 + 1 / other + 0.6 / other**2
    return np.asarray((1 + np.sqrt(1 + 2.4 * variance)) / (2 * variance))


def _noise(logs: Floats, columns: list[ColumnLevels], sizes: Ints) -> Floats:
    """Each regression adds error, most to the cells it finds rarest and those with rare labels.

    The powers and the factor were fitted on populations in which the truth is known.
    """
    rarity = np.full(len(sizes), 0.002)
    for column in columns:
        if not column.bumps.size:
            rarity += 1 / (np.bincount(column.level, sizes)[column.level] - sizes + 1)
    order, rank = np.argsort(-logs), np.empty(len(logs))
    rank[order] = mid_ranks(sizes[order]) / sizes.sum()
    expected = sizes.sum() * np.exp(logs)
    return np.asarray(0.13 * np.sqrt(len(columns)) * rank * rarity**0.25 / np.cbrt(expected))
