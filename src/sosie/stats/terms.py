"""Encode columns as the terms of a regression: the one place where design matrices are built.

A basis function makes a number of each value of one column: an indicator, say, or a normal score.
A term is a product of such functions. Which terms a model has is for its own module to choose.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array
from scipy.special import ndtri

from sosie.arrays import Floats, Ints, mid_ranks

Basis = Callable[[Any], Any]
"""From an array of a column's values to an array of numbers. A missing value stays NaN."""


def indicator(level: float) -> Basis:
    return lambda values: np.where(np.isnan(values), np.nan, values == level)


def broken_line(knots: Floats, heights: Floats) -> Basis:
    """A piecewise linear function, which is flat beyond its knots."""
    return lambda values: np.interp(values, knots, heights)


def normal_scores(counts: Ints | Floats) -> Floats:
    """The normal quantile at the middle rank of each level, given how many hold it.

    >>> normal_scores(np.array([1, 2, 1])).round(2).tolist()
    [-1.15, 0.0, 1.15]
    """
    return np.asarray(ndtri(mid_ranks(counts) / counts.sum()))


def encode(
    terms: Sequence[Iterable[tuple[Any, Basis]]],
    columns: Mapping[Any, Floats] | NDArray[Any],
    rows: int,
    dtype: type = np.float64,
) -> NDArray[Any]:
    """The transposed design matrix. Each factor of a term is a key of `columns` with a basis
    function, and a term without factors is the intercept.

    >>> encode([[], [(0, indicator(2)), (1, np.square)]], np.array([[1, 2], [5, 3]]), 2).tolist()
    [[1.0, 1.0], [0.0, 9.0]]
    """
    design: NDArray[Any] = np.ones((len(terms), rows), dtype)
    for row, term in zip(design, terms, strict=True):
        for key, basis in term:
            row *= basis(columns[key])
    return design


def indicators(levels: Ints, count: int, entries: Floats | None = None) -> csc_array:
    """The same for the indicators of `count` levels, as a sparse matrix. `levels[i]` lists those
    that row i holds. Each gets a 1, or else the number at the same place of `entries`.

    >>> indicators(np.array([[0, 2], [1, 2]]), 3).toarray().tolist()
    [[1.0, 0.0], [0.0, 1.0], [1.0, 1.0]]
    """
    ends = np.arange(len(levels) + 1, dtype=np.int32) * levels.shape[1]
    filled = np.ones(levels.size, np.float32) if entries is None else entries.ravel()
    return csc_array((filled, levels.astype(np.int32).ravel(), ends), (count, len(levels)))
