"""Rows without a time stay in the table, and the others stay in order."""

import numpy as np
import polars as pl
import pytest
from hospital import dates, hospital, visits
from polars import col as c

import sosie

NUMBER = pl.int_range(pl.len()).over("patient_id")


def made(table, **options):
    return sosie.synthesize(table, audit=False, **options)


def dated_visits(count=300):
    day = 18_000 + c("day") + c("patient_id") % 300
    return visits(count).select("patient_id", "weight", seen=day.cast(pl.Date))


def without(table, name, share, seed=0):
    is_kept = pl.Series(np.random.default_rng(seed).random(len(table)) >= share)
    return table.with_columns(pl.when(is_kept).then(c(name)))


def waits(table, name):
    dated = table.drop_nulls(name)
    return dated.select(c(name).to_physical().diff().over("patient_id"))[name].drop_nulls()


@pytest.mark.parametrize("has_number", [False, True])
@pytest.mark.parametrize("share", [0.03, 0.3, 0.7])
def test_dated_rows_stay_in_order_and_the_others_keep_their_share(share, has_number):
    real = without(dated_visits(), "seen", share)
    real = real.with_columns(visit=NUMBER + 1) if has_number else real
    out = made(real).table
    assert waits(out, "seen").min() >= 0
    assert waits(out, "seen").mean() == pytest.approx(waits(real, "seen").mean(), rel=0.25)
    assert out["seen"].is_null().mean() == pytest.approx(share, abs=0.02 + share / 6)
    assert len(out) == pytest.approx(len(real), rel=0.1)
    assert out["weight"].null_count() == 0
    assert not has_number or out.select((c("visit") == NUMBER + 1).all()).item()


@pytest.mark.parametrize("on_waves", [False, True])
def test_a_first_row_for_the_person_stays_first_and_undated(on_waves):
    real = dated_visits()
    if on_waves:
        real = real.with_columns(seen=(18_000 + 30 * NUMBER**2).cast(pl.Date))
    real = real.with_columns(instance=NUMBER + 1)
    own = real.select("patient_id", age=20 + c("patient_id") % 53).unique(maintain_order=True)
    real = pl.concat([own, real], how="diagonal").sort("patient_id", maintain_order=True)
    out = made(real).table
    assert waits(out, "seen").min() > 0
    assert waits(out, "seen").mean() == pytest.approx(waits(real, "seen").mean(), rel=0.15)
    as_real = [c("seen").is_null(), c("weight").is_null(), c("age").is_not_null()]
    assert out.select(pl.all_horizontal(rows == (NUMBER == 0) for rows in as_real).all()).item()
    assert out.select((c("instance").fill_null(0) == NUMBER).all()).item()
    if on_waves:
        assert set(out["seen"]) <= set(real["seen"])
        assert out.select((c("seen").filter(NUMBER == 1) == c("seen").min()).mean()).item() > 0.9


@pytest.mark.parametrize("name", ["admitted", "discharged"])
def test_stays_that_lack_one_end_keep_their_order_their_bounds_and_their_rows(name):
    real = hospital()
    real["stays"] = without(real["stays"].drop("nights"), name, 0.15)
    patients, stays, prescriptions = made(real).table.values()
    stays = stays.join(patients, on="patient_id", maintain_order="left")
    assert stays[name].is_null().mean() == pytest.approx(0.15, abs=0.07)
    overlap = c("admitted") < c("discharged").shift().over("patient_id")
    faults = overlap | (c("discharged") < c("admitted")) | (c("discharged") > c("died"))
    assert not stays.select(faults.any()).item()
    assert len(prescriptions) == pytest.approx(len(real["prescriptions"]), rel=0.25)


def test_the_missing_times_of_a_few_people_are_filled_in_and_a_few_times_do_not_show():
    real = dated_visits(100)
    is_few = c("patient_id") < 5000 + 7 * 8
    release = made(real.with_columns(pl.when(~is_few).then("seen")))
    assert release.table["seen"].null_count() == 0 and waits(release.table, "seen").min() >= 0
    assert [note.column for note in release.notes if note.code == "filled"] == ["seen"]
    schema = {"columns": {"seen": {"time": True}}}
    out = made(real.with_columns(pl.when(is_few).then("seen")), schema=schema).table
    assert out["seen"].is_null().all()


@pytest.mark.parametrize(
    ("seen", "reason"),
    [
        (c("seen").dt.strftime("on a %A"), "'visit_day' holds labels"),
        (pl.when(NUMBER == 1).then("seen"), "too few people have two different values of"),
        (pl.lit(dates([18_000])).first(), "no date varies within a person"),
    ],
)
def test_a_note_says_why_no_column_is_a_time(seen, reason):
    real = dated_visits(60).select("patient_id", "weight", visit_day=seen)
    assert any("No column is a time" in n and reason in n for n in sosie.inspect(real).notes)


@pytest.mark.parametrize(
    ("name", "is_time"), [("sentiment", False), ("sedated", False), ("obstime", True)]
)
def test_letters_inside_a_word_do_not_name_a_time(name, is_time):
    real = visits(100).select("patient_id", c("marker").alias(name))
    assert any("No column is a time" in note for note in sosie.inspect(real).notes) != is_time


def times_in(rows):
    return [line.split()[0] for line in str(sosie.inspect(rows)).splitlines() if "the time" in line]


def test_the_time_is_found_in_an_export_that_lists_the_latest_row_first():
    rows = visits(100).reverse().select("patient_id", "day", steps_per_day=c("weight") + NUMBER / 7)
    assert times_in(rows) == ["day"]


def test_a_word_that_merely_ends_in_date_or_time_names_no_time():
    rows = visits(100).select("patient_id", candidate=c("weight"), overtime=c("weight") ** 2)
    assert times_in(rows) == []
