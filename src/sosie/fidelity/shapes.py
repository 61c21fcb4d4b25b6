"""Compare the distributions of columns, and of pairs of columns."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from sosie.arrays import Ints
from sosie.disclosure.outliers import clip_outliers
from sosie.stats.levels import coarse_codes
from sosie.table.columns.schema import Table

MAX_PAIRS = 2_000


@dataclass(frozen=True)
class Shapes:
    """Mean total variation of columns and of pairs (0 is best); ratio of spreads (1 is best)."""

    columns: float
    pairs: float | None
    spread: float | None


def compare_shapes(real: Table, synthetic: Table, rng: np.random.Generator) -> Shapes:
    both = np.hstack([real.values, synthetic.values])
    codes = [coarse_codes(real, j, values) for j, values in enumerate(both)]
    pairs = rng.permutation(list(combinations(range(len(codes)), 2)))[:MAX_PAIRS]
    joint = [_variation(codes[a] * (codes[b].max() + 1) + codes[b], real.rows) for a, b in pairs]
    spreads = _spread_ratios(real, synthetic)
    return Shapes(
        float(np.mean([_variation(cells, real.rows) for cells in codes])),
        float(np.mean(joint)) if joint else None,
        float(np.mean(spreads)) if spreads else None,
    )


def _variation(cells: Ints, real_rows: int) -> float:
    """Total variation between the first `real_rows` of `cells` and the rest."""
    if cells.max() > len(cells):
        cells = np.unique(cells, return_inverse=True)[1]
    one, other = (
        np.bincount(part, minlength=cells.max() + 1) / len(part)
        for part in np.split(cells, [real_rows])
    )
    return float(np.abs(one - other).sum() / 2)


def _spread_ratios(real: Table, synthetic: Table) -> list[float]:
    ratios = []
    for column, *pair in zip(real.columns, real.values, synthetic.values, strict=True):
        # Clipped, or the ratio would give away the size of an outlier.
        true, made = (clip_outliers(values[~np.isnan(values)]) for values in pair)
        if not column.is_label and len(made) and len(np.unique(true)) > 2:
            ratios.append(float(made.std() / true.std()))
    return ratios
