"""Estimate the distribution of a count or number from its reports, by EM with smoothing.

This is the estimator of Li and others (2020), with the smoothing chosen by cross-validation.
"""

import numpy as np

from sosie.arrays import Floats, Ints
from sosie.survey.designs import Wave

SMOOTHINGS = np.array([1.0, 0.3, 0.1, 0.03, 0.01, 0.003, 0.001])
"""From their full smoothing down to next to none."""
FOLDS, REPLICATES = 5, 30
"""The usual five folds, and enough bootstrap replicates to give an error to within 13%."""
ROUNDS = 1_500
"""Of EM, which converges slowly. A judgement of accuracy against time, as is `FINE`."""
FINE = 128
"""Past so many points a grid is reconstructed in groups; the reports cannot tell them apart."""


def reconstruct(design: Wave, counts: Ints, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """The share at each value and its error, from the `counts` of each report.

    The smoothing is the one that best predicts held-out reports. The errors are rough: smoothing
    biases single values, and only part of that is counted.
    """
    groups, table, counts = _coarsened(design, counts)
    held = rng.multinomial(counts, np.full(FOLDS, 1 / FOLDS)).T
    tries = len(SMOOTHINGS)
    fits = _smoothed_em(table, np.repeat(counts - held, tries, axis=0), np.tile(SMOOTHINGS, FOLDS))
    scores = np.repeat(held, tries, axis=0) * np.log(np.maximum(fits @ table, 1e-300))
    smoothing = SMOOTHINGS[scores.sum(axis=1).reshape(FOLDS, tries).sum(axis=0).argmax()]

    resampled = rng.multinomial(counts.sum(), counts / counts.sum(), REPLICATES)
    rougher = np.r_[smoothing, np.full(REPLICATES, smoothing / 3)]
    shares, *replicates = _smoothed_em(table, np.vstack([counts, resampled]), rougher)
    errors = np.sqrt(np.mean((replicates - shares) ** 2, axis=0))
    widths = np.bincount(groups)
    return (shares / widths)[groups], (errors / widths)[groups]


def _coarsened(design: Wave, counts: Ints) -> tuple[Ints, Floats, Ints]:
    """Each point's group, and the table and the counts by groups."""
    width = max(1, min(-(-design.points // FINE), design.window // 4))
    groups = np.arange(design.points) // width
    edges = np.r_[
        np.arange(0, design.reports, max(width, design.reports // (8 * FINE))), design.reports
    ]
    truths = np.arange(design.points)[:, None]
    near = np.diff(np.clip(edges, truths, truths + design.window))
    weights = near * float(design.inside - design.outside) + np.diff(edges) * float(design.outside)
    table = np.add.reduceat(weights, np.arange(0, design.points, width))
    return groups, table / table.sum(axis=1, keepdims=True), np.add.reduceat(counts, edges[:-1])


def _smoothed_em(table: Floats, counts: Ints, smoothings: Floats) -> Floats:
    """One distribution for each row of `counts`. After each round, shares move part of the way
    to the 1-2-1 average of their neighbours."""
    seen = (counts + 1e-12) / (counts + 1e-12).sum(axis=1, keepdims=True)
    shares = np.full((len(counts), len(table)), 1 / len(table))
    for _ in range(max(30, min(ROUNDS, int(4e7 / table.size)))):
        shares *= (seen / (shares @ table + 1e-300)) @ table.T
        flow = np.diff(shares) * smoothings[:, None] / 4
        shares[:, :-1] += flow
        shares[:, 1:] -= flow
    return shares / shares.sum(axis=1, keepdims=True)
