"""The comparison of released pairs with real pairs, and releases that try to slip past it."""

import numpy as np
import pytest
from rates import most_false_alarms

from sosie.attacks.counts import LEVEL
from sosie.attacks.searches.copies import copies_by_chance
from sosie.attacks.searches.pair_odds import Matches, Pairs
from sosie.table.columns.schema import Column, Kind, Table


@pytest.mark.parametrize("size", [0.2, 1, 5])
@pytest.mark.parametrize("with_released", [False, True])
def test_the_odds_hold_for_fresh_people_of_any_number(size, with_released):
    people, rng = 50_000, np.random.default_rng(0)
    found = Matches.of(rng.lognormal(12, 1, int(people * (1 + size))).round(), people)
    compared = found.is_twice & (with_released | (found.real > 0))
    count = Pairs(found.is_shown[compared], size, with_released).count()
    assert count.ratio == pytest.approx(1, abs=0.2)


def test_each_tolerance_counts_the_pairs_that_are_so_close():
    pairs, distances = Pairs(np.array([True, False, True, True]), 0.5), np.array([3.0, 1, 0, 9])
    counts = pairs.count_within(distances, np.array([0.5, 1, 5]))
    assert [(count.found, count.expected) for count in counts] == [(1, 0), (1, 1), (2, 1)]


def answers(rows, rng):
    """Six questions of four answers, so that about one person in nine has a twin."""
    columns = tuple(Column(name, Kind.WHOLE) for name in "abcdef")
    return Table(columns, rng.integers(4, size=(6, rows)) * 1.0)


@pytest.mark.parametrize(("people", "times"), [(500, 1), (500, 2), (250, 2), (150, 2)])
def test_copies_are_found_however_often_they_are_repeated(people, times):
    real = answers(500, np.random.default_rng(0))
    assert copies_by_chance(real, real.take(np.tile(np.arange(people), times))).chance < LEVEL


@pytest.mark.parametrize("times", [1, 2])
def test_fresh_rows_are_no_copies_however_often_they_are_repeated(times):
    rng, rows = np.random.default_rng(0), np.tile(np.arange(500), times)
    counts = [copies_by_chance(answers(500, rng), answers(500, rng).take(rows)) for _ in range(200)]
    assert sum(count.chance < 0.05 for count in counts) <= most_false_alarms(200, rate=0.05)
