import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from made_up import synthetic
from ruled import CASES, c, ruled

from sosie import InputError
from sosie.rules import find_rules
from sosie.rules.bounds import LinearBound, Ranges
from sosie.table.source import load_synthetic


@pytest.mark.parametrize(("method", "errors"), [("avatar", 0.01), ("trees", 0)])
@pytest.mark.parametrize("name", CASES)
def test_every_output_row_obeys(name, method, errors):
    real = ruled(CASES[name], 800, 1, errors)
    made = synthetic(real, method=method)
    assert made.filter(~CASES[name].holds).is_empty()
    assert made["y"].null_count() == pytest.approx(real["y"].null_count(), abs=30)
    assert made.is_unique().mean() > 0.97


def test_a_flag_that_compares_two_times_gives_way_to_the_ties_of_the_censored():
    rng = np.random.default_rng(0)
    ill, switched, lost = rng.exponential([[8], [12], [10]], (3, 600)).round(4)
    ended = np.minimum(lost, ill + rng.exponential(2, 600).round(4)).round(4)
    has_switched = switched < np.minimum(ill, ended)
    real = pl.DataFrame({"onset": np.minimum(ill, ended), "ill": 1 * (ill < ended), "end": ended})
    real = real.with_columns(
        switch=np.where(has_switched, switched, ended), swapped=1 * has_switched
    )
    true, made = (
        np.bincount(table["ill"] * 2 + table["swapped"]) for table in (real, synthetic(real))
    )
    assert made == pytest.approx(true, abs=25)


def test_a_flag_stays_computed_where_its_tie_is_kept_anyway():
    rng = np.random.default_rng(0)
    recovery, relapse, lost = np.ceil(rng.exponential([[300], [900], [900]], (3, 2000)))
    ended = np.minimum(relapse, lost)
    real = pl.DataFrame({"first": np.minimum(recovery, ended), "well": 1 * (recovery < ended)})
    made = synthetic(real.with_columns(end=ended, relapsed=1 * (relapse < lost)))
    assert made.filter(well=0).select((c("first") == c("end")).mean()).item() > 0.95


def test_a_short_stay_keeps_its_length():
    real = ruled(CASES["dates"], 500, 0)
    true, made = ((t["y"] - t["visit"]).dt.total_days() for t in (real, synthetic(real)))
    assert made.mean() == pytest.approx(true.mean(), rel=0.1)
    assert (made == 0).mean() == pytest.approx((true == 0).mean(), abs=0.03)


def test_a_computed_value_brings_back_no_outlier():
    real = ruled(CASES["ratio"], 500, 0)
    ordinary = real["y"].max()
    real[7, "room"] = 0.01
    real = real.with_columns(y=(c("drugs") / c("room")).round(3))
    assert synthetic(real)["y"].max() <= ordinary


def test_a_computed_value_brings_back_no_rare_label():
    real = ruled(CASES["band"], 500, 0)
    heaviest = c("weight") > c("weight").quantile(0.99)
    real = real.with_columns(y=pl.when(heaviest).then(pl.lit("giant")).otherwise("y"))
    assert "giant" not in set(synthetic(real)["y"])


def test_pooled_towns_keep_real_regions_and_the_others_their_own():
    real = ruled(CASES["lookup"], 600, 0)
    hamlet = "hamlet " + (pl.int_range(600) % 8).cast(str) + c("y")
    real = real.with_columns(town=pl.when(pl.int_range(600) < 60).then(hamlet).otherwise("town"))
    made = synthetic(real)
    assert made.filter(c("town") != "(other)", ~CASES["lookup"].holds).is_empty()
    assert made.filter(town="(other)")["y"].n_unique() == 4


