"""Average distances between the real and the synthetic distributions of columns, and of pairs.

Numbers are compared by the real column's deciles.
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from sosie.arrays import Floats, Ints
from sosie.disclosure.floors import FLOORS
from sosie.disclosure.outliers import clip_outliers
from sosie.disclosure.small_counts import public_distance
from sosie.stats.levels import coarse_codes
from sosie.table.columns.schema import Table

MAX_PAIRS = 2_000
"""The mean over so many random pairs stands for all. Up to 63 columns, that is all of them."""


@dataclass(frozen=True)
class Distances:
    """Mean total variation of columns and of pairs, and the columns' mean Hellinger distance (0 is
    best for each); the mean ratio of spreads (1 is best)."""

    columns: float
    pairs: float | None
    spread: float | None
    hellinger: float


def measure_distances(real: Table, synthetic: Table, rng: np.random.Generator) -> Distances:
    both = np.hstack([real.values, synthetic.values])
    codes = [coarse_codes(real, j, values) for j, values in enumerate(both)]
    pairs = rng.permutation(list(combinations(range(len(codes)), 2)))[:MAX_PAIRS]
    joint = [_variation(codes[a] * (codes[b].max() + 1) + codes[b], real.rows) for a, b in pairs]
    spreads = _spread_ratios(real, synthetic)
    return Distances(
        _mean([_variation(cells, real.rows) for cells in codes], real.rows),
        _mean(joint, real.rows) if joint else None,
        round(float(np.mean(spreads)), 3) if spreads else None,
        _hellinger(codes, real.rows),
    )


def _hellinger(codes: list[Ints], rows: int) -> float:
    distances = [np.linalg.norm(np.subtract(*np.sqrt(_shares(cells, rows)))) for cells in codes]
    # Ten people whose label the synthetic table lacks put its column this far off.
    by_ten = np.sqrt(1 - np.sqrt(max(1 - FLOORS.show / rows, 0)))
    return public_distance(float(np.mean(distances)) / 2**0.5, float(by_ten) / len(distances))


def _mean(variations: list[float], rows: int) -> float:
    """With every digit, and the synthetic table at hand, real counts could be worked out."""
    return public_distance(float(np.mean(variations)), FLOORS.show / rows / len(variations))


def _variation(cells: Ints, real_rows: int) -> float:
    return float(np.abs(np.subtract(*_shares(cells, real_rows))).sum() / 2)


def _shares(cells: Ints, real_rows: int) -> list[Floats]:
    """Those of each cell among the first `real_rows`, and among the rest."""
    if cells.max() > len(cells):
        cells = np.unique(cells, return_inverse=True)[1]
    parts = np.split(cells, [real_rows])
    return [np.bincount(part, minlength=cells.max() + 1) / len(part) for part in parts]


def _spread_ratios(real: Table, synthetic: Table) -> list[float]:
    ratios = []
    for column, *pair in zip(real.columns, real.values, synthetic.values, strict=True):
        # Clipped, or the ratio would give away the size of an outlier.
        true, made = (clip_outliers(values[~np.isnan(values)]) for values in pair)
        if not column.is_label and len(made) and len(np.unique(true)) > 2:
            ratios.append(float(made.std() / true.std()))
    return ratios
