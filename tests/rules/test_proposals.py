"""Columns that follow from a comparison, from two dates, or from constants of their group."""

import numpy as np
import polars as pl
import pytest
from made_up import synthetic
from ruled import c, completed_years

import sosie

START = np.datetime64("2019-03-01")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def texts(real):
    """The rules that are found, once they are seen to read back."""
    found = [rule.text for rule in sosie.inspect(real, seed=0).rules]
    assert {r.text for r in sosie.inspect(real, schema={"rules": found}, seed=0).rules} == {*found}
    return found


def linked(tables):
    return sosie.synthesize(tables, seed=0, audit=False).table


def members(rng, count):
    return pl.DataFrame({"member_id": 500 + np.arange(count), "age": rng.integers(20, 80, count)})


def readings(rng, count=160):
    """Three meters for each household, read twice."""
    who, meter = np.repeat(np.arange(count), 6), np.tile(np.arange(3), 2 * count)
    amount = rng.normal(np.array([900, 60, 15])[meter], np.array([150, 9, 3])[meter]).round(1)
    return pl.DataFrame(
        {
            "member_id": 500 + who,
            "read_on": START
            + rng.integers(300, size=count)[who]
            + 90 * (np.arange(len(who)) // 3 % 2),
            "meter": np.array(["power", "heat", "water"])[meter],
            "amount": amount,
        }
    )


def by_meter(*constants):
    return c("meter").replace_strict(dict(zip(["power", "heat", "water"], constants, strict=True)))


def test_a_flag_follows_a_comparison_with_the_rows_own_limits(rng):
    least = rng.integers(40, 60, 700)
    real = pl.DataFrame({"least": least, "most": least + rng.integers(15, 40, 700)})
    verdict = (c("hours") < c("least")) | (c("hours") >= c("most"))
    real = real.with_columns(hours=rng.normal(63, 16, 700).round()).with_columns(odd=verdict)
    assert any(text.startswith("odd follows hours") for text in texts(real))
    made = synthetic(real)
    assert made.filter(c("odd") != verdict).is_empty()
    assert made["odd"].mean() == pytest.approx(real["odd"].mean(), abs=0.06)


@pytest.mark.parametrize("seed", range(5))
def test_a_flag_follows_the_limits_of_its_kind_of_row_though_no_column_has_them(seed):
    rng = np.random.default_rng(seed)
    band = pl.when(c("amount") > by_meter(1000, 66, 17)).then(pl.lit("heavy"))
    real = readings(rng).with_columns(use=band.otherwise(pl.lit("usual")))
    made = synthetic(real)
    assert made.filter(c("use") != band.otherwise(pl.lit("usual"))).is_empty()
    assert (made["use"] == "heavy").mean() == pytest.approx(0.25, abs=0.07)


def test_each_kind_of_row_has_its_own_conversion_and_rounding(rng):
    exact = c("amount") * by_meter(3.6, 1.8, 264.17) + by_meter(0, 32, 0)
    shown = pl.when(c("meter") == "water").then(exact.round()).otherwise(exact.round(2))
    real = readings(rng).with_columns(converted=shown)
    assert "converted = 1.8 * amount + 32 if meter = 'heat'" in texts(real)
    made = synthetic(real)
    assert made.filter((c("converted") - exact).abs() > by_meter(0.006, 0.006, 1)).is_empty()
    assert (made.filter(meter="water")["converted"] % 1 == 0).all()


def test_each_group_has_its_own_term(rng):
    real = pl.DataFrame(
        {"signed": START + rng.integers(900, size=500), "plan": rng.choice(list("abc"), 500)}
    )
    due = c("signed") + pl.duration(days=c("plan").replace_strict({"a": 14, "b": 30, "c": 400}))
    made = synthetic(real.with_columns(due=due))
    assert made.filter(c("due") != due).is_empty()


DAYS = (c("called").dt.date() - c("joined")).dt.total_days()


@pytest.mark.parametrize(
    "count", [DAYS + (DAYS >= 0), DAYS, DAYS // 7], ids=["no 0", "days", "weeks"]
)
@pytest.mark.parametrize("is_linked", [False, True])
def test_a_count_of_days_fits_a_date_and_a_time(rng, count, is_linked):
    people = members(rng, 300).with_columns(joined=START + rng.integers(1500, size=300))
    rows = people[np.repeat(np.arange(300), 3 if is_linked else 1)]
    minutes = rng.integers(-20 * 1440, 90 * 1440, len(rows))
    called = rows["joined"].to_numpy() + minutes.astype("m8[m]").astype("m8[ms]")
    rows = rows.with_columns(called=called).with_columns(since=count)
    if is_linked:
        made = linked({"members": people, "calls": rows.drop("age", "joined")})
        made = made["calls"].join(made["members"], on="member_id")
    else:
        made = synthetic(rows)
    assert made.filter(c("since") != count).is_empty()
    assert (made["since"] < 0).mean() == pytest.approx(2 / 11, abs=0.08)


def test_an_exact_formula_wins_over_a_rough_one(rng):
    hired, service = START + rng.integers(700, size=600), rng.integers(20, 60, 600)
    real = pl.DataFrame({"hired": hired, "age": service, "notice": rng.integers(3, 30, 600)})
    real = real.with_columns(
        birth=c("hired").dt.offset_by("-" + c("age").cast(str) + "y"),
        began=pl.when(pl.int_range(600) % 5 > 0).then(c("hired") + pl.duration(days="notice")),
    ).with_columns(pl.when(c("began").is_not_null()).then("notice"))
    assert not any("." in text for text in texts(real))
    made = synthetic(real)
    assert made.filter((c("began") - c("hired")).dt.total_days() != c("notice")).is_empty()
    assert made.filter(completed_years(c("birth"), c("hired")) != c("age")).height <= 3


def test_a_day_that_some_share_with_a_time_costs_no_group_its_people(rng):
    """Whoever appealed was last heard of on that day; the others have a time."""
    filed, won = START + rng.integers(600, size=700), rng.random(700) < 0.4
    appealed, heard = ~won & (rng.random(700) < 0.3), filed + rng.integers(30, 200, 700)
    minutes = (rng.integers(480, 1000, 700) * ~appealed).astype("m8[m]").astype("m8[ms]")
    real = pl.DataFrame({"filed": filed, "won": won, "last_heard": heard + minutes})
    real = real.with_columns(appeal=pl.when(pl.Series(appealed)).then(pl.Series(heard)))
    made = synthetic(real)
    assert made["won"].mean() == pytest.approx(won.mean(), abs=0.05)
    assert made["appeal"].count() == pytest.approx(appealed.sum(), abs=25)
    assert made.filter(c("appeal") != c("last_heard").dt.date()).is_empty()


def test_a_code_stays_with_its_name_and_its_class(rng):
    """Many drugs are near the floor, and each person has several."""
    who = np.repeat(np.arange(220), rng.integers(2, 9, 220))
    drug = rng.choice(150, len(who), p=(weights := 1 / np.arange(3, 153)) / weights.sum())
    rows = {
        "member_id": 500 + who,
        "family": [f"family {d % 50 % 9}" for d in drug],
        "code": [f"{'ABCDEFGHJ'[d % 50 % 9]}{d % 50:02}X{d // 50}" for d in drug],
        "brand": [f"brand {d}" for d in drug],
        "substance": [f"substance {d % 50}" for d in drug],
    }
    real = pl.DataFrame(rows)
    made = linked({"members": members(rng, 220), "drugs": real})["drugs"]
    for one, other in (("code", "brand"), ("brand", "family"), ("substance", "family")):
        named = made.filter(*(c(name).is_in(real[name].implode()) for name in (one, other)))
        assert named.height > 300
        assert named.join(real, on=[one, other], how="anti").is_empty()


def test_one_persons_many_rows_make_no_entry_of_a_lookup(rng):
    """One person has most rows of a shift, at a rate of their own."""
    who = np.r_[np.repeat(np.arange(200), 2), np.zeros(300, int)]
    shift = np.r_[rng.integers(4, size=400), np.full(300, 3)]
    rate = np.where(np.arange(700) < 400, np.array([12.5, 14, 19, 23])[shift], 77.7)
    rows = pl.DataFrame(
        {"member_id": 500 + who, "shift": np.array(list("abcd"))[shift], "rate": rate}
    )
    tables = {"members": members(rng, 200), "shifts": rows}
    assert 77.7 not in linked(tables)["shifts"]["rate"]


def test_empty_and_constant_columns_give_no_notes_on_combinations(rng):
    who = np.repeat(np.arange(300), rng.choice([0, 2, 4], 300))
    loans = pl.DataFrame({"member_id": 500 + who, "pages": rng.integers(90, 900, len(who))})
    loans = loans.with_columns(branch=pl.lit("main"), fine=0, remark=pl.lit(None, pl.String))
    tables = {"members": members(rng, 300), "loans": loans}
    notes = sosie.synthesize(tables, seed=0, audit=False, schema={"rules": []}).notes
    assert "combination" not in [note.code for note in notes]


@pytest.mark.parametrize(("people", "least", "most"), [(4, 0, 0), (30, 12, 55)])
def test_the_slips_of_many_people_keep_their_share_and_do_not_undo_a_rule(rng, people, least, most):
    rows = readings(rng, 250).with_columns(fee=rng.integers(1, 500, 1500))
    slips = 37 * (np.arange(1500) % 6 == 0) * (np.arange(1500) < 6 * people)
    made = synthetic(rows.with_columns(total=(c("amount") + c("fee") + slips).round(1)))
    assert least <= made.filter((c("total") - c("amount") - c("fee")).abs() > 0.05).height <= most


def test_a_time_that_lies_close_to_a_day_keeps_its_hours(rng):
    sent = START + rng.integers(1500, size=500)
    minutes = 1440 * (rng.geometric(0.05, 500) - 1) + rng.integers(540, 720, 500)
    real = pl.DataFrame({"sent": sent, "read": sent + minutes.astype("m8[m]").astype("m8[ms]")})
    release = sosie.synthesize(real, seed=0, audit=False, schema={"rules": ["sent <= read"]})
    assert set(release.table["read"].dt.hour()) == {9, 10, 11}


def test_the_rules_of_two_tables_with_the_same_columns_read_back(rng):
    rows, later = (readings(rng).with_columns(tariff=by_meter(30, 12, 4)) for _ in range(2))
    later = later.with_columns(unit=by_meter("kWh", "MJ", "l")).select("unit", *rows.columns)
    tables = {"members": members(rng, 160), "home": rows, "office": later}
    assert {"tariff follows meter", "tariff follows unit"} <= {*texts(tables)}
