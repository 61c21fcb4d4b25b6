import numpy as np
import polars as pl
import pytest
from made_up import people, synthetic

from sosie.synthesis.avatar import Avatar, Trees
from sosie.table import load

pytestmark = pytest.mark.parametrize("method", ["avatar", "trees"])


def with_jobs(counts):
    jobs = [job for job, count in counts.items() for _ in range(count)]
    return people(len(jobs)).with_columns(job=pl.Series(jobs))


def test_rare_labels_are_pooled_and_common_ones_stay(method):
    made = synthetic(with_jobs({"a": 200, "b": 30, "c": 9, "d": 4, "e": 1}), method=method)
    assert set(made["job"]) == {"a", "b", "(other)"}


def test_a_pool_or_a_gap_of_few_people_is_not_shown(method):
    made = synthetic(with_jobs({"a": 200, "b": 30, "d": 4, "e": 1, None: 3}), method=method)
    assert set(made["job"]) == {"a", "b"}


def test_an_outlier_leaves_no_trace(method):
    real = people(400)
    planted = real.with_columns(real["income"].clone().scatter(7, 9e7))
    assert synthetic(planted, method=method)["income"].max() < real["income"].max()


def test_common_values_stay_and_nothing_is_invented_beside_them(method):
    real = people(600).with_columns(income=pl.col("income") * (pl.col("age") < 50))
    paid = synthetic(real, method=method)["income"]
    assert (paid == 0).mean() == pytest.approx((real["income"] == 0).mean(), abs=0.02)
    assert paid.filter(paid > 0).min() > real["income"].filter(real["income"] > 0).min()


def test_people_whom_chance_would_not_match_are_never_copied(method):
    rng = np.random.default_rng(0)
    # With k = 2 the trees learn people, and would copy many of them.
    real = pl.DataFrame(rng.integers(4, size=(400, 1)) * 3 + rng.integers(3, size=(400, 12)))
    assert len(real.join(synthetic(real, method="classic", k=2), on=real.columns, how="semi")) > 20
    assert real.join(synthetic(real, method=method, k=2), on=real.columns, how="semi").is_empty()


@pytest.mark.parametrize(
    ("rows", "columns", "rate"), [(1500, 3, 0.3), (1000, 4, 0.35), (800, 5, 0.4)]
)
def test_unique_people_are_matched_as_often_as_unseen_ones(method, rows, columns, rate):
    members, others = [], []
    for seed in range(48):
        rng = np.random.default_rng(seed)
        real, unseen = (
            pl.DataFrame(rng.geometric(rate, (n, columns)).clip(1, 10)) for n in (rows, 5 * rows)
        )
        fitted = {"avatar": Avatar, "trees": Trees}[method](20).fit(load(real).table, rng)
        made = set(map(tuple, fitted.sample(rows, rng).table.values.T.tolist()))
        seen = set(real.rows())
        members += [row in made for row in real.filter(real.is_unique()).rows()]
        others += [row in made for row in unseen.rows() if row not in seen]
    assert np.mean(others) > 0.1
    assert np.mean(members) == pytest.approx(np.mean(others), abs=0.04)


@pytest.mark.parametrize("count", [3, 9])
def test_a_handful_of_outliers_leave_no_trace(method, count):
    real = people(400)
    planted = real.with_columns(real["income"].clone().scatter(range(count), 9e7))
    assert synthetic(planted, method=method)["income"].max() < real["income"].max()


def test_a_missing_code_shields_no_outlier(method):
    real = people(400)
    planted = real["income"].clone().scatter(range(30), 99_999_999).scatter(40, 5e6)
    made = synthetic(real.with_columns(planted), method=method)["income"]
    assert made.filter(made != 99_999_999).max() < real["income"].max()


@pytest.mark.parametrize("code", [999, -9])
def test_a_missing_code_is_not_averaged_with_measurements(method, code):
    real = people(400)
    planted = real.with_columns(real["weight"].clone().scatter(range(14), code))
    made = pl.concat([synthetic(planted, seed, method=method)["weight"] for seed in range(5)])
    assert 10 <= (made == code).sum() / 5 <= 18
    assert made.filter(made != code).is_between(real["weight"].min(), real["weight"].max()).all()


def test_one_persons_decimals_do_not_show(method):
    real = people(400)
    planted = real.with_columns(real["weight"].clone().scatter(7, 61.123456))
    made = synthetic(planted, method=method)["weight"].to_numpy()
    assert (made.round(1) == made).all()


@pytest.mark.parametrize("dtype", [pl.Int64, pl.Float64, pl.String])
def test_no_postcode_is_invented(method, dtype):
    rng = np.random.default_rng(0)
    codes = rng.choice(rng.integers(10_000, 99_999, 40), 600)
    real = people(600).with_columns(home_zip=pl.Series(codes).cast(dtype))
    made = synthetic(real, method=method)["home_zip"].cast(pl.String)
    families = {f"{str(code)[:length]}*" for code in codes for length in range(1, 5)}
    assert set(made) <= {*map(str, codes), *families, "(other)"}


def test_one_persons_time_of_day_does_not_show(method):
    days = np.datetime64("2020-01-01", "ms") + np.arange(400) * 86_400_000
    days[7] += 47_113_000
    made = synthetic(people(400).with_columns(seen=days), method=method)["seen"]
    assert (made == made.dt.truncate("1d")).all()
