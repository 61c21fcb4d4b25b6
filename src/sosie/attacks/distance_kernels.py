"""Compiled exhaustive searches. Rows are columns here, and distances are squared.

Each works through the base in blocks that stay in the cache and that the processor handles
several rows at a time, so no targets × rows matrix is ever built.
"""

import numpy as np
from numpy.typing import NDArray

from sosie.arrays import Ints
from sosie.stats.parallel import compiled

Singles = NDArray[np.float32]
BLOCK = 256
FAR = np.float32(1e30)


@compiled(fastmath=True, inline="always")
def _add_column(total: Singles, column: Singles, value: float, cap: float) -> None:
    for i in range(len(column)):
        square = (column[i] - value) * (column[i] - value)
        total[i] += square if square < cap else cap


@compiled(fastmath=True, inline="always")
def _keep_smallest(best: Singles, where: Ints, distances: Singles, start: int) -> None:
    bar, better = best[-1], np.int32(0)
    for i in range(len(distances)):
        better |= np.int32(distances[i] < bar)
    if not better:
        return
    for i in range(len(distances)):
        if distances[i] < bar:
            at = len(best) - 1
            while at > 0 and best[at - 1] > distances[i]:
                best[at], where[at] = best[at - 1], where[at - 1]
                at -= 1
            best[at], where[at] = distances[i], start + i
            bar = best[-1]


@compiled(fastmath=True)
def nearest(targets: Singles, base: Singles, caps: Singles, count: int) -> tuple[Singles, Ints]:
    """For each target, the distances to its `count` nearest rows, and those rows."""
    best = np.full((targets.shape[1], count), FAR)
    where = np.zeros((targets.shape[1], count), np.int64)
    total = np.empty(BLOCK, np.float32)
    for start in range(0, base.shape[1], BLOCK):
        size = min(BLOCK, base.shape[1] - start)
        for t in range(targets.shape[1]):
            for i in range(size):
                total[i] = 0
            for j in range(len(base)):
                _add_column(total, base[j, start : start + size], targets[j, t], caps[j])
            _keep_smallest(best[t], where[t], total[:size], start)
    return best, where


@compiled(fastmath=True)
def nearest_without(targets: Singles, base: Singles, caps: Singles) -> Ints:
    """For each target and each column, the nearest row when that column is unknown."""
    width = len(base)
    best = np.full((targets.shape[1], width, 1), FAR)
    where = np.zeros((targets.shape[1], width, 1), np.int64)
    total, rest = np.empty(BLOCK, np.float32), np.empty(BLOCK, np.float32)
    for start in range(0, base.shape[1], BLOCK):
        size = min(BLOCK, base.shape[1] - start)
        for t in range(targets.shape[1]):
            for i in range(size):
                total[i] = 0
            for j in range(width):
                _add_column(total, base[j, start : start + size], targets[j, t], caps[j])
            for j in range(width):
                column, value, cap = base[j, start : start + size], targets[j, t], caps[j]
                for i in range(size):
                    square = (column[i] - value) * (column[i] - value)
                    rest[i] = total[i] - (square if square < cap else cap)
                _keep_smallest(best[t, j], where[t, j], rest[:size], start)
    return where.reshape(targets.shape[1], width)
