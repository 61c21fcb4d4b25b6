"""Group rows by many coarse columns together, where no one column is fine enough to start from.

Ten answers of four levels allow a million patterns. If 2,000 rows show only 120, they are 120
people's.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from sosie.arrays import Bools, Floats, Singles
from sosie.table.columns.people.groupings import Grouping, group_by
from sosie.table.columns.people.score import ONE_COLUMN, RARE
from sosie.table.columns.people.traits import Traits
from sosie.table.columns.thresholds import NEARLY_ALL

MOST_ROWS, MOST_COLUMNS = 200_000, 40
"""Bounds on the time, as each tried row is compared with all these cells twice."""
TRIED_ROWS = 60
"""Sixty rows give the share that agree with their nearest row with a standard error of 0.06."""


def by_pattern(traits: Traits) -> Iterator[Grouping]:
    """The groups, if their patterns are far fewer than the columns' own links would make them."""
    coarse = np.flatnonzero((traits.rarity > 0.2) & (traits.rarity < 2 * ONE_COLUMN))
    coarse = np.setdiff1d(coarse, traits.weights)[:MOST_COLUMNS]
    rows = traits.shuffled[:MOST_ROWS]
    if traits.rarity[coarse].sum() < 2 * RARE or len(rows) < 2 * TRIED_ROWS:
        return
    cells = np.array([traits.readings[j].values[rows] for j in coarse.tolist()], np.float32)
    cells[np.isnan(cells)] = np.inf
    by = coarse[_settled(cells, traits.rarity[coarse])].tolist()
    by.sort(key=lambda j: -traits.rarity[j])
    if (possible := _bits_given_links(traits, by)) > RARE:
        groups = group_by(traits, rows, tuple(by))
        bits = possible - np.log2(len(groups.sizes))
        if bits >= RARE and groups.are_enough():
            yield replace(groups, bits=float(bits))


def _settled(cells: Singles, rarity: Floats) -> Bools:
    """The columns that a row shares with its nearest one, and that the rest of them settle."""
    tried, shared = cells[:, :TRIED_ROWS].T, np.zeros(len(cells))
    others = cells[:, TRIED_ROWS:]
    for row in tried:
        same = others == row[:, None]
        shared += same[:, np.argmax(rarity.astype(np.float32) @ same)]
    # A row of a person who has no other leaves its nearest one to chance.
    kept = shared >= 0.75 * len(tried)
    others, whole, but_one = others[kept], 0, np.zeros(kept.sum())
    for row in tried:
        differs = others != row[kept, None]
        count = differs.sum(axis=0, dtype=np.int8)
        whole += np.sum(count == 0)
        but_one += differs[:, count == 1].sum(axis=1)
    kept[kept] = but_one < (1 - NEARLY_ALL) * (whole + but_one) * (1 - 2.0 ** -rarity[kept])
    return kept


def _bits_given_links(traits: Traits, columns: list[int]) -> float:
    """The rarity of a pattern, with each column counted given the earlier one that tells most."""
    same, bits = traits.strangers.steps[columns] == 0, 0.0
    for i, own in enumerate(same):
        given = (same[:i] & own).sum(axis=1) / np.maximum(same[:i].sum(axis=1), 1)
        bits -= np.log2(given.max(initial=2.0 ** -traits.rarity[columns[i]]))
    return float(bits)
