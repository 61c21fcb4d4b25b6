"""What fifteen people really have stays, and nothing is invented beside it."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from made_up import people, synthetic

from sosie.stats.levels import count_values
from sosie.synthesis.avatar import Trees
from sosie.synthesis.marginals.curve import fit_curve
from sosie.synthesis.marginals.grids import find_grids
from sosie.synthesis.marginals.rare_numbers import Nature, nature_of
from sosie.table import load
from sosie.table.columns.precision import describe_numbers


def shown(values, k=20, seed=0):
    """What stands in for each of these values."""
    values, rng = np.asarray(values, float), np.random.default_rng(seed)
    curve = fit_curve(describe_numbers("x", values), values, k, rng)
    return curve.read(np.arange(len(values)), rng)


@pytest.mark.parametrize("k", [20, 160])
def test_a_rare_event_a_few_claims_and_a_rare_level_stay_whatever_k_is(k):
    row = np.arange(1000)
    real = people(1000).select(
        "age",
        died=(row < 17) * 1,
        claim=np.where(row % 55 == 0, 1000 + 37 * row, 0),
        stage=np.where(row % 64 == 1, 1, 2 + row % 3),
    )
    made = synthetic(real, k=k)
    for held in (made["died"] == 1, made["claim"] > 0, made["stage"] == 1):
        assert 9 <= held.sum() <= 27
    assert made["claim"].mean() == pytest.approx(real["claim"].mean(), rel=0.5)


@pytest.mark.parametrize(
    ("count", "span"), [(150, (1000, 9999)), (400, (10_000, 99_999)), (60, (1, 90))]
)
@pytest.mark.parametrize("seed", range(3))
def test_no_code_is_invented_and_none_swells(count, span, seed):
    rng, shares = np.random.default_rng(seed), 1 / np.arange(1, count + 1)
    codes = rng.choice(np.arange(*span), count, replace=False)
    values = rng.choice(codes, 2000 if count > 60 else 1200, p=shares / shares.sum())
    made = shown(values, seed=seed)
    levels, counts = np.unique(values, return_counts=True)
    assert np.isin(made, levels[counts >= 10]).all()
    assert all(
        n <= np.sum(made == v) < 2.6 * n for v, n in zip(levels, counts, strict=True) if n >= 15
    )


@pytest.mark.parametrize("rows", [150, 600, 5000])
def test_a_measure_is_not_taken_for_codes(rows):
    rng = np.random.default_rng(0)
    for values in (rng.normal(130, 18, rows), rng.uniform(18, 90, rows), rng.gamma(1, 40, rows)):
        values = values.round()
        made = np.array([shown(values, seed=seed) for seed in range(6000 // rows)])
        assert np.abs(made - values).mean() < 0.08 * values.std()
        assert min(len(np.unique(each)) for each in made) > 0.7 * len(np.unique(values))


def _heaped(rng, unit, share, rows):
    exact = rng.lognormal(3.2, 0.45, rows)
    return np.where(rng.random(rows) < share, (exact / unit).round() * unit, exact.round())


def _prices(rng):
    tens = rng.lognormal(5.3, 0.25, 6000).round()
    return 10 * tens + rng.choice([0, 4, 5, 9], 6000, p=[0.1, 0.05, 0.45, 0.4])


MEASURES = {
    "sizes in fives": lambda rng: np.r_[_heaped(rng, 5, 0.4, 680), 80, 100, 100, 120],
    "days in weeks": lambda rng: _heaped(rng, 7, 0.5, 700),
    "prices": _prices,
    "ages at four visits each": lambda rng: np.repeat(rng.normal(35, 13, 110).round().clip(11), 4),
    "every fifth year": lambda rng: rng.choice(np.arange(1950, 2020, 5), 170),
}


def natures(make):
    def nature(rng):
        levels = count_values(values := make(rng).astype(float))
        return nature_of(levels, find_grids(describe_numbers("x", values), levels, 12, rng))

    return [nature(np.random.default_rng(seed)) for seed in range(200)]


@pytest.mark.parametrize("kind", MEASURES)
def test_heaps_and_holes_make_no_codes_of_a_measure(kind):
    assert natures(MEASURES[kind]).count(Nature.CODES) < 10


def test_codes_are_told_in_nearly_every_sample():
    shares = 1 / np.arange(1, 41)

    def codes(rng):
        return rng.choice(rng.choice(900, 40, replace=False) + 100, 600, p=shares / shares.sum())

    assert natures(codes).count(Nature.CODES) > 180


def test_codes_that_fill_their_range_are_told_by_their_uneven_counts():
    def states(rng):
        shares = rng.lognormal(0, 1.3, 50)
        numbers = rng.choice(56, 50, replace=False) + 1
        return rng.choice(numbers, 900, p=shares / shares.sum())

    assert natures(states).count(Nature.CODES) > 135


def test_a_scale_in_tens_stays_in_tens():
    scores = np.repeat(
        [10, 20, 30, 40, 50, 60, 70, 75, 80, 85, 90, 99], [1, 7, 14, 16, 14, 27, 23, 2, 24, 1, 7, 1]
    )
    made = synthetic(people(137).select("age", score=scores))["score"]
    assert (made % 10 == 0).all()
    assert made.n_unique() >= 6


@pytest.mark.parametrize(("unit", "decimals"), [(50, 0), (28.35, 2), (28.349523, 2), (28.35, 0)])
def test_heaping_survives_also_in_a_converted_unit(unit, decimals):
    def loss(seed):
        rng = np.random.default_rng(seed)
        exact = rng.normal(3300, 500, 500)
        values = np.where(rng.random(500) < 0.6, (exact / unit).round() * unit, exact)
        real, made = (
            np.mean(np.abs(v - (v / unit).round() * unit) < 0.6 * 0.1**decimals)
            for v in (values.round(decimals), shown(values.round(decimals), seed=seed))
        )
        return abs(real - made)

    # In whole grams, an ounce is missed in about one table in twelve.
    assert np.quantile([loss(seed) for seed in range(40)], 0.9 if decimals else 0.6) < 0.08


def test_single_precision_and_the_heaping_in_it_survive():
    rng = np.random.default_rng(0)
    exact = rng.normal(0.4, 0.3, 400)
    ratio = np.where(rng.random(400) < 0.7, exact.round(2), exact).astype(np.float32).astype(float)
    real = people(400).select("age", ratio=ratio)
    made = np.concatenate([synthetic(real, seed)["ratio"] for seed in range(3)])
    assert (made.astype(np.float32) == made).all()
    assert np.mean(np.abs(made - made.round(2)) < 1e-7) == pytest.approx(0.7, abs=0.1)


@pytest.mark.parametrize("k", [20, 40])
def test_a_small_trial_keeps_the_tail_of_its_survival_curve(k):
    days = np.ceil(np.random.default_rng(0).exponential(130, (30, 137)))
    made = np.array([shown(trial, k, seed) for seed, trial in enumerate(days)])
    assert np.mean(made > 365) == pytest.approx(np.mean(days > 365), rel=0.25)
    assert made.mean() == pytest.approx(days.mean(), rel=0.05)
    assert (made.max(axis=1) < days.max(axis=1)).all()


def calibrated(values, budget, seed):
    real = load(pl.DataFrame(values.T.round(2))).table
    rng = np.random.default_rng(seed)
    fitted = Trees(20).fit(real, rng)
    if not budget:
        return fitted.generator.draw(np.arange(real.rows), rng).people.values
    calibration = replace(fitted.calibration, allowed=budget * fitted.calibration.allowed)
    return replace(fitted, calibration=calibration).sample(real.rows, rng).table.values


def test_slopes_of_correlated_predictors_come_out_right_but_not_exactly():
    def slopes(values):
        return np.linalg.lstsq(np.c_[values[1:].T, np.ones(1500)], values[0])[0][:-1]

    errors = {0: [], 1: []}
    for seed in range(3):
        rng = np.random.default_rng(seed)
        x = rng.normal(size=1500) + 0.6 * rng.normal(size=(6, 1500))
        real = np.vstack([[0.4, -0.4, 0.2, -0.2, 0.1, 0] @ x + rng.normal(size=1500), x])
        for budget, found in errors.items():
            found.append((slopes(calibrated(real, budget, seed)) - slopes(real)) / 0.04)
    plain, near = (np.abs(found).mean() for found in errors.values())
    assert 0.05 < near < min(0.45, plain / 2)


def test_the_budget_keeps_the_accidents_of_a_short_wide_table_out():
    real, pairs = np.random.default_rng(0).normal(size=(30, 200)), np.triu_indices(30, 1)

    def likeness(budget):
        made = [np.corrcoef(calibrated(real, budget, seed))[pairs] for seed in range(4)]
        return np.corrcoef([np.corrcoef(real)[pairs], *made])[0, 1:].mean()

    assert likeness(1) < 0.65
    # The budget is what keeps them out. The rest is lost to having more figures than people.
    assert likeness(100) > likeness(1) + 0.05


@pytest.mark.parametrize(
    ("levels", "counts"),
    [
        ([17.5, 22, 27, 32, 37, 42, 47, 52, 57], [4, 58, 82, 52, 46, 25, 9, 9, 8]),
        ([500, 1500, 2500, 3500, 4500, 5500, 6500, 8500, 20000], [4, 5, 3, 8, 6, 7, 18, 26, 121]),
        ([0, 13, 14, 15, 21, 22, 23], [130, 9, 8, 9, 20, 19, 16]),
        ([*np.arange(0.5, 14), 22.5, 37.5], [9, 6, 9, 8, 16, 9, 19, 9, 8, 9, 18, 8, 9, 16, 70, 40]),
    ],
)
def test_rare_values_in_even_steps_keep_their_steps_and_their_mean(levels, counts):
    values = np.repeat(levels, counts)
    made = np.array([shown(values, seed=seed) for seed in range(10)])
    assert np.isin(made, levels).mean() > 0.995
    assert made.mean() == pytest.approx(values.mean(), rel=0.015)


@pytest.mark.parametrize("stored", [np.float32, lambda scores: scores.round(4)])
def test_standard_scores_of_a_test_with_whole_points_stay_whole_points(stored):
    points = np.random.default_rng(0).normal(100, 35, 1200).round()
    scores = (points - 100.37) / 34.81
    scores[:100] = 0
    made = shown(stored(scores))
    again = made[made != 0] * 34.81 + 100.37
    assert np.mean(np.abs(again - again.round()) < 0.01) > 0.99
    assert made.std() == pytest.approx(scores.std(), rel=0.03)


def test_a_long_tail_of_uneven_scores_is_not_folded_into_the_last_common_one():
    rng = np.random.default_rng(0)
    common, rare = np.sort(rng.uniform(-3, 3, 150)), rng.uniform(3, 4, 40)
    scores = np.r_[np.repeat(common, 25), np.repeat(rare, 3)].round(3)
    assert np.quantile(shown(scores), 0.99) == pytest.approx(np.quantile(scores, 0.99), abs=0.15)


def test_a_few_odd_codes_are_not_shown_for_lying_on_a_step_of_their_own():
    values = np.repeat([1, 2, 3, 77, 151], [200, 200, 200, 9, 8])
    assert np.isin([shown(values, seed=seed) for seed in range(20)], [77, 151]).mean() < 0.002


def test_a_hidden_level_is_shared_between_both_neighbours():
    values = np.repeat([1, 2, 3, 4, 5], [100, 16, 9, 16, 100])
    made = np.array([shown(values, seed=seed) for seed in range(20)])
    assert [(made == level).sum() / 20 for level in (2, 3, 4)] == pytest.approx(
        [20.5, 0, 20.5], abs=1.5
    )


@pytest.mark.parametrize("digits", [7, 15])
def test_a_computed_column_has_the_real_values_to_the_last_digit(digits):
    income = np.random.default_rng(0).choice([0.5, 1.5, 4.5, 12.5, 22.5, 37.5, 65], 500)
    logs = [float(f"{float(value):.{digits}g}") for value in np.log(income).astype(np.float32)]
    real = people(500).select("age", income=income, log_income=np.array(logs))
    made = synthetic(real)
    assert set(made["log_income"]) == set(real["log_income"])
    assert (made["income"] == 65).sum() == pytest.approx((income == 65).sum(), abs=10)


def test_a_relation_tighter_than_a_leaf_stays_tight():
    rng = np.random.default_rng(0)
    limit = rng.normal(5000, 1500, 300).round()
    rating = (np.sqrt(limit) * 10 + rng.normal(0, 4, 300)).round()
    made = calibrated(np.array([limit, rating]), 1, 0)
    misses = made[1] - np.sqrt(made[0]) * 10
    assert 0.5 < np.median(np.abs(misses)) / np.median(np.abs(rating - np.sqrt(limit) * 10)) < 1.3


def test_scores_that_often_tie_keep_their_own_heaps():
    rng = np.random.default_rng(0)
    verbal, other = (rng.normal(600, 100, (2, 700)) / 10).round() * 10
    other = np.where(rng.random(700) < 0.3, other.round(-2), other)
    real = people(700).select(
        "age", verbal=verbal, sums=np.where(rng.random(700) < 0.2, verbal, other)
    )
    made = pl.concat([synthetic(real, seed) for seed in range(6)])
    for share in (pl.col("sums") == pl.col("verbal"), pl.col("sums") % 100 == 0):
        assert made.select(share.mean()).item() == pytest.approx(
            real.select(share.mean()).item(), abs=0.05
        )


def test_a_strong_effect_that_nine_people_escape_does_not_become_absolute():
    row = np.arange(1000)
    real = people(1000).select(
        "age", devout=(row >= 300) * 1, opposed=((row < 9) | (row >= 820)) * 1
    )
    escaped = [synthetic(real, seed).filter(devout=0, opposed=1).height for seed in range(5)]
    assert min(escaped) > 0
    assert np.mean(escaped) == pytest.approx(9, abs=4)
