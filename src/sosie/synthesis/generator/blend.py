"""The avatar method's neighbours: each synthetic row is placed at a randomly weighted mean of the
k people nearest to one real person, in a projection of the table (Guillaudeux et al. 2023)."""

from collections.abc import Iterator

import numpy as np

from sosie.arrays import Floats, Ints
from sosie.stats.neighbours import nearest_others


def choose_sources(people: int, rows: int, rng: np.random.Generator) -> Ints:
    """The person behind each avatar, shuffled; nobody twice before everybody once."""
    return rng.permutation(np.resize(rng.permutation(people), rows))


def weighed_neighbours(
    points: Floats, sources: Ints, k: int, rng: np.random.Generator
) -> Iterator[tuple[Ints, Ints, Floats]]:
    """Batches of avatars, with their k neighbours and weights that sum to 1."""
    # Past 2^-500 a weight is nothing beside the first, but it must not become 0.
    halves = 0.5 ** np.minimum(np.arange(1, k + 1), 500)
    for avatars, neighbours, distances in nearest_others(points, sources, k, rng):
        # A distance of 0 counts as the smallest other one, which the batch is large enough to tell.
        floor = distances[distances > 0].min() if distances.any() else 1.0
        weights = rng.permuted(np.broadcast_to(halves, distances.shape), axis=1)
        weights *= rng.standard_exponential(distances.shape) / np.maximum(distances, floor)
        yield avatars, neighbours, weights / weights.sum(axis=1, keepdims=True)


def blend_places(points: Floats, sources: Ints, k: int, rng: np.random.Generator) -> Floats:
    """Each avatar's place in the projection."""
    places = np.empty((len(sources), points.shape[1]))
    for avatars, neighbours, weights in weighed_neighbours(points, sources, k, rng):
        places[avatars] = np.einsum("ak,akc->ac", weights, points.take(neighbours, axis=0))
    return places
