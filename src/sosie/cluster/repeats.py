"""Find people who repeat across blocks, with no identifier to show it.

A random block seldom holds two rows of one person. So for each fine column, the rows of a few
of its values are fetched from every block, and searched together as a table in memory is.
"""

from collections.abc import Mapping
from functools import partial

import numpy as np
import polars as pl

from sosie.arrays import Ints
from sosie.cluster.blocks import Deal
from sosie.cluster.workers import Workers
from sosie.table import ReadOptions
from sosie.table.columns.choices import Choices
from sosie.table.columns.histories import (
    SAMPLE_ROWS,
    Histories,
    choose_anchors,
    find_histories,
    sampled_share,
)
from sosie.table.columns.traits import find_traits
from sosie.table.files.read import Input

MAX_ANCHORS = 12
LEAST_ROWS = 1_000

Piece = tuple[pl.DataFrame, Ints]


def find_across_blocks(
    deal: Deal, rows: int, block: Input, choices: Choices, options: ReadOptions, workers: Workers
) -> Histories | None:
    """`block` is one block as read. The result counts the rows of a sample, not of the table."""
    size = len(block.readings[0].values)
    wanted, shares = int(np.clip(size // MAX_ANCHORS, LEAST_ROWS, SAMPLE_ROWS)), {}
    for j in choose_anchors(find_traits(block.readings), repeating=False, most=MAX_ANCHORS):
        reading = block.readings[j]
        values = len(np.unique(reading.values))
        shares[reading.column.name] = sampled_share(rows, values, wanted, max(wanted, size // 4))
    fetch = partial(_fetch, deal, shares, 1 + size // deal.blocks)
    pieces = workers.run("Finding people who repeat", fetch, range(deal.blocks))
    for name in shares:
        frame = pl.concat([piece[name][0] for piece in pieces])
        if len(frame):
            lines = np.concatenate([piece[name][1] for piece in pieces])
            sample = deal.given.parse(frame.to_dict(), lines, options)
            if found := find_histories(find_traits(sample.readings), choices.not_persons, name):
                return found
    return None


def _fetch(deal: Deal, shares: Mapping[str, float], most: int, block: int) -> dict[str, Piece]:
    """For each column, the rows of that share of its values, but of none that over `most` hold."""
    columns, lines = deal.gather(block)
    frame, pieces = pl.DataFrame(columns), {}
    for name, share in shares.items():
        keys = columns[name].cast(pl.String).str.strip_chars().hash().to_numpy()
        taken = np.flatnonzero(keys / 2.0**64 < share)
        _, value, counts = np.unique(keys[taken], return_inverse=True, return_counts=True)
        taken = taken[counts[value] <= most]
        pieces[name] = frame[taken], lines[taken]
    return pieces
