"""The life of a block: it is dealt at random, read, counted and synthesized by a worker.

Dealing makes each block a sample of the table, however that was sorted.
"""

import io
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

from sosie.arrays import Ints
from sosie.cluster.chunks import LargeInput
from sosie.cluster.keys import KeyLists
from sosie.cluster.scratch import Scratch
from sosie.notes import Note
from sosie.stats.folds import deal
from sosie.synthesis.method import Synthetic
from sosie.synthesis.totals import count_levels
from sosie.table import Column, Form, ReadOptions, Table
from sosie.table.columns.identifiers.fillers import without_fillers
from sosie.table.columns.people.frequent import FrequentPerson
from sosie.table.files.layout import Skipped
from sosie.table.files.write import PARQUET, encode_csv, typed_columns

DEALING, ORDERING = range(2)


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
        frame = pl.DataFrame(
            {str(j): column for j, column in enumerate([*columns, pl.Series(lines)])}
        )
        # The larger hands go to other blocks for each chunk.
        block = (
            deal(len(lines), self.blocks, self.generator(DEALING, chunk)) + chunk
        ) % self.blocks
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
        *columns, lines = frame[
            self.generator(ORDERING, block).permutation(len(frame))
        ].get_columns()
        return dict(zip(self.given.names, columns, strict=True)), lines.to_numpy()


@dataclass(frozen=True, repr=False)
class Reader:
    """Reads every block by the kinds and forms that were inferred once, given in `options`."""

    deal: Deal
    kept: tuple[Column, ...]
    persons: dict[str, KeyLists]
    options: ReadOptions

    def read(self, number: int) -> "Block":
        columns, lines = self.deal.gather(number)
        names = [*dict.fromkeys([*(column.owner for column in self.kept), *self.persons])]
        given = self.deal.given.parse({name: columns[name] for name in names}, lines, self.options)
        readings = {part.column.name: part for r in given.readings for part in r.simple}
        for name, lists in self.persons.items():
            known = ~np.isnan(without_fillers(readings[name].column, readings[name].values))
            texts = columns[name].cast(pl.String).str.strip_chars().str.to_lowercase()
            lists.save(number, texts.hash().to_numpy()[known], lines[known])
        kept = [readings[column.name] for column in self.kept]
        self.deal.scratch.save(f"values-{number}", np.stack([r.values for r in kept]))
        self.deal.scratch.save(f"lines-{number}", lines)
        own = tuple(
            replace(r.column, weight=c.weight, is_survey_weight=c.is_survey_weight)
            for r, c in zip(kept, self.kept, strict=True)
        )
        form = Form({r.column.name: r.form for r in kept}, given.separator, given.origin)
        notes = tuple(note for r in kept for note in r.notes)
        return Block(self.deal, number, own, form, tuple(self.persons.values()), notes)


@dataclass(frozen=True, repr=False)
class Block:
    """A block that was read. Its labels are coded by its own `columns`."""

    deal: Deal
    number: int
    columns: tuple[Column, ...]
    form: Form
    persons: tuple[KeyLists, ...]
    notes: tuple[Note, ...]

    def people(self) -> Table:
        """Its rows, less those of people who came earlier in the input."""
        values, lines = (self.deal.scratch.load(f"{x}-{self.number}") for x in ("values", "lines"))
        later = np.concatenate([lines[:0], *(lists.repeats(self.number) for lists in self.persons)])
        return Table(self.columns, np.asarray(values)).take(~np.isin(lines, later))

    def count(self) -> list[Ints]:
        return count_levels(self.people())


@dataclass(frozen=True, repr=False)
class Recoded:
    """A block in the whole table's terms: its label i of column j is `labels[j][codes[j][i]]`.

    If not all its columns may be released, `kept` has those that may.
    The rows of the people `left_out` are no part of it.
    """

    block: Block
    labels: dict[int, tuple[str, ...]]
    codes: dict[int, Ints]
    rows: int
    kept: list[int] | None = None
    left_out: tuple[FrequentPerson, ...] = ()

    def people(self) -> Table:
        table = self.block.people()
        columns = list(table.columns)
        for j, codes in self.codes.items():
            columns[j] = replace(columns[j], labels=self.labels[j])
            slots = np.nan_to_num(table.values[j], nan=-1).astype(np.int64)
            table.values[j] = np.append(codes, np.nan)[slots]
        table = Table(tuple(columns), table.values)
        for person in self.left_out:
            table = table.take(~person.has(table.values))
        return table if self.kept is None else table.select(self.kept)

    def count(self) -> list[Ints]:
        return count_levels(self.people())


def write_block(suffix: str, group: Sequence[Recoded], made: Synthetic) -> tuple[Path, Synthetic]:
    """The file of what was made of these blocks, and what is said of it.

    The first also keeps rows, as many as it has people at most, for the codebook.
    """
    block = group[0].block
    if suffix in PARQUET:
        typed, piece = typed_columns(made.table, block.form), io.BytesIO()
        # Each block's type would list its own categories, and pieces must share their types.
        frame = pl.DataFrame(
            {
                n: c.cast(pl.String).cast(pl.Categorical) if isinstance(c.dtype, pl.Enum) else c
                for n, c in typed.items()
            }
        )
        frame.write_parquet(piece)
        content = piece.getvalue()
    else:
        separator = "\t" if suffix == ".tsv" else block.form.separator
        content = encode_csv(made.table, block.form, separator, header=block.number == 0)
    with block.deal.scratch.writing(f"made-{block.number}") as file:
        file.write(content)
    sample = made.table.head(group[0].rows if block.number == 0 else 0)
    return block.deal.scratch.folder / f"made-{block.number}", replace(
        made, table=sample, sources=None
    )
