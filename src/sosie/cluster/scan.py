"""Read a large table into blocks, and learn once what holds for all of it."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from sosie.arrays import Ints
from sosie.cluster.blocks import LEAST_ROWS, Block, Deal, read_block
from sosie.cluster.chunks import cut_input
from sosie.cluster.identifying_columns import without_identifying
from sosie.cluster.repeated_keys import KeyLists
from sosie.cluster.repeats import find_across_blocks, find_frequent_across_blocks
from sosie.cluster.scratch import Scratch
from sosie.cluster.workers import Workers
from sosie.errors import InputError
from sosie.notes import Note
from sosie.table import Kind, ReadOptions, Source, Table
from sosie.table.columns.cells import Cells, distinct, merge_letter_case
from sosie.table.columns.choices import Choices
from sosie.table.columns.composite.parts import widened
from sosie.table.columns.form import ColumnForm
from sosie.table.columns.people.frequent import telling_columns
from sosie.table.columns.people.groupings import are_many
from sosie.table.columns.people.histories import NAMED
from sosie.table.columns.people.persons import people_repeat
from sosie.table.columns.simple import case_note
from sosie.table.files.layout import Skipped
from sosie.table.source import MIN_ROWS, assign_roles, repeats_note, require_columns

SAMPLE_ROWS = 50_000
"""The people who are audited, and in whom rules are sought. More would lengthen the audit."""
MAX_BLOCK_ROWS = 200_000
"""It holds for narrow tables. Longer blocks would be fewer, but each would take more memory."""


@dataclass(frozen=True)
class ScanSettings:
    """What to read and how. A block holds about `block_cells` cells."""

    path: Path
    options: ReadOptions
    choices: Choices
    block_cells: int
    entropy: int


@dataclass(frozen=True, repr=False)
class ScannedTable:
    """A table in blocks, with a random `sample` of its people and everybody's `count_levels`."""

    sample: Source
    blocks: list[Block]
    counts: list[Ints]


def scan_table(settings: ScanSettings, scratch: Scratch, workers: Workers) -> ScannedTable:
    deal, rows, skipped = _shuffle(settings, scratch, workers)
    options = settings.choices.applied_to(settings.options)
    for widening in (True, False):
        given = deal.given.parse(*deal.gather(0), options)
        source = require_columns(assign_roles(given, settings.choices, search=False))
        # The first block settles what each column is. Whole numbers may have decimals elsewhere.
        columns = source.table.columns
        kinds = {c.name: Kind.NUMBER if c.kind is Kind.WHOLE else c.kind for c in columns}
        settled = replace(options, kinds=kinds | {**options.kinds}, like=source.form.columns)
        persons = {
            n: KeyLists(scratch, f"id{i}", deal.blocks) for i, n in enumerate(source.persons)
        }
        read = partial(read_block, deal, columns, persons, settled)
        blocks, tallies = zip(*workers.run("Reading blocks", read, range(deal.blocks)), strict=True)
        if not widening or not (wider := _wider_forms(source, blocks, options)):
            break
        options = replace(options, like=wider)
    histories = find_across_blocks(deal, rows, given, settings.choices, settled, workers)

    repeaters = {
        name: sum(workers.run("Finding people who repeat", lists.mark_repeats, range(deal.blocks)))
        for name, lists in persons.items()
    }
    repeated = [name for name, people in repeaters.items() if people]
    recoded, counts = _counted(_with_common_labels(blocks, tallies), workers)
    if histories and not are_many(rows - sum(block.rows for block in recoded), rows):
        raise people_repeat(histories.shown_by)
    not_persons = settings.choices.not_persons
    if frequent := find_frequent_across_blocks(recoded, counts, not_persons, workers):
        recoded, counts = _counted([replace(b, left_out=tuple(frequent)) for b in recoded], workers)
        repeated += [source.table.columns[j].owner for j in telling_columns(frequent)[:NAMED]]
    dropped = rows - sum(block.rows for block in recoded)
    if are_many(dropped, rows):
        raise people_repeat(repeated)
    first = recoded[0].people()
    sample = first.head(SAMPLE_ROWS)
    most = max(repeaters.values(), default=0)
    repeats = [repeats_note(repeated, dropped, most)] if dropped else []
    notes = (*skipped.notes, *_reading_notes(source, blocks, sample), *repeats)
    source = replace(source, table=sample, notes=notes)
    source = without_identifying(source, counts, deal, options, settings.choices, workers)
    scratch.remove("dealt-*")
    kept = [sample.names.index(name) for name in require_columns(source).table.names]
    return ScannedTable(source, [replace(b, kept=kept) for b in recoded], [counts[j] for j in kept])


