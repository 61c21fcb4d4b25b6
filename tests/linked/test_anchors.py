"""A row's times stay near those of its parent, of the row before, or its own, as real ones do."""

import numpy as np
import polars as pl
import pytest
from polars import col as c

import sosie
from sosie.synthesis.linked import anchors
from sosie.table import Column, Kind, Table
from sosie.table.linked.study import Level

HOUR, DAY = 3_600, 86_400


def moments(seconds):
    return pl.from_epoch(pl.Series(np.round(np.asarray(seconds) / 60) * 60).cast(pl.Int64))


def made(tables):
    return sosie.synthesize(tables, audit=False, seed=0).table


def journeys(count=250):
    """Each leg starts as the last one ends. The planner's clock is a few minutes off."""
    rng = np.random.default_rng(0)
    who = np.arange(count).repeat(rng.integers(2, 7, count))
    sets_off = 1.5e9 + rng.uniform(0, 3_000 * DAY, count)
    lengths = pl.DataFrame({"who": who, "s": 60 * rng.integers(200, 3_000, len(who))})
    arrives = sets_off[who] + lengths.select(c("s").cum_sum().over("who"))["s"].to_numpy()
    back = arrives[np.searchsorted(who, np.arange(count), "right") - 1]
    people = {
        "sex": rng.choice(["F", "M"], count),
        "sets_off": moments(sets_off + rng.normal(0, 300, count)),
    }
    people |= {"person_id": np.arange(count), "back": moments(back + rng.normal(0, 600, count))}
    legs = {
        "person_id": who,
        "out": moments(arrives - lengths["s"].to_numpy()),
        "in": moments(arrives),
    }
    return {"people": pl.DataFrame(people), "legs": pl.DataFrame(legs)}


def test_legs_follow_each_other_and_fill_a_journey_that_they_overstep_slightly():
    people, legs = made(journeys()).values()
    legs = legs.join(people, on="person_id", maintain_order="left")
    assert legs.select((c("out") == c("in").shift().over("person_id")).mean()).item() > 0.97
    early, late = (
        c("sets_off") - c("out").min().over("person_id"),
        c("in").max().over("person_id") - c("back"),
    )
    for apart in (early, late):
        seconds = legs.select(apart.dt.total_seconds()).to_series()
        assert (seconds.abs() < HOUR).mean() > 0.95
        assert 0.25 < (seconds > 0).mean() < 0.75


def test_a_last_call_is_on_the_day_of_leaving_as_often_as_it_really_is():
    rng, who = np.random.default_rng(0), np.arange(300).repeat(3)
    called = (
        1.5e9
        + rng.uniform(0, 900 * DAY, 300)[who]
        + rng.uniform(5 * DAY, 60 * DAY, (300, 3)).cumsum(axis=1).ravel()
    )
    left = called[2::3] // DAY + np.where(rng.random(300) < 0.4, 0, rng.integers(1, 400, 300))
    clients = {
        "client_id": np.arange(300),
        "sex": rng.choice(["F", "M"], 300),
        "left": pl.Series(left).cast(int).cast(pl.Date),
    }
    real = {
        "clients": pl.DataFrame(clients),
        "calls": pl.DataFrame({"client_id": who, "at": moments(called // 60 * 60)}),
    }
    clients, calls = made(real).values()
    last = calls.group_by("client_id").agg(c("at").max().dt.date()).join(clients, on="client_id")
    assert (last["at"] <= last["left"]).all()
    assert (last["at"] == last["left"]).mean() == pytest.approx(0.4, abs=0.12)


def test_people_return_to_the_place_that_they_came_from():
    rng, who = np.random.default_rng(0), np.arange(300).repeat(8)
    homes = np.array([rng.permutation(15)[:2] for _ in range(300)])
    place = homes[who, (rng.random(2_400) < 0.4).cumsum() % 2]
    real = pl.DataFrame(
        {"person_id": who, "year": np.tile(np.arange(8), 300), "town": [f"t{p}" for p in place]}
    )
    assert made(real).group_by("person_id").agg(c("town").n_unique())["town"].mean() < 2.2


@pytest.mark.parametrize(("followers", "used"), [(0, 1), (8, 1), (60, 2)])
def test_an_anchor_needs_enough_people_however_many_rows_they_have(followers, used):
    rng, who = np.random.default_rng(0), np.arange(200).repeat(30)
    above, own = rng.integers(0, 50_000, 200)[who], rng.integers(0, 300, 6_000)
    values = np.where(who < followers, above + rng.integers(0, 3, 6_000), own)[None] * 1.0
    column = Column("t", Kind.WHOLE, step=1)
    real = anchors.RowStates.of(
        above[None] * 1.0, values, values, Level("", Table((column,), values), 0, who)
    )
    found, chosen = anchors.choose(
        [anchors.on_grid("above", 0, column)], real, 0, values[0], 1, who, 20
    )
    assert len(found) == used
    assert np.mean(chosen == (who < followers) * (used - 1)) > 0.97


def test_a_total_never_falls_and_a_test_of_under_k_people_is_kept():
    rng, who = np.random.default_rng(0), np.arange(200).repeat(6)
    total = rng.integers(0, 40, (200, 6)).cumsum(axis=1).clip(max=100).ravel()
    rare = pl.Series(np.where(who < 17, rng.normal(50, 9, 1_200).round(1), np.nan)).fill_nan(None)
    real = {"person_id": who, "year": np.tile(np.arange(6), 200), "dose": total, "rare": rare}
    out = made(pl.DataFrame(real))
    assert out.select(c("dose").diff().over("person_id").min()).item() == 0
    assert out["rare"].count() == pytest.approx(rare.count(), rel=0.5)


@pytest.mark.parametrize(("unit", "decimals"), [(DAY, 4), (DAY, 1), (HOUR, 1), (60, 0)])
def test_a_length_fits_the_two_times_of_its_row(unit, decimals):
    rng = np.random.default_rng(0)
    who = np.arange(250).repeat(rng.integers(1, 5, 250))
    came = 1.5e9 + 40 * DAY * np.arange(len(who)) % (3_000 * DAY) + rng.uniform(0, DAY, len(who))
    length = ((c("left") - c("came")).dt.total_seconds() / unit).round(decimals)
    stays = pl.DataFrame(
        {
            "patient_id": who + 1_000,
            "came": moments(came),
            "left": moments(came + rng.gamma(2, 2 * unit * (10 if unit < DAY else 1), len(who))),
        }
    )
    out = made(stays.with_columns(length=length))
    assert out.select(((c("length") - length).abs() <= 1.01 * 0.1**decimals).mean()).item() > 0.99
