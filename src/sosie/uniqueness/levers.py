"""What the share of unique people would be with fewer known columns, coarser ones or one more."""

from dataclasses import dataclass

import numpy as np

from sosie.arrays import Floats
from sosie.disclosure.floors import FLOORS
from sosie.options import Model
from sosie.stats.levels import row_keys
from sosie.stats.parallel import in_threads
from sosie.table.columns.schema import Table
from sosie.uniqueness.coarsening import Coarser, coarsenings
from sosie.uniqueness.further import shortlist, with_parts
from sosie.uniqueness.models import score
from sosie.uniqueness.scores import Scores

MAX_ROWS = 25_000
MAX_COLUMNS = 10
MAX_COARSENINGS = 6

Change = tuple[int, ...] | Coarser | str
"""The known columns to keep, one of them made coarser, or the name of a further column."""


@dataclass(frozen=True)
class Lever:
    """The share of the population that is unique after a change to `column`."""

    column: str
    uniqueness: float
    how: str = ""


@dataclass(frozen=True)
class Levers:
    """`added` is cumulative. `without` and `further` start with the column that exposes most."""

    added: tuple[Lever, ...]
    without: tuple[Lever, ...]
    coarsened: tuple[Lever, ...]
    further: tuple[Lever, ...]


def find_levers(
    model: Model,
    people: Table,
    others: Table,
    population: int,
    scores: Scores,
    rng: np.random.Generator,
    weights: Floats | None = None,
) -> Levers:
    """`others` holds the columns that could become known, and `scores` are those of `people`."""
    headline, correctness = scores.population.value, scores.correctness
    names, every = people.names, tuple(range(len(people.columns)))
    if population > people.rows > MAX_ROWS:
        # Part of a random sample is a random sample too.
        rows = rng.permutation(people.rows)[:MAX_ROWS]
        people, weights = people.take(rows), None if weights is None else weights[rows]
        others, correctness = others.take(rows), correctness[rows]
    rests = {j: every[:j] + every[j + 1 :] for j in every}
    cells = {j: len(np.unique(row_keys(people.values[list(rests[j])]))) for j in every}
    tried = sorted(every, key=cells.__getitem__)[:MAX_COLUMNS]
    starts = [every[: j + 1] for j in every[:-1][: MAX_COLUMNS - 1]]
    sets = [s for s in dict.fromkeys([every, *(rests[j] for j in tried), *starts]) if s]
    changes = _changes(people, tried)
    candidates = shortlist(people, others, correctness)

    def share(job: tuple[Change, np.random.Generator]) -> float:
        change, own = job
        table = _changed(people, others, change)
        return score(model, table, population, own, quick=True, weights=weights).population.value

    jobs: list[Change] = [*sets, *changes, *candidates]
    rough = list(in_threads(share, zip(jobs, rng.spawn(len(jobs)), strict=True)))
    # Separate fits differ by chance. They are scaled to the headline, then held to what logic
    # demands: knowing less never makes more people unique.
    scale = headline / rough[0] if rough[0] else 1.0
    shares = {job: min(x * scale, headline) for job, x in zip(jobs, rough, strict=True)}
    without = {names[j]: shares.get(rests[j], 0.0) for j in tried}
    steps = [
        min(shares[start], *(without.get(name, 1.0) for name in names[len(start) :]))
        for start in starts
    ]
    added = [*map(Lever, names, np.maximum.accumulate(np.array(steps)).tolist())]
    last = names[-1] if len(names) <= MAX_COLUMNS else f"the other {len(names) - len(added)}"
    coarsened, ceilings = [], dict.fromkeys(names, headline)
    for change in changes:
        name = change.column.name
        ceilings[name] = min(max(shares[change], without[name]), ceilings[name])
        coarsened.append(Lever(name, ceilings[name], change.how))
    return Levers(
        (*added, Lever(last, headline)),
        tuple(Lever(name, without[name]) for name in sorted(without, key=without.__getitem__)),
        tuple(sorted(coarsened, key=lambda lever: names.index(lever.column))),
        _further(
            dict(zip(candidates, rough[len(sets) + len(changes) :], strict=True)),
            rough[0],
            headline,
            population,
        ),
    )


def _further(
    rough: dict[str, float], base: float, headline: float, population: int
) -> tuple[Lever, ...]:
    """`base` is the quick fit's share on the known columns."""
    levers = []
    for name, share in rough.items():
        # A column singles out the same part of those who were not unique as in the quick fits.
        hidden = round(population * (1 - headline) * (1 - share) / max(1 - base, 1e-12))
        if round(population * (1 - headline)) - hidden >= FLOORS.show:
            levers.append(Lever(name, 1 - hidden / population))
    return tuple(sorted(levers, key=lambda lever: -lever.uniqueness))


def _changes(people: Table, tried: list[int]) -> list[Coarser]:
    """Every column's mildest coarsening comes before any column's second."""
    found = [coarsenings(people.columns[j], people.values[j]) for j in tried]
    return [ways[i] for i in (0, 1) for ways in found if i < len(ways)][:MAX_COARSENINGS]


def _changed(people: Table, others: Table, change: Change) -> Table:
    if isinstance(change, tuple):
        return people.select(change)
    if isinstance(change, str):
        more = with_parts(others, [change])
        return Table(people.columns + more.columns, np.vstack([people.values, more.values]))
    j, columns, values = people.names.index(change.column.name), [*people.columns], people.values
    columns[j] = change.column
    return Table(tuple(columns), np.vstack([values[:j], change.values, values[j + 1 :]]))
