"""Spend the rest of the budget on relations between columns, and fit records to what is learnt.

Each round chooses the table that the records get most wrong, as AIM does (McKenna and others 2022).
The last rounds look for corners that the records fill and the people leave empty.
"""

from collections.abc import Sequence
from fractions import Fraction
from itertools import combinations

import numpy as np

from sosie.arrays import Floats, Ints
from sosie.options import Progress
from sosie.synthesis.private.budget import sigma_for
from sosie.synthesis.private.crossing import Corners, Groups, Tables, View, cross_all
from sosie.synthesis.private.curator import Curator
from sosie.synthesis.private.records import Records, Target
from sosie.synthesis.private.views import Grouping

ROUNDS = (2.5, 0)
SHARP_ROUNDS = (3.25, 1)
"""Of pairs and of corners, for each column, up to `MOST_COLUMNS`."""
MOST_COLUMNS = 40
"""Of a wider table, each round looks at so many, drawn at random."""
SHARP = 300
"""With more people than so many times the noise, further rounds pay, and corners show."""
PAIR_CHOICE = Fraction(15, 100)
CORNER_CHOICE = Fraction(60, 100)
HANDICAP = 0.45
RECORDS = (2_000, 16_000, 50_000)
"""The fewest, the most during the rounds, and the most at the end."""
SWEEPS = (3, 16)
"""After each round, and in the last fit."""
TEMPERATURES = (2.5, 0.025)
WARM = 1.5
LAST_TEMPERATURES = (1, 0.01)
"""Sets of records are averaged while warm, and the last fit then cools."""
SNAPSHOTS = 7
MEAN_WEIGHT = 0.15
SCARCE = 0.15
"""A cell with less than so much of what independent columns would give is likely to be empty."""
ZERO_PULL = 6
_RATIOS = np.r_[0, 2.0 ** np.arange(-2, 6)]


def fit_records(
    curator: Curator,
    columns: Sequence[Grouping],
    people: int,
    rng: np.random.Generator,
    progress: Progress,
) -> tuple[Groups, float]:
    """Records with a group for each column, and the noise on a count. No budget is left."""
    for column in columns:
        curator.settle(column.name, column.margin.bins, column.groups)
    varied = [column for column in columns if column.size > 1] or list(columns)
    width = min(len(varied), MOST_COLUMNS)
    is_sharp = people > SHARP * sigma_for(curator.left / round(ROUNDS[0] * width))
    pair_rounds, corner_rounds = (round(n * width) for n in (SHARP_ROUNDS if is_sharp else ROUNDS))
    rounds = pair_rounds + corner_rounds
    cost = curator.left / rounds
    sigma = sigma_for((1 - PAIR_CHOICE) * cost)
    shares = {column.name: column.group_shares for column in columns}
    records = Records(shares, min(max(people, RECORDS[0]), RECORDS[1]), people, rng)
    records.targets += [_margin_target(column, people, sigma) for column in columns]
    tables = None
    for done in range(rounds):
        progress("Counting pairs of columns", done, rounds + 1)
        if tables is None or len(varied) > width:
            seen = [varied[j] for j in np.sort(rng.permutation(len(varied))[:width])]
            tables = Tables([view for column in seen for view in column.views])
        crossing = cross_all(records.columns(tables.names), [column.size for column in seen])
        expected, target = np.round(records.scale * crossing).astype(np.int64), None
        if done >= pair_rounds:
            target = _corner(curator, seen, expected, people, cost, sigma)
        records.targets.append(target or _pair(curator, tables, records, expected, cost))
        records.fit(sigma * np.geomspace(*TEMPERATURES, SWEEPS[0]))
    progress("Fitting rows to the counts", rounds, rounds + 1)
    records.grow(min(max(people, RECORDS[0]), RECORDS[2]))
    records.targets += _averaged_pairs(records, seen, sigma)
    records.fit(sigma * np.geomspace(*LAST_TEMPERATURES, SWEEPS[1]))
    return records.groups, sigma


def _averaged_pairs(records: Records, columns: Sequence[Grouping], sigma: float) -> list[Target]:
    """The table of every pair, as a mean over sets of records that all agree with the counts.

    In a pair that was never counted, one set has the chance of a sample, which the mean lacks.
    """
    names, sizes = tuple(column.name for column in columns), [column.size for column in columns]
    mean = np.zeros((sum(sizes), sum(sizes)))
    for _ in range(SNAPSHOTS):
        records.fit(np.full(SWEEPS[0], WARM * sigma))
        mean += cross_all(records.columns(names), sizes) * (records.scale / SNAPSHOTS)
    # Warm records stray into empty cells, and the mean must not hold them there.
    independent = np.outer(mean.diagonal(), mean.diagonal()) / (records.scale * len(records.groups))
    mean -= (mean < SCARCE * independent) * np.minimum(SCARCE * independent, sigma)
    views = [column.views[0] for column in columns]
    places = np.split(np.arange(len(mean)), np.cumsum(sizes)[:-1])
    targets = []
    for (first, down), (second, across) in combinations(zip(views, places, strict=True), 2):
        counts = mean[np.ix_(down, across)].ravel()
        targets.append(Target(first, second, counts, np.full(len(counts), MEAN_WEIGHT)))
    return targets


def _margin_target(column: Grouping, people: int, sigma: float) -> Target:
    variances = np.bincount(column.groups, column.margin.variances)
    return Target(column.views[0], column.whole, people * column.group_shares, sigma**2 / variances)


def _pair(
    curator: Curator,
    tables: Tables,
    records: Records,
    expected: Ints,
    cost: Fraction,
) -> Target:
    for_counts = (1 - PAIR_CHOICE) * cost
    sigma = sigma_for(for_counts)
    handicaps = np.round(HANDICAP * sigma * tables.cells).astype(np.int64)
    chosen = curator.choose_pair(tables, expected, handicaps, cost - for_counts)
    first, second = tables.views[tables.first[chosen]], tables.views[tables.second[chosen]]
    if first is second:
        second = View(first.name, np.zeros_like(first.parts))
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


def _corner(
    curator: Curator,
    columns: Sequence[Grouping],
    crossing: Ints,
    people: int,
    cost: Fraction,
    pair_sigma: float,
) -> Target | None:
    """None, and nothing spent, if the records have no corner of a size worth a look."""
    for_count = (1 - CORNER_CHOICE) * cost
    sigma = sigma_for(for_count)
    sides, short = zip(*(side for column in columns for side in column.sides), strict=True)
    corners = Corners(sides, np.array(short))
    expected = corners.counts(crossing)
    worthwhile = (expected > sigma) & (expected < 0.06 * people)
    if not worthwhile.any():
        return None
    corners.narrow(worthwhile)
    expected = expected[worthwhile]
    chosen = curator.choose_corner(corners, expected, cost - for_count)
    first, second = sides[corners.first[chosen]], sides[corners.second[chosen]]
    counts = curator.count_pair(first, second, for_count, "corners")
    weights = np.full(len(counts), (pair_sigma / sigma) ** 2)
    if counts[-1] < min(2 * sigma, expected[chosen] / 2):
        # Far below zero, so that no other table can pull a record back in.
        counts[-1], weights[:-1] = -9 * sigma, 0
    return Target(first, second, counts, weights)
