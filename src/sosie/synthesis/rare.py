"""Take rare labels out of a table before anything learns from it."""

from dataclasses import dataclass, replace

import numpy as np

from sosie.arrays import Bools
from sosie.stats.levels import holders
from sosie.table.data import Table

POOLED = "(other)"


@dataclass(frozen=True)
class Pooling:
    """`table` without its rare labels, and for each column touched, in how many rows."""

    table: Table
    touched: dict[str, int]


def pool_rare(real: Table, floor: int, rng: np.random.Generator) -> Pooling:
    """Leave no label, and no column's gaps or answers, with fewer than `floor` holders.

    Rare labels become one pooled label. Where that is still too rare, its holders are
    given the value of somebody else, drawn at random.
    """
    columns, values, touched = list(real.columns), real.values.copy(), {}
    for j, (column, cells) in enumerate(zip(real.columns, values, strict=True)):
        gaps = np.isnan(cells)
        rare: Bools = np.zeros(real.rows, bool)
        if column.is_label:
            rare = (holders(cells) < floor) & ~gaps
            if rare.sum() >= floor:
                labels = tuple(dict.fromkeys((*column.labels, POOLED)))
                columns[j] = replace(column, labels=labels)
                cells[rare] = labels.index(POOLED)
        hidden = holders(cells if column.is_label else gaps.astype(float)) < floor
        if hidden.any():
            cells[hidden] = np.nan if hidden.all() else rng.choice(cells[~hidden], hidden.sum())
        if count := int(np.sum(rare | (hidden & ~gaps))):
            touched[column.name] = count
    return Pooling(Table(tuple(columns), values), touched)
