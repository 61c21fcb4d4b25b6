"""The Gaussian copula of Rocher, Hendrickx and de Montjoye (2019), as a baseline.

Unlike theirs, it takes the sample as seen and leaves only the other people in doubt, so that it
gives the exact counts when there are no others.
"""

from dataclasses import dataclass, field
from itertools import combinations

import numpy as np
from scipy.special import exprel, ndtr, ndtri

from sosie.arrays import Floats, Ints
from sosie.errors import InputError
from sosie.stats.levels import holders, row_keys
from sosie.stats.parallel import batches, in_threads
from sosie.table.columns.schema import Table
from sosie.uniqueness.scores import TINY, Sampling, Scores, share_interval

SIMULATED = 2_000
"""The people drawn from the model, who give its share of unique ones to about a point. Twice as
many rows tune each correlation."""
FURTHER, NEARER, THIN_NEARER = 0.25, 0.12, 2.0
"""The copula's error, as a part of the way from sample to population on the log scale. It gives
no chance to values that it has not seen, so it errs more where rows hold a value alone. They were
set on populations in which the truth is known."""


@dataclass(frozen=True, eq=False)
class Copula:
    """For each row, the chance of its cell and the rows in it; and the chances of the cells of
    people `simulated` from the model. `thin` is the share of rows that hold some value alone."""

    chances: Floats = field(repr=False)
    sizes: Ints = field(repr=False)
    simulated: Floats = field(repr=False)
    thin: float

    def scores(self, population: int, sampling: Sampling | None = None) -> Scores:
        if sampling:
            raise InputError("The copula takes no survey weights. Use the default model.")
        rows, alone = len(self.sizes), self.sizes == 1
        others = (population - rows) * self.chances
        matches = self.sizes + others
        # With twins, two terms of the series for E[1 / matches] are within 1%.
        correctness = np.where(alone, exprel(-others), (1 + others / matches**2) / matches)
        reach = np.array([0, 1, 1 + FURTHER, max(1 - NEARER - THIN_NEARER * self.thin, 0)])
        people = rows * (population / rows) ** reach
        in_sample, *among = np.exp(-np.outer(people, self.simulated)).mean(axis=1)
        share, low, high = (
            float(alone.mean() * (x / in_sample if in_sample else population == rows))
            for x in among
        )
        variance = share * (1 - share) * (1 / rows - 1 / population)
        estimate = share_interval(share, variance, share, [(low, high)], rows, population)
        return Scores(alone * np.exp(-others), correctness, estimate)


def fit_copula(people: Table, rng: np.random.Generator, *, quick: bool = False) -> Copula:
    """`people` holds the known columns only. A `quick` fit is for comparing many of them."""
    codes = [np.unique(values, return_inverse=True)[1] for values in people.values]
    edges = [np.r_[0, np.cumsum(np.bincount(code))] / people.rows for code in codes]
    correlations = _correlations(codes, rng, SIMULATED // 2 if quick else 2 * SIMULATED)
    root = np.linalg.cholesky(correlations).astype(np.float64)
    places, paths = rng.random((2, len(codes), 16 if quick else 128))
    _, first, cell, sizes = np.unique(row_keys(people.values), True, True, True)
    sides = np.stack([np.diff(edge)[code[first]] for edge, code in zip(edges, codes, strict=True)])

    def placed_at_random(block: Floats) -> Floats:
        low = (1 - block[..., None]) * places[:, None]
        return _box_mass(root, low, low + block[..., None], paths)

    blocks = [sides[:, cells] for cells in batches(len(sizes), paths.size)]
    chances = np.concatenate([*in_threads(placed_at_random, blocks)])
    ranks = ndtr(root @ rng.standard_normal((len(codes), SIMULATED)))
    boxes = [
        e[np.add(np.searchsorted(e[1:-1], u), [[0], [1]])]
        for e, u in zip(edges, ranks, strict=True)
    ]
    low, high = np.stack(boxes, axis=1)[..., None]
    thin = float(np.any([holders(values) == 1 for values in people.values], axis=0).mean())
    return Copula(chances[cell], sizes[cell], _box_mass(root, low, high, paths), thin)


def _box_mass(root: Floats, low: Floats, high: Floats, paths: Floats) -> Floats:
    """Genz's estimate of each box's normal mass. The axes are columns, boxes and draws."""
    mass = np.ones((low.shape[1], paths.shape[1]))
    normals = np.zeros((len(root), *mass.shape))
    for j, path in enumerate(paths):
        centre = np.tensordot(root[j, :j], normals[:j], 1)
        start, end = (ndtr((ndtri(np.clip(x[j], 0, 1)) - centre) / root[j, j]) for x in (low, high))
        mass *= end - start
        normals[j] = ndtri(np.clip(start + path * (end - start), TINY, 1 - TINY))
    return np.asarray(mass.mean(axis=1))


def _correlations(codes: list[Ints], rng: np.random.Generator, most: int) -> Floats:
    """Simulated pairs have the real ones' counts, so equal entropy is equal mutual information."""
    rows = rng.permutation(len(codes[0]))[:most]
    first, noise = np.sort(rng.standard_normal(len(rows))), rng.standard_normal(len(rows))
    matrix = np.eye(len(codes))
    for i, j in combinations(range(len(codes)), 2):
        one, other = codes[i][rows], codes[j][rows]
        target, low, high = _joint_entropy(one, other), 0.0, 0.99
        one, other = np.sort(one), np.sort(other)
        for _ in range(7):
            middle = (low + high) / 2
            order = np.argsort(middle * first + (1 - middle**2) ** 0.5 * noise)
            too_weak = _joint_entropy(one[order], other) > target + TINY
            low, high = (middle, high) if too_weak else (low, middle)
        matrix[i, j] = matrix[j, i] = low
    # Correlations tuned pair by pair need not be possible together.
    values, vectors = np.linalg.eigh(matrix)
    matrix = (vectors * np.maximum(values, 0.05)) @ vectors.T
    scale = np.sqrt(np.diag(matrix))
    return np.asarray(matrix / np.outer(scale, scale))


def _joint_entropy(one: Ints, other: Ints) -> float:
    shares = np.unique(one * (other.max() + 1) + other, return_counts=True)[1] / len(one)
    return float(-shares @ np.log(shares))
