"""Spend the rest of the budget on relations between columns, and fit records to what is learnt.

Each round chooses the table that the records get most wrong, as AIM does (McKenna and others 2022).
Some of the last rounds go to lookups, and others to structural zeros: combinations that records
have and real people lack. The constants were tuned for the error in pairs and for impossible rows,
on NIST's census excerpt and Adult. None bears on the guarantee.
"""

from collections.abc import Sequence
from fractions import Fraction
from itertools import combinations

import numpy as np

from sosie.arrays import Floats, Ints
from sosie.options import Progress
from sosie.synthesis.private.budget import sigma_for
from sosie.synthesis.private.contingency import (
    Groups,
    Quadrants,
    TwoWayTables,
    burt_table,
)
from sosie.synthesis.private.curator import Curator
from sosie.synthesis.private.groups import Grouping
from sosie.synthesis.private.lookups import Lookup, LookupSearch
from sosie.synthesis.private.records import Records, Target

ROUNDS = 2.5
"""Of pairs, for each column. More would leave too little of the budget for each."""
MOST_COLUMNS = 40
"""Of a wider table, each round looks at so many, drawn at random, which bounds its time."""
LOW_NOISE = 300
"""With more people than so many times the noise, structural zeros can show. Each column then gets
one round for them, and one more for pairs."""
PAIR_CHOICE = Fraction(15, 100)
QUADRANT_CHOICE = Fraction(60, 100)
"""The parts of a round's budget that go to the choice. The rest is for the count."""
PENALTY = 0.45
"""A table's score loses so many times the noise for each cell, since counting it adds that noise.
AIM takes the mean absolute noise, 0.8."""
RECORDS = (2_000, 16_000, 50_000)
"""The fewest, the most during the rounds, and the most at the end. More take longer to fit."""
SWEEPS = (3, 16)
"""Over all cells after each round, and in the last fit. More gained nothing."""
TEMPERATURES = (1.5, 0.015)
"""Each fit cools from the first to the second, in standard deviations of the noise."""
SNAPSHOTS = 7
"""Seven sets of warm records are averaged, which cuts their own variance to a seventh."""
MEAN_WEIGHT = 0.15
"""Of that average in the last fit, where a counted table has 1."""
ZERO_PULL = 6
"""The target of a cell that is surely empty is lowered by so many standard deviations. Without
that, impossible rows in the census excerpt rise from 1.0% to 2.4% at epsilon 10."""
_RATIOS = np.r_[0, 2.0 ** np.arange(-2, 6)]
"""The grid of true counts over the records' counts, on which their mixture is estimated."""


def fit_records(
    curator: Curator,
    columns: Sequence[Grouping],
    people: int,
    rng: np.random.Generator,
    progress: Progress,
) -> tuple[Groups, tuple[Lookup, ...], float]:
    """Records with a group for each column, lookups, and the noise on a count.

    No budget is left.
    """
    for column in columns:
        curator.group(column.name, column.margin.bins, column.groups)
    varied = [column for column in columns if column.size > 1] or list(columns)
    width = min(len(varied), MOST_COLUMNS)
    pair_rounds = rounds = round(ROUNDS * width)
    if people > LOW_NOISE * sigma_for(curator.left / rounds):
        pair_rounds, rounds = rounds + width, rounds + 2 * width
    cost = curator.left / rounds
    sigma = sigma_for((1 - PAIR_CHOICE) * cost)
    shares = {column.name: column.group_shares for column in columns}
    records = Records(shares, min(max(people, RECORDS[0]), RECORDS[1]), people, rng)
    records.targets += [_margin_target(column, people, sigma) for column in columns]
    tables, search = None, LookupSearch(curator, columns, people, cost)
    for done in range(rounds):
        progress("Counting pairs of columns", done, rounds + 1)
        if tables is None or len(varied) > width:
            seen = [varied[j] for j in np.sort(rng.permutation(len(varied))[:width])]
            tables = TwoWayTables(
                [coarsening for column in seen for coarsening in column.coarsenings]
            )
        burt = burt_table(records.columns(tables.names), [column.size for column in seen])
        if pair_rounds - width <= done < pair_rounds and search.try_next(seen, burt):
            continue
        expected, target = np.round(records.scale * burt).astype(np.int64), None
        if done >= pair_rounds:
            target = _structural_zero(curator, seen, expected, people, cost, sigma)
        records.targets.append(target or _pair(curator, tables, records, expected, cost))
        records.fit(sigma * np.geomspace(*TEMPERATURES, SWEEPS[0]))
    progress("Fitting rows to the counts", rounds, rounds + 1)
    records.grow(min(max(people, RECORDS[0]), RECORDS[2]))
    records.targets += _averaged_pairs(records, seen, sigma)
    records.fit(sigma * np.geomspace(*TEMPERATURES, SWEEPS[1]))
    return records.groups, tuple(search.found), sigma