def _counted(blocks: list[Block], workers: Workers) -> tuple[list[Block], list[Ints]]:
    """The blocks with the number of their people, and the whole table's `count_levels`."""
    tallies = workers.run("Counting labels", Block.count, blocks)
    blocks = [replace(b, rows=int(own[0].sum())) for b, own in zip(blocks, tallies, strict=True)]
    return blocks, [np.sum(held, axis=0) for held in zip(*tallies, strict=True)]


def _wider_forms(
    source: Source, blocks: Sequence[Block], options: ReadOptions
) -> dict[str, ColumnForm]:
    """The forms that lack room for words or options which the first block had too few of."""
    forms = {}
    for column in source.table.columns:
        unread: Counter[str] = Counter()
        for block in blocks:
            unread.update(block.form.columns[column.name].unread)
        wider = widened(column, source.form.columns[column.name], unread)
        if wider and options.parts.get(column.name, True):
            forms[column.name] = wider
    return forms


def _shuffle(
    settings: ScanSettings, scratch: Scratch, workers: Workers
) -> tuple[Deal, int, Skipped]:
    given = cut_input(settings.path, settings.options, settings.block_cells, scratch)
    size = np.clip(settings.block_cells // len(given.names), LEAST_ROWS, MAX_BLOCK_ROWS)
    deal = Deal(given, max(1, math.ceil(given.rows / size)), settings.entropy, scratch)
    dealt = workers.run("Shuffling", deal.deal, range(len(given.starts)))
    rows = sum(count for count, _ in dealt)
    if rows < MIN_ROWS * deal.blocks:
        raise InputError(
            f"The table has {rows} rows that are not empty, which is too few. Give more."
        )
    scratch.remove("text-*")
    return deal, rows, sum((skipped for _, skipped in dealt), Skipped())


def _reading_notes(source: Source, blocks: Sequence[Block], sample: Table) -> list[Note]:
    """What any block found about a column, said once, in the order of a table read whole."""
    found = [*source.notes, *(note for b in blocks for note in b.notes)]
    for j, column in enumerate(sample.columns):
        if len(column.labels) < len({label for b in blocks for label in b.columns[j].labels}):
            found.append(case_note(column.name))
    places = {name: j for j, name in enumerate(source.table.names)}
    return sorted(
        {(note.code, note.column): note for note in found}.values(),
        key=lambda n: -1 if n.code == "role" else places.get(n.column or "", -1),
    )


def _with_common_labels(blocks: Sequence[Block], tallies: Sequence[list[Ints]]) -> list[Block]:
    """Give all blocks one list of labels for each column. `tallies` are their `count_levels`."""
    labels: list[tuple[str, ...]] = [()] * len(blocks[0].columns)
    codes = {}
    for j, column in enumerate(blocks[0].columns):
        if not column.is_label:
            continue
        lists = [block.columns[j].labels for block in blocks]
        texts, places = distinct(pl.Series([x for own in lists for x in own], dtype=pl.String))
        people = np.concatenate([tally[j][:-1] for tally in tallies])
        sizes = np.bincount(places, people, len(texts)).astype(np.int64)
        # Each block chose its own commonest spelling of a label.
        cells = Cells(column.name, texts, places, sizes, sizes >= 0, None)
        merged, places = merge_letter_case(cells)
        labels[j] = tuple(merged.to_list())
        codes[j] = np.split(places, np.cumsum([len(own) for own in lists])[:-1])
    return [
        replace(
            block,
            columns=tuple(replace(c, labels=labels[j]) for j, c in enumerate(block.columns)),
            codes={j: codes[j][i] for j in codes},
        )
        for i, block in enumerate(blocks)
    ]
