"""Join the chain's regressions and urns into a forecast of each cell's chance, and its error."""

from dataclasses import dataclass

import numpy as np

from sosie.arrays import Bools, Floats, Ints, mid_ranks
from sosie.uniqueness.column_levels import ColumnLevels

LEAST_LOG_CHANCE = -30.0
"""One in ten trillion: whoever has a lower chance is unique in any population anyway."""
MOST_NOISE = 30.0
"""The formula in `_noise` grows without bound for the rarest cells. A judgement stops it here."""


@dataclass(frozen=True)
class Forecast:
    """By cell: the log of its chance; the `noise` of the regressions, as a relative variance; the
    gamma `shape` of the doubt from that and from the urns; whether it has a `thin` value; and the
    standard deviation of the log of its urn's shape."""

    log_chances: Floats
    noise: Floats
    shape: Floats
    thin: Bools
    shape_doubt: Floats


def forecast(
    logs: Floats, log_shares: Floats, columns: list[ColumnLevels], sizes: Ints
) -> Forecast:
    """`logs` are the regressions' log chances. Of a thin value they say only whom it goes with, so
    the `log_shares` that they gave to such values' levels are replaced by the urns'."""
    rows, joint = sizes.sum(), logs - log_shares
    for column in columns:
        joint[column.thin] += np.log(column.urn.expected / rows)
    chances, shape, doubt = joint.copy(), np.full(len(logs), np.inf), np.zeros(len(logs))
    for thin, urn in ((column.thin, column.urn) for column in columns):
        # An urn takes it that the cell has no twins, which the calibration is yet to find out.
        taken = np.minimum(rows * np.exp(joint[thin]), urn.expected) / urn.shape
        chances[thin] -= np.log1p(-np.minimum(taken, 0.99))
        doubt[thin] = np.where(urn.shape < shape[thin], urn.shape_doubt, doubt[thin])
        shape[thin] = np.minimum(shape[thin], urn.shape)
    noise = _noise(np.maximum(logs, LEAST_LOG_CHANCE), columns, sizes)
    return Forecast(
        np.maximum(chances, LEAST_LOG_CHANCE),
        noise,
        product_shape(1 + 1 / noise, shape),
        np.isfinite(shape),
        doubt,
    )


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
    noise = 0.13 * np.sqrt(len(columns)) * rank * rarity**0.25 / np.cbrt(expected)
    return np.asarray(np.minimum(noise, MOST_NOISE))
