"""Which of the table's other columns would single out most people, if it were known too."""

from collections.abc import Iterable

import numpy as np

from sosie.arrays import Floats
from sosie.stats.levels import holders, row_keys
from sosie.table.columns.schema import Kind, Table
from sosie.uniqueness.quasi_identifiers import could_be_known

STRONGEST = 2


def shortlist(people: Table, others: Table, correctness: Floats) -> list[str]:
    """The columns of `others` that are worth a fit: the strongest, and the strongest of those
    that an outsider is likely to know. `correctness` is by row, on the known columns."""
    keys = row_keys(people.values)
    cell = np.unique(keys, return_inverse=True)[1]
    unseen = np.maximum(1 / correctness.clip(1e-12) - holders(keys), 0)

    def promise(name: str) -> float:
        # Twins in the table are counted. Look-alikes outside it are taken to hold the row's value
        # as often as anybody does, which still ranks columns when no row has a twin.
        values = with_parts(others, [name]).values
        alone = holders(row_keys(np.vstack([cell, values]))) == 1
        shares = (holders(row_keys(values)) - 0.9) / people.rows
        return float(np.mean(alone / (1 + unseen * shares)))

    ranked = sorted(dict.fromkeys(c.owner for c in others.columns), key=promise, reverse=True)
    public = {c.owner for c in others.columns if c.kind is Kind.DATE or could_be_known(c)}
    likely = [name for name in ranked if name in public] or ranked[STRONGEST:]
    return list(dict.fromkeys([*ranked[:STRONGEST], *likely[:1]]))


def with_parts(table: Table, names: Iterable[str]) -> Table:
    return table.select(
        [j for name in names for j, c in enumerate(table.columns) if c.owner == name]
    )
