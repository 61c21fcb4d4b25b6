"""A long table is made in random blocks, which fit the cache and fill the cores or a cluster."""

import math
from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any, Protocol, TypeVar

import numpy as np

from sosie.arrays import Floats, Ints
from sosie.options import Progress, silent
from sosie.stats.folds import deal
from sosie.stats.levels import Levels, merge_levels
from sosie.stats.parallel import in_threads
from sosie.synthesis.checks.combinations import shared_regions
from sosie.synthesis.method import Fitted, Method, Synthetic, merged
from sosie.synthesis.totals import TableTotals, count_levels, count_numbers, draw_seed, sum_keys
from sosie.table import Table

LARGE_CELLS = 6_000_000
"""From here on, blocks are quicker."""
BLOCK_CELLS = 600_000
"""Making a block takes about 200 bytes a cell. Smaller ones would lose weak relations."""
EXCEPTIONS_PER_BLOCK = 40
"""With fewer, a block could take a rule's exceptions for too few to show."""

Result = TypeVar("Result")
Run = Callable[[str, Callable[[Any], Any], Sequence[Any]], list[Any]]
"""Runs a named task on each job, in threads or on a cluster, and returns the results in order."""


class Block(Protocol):
    @property
    def rows(self) -> int: ...

    def people(self) -> Table: ...


@dataclass(frozen=True, repr=False)
class BlockPlan:
    """Each of `groups` is fitted as one table, from its seed: alike however often it is sampled."""

    method: Method
    groups: list[Sequence[Block]]
    seeds: list[int]
    totals: TableTotals
    run: Run

    def make(
        self, rows: int, finish: Callable[[Any, Synthetic], Result], rng: np.random.Generator
    ) -> list[Result]:
        """What `finish` makes of each group and its share of the rows, where the group is."""
        shares = share_out(rows, [sum(block.rows for block in group) for group in self.groups])
        dealt = zip(self.groups, self.seeds, shares, rng.spawn(len(shares)), strict=True)
        task = partial(_make, self.method, self.totals, finish)
        return self.run("Synthesizing blocks", task, [job for job in dealt if job[2]])


def plan_blocks(
    method: Method,
    blocks: Sequence[Block],
    counts: list[Ints],
    together: int,
    run: Run,
    rng: np.random.Generator,
) -> BlockPlan:
    """So many blocks go `together`. `counts` are the whole table's `count_levels`.

    Copies need no totals: other blocks never saw a block's people, and match them by chance.
    """
    totals = TableTotals(counts, draw_seed(rng), list_numbers(blocks, "Counting values", run))
    jobs = [(block, draw_seed(rng)) for block in blocks]
    counted = run("Counting values", partial(_count_pairs_and_keys, totals), jobs)
    pairs, *keys = (np.sum(each, axis=0) for each in zip(*counted, strict=True))
    places = np.array_split(np.arange(len(blocks)), max(len(blocks) // together, 1))
    groups: list[Sequence[Block]] = [[blocks[i] for i in own] for own in places]
    seeds = [draw_seed(rng) for _ in groups]
    return BlockPlan(method, groups, seeds, replace(totals, together=pairs, keys=keys), run)


def list_numbers(blocks: Sequence[Block], stage: str, run: Run) -> dict[str, Levels]:
    """The whole table's values of each column that every block could list."""
    listed = run(stage, _list_numbers, blocks)
    names = [name for name in listed[0] if all(name in part for part in listed)]
    return {name: merge_levels(part[name] for part in listed) for name in names}


def least_together(method: Method, sample: Table, block_rows: float) -> int:
    """How many blocks hold enough of each rule's exceptions, by this sample of the table."""
    found = [rule.exceptions(sample).sum() for rule in method.rules if rule.has_exceptions]
    share = max(min(found, default=np.inf), 1) / sample.rows
    return math.ceil(EXCEPTIONS_PER_BLOCK / (min(share, 1 / method.k) * block_rows))


def fit_whole(
    method: Method, real: Table, rng: np.random.Generator, progress: Progress = silent
) -> Fitted:
    """The method, fitted to a table in memory: in blocks, if it is long and the method allows."""
    takes_blocks = method.takes_blocks and not method.groups and method.syntheses == 1
    if real.values.size <= LARGE_CELLS or not takes_blocks:
        return method.fit(real, rng, progress)

    def run(stage: str, task: Callable[[Any], Any], jobs: Sequence[Any]) -> list[Any]:
        results = []
        for result in in_threads(task, jobs):
            results.append(result)
            progress(stage, len(results), len(jobs))
        return results

    count = math.ceil(real.values.size / BLOCK_CELLS)
    hands, together = deal(real.rows, count, rng), least_together(method, real, real.rows / count)
    blocks = [_Part(real, np.flatnonzero(hands == hand)) for hand in range(count)]
    return _InMemory(plan_blocks(method, blocks, count_levels(real), together, run, rng))


def share_out(rows: int, sizes: list[int]) -> list[int]:
    """How many of the rows each block makes.

    >>> share_out(10, [5, 5, 5])
    [4, 3, 3]
    """
    return [*map(int, np.diff(-(-np.cumsum([0, *sizes]) * rows // sum(sizes))))]


@dataclass(frozen=True, repr=False)
class _Part:
    whole: Table
    places: Ints

    @property
    def rows(self) -> int:
        return len(self.places)

    def people(self) -> Table:
        return self.whole.take(self.places)


@dataclass(frozen=True, repr=False)
class _InMemory:
    plan: BlockPlan

    def sample(self, rows: int, rng: np.random.Generator) -> Synthetic:
        def finish(group: Sequence[_Part], made: Synthetic) -> Synthetic:
            places = np.concatenate([part.places for part in group])
            return made if made.sources is None else replace(made, sources=places[made.sources])

        parts = self.plan.make(rows, finish, rng)
        table = Table(parts[0].table.columns, np.hstack([part.table.values for part in parts]))
        sources = [part.sources for part in parts if part.sources is not None]
        return Synthetic(table, np.concatenate(sources) if sources else None, *merged(parts))


def _list_numbers(block: Block) -> dict[str, Levels]:
    return count_numbers(block.people())


def _count_pairs_and_keys(totals: TableTotals, job: tuple[Block, int]) -> list[Floats | Ints]:
    people, rng = job[0].people(), np.random.default_rng(job[1])
    pairs = shared_regions(people, totals).count_pairs(people)
    return [pairs, *sum_keys(people, rng)]


def _make(
    method: Method,
    totals: TableTotals,
    finish: Callable[[Any, Synthetic], Result],
    job: tuple[Sequence[Block], int, int, np.random.Generator],
) -> Result:
    group, seed, rows, rng = job
    people = reduce(Table.followed_by, (block.people() for block in group))
    fitted = method.fit(people, np.random.default_rng(seed), totals=totals)
    # Copied, so that a task that runs twice on one worker draws the same twice.
    return finish(group, fitted.sample(rows, deepcopy(rng)))
