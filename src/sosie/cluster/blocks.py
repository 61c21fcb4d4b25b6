"""Deal the rows of a large table into blocks at random, and read each block in a worker.

Dealing makes each block a random sample of the table, however that was sorted.
"""

import io
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from sosie.arrays import Ints
from sosie.cluster.chunks import LargeInput
from sosie.cluster.repeated_keys import KeyLists
from sosie.cluster.scratch import Scratch
from sosie.notes import Note
from sosie.stats.folds import deal
from sosie.synthesis.totals import count_levels
from sosie.table import Column, Form, ReadOptions, Table
from sosie.table.columns.identifiers.fillers import without_fillers
from sosie.table.columns.people.frequent import FrequentPerson
from sosie.table.files.layout import Skipped

DEALING, ORDERING = range(2)
LEAST_ROWS = 1_000
"""A block or a sample has at least so many rows, or it would misjudge what the columns are."""


@dataclass(frozen=True, repr=False)
class Deal:
    """With `entropy`, every task's draws depend on its number alone, never on who runs it."""

    given: LargeInput
    blocks: int
    entropy: int
    scratch: Scratch

    def generator(self, stage: int, number: int) -> np.random.Generator:
        return np.random.default_rng(
            np.random.SeedSequence(self.entropy, spawn_key=(stage, number))
        )

    def deal(self, chunk: int) -> tuple[int, Skipped]:
        """Write the chunk as one piece for each block, end to end. Counts its rows, kept or not."""
        columns, lines, skipped = self.given.read(chunk)
        frame = pl.DataFrame({str(j): c for j, c in enumerate([*columns, pl.Series(lines)])})
        hands = deal(len(lines), self.blocks, self.generator(DEALING, chunk))
        # The larger hands go to other blocks for each chunk.
        block = (hands + chunk) % self.blocks
        sizes, ends = np.bincount(block, minlength=self.blocks), [0]
        with self.scratch.writing(f"dealt-{chunk}") as file:
            for hand in np.split(np.argsort(block, kind="stable"), np.cumsum(sizes)[:-1]):
                piece = io.BytesIO()
                frame[hand].write_ipc(piece, compression="lz4")
                ends.append(ends[-1] + file.write(piece.getbuffer()))
        self.scratch.save(f"dealt-{chunk}-ends", np.array(ends))
        return len(lines), skipped

    def gather(self, block: int) -> tuple[dict[str, pl.Series], Ints]:
        """The block's columns, in a random order of rows, and each row's place in the input."""
        pieces = []
        for chunk in range(len(self.given.starts)):
            start, end = self.scratch.load(f"dealt-{chunk}-ends")[block : block + 2]
            with (self.scratch.folder / f"dealt-{chunk}").open("rb") as file:
                file.seek(start)
                pieces.append(pl.read_ipc(io.BytesIO(file.read(end - start))))
        frame = pl.concat(pieces, rechunk=True)
        order = self.generator(ORDERING, block).permutation(len(frame))
        *columns, lines = frame[order].get_columns()
        return dict(zip(self.given.names, columns, strict=True)), lines.to_numpy()


@dataclass(frozen=True, repr=False)
class Block:
    """A block whose values lie in the scratch folder, with labels coded in its own way.

    Its label i of column j is label `codes[j][i]` of `columns[j]`, once those list the whole
    table's. The rows of the people `left_out` are no part of it, and `rows` counts the others.
    If not all its columns may be released, `kept` has those that may.
    """

    scratch: Scratch
    number: int
    columns: tuple[Column, ...]
    form: Form
    persons: tuple[KeyLists, ...]
    notes: tuple[Note, ...]
    rows: int
    codes: Mapping[int, Ints] = field(default_factory=dict)
    left_out: tuple[FrequentPerson, ...] = ()
    kept: list[int] | None = None

    def people(self) -> Table:
        """Its rows, less those of people who came earlier in the input."""
        values, lines = (self.scratch.load(f"{x}-{self.number}") for x in ("values", "lines"))
        later = np.concatenate([lines[:0], *(lists.repeats(self.number) for lists in self.persons)])
        table = Table(self.columns, np.asarray(values)).take(~np.isin(lines, later))
        for j, codes in self.codes.items():
            slots = np.nan_to_num(table.values[j], nan=-1).astype(np.int64)
            table.values[j] = np.append(codes, np.nan)[slots]
        for person in self.left_out:
            table = table.take(~person.has(table.values))
        return table if self.kept is None else table.select(self.kept)

    def count(self) -> list[Ints]:
        return count_levels(self.people())


def read_block(
    deal: Deal,
    kept: tuple[Column, ...],
    persons: Mapping[str, KeyLists],
    options: ReadOptions,
    number: int,
) -> tuple[Block, list[Ints]]:
    """Read by the kinds and forms in `options`, and save the `kept` columns and people's keys.

    Also gives the block's `count_levels`, before anybody is found to repeat.
    """
    columns, lines = deal.gather(number)
    names = dict.fromkeys([*(column.owner for column in kept), *persons])
    given = deal.given.parse({name: columns[name] for name in names}, lines, options)
    readings = {part.column.name: part for r in given.readings for part in r.simple}
    for name, lists in persons.items():
        known = ~np.isnan(without_fillers(readings[name].column, readings[name].values))
        keys = columns[name].cast(pl.String).str.strip_chars().str.to_lowercase()
        lists.save(number, keys.filter(known), lines[known])
    read = [readings[column.name] for column in kept]
    own = tuple(
        replace(r.column, weight=c.weight, is_survey_weight=c.is_survey_weight)
        for r, c in zip(read, kept, strict=True)
    )
    table = Table(own, np.stack([r.values for r in read]))
    deal.scratch.save(f"values-{number}", table.values)
    deal.scratch.save(f"lines-{number}", lines)
    form = Form({r.column.name: r.form for r in read}, given.separator, given.origin)
    notes = tuple(note for r in read for note in r.notes)
    block = Block(deal.scratch, number, own, form, tuple(persons.values()), notes, table.rows)
    return block, count_levels(table)
