"""Look for values that were left in their real rows."""

from dataclasses import replace

import numpy as np

from sosie.arrays import Ints
from sosie.attacks.counts import Count, against, any_of
from sosie.stats.levels import coarse_codes, is_categorical
from sosie.table.columns.schema import Table

SHIFTS = (*range(-8, 0), *range(1, 9))


def row_order(real: Table, release: Table, positions: Ints | None = None) -> list[Count]:
    """By column, how often released row i agrees with real row i, beside the rows around it.

    Tables that are merely both sorted agree just as well when one is shifted by a row.
    `positions` gives the place of each real row in its file, if some rows were dropped.
    """
    positions = np.arange(real.rows) if positions is None else positions
    shared, counts = positions < release.rows, []
    for j, name in enumerate(real.names):
        true = coarse_codes(real, j, real.values[j])
        # A measurement goes by its own deciles, whatever its units.
        has_own = not is_categorical(real, j) and not np.isnan(release.values[j]).all()
        made = coarse_codes(release if has_own else real, j, release.values[j])
        shares = np.bincount(true) / real.rows
        if np.mean(true[1:] != true[:-1]) <= (1 - shares @ shares) / 3:
            # In long runs, equal totals alone make the two tables change at the same rows.
            continue
        telling = shared & (true != shares.argmax())
        true, places = true[telling], positions[telling]
        agree = {d: int(np.sum(true == made[(places + d) % release.rows])) for d in (0, *SHIFTS)}
        usual = max(sum(agree[d] for d in SHIFTS), len(SHIFTS) * max(agree[-1], agree[1]))
        counts.append(replace(against(agree[0], usual, 1 / len(SHIFTS)), columns=(name,)))
    return any_of(counts)
