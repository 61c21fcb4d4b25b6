"""The random samples of rows on which two tables are compared, so that time stays bounded."""

import numpy as np

from sosie.table.columns.schema import Table

LEAST_ROWS = 30
"""Fewer rows are not compared, by the usual rule of thumb for a normal approximation."""
PAIR_ROWS = 15_000
"""Columns are compared with each other on so many rows, which give a correlation to within 0.02."""


def affordable(columns: int, rows: int = PAIR_ROWS) -> int:
    """Past 20 columns the rows fall so that the cells stay as many, down to a tenth of them."""
    return rows * 20 // min(max(columns, 20), 200)


def sample(table: Table, most: int, rng: np.random.Generator) -> Table:
    """At most `most` rows, in random order."""
    return table.take(rng.choice(table.rows, min(most, table.rows), replace=False))
