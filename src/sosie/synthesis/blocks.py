"""A long table in memory is cut into random blocks too, which fit the cache and fill the cores."""

import math
from dataclasses import dataclass, replace

import numpy as np

from sosie.arrays import Ints
from sosie.notes import Note
from sosie.options import Progress, silent
from sosie.stats.folds import deal
from sosie.stats.parallel import in_threads
from sosie.synthesis.combinations import common_answers, count_pairs
from sosie.synthesis.method import Fitted, Method, Synthetic
from sosie.synthesis.totals import TableTotals, count_levels, count_numbers, draw_seed
from sosie.table import Table

LARGE_CELLS = 6_000_000
"""From here on, blocks are quicker."""
BLOCK_CELLS = 1_200_000
EXCEPTIONS_PER_BLOCK = 40
"""With fewer, a block could take a rule's exceptions for too few to show."""


def count_blocks(method: Method, real: Table) -> int:
    """One for a table that is small, or that would lose something by being cut."""
    if real.values.size <= LARGE_CELLS or any(column.is_survey_weight for column in real.columns):
        return 1
    exceptions = [rule.exceptions(real).sum() for rule in method.rules if rule.has_exceptions]
    most = min([*exceptions, real.rows // method.k]) // EXCEPTIONS_PER_BLOCK
    return max(1, min(math.ceil(real.values.size / BLOCK_CELLS), int(most)))


def fit_blocks(
    method: Method, real: Table, count: int, rng: np.random.Generator, progress: Progress
) -> Fitted:
    totals = TableTotals(count_levels(real), draw_seed(rng), count_numbers(real))
    together = count_pairs(real, common_answers(real, totals, in_blocks=True))
    totals, hands = replace(totals, together=together), deal(real.rows, count, rng)
    people, fitted = [np.flatnonzero(hands == block) for block in range(count)], list[Fitted]()
    progress("Fitting trees", 0, count)
    jobs = zip(people, rng.spawn(count), strict=True)
    for block in in_threads(
        lambda job: method.fit(real.take(job[0]), job[1], silent, totals), jobs
    ):
        fitted.append(block)
        progress("Fitting trees", len(fitted), count)
    return _FittedBlocks(fitted, people, progress)


def share_out(rows: int, sizes: list[int]) -> list[int]:
    """How many of the rows each block makes.

    >>> share_out(10, [5, 5, 5])
    [4, 3, 3]
    """
    return [*map(int, np.diff(-(-np.cumsum([0, *sizes]) * rows // sum(sizes))))]


def merged_notes(parts: list[tuple[Note, ...]]) -> tuple[Note, ...]:
    return tuple({(note.code, note.column): note for part in parts for note in part}.values())


@dataclass(frozen=True, repr=False)
class _FittedBlocks:
    """`people` holds the rows of the whole table that each block was fitted to."""

    fitted: list[Fitted]
    people: list[Ints]
    progress: Progress

    def sample(self, rows: int, rng: np.random.Generator) -> Synthetic:
        def draw(job: tuple[Fitted, Ints, int, np.random.Generator]) -> Synthetic:
            fitted, people, share, own = job
            made = fitted.sample(share, own)
            return made if made.sources is None else replace(made, sources=people[made.sources])

        shares = share_out(rows, [*map(len, self.people)])
        dealt = zip(self.fitted, self.people, shares, rng.spawn(len(shares)), strict=True)
        jobs, parts = [job for job in dealt if job[2]], list[Synthetic]()
        for part in in_threads(draw, jobs):
            parts.append(part)
            self.progress("Drawing", len(parts), len(jobs))
        table = Table(parts[0].table.columns, np.hstack([part.table.values for part in parts]))
        sources = [part.sources for part in parts if part.sources is not None]
        notes = merged_notes([part.notes for part in parts])
        return Synthetic(table, np.concatenate(sources) if sources else None, notes)
