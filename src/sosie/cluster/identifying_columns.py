"""Find the identifying columns that no single block shows.

A rare remark that holds a name may be absent from the first block. And a column of managers' keys
matches few keys within one block, since a manager's own row is seldom in that of their staff.
"""

from collections.abc import Sequence
from functools import partial

from sosie.arrays import Ints
from sosie.cluster.blocks import Deal
from sosie.cluster.workers import Workers
from sosie.table import ReadOptions, Source
from sosie.table.columns.choices import Choices
from sosie.table.columns.identifiers.details import find_details
from sosie.table.columns.identifiers.references import Key, Values, find_references, looked_up
from sosie.table.source import leave_out


def without_identifying(
    sample: Source,
    counts: Sequence[Ints],
    deal: Deal,
    options: ReadOptions,
    choices: Choices,
    workers: Workers,
) -> Source:
    """The `sample` lists the whole table's labels, and `counts` has the rows of each."""
    signs = find_details(sample.table, sample.form, counts)
    if keys := sample.keys:
        wanted = looked_up(sample.table, (key.step for key in keys))
        fetch = partial(_fetch, deal, [key.name for key in keys], wanted, options)
        parts = workers.run("Looking up identifiers", fetch, range(deal.blocks))
        whole = [Key.joined(own) for own in zip(*parts, strict=True)]
        signs |= find_references(sample.table, whole)
    return leave_out(sample, signs, choices)


def _fetch(
    deal: Deal, names: list[str], wanted: Values, options: ReadOptions, block: int
) -> list[Key]:
    columns, lines = deal.gather(block)
    given = deal.given.parse({name: columns[name] for name in names}, lines, options)
    return [Key.of(r.column, r.values).among(wanted) for r in given.readings]
