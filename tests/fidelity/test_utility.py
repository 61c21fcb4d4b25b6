import json
from dataclasses import asdict

import numpy as np
import pytest
from made_up import people
from rates import most_false_alarms

from sosie.fidelity.classifiers import detect, predict
from sosie.fidelity.utility import measure_utility
from sosie.table import Column, Kind, Table, load


@pytest.fixture(scope="module")
def thirds():
    table = load(people(2700)).table
    return [table.take(rows) for rows in np.split(np.arange(2700), 3)]


def measure(real, synthetic, holdout=None):
    return measure_utility(real, synthetic, holdout, np.random.default_rng(0))


def test_the_interval_of_detection_holds_one_half_for_fresh_people():
    table, rng, misses = load(people(9000)).table, np.random.default_rng(0), 0
    for _ in range(30):
        auc = detect(*map(table.take, rng.choice(9000, (3, 300), replace=False)), rng).auc
        misses += not auc.low < 0.5 < auc.high
    assert misses <= most_false_alarms(30)


def test_fresh_people_are_as_good_as_the_real_ones(thirds):
    utility = measure(*thirds)
    assert utility.hellinger < 0.06
    assert len(utility.prediction) == 3
    for target in utility.prediction:
        assert target.unseen
    rngs = np.random.default_rng(0).spawn(5)
    gaps = [[t.synthetic.value - t.real.value for t in predict(*thirds, rng)] for rng in rngs]
    assert np.abs(gaps).max(axis=1).mean() < 0.07


def test_shuffled_columns_are_detected_and_predict_nothing(thirds):
    real, fresh, holdout = thirds
    shuffled = Table(real.columns, np.random.default_rng(1).permuted(fresh.values, axis=1))
    utility = measure(real, shuffled, holdout)
    assert utility.detection.auc.low > 0.7
    assert max(p.real.value - p.synthetic.value for p in utility.prediction) > 0.2


def test_a_copy_is_flagged_and_its_test_rows_are_not_called_unseen(thirds):
    utility = measure(thirds[0], thirds[0])
    assert utility.hellinger == 0
    assert utility.detection.below_chance
    assert not any(figure.unseen for figure in (utility.detection, *utility.prediction))


@pytest.mark.parametrize(("rows", "made"), [(200, 200), (200, 1), (2, 200), (1, 1)])
@pytest.mark.parametrize("picked", [[0], [1], [2], [0, 1], [0, 1, 2, 3], [2, 3] * 150])
def test_odd_tables_give_plain_json(picked, rows, made):
    draws = np.random.default_rng(0).normal(size=(2, 400))
    values = np.vstack([np.ones(400), np.full(400, np.nan), draws])
    values[3, ::3] = np.nan
    table = Table(tuple(Column(name, Kind.NUMBER, step=0) for name in "abcd"), values)
    table = table.select(picked)
    utility = measure(table.take(np.arange(rows)), table.take(200 + np.arange(made)))
    json.dumps(asdict(utility), allow_nan=False)
