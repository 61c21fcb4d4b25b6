"""Find people who repeat across blocks, with no identifier to show it.

A random block seldom holds two rows of one person. So for each fine column, the rows of a few
of its values are fetched from every block, and searched together as a table in memory is.
"""

from collections.abc import Collection, Mapping, Sequence
from functools import partial

import numpy as np
import polars as pl

from sosie.arrays import Floats, Ints
from sosie.cluster.blocks import LEAST_ROWS, Block, Deal
from sosie.cluster.workers import Workers
from sosie.disclosure.floors import FLOORS
from sosie.synthesis.blocks import list_numbers
from sosie.table import ReadOptions, Table
from sosie.table.columns.choices import Choices
from sosie.table.columns.form import Reading
from sosie.table.columns.people.frequent import FrequentPerson, find_frequent
from sosie.table.columns.people.groupings import SAMPLE_ROWS, choose_anchors, sampled_share
from sosie.table.columns.people.histories import Histories, find_histories
from sosie.table.columns.people.traits import find_traits
from sosie.table.files.read import Input

MAX_ANCHORS = 12
"""The columns that are tried. Their samples are held together, and share the room of one block."""
ROWS_OF_A_VALUE = 25
"""Where so many are expected, fewer than ten are found twice in 10,000 times."""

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


def find_frequent_across_blocks(
    blocks: Sequence[Block],
    counts: Sequence[Ints],
    not_persons: Collection[str],
    workers: Workers,
) -> list[FrequentPerson]:
    """Search each block, and then the rows of the values too rare for any block to have ten."""
    stage, first = "Finding people who repeat", blocks[0].people()
    numbers, rare = list_numbers(blocks, stage, workers.run), {}
    for j, column in enumerate(first.columns):
        if column.is_label:
            held, sizes = np.arange(len(column.labels), dtype=np.float64), counts[j][:-1]
        elif column.name in numbers:
            held, sizes = numbers[column.name].values, numbers[column.name].counts
        else:
            continue
        is_rare = (sizes >= FLOORS.show) & (sizes < ROWS_OF_A_VALUE * len(blocks))
        if is_rare.any() and len(blocks) > 1:
            rare[j] = held[is_rare], ROWS_OF_A_VALUE / sizes[is_rare]
    found, pieces = zip(
        *workers.run(stage, partial(_search, rare, not_persons), blocks), strict=True
    )
    people = [person for own in found for person in own]
    if rare:
        # The first block shows what is usual among strangers.
        gathered = Table(first.columns, np.hstack([first.values, *pieces[1:]]))
        people += _frequent_in(gathered, blocks[0], not_persons)
    return list(dict.fromkeys(people))


def _search(
    rare: Mapping[int, tuple[Floats, Floats]], not_persons: Collection[str], block: Block
) -> tuple[list[FrequentPerson], Floats]:
    """`rare` has, by column, sorted values and the share of each one's rows to hand back."""
    table = block.people()
    luck, wanted = np.random.default_rng(block.number).random(table.rows), False
    for j, (held, shares) in rare.items():
        at = np.minimum(np.searchsorted(held, table.values[j]), len(held) - 1)
        wanted |= (held[at] == table.values[j]) & (luck < shares[at])
    return _frequent_in(table, block, not_persons), table.values[:, np.flatnonzero(wanted)]


def _frequent_in(table: Table, like: Block, not_persons: Collection[str]) -> list[FrequentPerson]:
    forms = like.form.columns
    cells = zip(table.columns, table.values, strict=True)
    return find_frequent(find_traits([Reading(c, x, forms[c.name]) for c, x in cells]), not_persons)
