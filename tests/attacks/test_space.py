import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from made_up import people

from sosie.attacks.space import fit_space
from sosie.table import load

TABLE = load(people(900)).table


@given(st.integers(0, 999), st.integers(3, 700))
def test_searches_agree_with_a_full_distance_matrix(seed, rows):
    rng, space = np.random.default_rng(seed), fit_space(TABLE)
    targets, base = (space.place(TABLE.take(rng.permutation(900)[:n])) for n in (20, rows))
    parts = np.minimum((targets[:, :, None] - base[:, None]) ** 2, space.caps[:, None, None])
    total = parts.sum(axis=0)
    assert np.allclose(space.nearest(targets, base, 3)[0] ** 2, np.sort(total)[:, :3], atol=1e-4)
    found = np.take_along_axis(total - parts, space.nearest_without(targets, base)[:, :, None], 2)
    assert np.allclose(found[:, :, 0], (total - parts).min(axis=2), atol=1e-4)
