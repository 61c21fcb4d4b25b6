import numpy as np
import polars as pl
import pytest
from ruled import c

import sosie
from sosie import InputError
from sosie.rules import find_rules
from sosie.table import load


def follow_up(rows=600):
    rng = np.random.default_rng(0)
    recur, last = rng.random(rows) < 0.5, rng.integers(100, 5000, rows)
    return pl.DataFrame(
        {
            "age": rng.integers(30, 90, rows),
            "state": np.where(recur, "ill, or 'worse'", "well"),
            "rtime": np.where(recur, (last * rng.random(rows)).astype(int), last),
            "dtime": last,
            "dose": pl.Series(np.where(recur, rng.integers(1, 99, rows), np.nan), nan_to_null=True),
        }
    )


def made_with(real, *rules):
    schema = {"version": 1, "rules": list(rules)}
    return sosie.synthesize(real, schema=schema, seed=0, audit=False).table


def test_a_tie_is_found_with_its_condition_and_kept():
    real = follow_up()
    assert "rtime = dtime if state = 'well'" in [r.text for r in sosie.inspect(real, seed=0).rules]
    made = sosie.synthesize(real, seed=0, audit=False).table
    assert made.filter(c("state") == "well", c("rtime") != c("dtime")).is_empty()
    assert (made["state"] == "well").mean() == pytest.approx(0.5, abs=0.05)


def test_ties_without_a_condition_keep_their_share():
    real = follow_up().select(
        "age", "dtime", rtime=(c("rtime") - c("dtime")) * (c("age") % 2 * 2 - 1) + c("dtime")
    )
    assert "rtime often equals dtime" in [r.text for r in sosie.inspect(real, seed=0).rules]
    made = sosie.synthesize(real, seed=0, audit=False).table
    true, kept = ((table["rtime"] == table["dtime"]).mean() for table in (real, made))
    assert kept == pytest.approx(true, abs=0.05)


@pytest.mark.parametrize(
    ("condition", "rows"),
    [
        ("state = well", c("state") == "well"),
        ("state != 'ill, or ''worse'''", c("state") == "well"),
        ("dose is missing and age >= 60", c("dose").is_null() & (c("age") >= 60)),
        ('state == "well" and age < 40 or dose > 500', (c("state") == "well") & (c("age") < 40)),
    ],
)
def test_a_declared_condition_binds_its_rows_and_no_others(condition, rows):
    made = made_with(follow_up(), f"rtime = dtime if {condition}")
    assert (made.filter(rows)["rtime"] == made.filter(rows)["dtime"]).all()
    assert (made.filter(~rows)["rtime"] == made.filter(~rows)["dtime"]).mean() < 0.1


def test_a_column_may_have_a_formula_for_each_condition():
    real = follow_up().with_columns(
        y=pl.when(c("age") < 60).then(c("dtime") * 2).otherwise("rtime")
    )
    made = made_with(real, "y = 2 * dtime if age < 60", "y = rtime if age >= 60")
    assert made.filter(
        c("y") != pl.when(c("age") < 60).then(c("dtime") * 2).otherwise("rtime")
    ).is_empty()


def test_any_statement_can_be_a_rule():
    real = follow_up().with_columns(worked=(c("age") - 16) * (c("dtime") % 9) // 8)
    made = made_with(real, "worked <= age - 16", "dose is missing if state = 'well'")
    assert made.filter(c("worked") > c("age") - 16).is_empty()
    assert made.filter(state="well")["dose"].is_null().all()


def test_a_column_may_be_named_like_a_word_of_the_language():
    real = follow_up().select(**{"if": "age", "or": "dtime"}, y=c("age") + c("dtime"))
    (rule,) = find_rules(load(real).table, ("y = or + if",))
    assert not rule.broken(load(real).table.values).any()


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ("rtime = dtime if state = 'lost'", "none of them"),
        ("rtime = dtime if age > 200", "no real row"),
        ("rtime = dtime if age > 50", "break it"),
        ("rtime = dtime if age", "write"),
        ("rtime bounds dtime, with exceptions", "no exceptions"),
        ("age follows month(dtime)", "no dates"),
        ("at most one of age, state, dose", "two values"),
    ],
)
def test_a_wrong_condition_or_form_is_refused(rule, cause):
    with pytest.raises(InputError, match=cause):
        find_rules(load(follow_up()).table, (rule,))
