import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_up import people

from sosie.attacks.matching.space import Space, fit_space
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


@pytest.mark.parametrize("rows", [1, 2, 32, 33, 1_025, 5_000])
@pytest.mark.parametrize("width", [1, 6])
def test_of_rows_that_tie_the_earliest_is_found_whichever_boxes_are_skipped(rows, width):
    rng, caps = np.random.default_rng(rows), np.resize(np.float32([2, 9]), width)
    space = Space(np.zeros(width), np.ones(width), caps)
    # Small whole numbers add up exactly.
    targets, base = (rng.choice(np.float32([0, 1, 2, 4, -1e9]), (width, n)) for n in (60, rows))
    parts = np.minimum((targets[:, :, None] - base[:, None]) ** 2, caps[:, None, None])
    total, count = parts.sum(axis=0), min(rows, 4)
    expected = np.argsort(total, kind="stable")[:, :count]
    assert np.array_equal(space.nearest(targets, base, count)[1], expected)
    assert np.array_equal(space.nearest_without(targets, base), (total - parts).argmin(axis=2))
