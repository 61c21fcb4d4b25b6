import numpy as np
import polars as pl
import pytest
from made_up import people

from sosie.fidelity.distances import Distances, measure_distances
from sosie.table import Table, load

REAL = load(people(3000)).table


def against(values):
    return measure_distances(REAL, Table(REAL.columns, values), np.random.default_rng(0))


def test_a_copy_is_perfect():
    assert against(REAL.values) == Distances(0, 0, 1, 0)


def test_shuffled_columns_keep_their_shapes_and_lose_their_pairs():
    shapes = against(np.random.default_rng(0).permuted(REAL.values, axis=1))
    assert shapes.columns == 0
    assert shapes.pairs > 0.08


def test_shrunk_numbers_lower_the_spread():
    factors = np.array([[1 if column.is_label else 0.8] for column in REAL.columns])
    assert against(REAL.values * factors).spread == pytest.approx(0.8)


def test_a_ceiling_that_most_people_reach_is_not_confused_with_the_values_below_it():
    real = load(pl.DataFrame({"score": np.r_[np.arange(80) % 40, [100] * 920]})).table
    made = Table(real.columns, np.arange(1000.0)[None] % 50)
    assert measure_distances(real, made, np.random.default_rng(0)).columns == pytest.approx(
        0.92, abs=0.02
    )
