import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from sosie.stats.neighbours import nearest_others


@given(st.integers(0, 999), st.integers(3, 60), st.integers(1, 5), st.data())
def test_neighbours_are_the_nearest_others_even_among_ties(seed, rows, dims, data):
    rng = np.random.default_rng(seed)
    points, k = rng.integers(3, size=(rows, dims)) * 1.0, data.draw(st.integers(2, rows - 1))
    truth = np.sort(cdist(points, points), axis=1)[:, 1 : k + 1]
    for batch, found, distances in nearest_others(points, np.arange(rows), k, rng):
        assert (found != batch[:, None]).all()
        assert np.allclose(distances, truth[batch], atol=1e-7)
        assert (distances[truth[batch] == 0] == 0).all()
