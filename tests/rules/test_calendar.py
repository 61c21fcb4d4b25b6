"""Synthetic dates keep to the calendar, and the parts of a cell fit together."""

from datetime import date, datetime, timedelta

import numpy as np
import polars as pl
import pytest

import sosie

ROWS = 400


def synthetic(table, **options):
    return sosie.synthesize(table, seed=0, audit=False, **options).table


def texts(table, **options):
    return [rule.text for rule in sosie.inspect(table, **options).rules]


def days(seed, span=900):
    offsets = np.random.default_rng(seed).integers(span, size=ROWS)
    return pl.Series([date(2021, 1, 4) + timedelta(int(offset)) for offset in offsets])


@pytest.fixture(scope="module")
def office():
    """Monday to Friday but for Wednesday, with a break at noon. One visit is on a Sunday night."""
    rng = np.random.default_rng(0)
    slots = zip(
        7 * rng.integers(120, size=ROWS) + rng.choice([0, 1, 3, 4], ROWS),
        60 * rng.choice([8, 9, 10, 11, 14, 15, 16], ROWS) + rng.integers(60, size=ROWS),
        strict=True,
    )
    start = [datetime(2021, 1, 4) + timedelta(int(d), minutes=int(m)) for d, m in slots]
    start[0] = datetime(2022, 1, 2, 23, 5)
    end = [moment + timedelta(minutes=int(rng.integers(10, 50))) for moment in start]
    return pl.DataFrame({"start": start, "end": end, "paid": days(1).dt.month_start()})


def test_days_and_hours_that_never_occur_stay_empty(office):
    made = synthetic(office)
    weekdays = made["start"].dt.weekday()
    assert set(weekdays) == {1, 2, 4, 5}
    assert weekdays.value_counts()["count"].min() > ROWS / 6
    assert set(made["start"].dt.hour()) == {8, 9, 10, 11, 14, 15, 16}
    assert (made["end"] - made["start"]).dt.total_minutes().is_between(1, 60).all()
    assert set(made["paid"].dt.day()) == {1}


@pytest.mark.parametrize(("rules", "weekdays"), [([], 7), (["calendar of start"], 4)])
def test_the_schema_decides_on_the_calendar(office, rules, weekdays):
    made = synthetic(office.drop("end"), schema={"rules": rules})
    assert made["start"].dt.weekday().n_unique() == weekdays


@pytest.mark.parametrize("rules", [[], ["calendar of start"]])
def test_no_unlisted_bound_makes_rows_repeat(office, rules):
    assert synthetic(office, schema={"rules": rules}).n_unique() == ROWS


def test_chance_closes_no_day():
    table = pl.DataFrame({str(seed): days(seed, 20 * 2**seed) for seed in range(8)})
    for rows in (25, 60, ROWS):
        assert not any("calendar" in text for text in texts(table.head(rows)))


@pytest.mark.parametrize("spellings", [("%-d", "%-m"), ("%d", "%m"), ("%-d", "%B")])
def test_a_date_in_three_columns_is_valid(spellings):
    parts = zip(("Tag", "Monat", "Jahr"), (*spellings, "%Y"), strict=True)
    table = pl.DataFrame({name: days(2).dt.strftime(spelling) for name, spelling in parts})
    assert "valid date of Jahr, Monat, Tag" in texts(table)
    made = synthetic(table, rows=1_500).select(pl.concat_str(pl.all(), separator=" ")).to_series()
    assert made.str.to_date(" ".join([*spellings, "%Y"]), strict=False).null_count() == 0


def test_parts_fit_together_even_without_rules():
    rng = np.random.default_rng(3)
    picks = [sorted(rng.choice(list("abcdefg"), 3, replace=False)) for _ in range(ROWS)]
    words = rng.choice(["", "", "", "", "", "<2", "no sabe"], ROWS)
    table = pl.DataFrame(
        {
            "picks": ["none" if n % 9 == 0 else ";".join(own) for n, own in enumerate(picks)],
            "dose": [word or f"{rng.uniform(2, 90):.1f} mg" for word in words],
            "age": rng.integers(20, 80, ROWS),
        }
    )
    assert not any("dose" in text or text.startswith("picks") for text in texts(table))
    made = synthetic(table, schema={"rules": []})
    assert made["picks"].str.contains("^(none|[a-g];[a-g];[a-g])$").sum() == ROWS
    assert made["dose"].str.contains(r"^(<2|no sabe|\d+\.\d mg)$").sum() == ROWS
    for word in ("<2", "no sabe"):
        assert (made["dose"] == word).mean() == pytest.approx(1 / 7, abs=0.06)
