import numpy as np
import polars as pl
import pytest
from made_up import people

import sosie
from sosie.options import silent
from sosie.stats.design import fit_coding, make_sample
from sosie.stats.formulas import parse_formula
from sosie.stats.levels import is_among, row_keys
from sosie.stats.regression import fit_sample
from sosie.synthesis.avatar import Avatar, Trees
from sosie.synthesis.calibration.statistics import kept_models
from sosie.table import load

PEOPLE = people(800).with_columns(outdoors=pl.col("job").is_in(["farmer", "driver"]).cast(int))
REAL = load(PEOPLE).table


def made(texts, seed=0, method=Trees, real=REAL):
    keep = tuple(parse_formula(text, real.columns) for text in texts)
    rng = np.random.default_rng(seed)
    return method(20, keep).fit(real, rng).sample(real.rows, rng).table


def errors(text, table):
    coding = fit_coding(parse_formula(text, REAL.columns), REAL)
    real, other = (fit_sample(make_sample(coding, t)[0]) for t in (REAL, table))
    return (other.coefficients - real.coefficients) / real.errors


@pytest.mark.parametrize("method", [Avatar, Trees])
def test_kept_models_come_close_but_not_exactly(method):
    texts = [
        "log(income) ~ age + sex*weight",
        "smoker ~ pressure + outdoors",
        "Surv(pressure, smoker) ~ job + height",
    ]
    kept = [made(texts, seed, method) for seed in range(10)]
    generator = method(20).generator(REAL, rng := np.random.default_rng(0), silent, None)
    plain = [generator.draw(np.arange(REAL.rows), rng).people for _ in range(6)]
    for text in texts:
        near, far = (np.abs([errors(text, t) for t in tables]).mean() for tables in (kept, plain))
        assert 0.08 < near < min(0.4, 0.7 * far)


@pytest.mark.parametrize(
    "text",
    [
        "pressure ~ age + I(age^2) + sex",
        'Surv(pressure, job == "nurse") ~ height + smoker',
        'job == "clerk" ~ weight + smoker',
        "outdoors ~ weight + smoker + offset(log(height)), family = poisson",
    ],
)
def test_powers_named_events_and_counts_are_kept(text):
    near = np.abs([errors(text, made([text], seed))[-2:] for seed in range(12)])
    assert near.mean() < 0.4


def test_repeating_a_formula_or_a_sample_does_not_sharpen_its_aim():
    text = "weight ~ age + smoker"
    keep = (parse_formula(text, REAL.columns),) * 5

    def mean_error(seed):
        fitted = Trees(20, keep).fit(REAL, rng := np.random.default_rng(seed))
        return np.mean([errors(text, fitted.sample(REAL.rows, rng).table) for _ in range(4)], 0)

    assert np.std([mean_error(seed) for seed in range(30)]) > 0.17


def test_computed_columns_still_follow():
    pair = [REAL.names.index("job"), REAL.names.index("outdoors")]
    kept = made(["weight ~ outdoors*age"])
    assert is_among(row_keys(kept.values[pair]), row_keys(REAL.values[pair])).all()


def test_no_kept_model_brings_in_a_forbidden_copy(monkeypatch):
    real = load(PEOPLE.select("age", "sex", "height", "smoker")).table
    keys = row_keys(real.values)
    monkeypatch.setattr("sosie.synthesis.pool.forbidden_rows", lambda *_: keys)
    for seed in range(4):
        table = made(["height ~ age*sex*smoker"], seed, real=real)
        assert not is_among(row_keys(table.values), keys).any()


def test_a_model_that_cannot_be_fitted_is_not_kept():
    small = REAL.take(np.arange(25))
    assert np.array_equal(made(["smoker ~ job"], real=small).values, made([], real=small).values)


def test_a_term_of_few_people_is_not_aimed_at():
    real = load(PEOPLE.with_columns(flag=(np.arange(800) < 6) * 1)).table
    formula = parse_formula("weight ~ flag + age", real.columns)
    (statistic,) = kept_models([formula], real)
    assert len(statistic.real.left) == 2, "the intercept and the slope of age"


def test_a_kept_model_is_the_weighted_one():
    rng = np.random.default_rng(0)
    heavy = rng.random(2000) < 0.15
    real = people(2000).select("age", "sex", "smoker", "pressure")
    both = (pl.Series(heavy) & (real["sex"] == "M") & (real["smoker"] == "yes")).cast(int)
    weights = (np.where(heavy, 900, 100) * rng.uniform(0.7, 1.3, 2000)).round(1)
    real = real.with_columns(pressure=pl.col("pressure") + 12 * both, w=weights)
    options = {"schema": {"columns": {"w": {"role": "survey weight"}}}, "audit": False}
    releases = [
        sosie.synthesize(real, keep="pressure ~ sex * smoker", seed=seed, **options)
        for seed in range(4)
    ]
    assert np.mean([release.usefulness.kept[0].error for release in releases]) < 0.45
