"""Relations that are found by their shape: groups of columns, curves, bounds and ranges."""

import numpy as np
import polars as pl
import pytest
from ruled import c

import sosie


def kept(real, rule):
    """The synthetic table, once the rule is seen to be found, written and read back."""
    found = sosie.inspect(real, seed=0)
    texts = [each.text for each in found.rules]
    assert rule in texts
    again = sosie.inspect(real, schema={"version": 1, "rules": texts}, seed=0)
    assert [each.text for each in again.rules] == texts
    return sosie.synthesize(real, seed=0, audit=False).table


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def with_age(rng, columns):
    frame = pl.DataFrame(columns)
    return frame.with_columns(
        age=rng.integers(20, 80, frame.height), pay=rng.normal(50, 9, frame.height).round(2)
    )


@pytest.mark.parametrize("answers", [(0, 1), ("nein", "ja")])
def test_one_hot_columns_keep_one_tick_and_their_shares(rng, answers):
    choice = rng.permutation(np.repeat(range(5), [300, 110, 50, 25, 15]))
    real = with_age(rng, {n: np.take(answers, choice == i) for i, n in enumerate("abcde")})
    ticks = kept(real, "at most one of a, b, c, d, e").select(c(*"abcde") == answers[1])
    assert (ticks.sum_horizontal() == 1).all()
    assert ticks.sum().row(0) == pytest.approx([300, 110, 50, 25, 15], abs=8)


def test_ranks_are_given_once_each_and_keep_their_means(rng):
    ranks = (rng.normal(size=(500, 7)) + np.arange(7) / 3).argsort().argsort() + 1
    real = with_age(rng, dict(zip("abcdefg", ranks.T, strict=True)))
    made = kept(real, "a, b, c, d, e, f, g differ").select(*"abcdefg").to_numpy()
    assert (np.sort(made) == np.arange(1, 8)).all()
    assert made.mean(axis=0) == pytest.approx(ranks.mean(axis=0), abs=0.2)


def test_choices_differ_by_their_labels(rng):
    picks = np.array(list("uvwxyz"))[rng.random((500, 6)).argsort()[:, :2]]
    made = kept(
        with_age(rng, {"first": picks[:, 0], "second": picks[:, 1]}), "first, second differ"
    )
    assert made.filter(c("first") == c("second")).is_empty()


def test_parts_of_a_date_agree_with_it_in_any_language(rng):
    names = dict(enumerate(["lun", "mar", "mer", "jeu", "ven", "sam", "dim"], 1))
    parts = {
        "jour": c("visit").dt.weekday().replace_strict(names),
        "trimestre": "T" + c("visit").dt.quarter().cast(str),
        "semaine": c("visit").dt.week(),
        "an": c("visit").dt.year(),
    }
    real = with_age(rng, {"visit": pl.Series(rng.integers(18_000, 19_500, 600), dtype=pl.Date)})
    made = kept(real.with_columns(**parts), "jour follows weekday(visit)")
    for name, part in parts.items():
        assert made.filter(c(name) != part).is_empty(), name


def test_a_total_may_have_any_number_of_parts(rng):
    items = pl.DataFrame(rng.integers(4, size=(400, 70)), [f"q{i}" for i in range(70)])
    rule = "total = " + " + ".join(items.columns)
    texts = [
        r.text
        for r in sosie.inspect(items.with_columns(total=items.sum_horizontal()), seed=0).rules
    ]
    assert texts == [rule]


def test_a_logarithm_is_a_formula(rng):
    real = with_age(rng, {"wage": rng.lognormal(6, 0.5, 400).round()})
    made = kept(real.with_columns(y=c("wage").log().round(5)), "y = log(wage)")
    assert made.filter((c("y") - c("wage").log()).abs() > 1e-5).is_empty()


def test_a_curve_is_kept_without_running_through_real_people(rng):
    real = with_age(rng, {"score": rng.lognormal(6, 1, 600).round(1)})
    real = real.with_columns(y=(1000 / (1 + c("score") / 400) + c("score").rank() / -7).round(3))
    made = kept(real, "y falls with score")
    assert made.sort("score")["y"].is_sorted(descending=True)
    assert made.join(real, on=["score", "y"]).height <= 2


def test_a_numeric_code_is_looked_up(rng):
    codes, rates = rng.choice(9000, 25, replace=False), rng.random(25).round(3)
    who = rng.permutation(np.arange(750) % 25)
    made = kept(
        with_age(rng, {"code": codes[who], "zone": (rates * 4).astype(int)[who]}),
        "zone follows code",
    )
    assert set(made.select("code", "zone").rows()) <= set(
        zip(codes, (rates * 4).astype(int), strict=True)
    )


def test_a_linear_bound_is_kept(rng):
    real = with_age(rng, {"luck": rng.random(800)})
    real = real.with_columns(worked=((c("age") - 15) * c("luck")).floor()).drop("luck")
    assert kept(real, "age bounds worked").filter(c("worked") > c("age") - 15).is_empty()


def test_points_stay_near_their_town_however_small(rng):
    centres, town = rng.uniform(40, 50, (40, 2)), np.arange(640) % 40
    points = (centres[town] + rng.normal(0, 0.03, (640, 2))).round(4)
    real = with_age(
        rng, {"town": [f"town {t}" for t in town], "x": points[:, 0], "y": points[:, 1]}
    )
    made = kept(real, "range of x follows town")
    own = centres[made["town"].str.slice(5).cast(int)]
    assert np.abs(made.select("x", "y").to_numpy() - own).max() < 0.25


def test_inspect_groups_rules_and_leaves_out_those_that_others_imply(rng):
    real = with_age(rng, {n: rng.normal(50, 9, 600).round(1) for n in ("pension", "plan", "fund")})
    real = real.with_columns(
        pl.when(c("age") >= 65).then(c(n)) for n in ("pension", "plan", "fund")
    )
    rules = sosie.inspect(real, seed=0).summary().split("Rules:\n")[1]
    assert rules == "  age decides who has a value in pension, plan and fund."
    notes = sosie.synthesize(real, seed=0, audit=False).notes
    assert "restrict 'pension', 'plan', 'fund' and 'age'" in next(
        n for n in notes if n.code == "rules"
    )


def test_a_logarithm_is_found_with_few_levels_and_with_zeros(rng):
    pay = np.where(rng.random(400) < 0.6, 0, rng.choice([0.2, 0.5, 2, 5, 20], 400))
    real = with_age(rng, {"bonus": pay, "logged": np.log(np.where(pay > 0, pay, 1)).round(6)})
    made = kept(real, "logged = log(bonus)")
    assert set(made.select("bonus", "logged").rows()) == set(real.select("bonus", "logged").rows())


def test_a_long_ratio_is_computed_from_its_parts_and_not_they_from_it(rng):
    earned, perks = (rng.lognormal(9, 0.4, 400) / 100).round() * 100, rng.lognormal(7, 0.5, 400)
    ratio = [float(f"{value:.7g}") for value in perks.round(2) / earned]
    real = with_age(rng, {"ratio": ratio, "perks": perks.round(2), "earned": earned})
    assert (kept(real, "ratio = perks / earned")["earned"] % 100 == 0).all()


def test_a_tie_on_a_dozen_values_is_kept_with_its_condition(rng):
    planned, lost = rng.integers(70, 82, 700), rng.random(700) < 0.4
    months = np.where(lost, rng.integers(1, 70, 700), planned)
    real = with_age(rng, {"planned": planned, "months": months, "lost": lost * 1})
    made = sosie.synthesize(real, seed=0, audit=False).table.filter(c("lost") == 0)
    assert (made["months"] == made["planned"]).all()
