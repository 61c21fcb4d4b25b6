"""The choice from a pool meets its targets, and the budget says how much is copied."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_up import people, synthetic
from scipy.sparse import csc_array

import sosie
from sosie.stats.terms import indicators
from sosie.stats.trial import log_rank_scores
from sosie.synthesis.calibration.budget import Gaps, shares_to_close
from sosie.synthesis.calibration.cells import cut_column
from sosie.synthesis.calibration.choosing import Aim, tilt
from sosie.synthesis.calibration.landing import Choice
from sosie.synthesis.calibration.measuring import Products


def aim_at(values, targets):
    count = len(values)
    used = np.ones((count, 1), bool)
    return Aim(Products(values.astype(np.float32)), used, targets, np.ones(count), np.ones(count))


def choose(aims, weights, groups, quotas, rng):
    return unlanded(tilt(aims, weights, groups, quotas, rng), groups, quotas).chosen


def unlanded(scores, groups, quotas, asked=()):
    return Choice(scores, groups, quotas, csc_array((0, len(groups))), np.empty(0), asked)


def chosen_from(values, targets, rows, rng):
    size = values.shape[1]
    return choose([aim_at(values, targets)], np.ones(size), np.zeros(size, int), np.r_[rows], rng)


@pytest.mark.parametrize(("rows", "size", "shift"), [(500, 1500, 0.1), (20_000, 26_000, 0.02)])
def test_the_chosen_meet_their_targets_more_closely_than_a_draw_could(rows, size, shift):
    rng = np.random.default_rng(0)
    values, targets = rng.normal(size=(20, size)), rng.choice([-shift, shift], 20)
    chosen = chosen_from(values, targets, rows, rng)
    assert len(set(chosen)) == rows
    assert np.abs(values[:, chosen].mean(axis=1) - targets).mean() * rows**0.5 < 0.3
    assert values[:, chosen].std() == pytest.approx(1, abs=0.03)


@pytest.mark.parametrize("is_paired", [False, True])
def test_a_few_swaps_meet_what_was_asked_even_where_rare_people_decide_it(is_paired):
    rng, rows = np.random.default_rng(0), 5000
    groups = np.arange(2 * rows) % (rows if is_paired else 1)
    quotas, targets = np.bincount(groups) // 2, np.r_[2, -2, 1] / rows**0.5
    values = rng.normal(size=(3, 2 * rows)) * (rng.random(2 * rows) < 0.01) * 10
    first = unlanded(rng.logistic(size=2 * rows), groups, quotas, [aim_at(values, targets)])
    chosen = first.landed(rng).chosen
    assert np.abs(values[:, chosen].mean(axis=1) - targets).max() * rows**0.5 < 0.15
    assert np.array_equal(np.bincount(groups[np.unique(chosen)]), quotas)
    assert np.isin(chosen, first.chosen).mean() > 0.98


def test_swaps_leave_the_counts_of_common_values_near_those_wanted():
    rng, size, rows = np.random.default_rng(0), 9000, 3000
    flags = indicators(rng.integers(10, size=(size, 20)) + 10 * np.arange(20), 200)
    totals = flags.toarray() * rng.lognormal(0, 0.5, size) * 3
    asked, wanted = [aim_at(totals, totals.mean(axis=1))], np.full(200, rows / 10)
    first = Choice(rng.logistic(size=size), np.zeros(size, int), np.r_[rows], flags, wanted, asked)
    counts = flags[:, first.landed(rng).chosen].sum(axis=1)
    assert np.abs(counts - wanted).mean() < 0.25 * wanted[0] ** 0.5


def test_a_target_out_of_reach_does_not_spoil_the_others():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(5, 3000))
    chosen = chosen_from(values, np.r_[1.0, 0, 0, 0, 0], 1000, rng)
    assert np.abs(values[1:, chosen].mean(axis=1)).max() < 0.05
    assert 0.1 < values[0, chosen].mean() < 0.9


@given(st.integers(0, 999), st.lists(st.integers(0, 30), min_size=1, max_size=8).filter(any))
def test_each_group_gets_its_quota_if_it_has_so_many(seed, quotas):
    rng, quotas = np.random.default_rng(seed), np.array(quotas)
    groups = rng.integers(len(quotas), size=3 * quotas.sum())
    aim = aim_at(rng.normal(size=(2, len(groups))), np.r_[0.2, 0])
    chosen = choose([aim], rng.uniform(0.5, 2, len(groups)), groups, quotas, rng)
    counts, sizes = (np.bincount(own, minlength=len(quotas)) for own in (groups[chosen], groups))
    assert len(set(chosen)) == len(chosen) == quotas.sum()
    assert (counts >= np.minimum(quotas, sizes)).all()


@given(st.integers(0, 999), st.booleans())
def test_products_are_those_that_would_be_stored(seed, is_sparse):
    rng = np.random.default_rng(seed)
    left, right = (rng.integers(-2, 3, (n, 30)).astype(np.float32) for n in (3, 4))
    products, stored = (
        Products(csc_array(left) if is_sparse else left, right),
        left[:, None] * right,
    )
    weights, multipliers = rng.random(30), rng.normal(size=(3, 4))
    assert products.sums(weights) == pytest.approx(stored @ weights, abs=1e-4)
    assert products.means(weights, 2) == pytest.approx(stored**2 @ weights / weights.sum(), 1e-4)
    assert products.scores(multipliers) == pytest.approx(
        np.tensordot(multipliers, stored), abs=1e-4
    )


@given(st.integers(0, 999), st.integers(1, 400), st.sampled_from([0, 0.02, 0.5, 1]))
def test_no_cell_but_that_of_the_rare_has_fewer_than_ten_people(seed, rows, missing):
    rng = np.random.default_rng(seed)
    values = np.where(rng.random(rows) < missing, np.nan, rng.geometric(0.1, rows))
    assert (np.bincount(cut_column(values, 10, 25)(values))[1:] >= 10).all()


def gaps(z, effects=0.0, family=None):
    z = np.array(z, float)
    return Gaps(z, np.zeros(len(z), bool), np.ones(len(z)), effects + 0 * z, family)


def test_clear_gaps_then_plain_effects_then_one_common_share_use_up_the_budget():
    own = gaps([5, 1, *[0.5] * 20], np.r_[0, 4, np.zeros(20)])
    assert shares_to_close([own], 12)[0].tolist() == [1, 1, *[0.5] * 20]
    assert shares_to_close([own], 1)[0].tolist() == [1, *[0] * 21]
    assert shares_to_close([gaps([9] * 100)], 15)[0].sum() == 15


def test_a_family_is_clear_together_but_not_by_accident():
    rng, family = np.random.default_rng(0), np.arange(200).repeat(40)
    z = rng.normal(size=8000) * np.where(family == 0, 1.9, 1)
    shares = shares_to_close([gaps(z, family=family)], 1000)[0] == 1
    assert shares[:40].all()
    assert shares[40:].mean() < 0.03


@pytest.mark.parametrize("names", [np.arange(1, 51), np.char.add("s", np.arange(50).astype(str))])
def test_pupils_of_one_school_stay_alike_unasked(names):
    def intraclass(table):
        left = pl.col("score") - 0.6 * pl.col("intake")
        within = table.group_by("school").agg(left.var()).drop("school").mean().item()
        return 1 - within / table.select(left.var()).item()

    rng, school = np.random.default_rng(0), np.arange(3000) % 50
    intake = rng.normal(size=3000)
    score = 0.6 * intake + rng.normal(0, 0.3, 50)[school] + rng.normal(0, 0.75, 3000)
    real = people(3000).select("sex", school=names[school], intake=intake.round(2))
    real = real.with_columns(score=score.round(2))
    kept = np.mean([intraclass(synthetic(real, seed)) for seed in range(3)])
    assert kept == pytest.approx(intraclass(real), rel=0.25)


def test_the_figures_say_how_the_budget_was_spent_and_a_higher_k_spends_less():
    real = pl.DataFrame(np.random.default_rng(0).normal(size=(300, 20)).round(3))
    usual, higher = (
        sum(sosie.synthesize(real, k=k, seed=0, audit=False).to_dict()["copied"].values())
        for k in (20, 40)
    )
    assert (usual, higher) == pytest.approx((120, 85), abs=3)


def test_a_small_trial_keeps_its_result_unasked_at_a_high_k():
    def score(table):
        scores = log_rank_scores(table["days"].to_numpy() * 1.0, table["died"].to_numpy() == 1)
        return scores[table["arm"].to_numpy() == "drug"].sum()

    rng, is_treated = np.random.default_rng(0), np.arange(170) % 2 == 1
    death, end = rng.exponential(np.where(is_treated, 2500, 900)), rng.uniform(400, 1500, 170)
    real = people(170).select("age", "sex", arm=np.where(is_treated, "drug", "placebo"))
    real = real.with_columns(days=np.ceil(np.minimum(death, end)), died=(death < end) * 1)
    kept = [score(synthetic(real, seed, k=80)) / score(real) for seed in range(6)]
    assert np.mean(kept) == pytest.approx(1, abs=0.12)
