"""Panels without a key, whose people have only coarse traits."""

import numpy as np
import polars as pl
import pytest
from made_up import people

import sosie
from sosie.table import ReadOptions, load
from sosie.table.columns.choices import Choices, read_choices
from sosie.table.source import load_every_row


def waves(seeds):
    rng = np.random.default_rng(0)
    return pl.concat(
        people(120, seed)["sex", "job", "smoker"].with_columns(
            year=2020 + wave, pain=rng.integers(5, size=120)
        )
        for wave, seed in enumerate(seeds)
    )


PANEL = waves([0, 0, 0, 0])


def test_the_same_people_in_each_wave_are_counted_once():
    found = load_every_row(PANEL.sample(fraction=1, shuffle=True, seed=0), ReadOptions(), Choices())
    assert np.unique(found.first, return_counts=True)[1].tolist() == [4] * 120
    assert set(found.repeated) == {"sex", "job", "smoker"}


def test_their_order_tells_people_of_the_same_traits_apart():
    assert load_every_row(PANEL, ReadOptions(), Choices()).first.tolist() == [*range(120)] * 4


def test_they_are_synthesized_as_people():
    release = sosie.synthesize(PANEL, audit=False, seed=0)
    assert (release.settings["people"], release.table.columns) == (120, PANEL.columns)


def test_the_user_can_deny_it():
    with pytest.raises(sosie.InputError, match="People repeat"):
        load(PANEL)
    denial = read_choices({"columns": {"job": {"person": False}}})
    assert load(PANEL, choices=denial).table.rows == 480


def test_new_people_in_each_wave_are_not_a_panel():
    assert load(waves(range(4))).table.rows == 480


def test_a_designed_experiment_is_not_a_panel():
    dose, diet, week, _ = np.indices((4, 3, 5, 6)).reshape(4, -1)
    growth = np.random.default_rng(0).normal(dose).round(2)
    table = pl.DataFrame({"dose": dose, "diet": diet, "week": week, "growth": growth})
    assert load(table).table.rows == 360
