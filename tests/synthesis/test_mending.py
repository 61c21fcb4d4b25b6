"""Faulty rows are mended at the least cost, and never repeated in silence."""

import numpy as np
import polars as pl
import pytest

from sosie.synthesis.avatar import Avatar
from sosie.synthesis.mending import make_sound, mend
from sosie.table import load

ROWS = 400


@pytest.fixture(scope="module")
def trees():
    rng = np.random.default_rng(0)
    real = load(pl.DataFrame(rng.normal(size=(ROWS, 2)).round(5), schema=["a", "b"])).table
    return Avatar(20).fit(real, rng).trees


def test_mending_keeps_the_tail_that_breaks_a_rule(trees):
    rng = np.random.default_rng(1)
    draft = trees.draft(ROWS, rng)[1]
    before = (draft.values > 1).sum()

    def faults(values):
        return np.tile((values > 0.5).all(axis=0), (2, 1))

    assert faults(draft.values)[0].sum() > 20
    assert len(mend(trees.model, draft, faults, rng)) == ROWS
    assert not faults(draft.values).any()
    assert (draft.values > 1).sum() >= 0.96 * before


@pytest.mark.parametrize("can_draw", [True, False])
def test_a_row_is_repeated_only_if_no_new_one_is_sound(trees, can_draw, monkeypatch):
    monkeypatch.setattr("sosie.synthesis.mending.REDRAW_ROUNDS", 0)
    rng = np.random.default_rng(2)
    sources, draft = trees.draft(ROWS, rng)
    first = draft.values[0].copy()

    def faults(values):
        is_new = ~np.isin(values[0], first)
        return np.tile((values[0] > 0) | (is_new & (not can_draw)), (2, 1))

    count = make_sound(trees.model, draft, sources, lambda n: trees.draft(n, rng), faults, rng)
    assert not faults(draft.values).any()
    assert count == ROWS - np.unique(draft.values, axis=1).shape[1]
    assert bool(count) is not can_draw