def _averaged_pairs(records: Records, columns: Sequence[Grouping], sigma: float) -> list[Target]:
    """The table of every pair, as a mean over sets of records that all agree with the counts.

    In a pair that was never counted, one set has the chance of a sample, which the mean lacks.
    """
    names, sizes = tuple(column.name for column in columns), [column.size for column in columns]
    mean = np.zeros((sum(sizes), sum(sizes)))
    for _ in range(SNAPSHOTS):
        records.fit(np.full(SWEEPS[0], TEMPERATURES[0] * sigma))
        mean += burt_table(records.columns(names), sizes) * (records.scale / SNAPSHOTS)
    coarsenings = [column.coarsenings[0] for column in columns]
    places = np.split(np.arange(len(mean)), np.cumsum(sizes)[:-1])
    targets = []
    for (first, down), (second, across) in combinations(zip(coarsenings, places, strict=True), 2):
        counts = mean[np.ix_(down, across)].ravel()
        targets.append(Target(first, second, counts, np.full(len(counts), MEAN_WEIGHT)))
    return targets


def _margin_target(column: Grouping, people: int, sigma: float) -> Target:
    variances = np.bincount(column.groups, column.margin.variances)
    finest = column.coarsenings[0]
    return Target(finest, finest.merged, people * column.group_shares, sigma**2 / variances)


def _pair(
    curator: Curator, tables: TwoWayTables, records: Records, expected: Ints, cost: Fraction
) -> Target:
    """Choose the table that the records get most wrong, and count it."""
    for_counts = (1 - PAIR_CHOICE) * cost
    sigma = sigma_for(for_counts)
    penalties = np.round(PENALTY * sigma * tables.cells).astype(np.int64)
    first, second = tables[curator.choose_pair(tables, expected, penalties, cost - for_counts)]
    if first is second:
        second = first.merged
    counts = curator.count_pair(first, second, for_counts, "pairs")
    counts -= ZERO_PULL * sigma * _chance_of_zero(counts, records.table(first, second), sigma)
    return Target(first, second, counts, np.ones(len(counts)))


def _chance_of_zero(counts: Floats, expected: Floats, sigma: float) -> Floats:
    """For each noisy count, under a mixture of ratios to the records' count, fitted by EM."""
    misses = ((counts[:, None] - np.maximum(expected, 1)[:, None] * _RATIOS) / sigma) ** 2
    # Ratios between those of the grid are allowed for, by a spread that grows with the count.
    spreads = 1 + (0.25 * np.maximum(expected, 1)[:, None] * _RATIOS / sigma) ** 2
    logs = -(misses / spreads + np.log(spreads)) / 2
    likelihoods = np.exp(logs - logs.max(axis=1, keepdims=True)) + 1e-12
    mixture = np.ones(len(_RATIOS))
    for _ in range(20):
        chances = likelihoods * mixture
        chances /= chances.sum(axis=1, keepdims=True)
        mixture = chances.mean(axis=0)
    return chances[:, 0]


def _structural_zero(
    curator: Curator,
    columns: Sequence[Grouping],
    burt: Ints,
    people: int,
    cost: Fraction,
    pair_sigma: float,
) -> Target | None:
    """Choose a small quadrant that the records may overfill, if there is one, and count it."""
    for_count = (1 - QUADRANT_CHOICE) * cost
    sigma = sigma_for(for_count)
    sides, short = zip(*(side for column in columns for side in column.sides), strict=True)
    quadrants = Quadrants(sides, np.array(short))
    expected = quadrants.counts(burt)
    worthwhile = (expected > sigma) & (expected < 0.06 * people)
    if not worthwhile.any():
        return None
    quadrants.narrow(worthwhile)
    expected = expected[worthwhile]
    chosen = curator.choose_quadrant(quadrants, expected, cost - for_count)
    first, second = quadrants[chosen]
    counts = curator.count_pair(first, second, for_count, "corners")
    weights = np.full(len(counts), (pair_sigma / sigma) ** 2)
    if counts[-1] < min(2 * sigma, expected[chosen] / 2):
        # Far below zero, so that no other table can pull a record back in.
        counts[-1], weights[:-1] = -9 * sigma, 0
    return Target(first, second, counts, weights)
