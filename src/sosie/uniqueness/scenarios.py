"""What the share of unique people would be with fewer known columns, coarser ones or one more."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from sosie.arrays import Floats
from sosie.disclosure.floors import FLOORS
from sosie.stats.levels import holders, row_keys
from sosie.stats.parallel import in_threads
from sosie.table.columns.schema import Kind, Table
from sosie.uniqueness.chain import QUICK_ROWS
from sosie.uniqueness.coarsening import coarsenings
from sosie.uniqueness.population_sample import PopulationSample
from sosie.uniqueness.quasi_identifiers import could_be_known
from sosie.uniqueness.scores import TINY, Scores

MAX_COLUMNS = 10
"""The most columns that are left out in turn. Each costs two fits, and a bar in the report."""
MAX_COARSENINGS = 6
"""A judgement of the same kind: the usual three columns, each in two ways."""


@dataclass(frozen=True)
class Scenario:
    """The share of the population that is unique after a change to `column`."""

    column: str
    uniqueness: float
    how: str = ""


@dataclass(frozen=True)
class Scenarios:
    """`added` is cumulative. `without` and `further` start with the column that exposes most."""

    added: tuple[Scenario, ...]
    without: tuple[Scenario, ...]
    coarsened: tuple[Scenario, ...]
    further: tuple[Scenario, ...]


def try_scenarios(
    sample: PopulationSample, others: Table, scores: Scores, rng: np.random.Generator
) -> Scenarios:
    """`others` holds the columns that could become known, and `scores` are those of the sample."""
    headline, correctness = scores.population.value, scores.correctness
    if sample.population > sample.people.rows > QUICK_ROWS:
        # Part of a random sample is a random sample too.
        rows = rng.permutation(sample.people.rows)[:QUICK_ROWS]
        sample, others, correctness = sample.take(rows), others.take(rows), correctness[rows]
    people = sample.people
    names, every = people.names, tuple(range(len(people.columns)))
    rests = {j: every[:j] + every[j + 1 :] for j in every}
    cells = {j: len(np.unique(row_keys(people.values[list(rests[j])]))) for j in every}
    tried = sorted(every, key=cells.__getitem__)[:MAX_COLUMNS]
    starts = [every[: j + 1] for j in every[:-1][: MAX_COLUMNS - 1]]
    ways = [[(j, way) for way in coarsenings(people.columns[j], people.values[j])] for j in tried]
    # Every column's mildest coarsening comes before any column's second.
    changes = [own[i] for i in (0, 1) for own in ways if i < len(own)][:MAX_COARSENINGS]

    # Each scenario is a set of columns of one wide table: the known, the further, the coarsened.
    candidates = shortlist(people, others, correctness)
    more = _with_parts(others, candidates)
    columns = (*people.columns, *more.columns, *(way.column for _, way in changes))
    wide = Table(columns, np.vstack([people.values, more.values, *(w.values for _, w in changes)]))
    first = len(every) + len(more.columns)
    coarser = [(*every[:j], i, *every[j + 1 :]) for i, (j, _) in enumerate(changes, first)]
    further = {
        name: (*every, *(i for i, c in enumerate(more.columns, len(every)) if c.owner == name))
        for name in candidates
    }
    sets = [every, *(rests[j] for j in tried), *starts, *coarser, *further.values()]
    sets = [own for own in dict.fromkeys(sets) if own]

    def share(job: tuple[tuple[int, ...], np.random.Generator]) -> float:
        changed = replace(sample, people=wide.select(job[0]))
        return changed.scores(job[1], quick=True).population.value

    jobs = zip(sets, rng.spawn(len(sets)), strict=True)
    rough = dict(zip(sets, in_threads(share, jobs), strict=True))
    # Separate fits differ by chance. They are scaled to the headline, then held to what logic
    # demands: knowing less never makes more people unique.
    scale = headline / rough[every] if rough[every] else 1.0
    shares = {own: min(x * scale, headline) for own, x in rough.items()}
    without = {names[j]: shares.get(rests[j], 0.0) for j in tried}
    steps = [
        min(shares[start], *(without.get(name, 1.0) for name in names[len(start) :]))
        for start in starts
    ]
    added = [*map(Scenario, names, np.maximum.accumulate(np.array(steps)).tolist())]
    last = names[-1] if len(names) <= MAX_COLUMNS else f"the other {len(names) - len(added)}"
    coarsened, ceilings = [], [headline] * len(names)
    for (j, way), own in zip(changes, coarser, strict=True):
        ceilings[j] = min(max(shares[own], without[names[j]]), ceilings[j])
        coarsened.append(Scenario(names[j], ceilings[j], way.how))
    # A further column singles out the same part of those who were not unique as in the quick fits.
    exposing, shared = [], sample.population * (1 - headline)
    for name, own in further.items():
        left = round(shared * (1 - rough[own]) / max(1 - rough[every], TINY))
        if round(shared) - left >= FLOORS.show:
            exposing.append(Scenario(name, 1 - left / sample.population))
    return Scenarios(
        (*added, Scenario(last, headline)),
        tuple(Scenario(name, without[name]) for name in sorted(without, key=without.__getitem__)),
        tuple(sorted(coarsened, key=lambda each: names.index(each.column))),
        tuple(sorted(exposing, key=lambda each: -each.uniqueness)),
    )


def shortlist(people: Table, others: Table, correctness: Floats) -> list[str]:
    """The columns of `others` that are worth a fit: the two that expose most, and the first that
    an outsider is likely to know, or else the third. `correctness` is on the known columns."""
    keys = row_keys(people.values)
    cell = np.unique(keys, return_inverse=True)[1]
    unseen = np.maximum(1 / correctness.clip(TINY) - holders(keys), 0)

    def promise(name: str) -> float:
        # Twins in the table are counted. Look-alikes outside it are taken to hold the row's value
        # as often as anybody does, which still ranks columns when no row has a twin.
        values = _with_parts(others, [name]).values
        alone = holders(row_keys(np.vstack([cell, values]))) == 1
        shares = (holders(row_keys(values)) - 0.9) / people.rows
        return float(np.mean(alone / (1 + unseen * shares)))

    ranked = sorted(dict.fromkeys(c.owner for c in others.columns), key=promise, reverse=True)
    public = {c.owner for c in others.columns if c.kind is Kind.DATE or could_be_known(c)}
    likely = [name for name in ranked if name in public] or ranked[2:]
    return list(dict.fromkeys([*ranked[:2], *likely[:1]]))


def _with_parts(table: Table, names: Iterable[str]) -> Table:
    return table.select(
        [j for name in names for j, c in enumerate(table.columns) if c.owner == name]
    )
