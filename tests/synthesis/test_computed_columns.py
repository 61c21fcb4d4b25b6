"""A column that follows from others keeps its values and its effects, as a drawn one does."""

import numpy as np
import polars as pl
import pytest
from made_up import synthetic

from sosie.rules import find_rules
from sosie.synthesis.generator.ratios import near_products
from sosie.table import load

ROWS = 1_500


def gaps(real, made, outcome, predictors):
    """How far each slope is from the real one, in standard errors."""

    def fit(table):
        x = np.c_[table.select(predictors).to_numpy(), np.ones(len(table))]
        slopes, (squares,), *_ = np.linalg.lstsq(x, table.select(outcome).to_numpy()[:, 0])
        return slopes[:-1], np.sqrt(np.linalg.inv(x.T @ x).diagonal() * squares / len(x))[:-1]

    (slopes, errors), (others, _) = fit(real), fit(made)
    return (slopes - others) * np.sign(slopes) / errors


def loans(seed):
    rng = np.random.default_rng(seed)
    price = np.exp(rng.normal(7, 1, ROWS)).round()
    loan, age = (price * rng.beta(4, 1.5, ROWS)).round(), rng.integers(20, 70, ROWS)
    risk = 2 * loan / price - age / 50 + rng.normal(size=ROWS)
    return pl.DataFrame({"age": age, "loan": loan, "price": price, "risk": risk.round(2)})


@pytest.mark.parametrize("is_stored", [True, False])
def test_the_effect_of_a_ratio_is_kept_whether_or_not_it_has_a_column(is_stored):
    """One table's gap varies by .4 to .5 around .2 to .3, so the limit needs many to be sure."""
    share, found = (pl.col("loan") / pl.col("price")).alias("share"), []
    for seed in range(16 if is_stored else 40):
        real = loans(seed).with_columns(share.round(5)) if is_stored else loans(seed)
        found.append(gaps(real, synthetic(real, seed), "risk", [share, "age"]))
    assert np.abs(np.mean(found, axis=0)).max() < 0.6


def test_effects_on_a_flag_that_is_cut_from_a_number_are_kept():
    found = []
    for seed in range(3):
        rng = np.random.default_rng(seed)
        x = rng.normal(size=(4, ROWS)).round(1)
        works = x[:2].sum(axis=0) / 2 + rng.normal(size=ROWS) > 0
        hours = works * np.exp(6 + x[2] + rng.normal(size=ROWS)).round().clip(1)
        real = pl.DataFrame({"a": x[0], "b": x[1], "c": x[2], "d": x[3], "hours": hours})
        real = real.with_columns(works=(pl.col("hours") > 0).cast(int))
        found.append(gaps(real, synthetic(real, seed), "works", ["a", "b", "c", "d"]))
    assert np.abs(found).mean() < 0.35


def test_a_curve_keeps_its_spread_in_a_small_table():
    spreads = []
    for seed in range(48):
        count = np.random.default_rng(seed).integers(5, 150, 70)
        real = pl.DataFrame({"count": count, "score": (np.log(count) * 1.3 - 5.17).round(6)})
        spreads.append(synthetic(real, seed)["score"].std() / real["score"].std())
    assert np.mean(spreads) > 0.87


def bills(noise):
    rng = np.random.default_rng(0)
    months, monthly = rng.integers(1, 73, ROWS), rng.uniform(20, 120, ROWS).round(2)
    total = months * monthly * np.exp(noise * rng.normal(size=ROWS))
    return pl.DataFrame({"months": months, "monthly": monthly, "total": total.round(2)})


def test_a_total_that_is_nearly_a_product_stays_as_near():
    made = synthetic(bills(0.01))
    ratios = made["total"] / made["months"] / made["monthly"]
    assert ratios.log().std() == pytest.approx(0.01, rel=0.25)
    assert made["total"].mean() == pytest.approx(bills(0.01)["total"].mean(), rel=0.03)


def test_a_near_product_stays_exact_for_those_for_whom_it_is():
    months, monthly = (pl.col("months") - 7).clip(1), pl.col("monthly")
    total = (pl.col("total") / pl.col("months") * months).round(2)
    real = bills(0.03).with_columns(
        months=months, total=pl.when(months == 1).then(monthly).otherwise(total)
    )
    made = synthetic(real)
    is_tied = made["total"] == made["monthly"]
    assert is_tied.sum() == pytest.approx((real["months"] == 1).sum(), rel=0.15)


def test_only_a_tight_product_without_heaps_is_drawn_as_a_ratio():
    def found(frame):
        products = near_products(load(frame).table, [], np.random.default_rng(0))
        return [(*product.results, product.reads) for product in products]

    assert found(bills(0.01)) == [(2, (0, 1))]
    assert found(bills(0.3)) == []
    is_guessed, total = pl.int_range(ROWS) % 2 == 0, pl.col("total")
    heaped = bills(0.01).with_columns(pl.when(is_guessed).then(total.round()).otherwise(total))
    assert 2 not in dict(found(heaped))


def test_a_change_is_computed_from_two_weights_and_not_a_weight_from_the_change():
    rng = np.random.default_rng(0)
    before = rng.normal(75, 12, ROWS).round(2)
    after = (before + rng.normal(2, 6, ROWS)).round()
    real = pl.DataFrame({"before": before, "change": (after - before).round(2), "after": after})
    assert find_rules(load(real).table, None, 0)[0].text == "change = after - before"


def test_each_choice_keeps_its_share_where_a_price_is_that_of_the_choice():
    rng = np.random.default_rng(0)
    bus, train = rng.uniform(5, 100, (2, ROWS)).round(2)
    train = np.where(rng.random(ROWS) < 0.3, bus, train)
    prices = {"bus": bus, "train": train, "taxi": (train + rng.uniform(20, 25, ROWS)).round(2)}
    chosen = rng.choice(3, ROWS, p=[0.2, 0.4, 0.4])
    paid, mode = np.choose(chosen, [*prices.values()]), np.array([*prices])[chosen]
    real = pl.DataFrame({"mode": mode, "paid": paid, **prices})
    made = synthetic(real)
    for name in prices:
        own = made.filter(mode=name)
        assert len(own) == pytest.approx(len(real.filter(mode=name)), rel=0.2)
        assert (own["paid"] == own[name]).all()
