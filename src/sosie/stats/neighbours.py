"""Each point's nearest others, in batches, so that memory does not grow with rows × k."""

from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np
from pykdtree.kdtree import KDTree
from threadpoolctl import ThreadpoolController

from sosie.arrays import Floats, Ints
from sosie.stats.parallel import BATCH_CELLS, cores, in_threads


def nearest_others(
    points: Floats, people: Ints, k: int, rng: np.random.Generator
) -> Iterator[tuple[Ints, Ints, Floats]]:
    """Batches of positions in `people`, with their k neighbours and the distances to them.

    Nobody is their own neighbour. Identical points are at distance 0, and ties fall at random.
    """
    # The jitter breaks ties, and keeps a heap of identical points from degrading the tree.
    jitter = 1e-10 * (np.abs(points).max() or 1.0)
    jittered = points + rng.uniform(-jitter, jitter, points.shape)
    # Points and queries sorted by region find each other in the cache.
    region = np.round(2 * points / (points.std() or 1.0)).clip(-15, 15) + 15
    region = region @ 32.0 ** np.arange(points.shape[1])[::-1]
    order, queue = np.argsort(region), np.argsort(region[people], kind="stable")
    tree = KDTree(jittered.take(order, axis=0))

    def search(batch: Ints) -> tuple[Ints, Ints, Floats]:
        with _openmp().limit(limits=1):
            distances, found = tree.query(jittered.take(people[batch], axis=0), k + 1)
        distances[distances < 10 * jitter] = 0
        return batch, order[found[:, 1:]], distances[:, 1:]

    batches = np.array_split(queue, min(len(queue), 1 + len(queue) * k // BATCH_CELLS))
    for first in range(0, len(batches), 4 * cores()):
        yield from in_threads(search, batches[first : first + 4 * cores()])


@cache
def _openmp() -> Any:
    """The tree's own threads, which would compete with ours, and spin while they wait."""
    return ThreadpoolController().select(user_api="openmp")
