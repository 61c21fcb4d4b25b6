import numpy as np
import polars as pl
import pytest
from made_up import people, surveyed

import sosie
from sosie.options import Model
from sosie.table import load
from sosie.uniqueness.population_sample import PopulationSample
from sosie.uniqueness.scores import exact_scores

SCHEMA = {"columns": {"w": {"role": "survey weight"}}}


def test_the_interval_covers_the_truth_when_rare_people_are_oversampled():
    frame = people(30_000)
    everybody = load(frame.select("age", "sex", "height", "job")).table
    truth, rng = exact_scores(everybody).population.value, np.random.default_rng(1)
    is_rare = ((frame["height"] - 170).abs() > 14).to_numpy()
    # The outsider does not know who smokes, which the weights also depend on.
    chances = np.where(is_rare, 0.15, 0.025) * np.where(frame["smoker"] == "yes", 2, 1)
    weighted, plain = [], []
    for _ in range(8):
        rows = np.flatnonzero(rng.random(30_000) < chances)
        for found, weights in ((weighted, 1 / chances[rows]), (plain, None)):
            sample = PopulationSample(Model.CHAIN, everybody.take(rows), 30_000, weights)
            found.append(sample.scores(rng, quick=True).population)
    assert sum(e.low <= truth <= e.high for e in weighted) >= 7
    assert sum(e.low <= truth <= e.high for e in plain) < len(plain) / 2


def test_the_population_is_the_sum_of_the_weights_or_is_checked_against_it():
    table = surveyed(150)

    def risk(table, **options):
        return sosie.risk(table, known=["age", "region"], seed=0, **options)

    found = risk(table, schema=SCHEMA)
    assert found.to_dict()["population"] == pytest.approx(table["w"].sum(), rel=0.005)
    assert "weighted_sample" in [note.code for note in found.notes]
    assert "population_differs" in [
        n.code for n in risk(table, schema=SCHEMA, population=5000).notes
    ]
    for schema in (SCHEMA, None):
        with pytest.raises(sosie.InputError, match="--population"):
            risk(table.with_columns(pl.col("w") / pl.col("w").mean()), schema=schema)