@pytest.mark.parametrize(
    ("name", "pairs"),
    [
        (
            "actg175",
            [(c("treat"), c("arms")), (c("str2"), c("strat")), (c("r"), c("cd496").is_null())],
        ),
        ("adult", [(c("education"), c("education_num"))]),
    ],
)
def test_reference_tables_gain_no_new_pair(reference, name, pairs):
    path = reference / f"{name}.csv"
    real = pl.read_csv(
        path,
        separator=";" if name == "actg175" else ",",
        null_values="NA",
        infer_schema_length=None,
    )
    made = synthetic(path)
    for pair in pairs:
        assert set(made.select(pair).rows()) <= set(real.select(pair).rows())


@settings(max_examples=60)
@given(st.integers(0, 999), st.integers(5, 400), st.sampled_from(list(CASES)), st.floats(0, 0.3))
def test_any_table_is_refused_in_one_line_or_keeps_its_schema_and_rules(seed, rows, name, gaps):
    rng = np.random.default_rng(seed)
    real = ruled(CASES[name], rows, seed, rng.choice([0, 0.01, 0.05]))
    holed = rng.choice(real.columns, 4, replace=False)
    real = real.with_columns(
        real[n].clone().scatter(np.flatnonzero(rng.random(rows) < gaps), None) for n in holed
    )
    try:
        made = synthetic(real, seed)
    except InputError as error:
        assert rows < 20
        assert "\n" not in str(error)
        return
    assert made.schema == real.select(made.columns).schema
    both = load_synthetic(pl.concat([real.select(made.columns), made])).table
    for rule in find_rules(both.take(np.arange(rows)), None, seed):
        if rule.has_exceptions or isinstance(rule, Ranges | LinearBound):
            continue
        pooled = [made[both.names[j]].cast(str).eq_missing("(other)") for j in rule.columns]
        assert not (rule.broken(both.values[:, rows:]) & ~np.any(pooled, axis=0)).any(), rule


def test_a_month_is_ordered_with_days_by_the_calendar():
    rng = np.random.default_rng(0)
    days = np.datetime64("2020-01-01") + np.cumsum(rng.integers(0, [900, 20, 20], (600, 3)), axis=1)
    real = pl.DataFrame({"a": days[:, 0], "m": days[:, 1].astype("M8[M]").astype(str)})
    made = synthetic(real.with_columns(b=days[:, 2]))
    month = c("m").str.to_date("%Y-%m")
    ordered = (c("a").dt.month_start() <= month) & (month <= c("b")) & (c("a") <= c("b"))
    assert made.filter(~ordered).is_empty()


def test_a_total_does_not_hide_how_its_parts_came_about():
    rng = np.random.default_rng(0)
    real = pl.DataFrame(
        {"n": rng.integers(1, 9, 600), "price": rng.lognormal(3, 0.6, 600).round(2)}
    )
    parts = {"net": c("n") * c("price"), "tax": c("net") / 5, "gross": c("net") + c("tax")}
    for name, formula in parts.items():
        real = real.with_columns(formula.round(2).alias(name))
    made = synthetic(real)
    for name, formula in parts.items():
        assert made.filter((c(name) - formula).abs() > 0.0051).is_empty()


def test_slipped_decimal_points_do_not_hide_a_total():
    parts = np.random.default_rng(0).lognormal(4, 1, (900, 4)).round(2)
    total = parts.sum(axis=1) * np.where(np.arange(900) < 9, 10, 1)
    made = synthetic(pl.DataFrame(parts, list("abcd")).with_columns(y=total.round(2)))
    assert made.filter((pl.sum_horizontal(*"abcd") - c("y")).abs() > 0.005).is_empty()


def test_a_small_share_of_a_whole_keeps_its_size():
    rng = np.random.default_rng(0)
    real = pl.DataFrame(rng.multinomial(100, rng.dirichlet([1, 2, 3, 0.5], 900)), list("abcd"))
    made = synthetic(real)
    assert (made.sum_horizontal() == 100).all()
    assert made["d"].mean() == pytest.approx(real["d"].mean(), rel=0.1)
