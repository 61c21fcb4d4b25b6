"""Each point's nearest others, in batches, so that memory does not grow with rows × k."""

from collections.abc import Iterator

import numpy as np
from pykdtree.kdtree import KDTree

from sosie.arrays import Floats, Ints

BATCH_CELLS = 500_000


def nearest_others(
    points: Floats, people: Ints, k: int, rng: np.random.Generator
) -> Iterator[tuple[Ints, Ints, Floats]]:
    """Batches of positions in `people`, with their k neighbours and the distances to them.

    Nobody is their own neighbour. Identical points are at distance 0, and ties fall at random.
    """
    # The shake breaks ties, and keeps a heap of identical points from degrading the tree.
    shake = 1e-10 * (np.abs(points).max() or 1.0)
    shaken = points + rng.uniform(-shake, shake, points.shape)
    tree = KDTree(shaken)
    # Queries sorted by region find the tree's nodes in the cache.
    region = np.round(2 * points[people] / (points.std() or 1.0)).clip(-15, 15) + 15
    queue = np.argsort(region @ 32.0 ** np.arange(points.shape[1])[::-1], kind="stable")
    for batch in np.array_split(queue, min(len(queue), 1 + len(queue) * k // BATCH_CELLS)):
        distances, found = tree.query(shaken[people[batch]], k + 1)
        distances[distances < 10 * shake] = 0
        yield batch, found[:, 1:].astype(np.int64), distances[:, 1:]
