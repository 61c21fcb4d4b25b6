"""Factor analysis of mixed data: a few coordinates that sum up a row of numbers and labels.

The avatar methods find a person's neighbours in them, and the audit measures closeness and draws
its map of both tables there.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from sosie.arrays import Floats
from sosie.stats.levels import is_categorical, level_of
from sosie.stats.parallel import in_parts, in_threads
from sosie.stats.terms import indicators
from sosie.table.columns.schema import Table

COMPONENTS = 5
"""The number that R's FactoMineR keeps by default."""
DENSE_WIDTH = 400
"""Up to so many features, all eigenvectors are quick to find. Their time grows with the cube."""


@dataclass(frozen=True)
class _Scaling:
    """One column as features: its z-score, or an indicator for each of `levels`."""

    column: int
    levels: Floats
    scales: Floats
    mean: float | None = None


@dataclass(frozen=True)
class Projection:
    scalings: tuple[_Scaling, ...]
    centre: Floats
    axes: Floats

    def __call__(self, table: Table) -> Floats:
        """One row of coordinates for each person."""
        parts = in_parts(
            lambda rows: _features(self.scalings, table.values[:, rows]) @ self.axes, table.rows
        )
        return np.asarray(np.vstack(list(parts)) - self.centre @ self.axes)


def fit_projection(table: Table) -> Projection:
    scalings = tuple(c for j in range(len(table.columns)) for c in _scalings(table, j))
    parts = list(in_parts(lambda rows: _features(scalings, table.values[:, rows]), table.rows))
    centre = np.asarray(sum(part.sum(axis=0) for part in parts)).ravel() / table.rows
    return Projection(scalings, centre, _principal_axes(parts, table.rows, centre))


def _scalings(table: Table, j: int) -> list[_Scaling]:
    values, weight = table.values[j], table.columns[j].weight
    if is_categorical(table, j):
        levels, counts = np.unique(values, return_counts=True)
        return [_Scaling(j, levels, weight / np.sqrt(counts / len(values)))]
    missing = np.isnan(values)
    known = values[~missing]
    number = _Scaling(j, np.zeros(1), weight / known.std(keepdims=True), float(known.mean()))
    if not missing.any():
        return [number]
    # Scaled to variance 1, like a label with two levels.
    return [number, _Scaling(j, np.array([np.nan]), weight / missing.std(keepdims=True))]


def _features(scalings: tuple[_Scaling, ...], columns: Floats) -> sparse.csr_array:
    """Uncentred and sparse, with one entry per scaling however many labels it has."""
    rows = columns.shape[1]
    shape = (rows, len(scalings))
    entries, places, width = np.empty(shape), np.empty(shape, np.int64), 0
    for i, scaling in enumerate(scalings):
        values = columns[scaling.column]
        if scaling.mean is None:
            level = level_of(scaling.levels, values)
            entries[:, i] = np.where(level < 0, 0, scaling.scales[level])
            places[:, i] = width + np.maximum(level, 0)
        else:
            entries[:, i] = np.nan_to_num((values - scaling.mean) * scaling.scales)
            places[:, i] = width
        width += len(scaling.levels)
    return indicators(places, width, entries).T


def _principal_axes(parts: list[sparse.csr_array], people: int, centre: Floats) -> Floats:
    width = len(centre)
    if width <= DENSE_WIDTH:
        basis = np.eye(width)
        products = sum(in_threads(lambda part: (part.T @ part).toarray(), parts))
        covariance = products / people - np.outer(centre, centre)
    else:
        # Subspace iteration (Halko et al. 2011). Its start is fixed: it needs to be generic,
        # not secret.
        features = sparse.vstack(parts, format="csr")
        image = np.random.default_rng(0).standard_normal((width, 4 * COMPONENTS))
        for _ in range(12):
            basis = np.linalg.qr(image)[0]
            image = features.T @ (features @ basis) / people - np.outer(centre, centre @ basis)
        covariance = basis.T @ image
    variances, vectors = np.linalg.eigh(covariance)
    # An axis without variance holds rounding noise, which would tell identical rows apart.
    count = int(np.clip(np.sum(variances > 1e-9), 1, COMPONENTS))
    axes = basis @ vectors[:, ::-1][:, :count]
    return np.asarray(axes * np.where(np.sum(axes**3, axis=0) < 0, -1, 1))
