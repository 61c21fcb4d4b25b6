"""The order in which the columns are drawn, by their mutual information with each other."""

import numpy as np

from sosie.arrays import Floats, Ints
from sosie.stats.levels import coarse_codes
from sosie.synthesis.generator.bin_terms import SAMPLE
from sosie.table.columns.schema import Table

LEVELS = 12
"""Each column is cut into so many groups: its deciles and a missing value, or common labels."""


def drawing_order(table: Table, rng: np.random.Generator) -> list[int]:
    """The most connected columns first.

    A weak link, such as a treatment's effect, then falls to the tree of the column that has
    little else to explain, instead of being crowded out by stronger predictors.
    """
    sample = table.take(rng.permutation(table.rows)[: SAMPLE // 2])
    codes = np.stack([_few_codes(sample, j) for j in range(len(table.columns))])
    links = np.array([_dependence(codes, row) for row in codes])
    np.fill_diagonal(links, 0)
    # The strongest link is left out: it is often a mere recoding of the column.
    connection = np.sort(np.sqrt(links), axis=1)[:, :-1].sum(axis=1)
    return list(map(int, np.argsort(-connection, kind="stable")))


def _few_codes(table: Table, j: int) -> Ints:
    codes = coarse_codes(table, j, table.values[j])
    by_size = np.argsort(np.argsort(-np.bincount(codes), kind="stable"))
    return np.minimum(by_size, LEVELS - 1)[codes]


def _dependence(codes: Ints, other: Ints) -> Floats:
    """Mutual information of each row of `codes` with `other`, less what chance gives."""
    size, people = LEVELS, len(other)
    cells = (np.arange(len(codes))[:, None] * size + codes) * size + other
    joint = np.bincount(cells.ravel(), minlength=len(codes) * size**2).reshape(-1, size, size)
    rows, columns = joint.sum(axis=2, keepdims=True), joint.sum(axis=1, keepdims=True)
    ratio = np.maximum(joint, 1) * people / np.maximum(rows * columns, 1)
    freedom = ((rows > 0).sum(axis=(1, 2)) - 1) * ((columns > 0).sum(axis=(1, 2)) - 1)
    return np.asarray(
        np.maximum((joint * np.log(ratio)).sum(axis=(1, 2)) - freedom / 2, 0) / people
    )
