"""The default model of uniqueness: a cell's probability as a chain of multinomial regressions.

P(sex, age, town) is P(sex) P(age | sex) P(town | sex, age). The cells are cross-fitted in folds, so
that nobody raises the probability of their own cell. `forecast` then adds what is known of thin
values, and `overdispersion` allows for the model's error.
"""

from itertools import permutations

import numpy as np

from sosie.arrays import Floats, Ints, Singles
from sosie.rules.support import MIN_SUPPORT
from sosie.stats.folds import deal
from sosie.stats.levels import row_keys
from sosie.stats.parallel import in_threads
from sosie.table.columns.schema import Table
from sosie.uniqueness.column_levels import column_levels
from sosie.uniqueness.forecast import forecast
from sosie.uniqueness.multinomial import fit_multinomial
from sosie.uniqueness.overdispersion import FittedChain, fit_overdispersion

QUICK_ROWS = 25_000
"""So many rows are fitted quickly. A larger table gets fewer folds, and where many fits are needed,
only so many of its rows are used. A judgement: more would gain little and lengthen the run."""


def fit_chain(people: Table, rng: np.random.Generator, *, quick: bool = False) -> FittedChain:
    """`people` holds the known columns only. A `quick` fit is for comparing many of them."""
    _, first, cell, sizes = np.unique(
        row_keys(people.values), return_index=True, return_inverse=True, return_counts=True
    )
    cells = people.take(first)
    columns = [
        column_levels(cells.columns[j], cells.values[j], sizes) for j in _undetermined(cells, sizes)
    ]
    columns.sort(key=lambda column: len(column.own))
    folds = 4 if quick or people.rows > QUICK_ROWS else 8
    # `work` bounds the cells that a regression is trained on, times its levels and a fixed cost.
    steps, work = (10, 600_000) if quick else (30, 20_000_000)
    fold = deal(len(sizes), folds, rng)

    def predictors(link: int, chosen: Ints) -> Singles:
        parts = [column.features[column.level[chosen]] for column in columns[:link]]
        return np.hstack([np.empty((len(chosen), 0), np.float32), *parts])

    def cross_fit(job: tuple[int, np.random.Generator]) -> Floats:
        own, shuffling = job
        train = shuffling.permutation(np.flatnonzero(fold != own))
        held = np.flatnonzero(fold == own)
        logs, shares = np.zeros((2, len(sizes)))
        for i, target in enumerate(columns):
            counts = np.bincount(target.level[train], sizes[train], len(target.own)).astype(float)
            used = train[: work // (len(counts) + 100)]
            link = fit_multinomial(
                predictors(i, used), target.level[used], sizes[used] * 1.0, target, counts, steps
            )
            for part in np.array_split(held, 1 + len(held) // QUICK_ROWS):
                logs[part] += link.log_chances(predictors(i, part), target.level[part])
            shares[held] += np.log(link.shares[target.level[held]]) * target.thin[held]
        return np.stack([logs, shares])

    jobs = enumerate(rng.spawn(min(folds, len(sizes))))
    logs, shares = np.sum([*in_threads(cross_fit, jobs)], axis=0)
    return fit_overdispersion(cell, sizes, forecast(logs, shares, columns, sizes))


def _undetermined(cells: Table, sizes: Ints) -> list[int]:
    """The columns that no other determines. A region adds nothing to a postcode, but the chain
    could not learn that from postcodes that it sees once."""
    codes = [np.unique(values, return_inverse=True)[1] for values in cells.values]
    kept = list(range(len(codes)))
    for child, parent in permutations(range(len(codes)), 2):
        answers = np.empty(codes[parent].max() + 1, np.int64)
        answers[codes[parent]] = codes[child]
        if parent in kept and child in kept and (answers[codes[parent]] == codes[child]).all():
            shares = np.bincount(codes[child], sizes) / sizes.sum()
            if (sizes.sum() - len(answers)) * (1 - shares @ shares) >= MIN_SUPPORT / 4:
                kept.remove(child)
    return kept
