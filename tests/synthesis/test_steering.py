import numpy as np
import polars as pl
import pytest
from made_up import people

from sosie.stats.design import fit_coding, make_sample
from sosie.stats.formulas import parse_formula
from sosie.stats.levels import is_among, row_keys
from sosie.stats.regression import fit_sample
from sosie.synthesis.avatar import Avatar, Trees
from sosie.synthesis.steering_goals import take_aims
from sosie.table import load

PEOPLE = people(800).with_columns(outdoors=pl.col("job").is_in(["farmer", "driver"]).cast(int))
REAL = load(PEOPLE).table


def made(texts, seed=0, method=Avatar, real=REAL, steering=1):
    keep = tuple(parse_formula(text, real.columns) for text in texts)
    rng = np.random.default_rng(seed)
    return method(20, keep, steering=steering).fit(real, rng).sample(real.rows, rng).table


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
    steered = [made(texts, seed, method) for seed in range(10)]
    plain = [made([], seed, method, steering=0) for seed in range(4)]
    for text in texts:
        near, far = (
            np.abs([errors(text, t) for t in tables]).mean() for tables in (steered, plain)
        )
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
def test_powers_named_events_and_counts_are_steered(text):
    near = np.abs([errors(text, made([text], seed))[-2:] for seed in range(12)])
    assert near.mean() < 0.4


def test_repeating_a_formula_does_not_sharpen_its_aim():
    formula = parse_formula("weight ~ age + smoker", REAL.columns)
    one, other = take_aims([formula, formula], REAL, np.random.default_rng(0))
    assert np.array_equal(one.coefficients, other.coefficients)


def test_steering_only_swaps_a_few_values_and_computed_columns_follow():
    plain, steered = made([]), made(["weight ~ outdoors*age"])
    assert np.array_equal(np.sort(plain.values), np.sort(steered.values))
    assert 0 < np.mean(plain.values != steered.values) < 0.03
    pair = [REAL.names.index("job"), REAL.names.index("outdoors")]
    assert is_among(row_keys(steered.values[pair]), row_keys(REAL.values[pair])).all()


def test_no_swap_makes_a_forbidden_copy(monkeypatch):
    real = load(PEOPLE.select("age", "sex", "height", "smoker")).table
    keys = row_keys(real.values)
    monkeypatch.setattr("sosie.synthesis.avatar.forbidden_rows", lambda *_: keys)
    for seed in range(4):
        table = made(["height ~ age*sex*smoker"], seed, real=real)
        assert not is_among(row_keys(table.values), keys).any()


def test_a_model_that_cannot_be_fitted_is_not_steered():
    small = REAL.take(np.arange(25))
    assert np.array_equal(made(["smoker ~ job"], real=small).values, made([], real=small).values)


def test_a_term_of_few_people_is_not_aimed_at():
    real = load(PEOPLE.with_columns(flag=(np.arange(800) < 6) * 1)).table
    formula = parse_formula("weight ~ flag + age", real.columns)
    (aim,) = take_aims([formula], real, np.random.default_rng(0))
    assert [aim.coding.names[c] for c in aim.chosen] == ["age"]
