"""The default model: each cell's chance is a product of regressions, fitted without that cell."""

from dataclasses import dataclass
from itertools import permutations

import numpy as np

from sosie.arrays import Floats, Ints
from sosie.rules.support import MIN_SUPPORT
from sosie.stats.folds import deal
from sosie.stats.levels import row_keys
from sosie.stats.parallel import in_threads
from sosie.table.columns.schema import Table
from sosie.uniqueness.calibration import Calibrated, calibrate
from sosie.uniqueness.coding import Coding, code_column
from sosie.uniqueness.forecast import forecast
from sosie.uniqueness.softmax import Singles, fit_link

MAX_INDICATORS = 150
LARGE = 20_000


@dataclass(frozen=True)
class Effort:
    """`work` bounds the cells that a link is trained on, times its levels and a fixed cost."""

    folds: int
    steps: int
    work: int


def fit_chain(people: Table, rng: np.random.Generator, *, quick: bool = False) -> Calibrated:
    """`people` holds the known columns only. A `quick` fit is for comparing many of them."""
    _, first, cell, sizes = np.unique(
        row_keys(people.values), return_index=True, return_inverse=True, return_counts=True
    )
    cells = people.take(first)
    codings = [
        code_column(cells.columns[j], cells.values[j], sizes) for j in _telling(cells, sizes)
    ]
    codings.sort(key=lambda coding: len(coding.own))
    folds = 4 if quick or people.rows > LARGE else 8
    effort = Effort(folds, 10, 600_000) if quick else Effort(folds, 30, 20_000_000)
    fold = deal(len(sizes), folds, rng)
    features = [_level_features(coding, sizes) for coding in codings]

    def predictors(link: int, chosen: Ints) -> Singles:
        parts = [f[c.level[chosen]] for f, c in zip(features[:link], codings, strict=False)]
        return np.hstack([np.empty((len(chosen), 0), np.float32), *parts])

    def cross_fit(job: tuple[int, np.random.Generator]) -> Floats:
        train, held = (
            job[1].permutation(np.flatnonzero(fold != job[0])),
            np.flatnonzero(fold == job[0]),
        )
        logs, shares = np.zeros((2, len(sizes)))
        for i, target in enumerate(codings):
            counts = np.bincount(target.level[train], sizes[train], len(target.own)).astype(float)
            used = train[: effort.work // (len(counts) + 100)]
            link = fit_link(
                predictors(i, used),
                target.level[used],
                sizes[used] * 1.0,
                target,
                counts,
                effort.steps,
            )
            for part in np.array_split(held, 1 + len(held) // LARGE):
                logs[part] += link.log_chances(predictors(i, part), target.level[part])
            shares[held] += np.log(link.shares[target.level[held]]) * target.thin[held]
        return np.stack([logs, shares])

    jobs = enumerate(rng.spawn(min(folds, len(sizes))))
    logs, shares = np.sum([*in_threads(cross_fit, jobs)], axis=0)
    return calibrate(cell, sizes, forecast(logs, shares, codings, sizes))


def _telling(cells: Table, sizes: Ints) -> list[int]:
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


def _level_features(coding: Coding, sizes: Ints) -> Singles:
    """As a predictor, a column has indicators for its commonest levels only."""
    commonest = np.argsort(-np.bincount(coding.level, sizes), kind="stable")[:MAX_INDICATORS]
    indicators = (np.arange(len(coding.own))[:, None] == commonest) * coding.own[:, None]
    return np.hstack([indicators, coding.bumps]).astype(np.float32)
