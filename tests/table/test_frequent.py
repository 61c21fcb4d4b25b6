"""Single people with many rows, among rows that show no other repeats."""

import numpy as np
import polars as pl
import pytest
from made_up import people, synthetic

import sosie
from sosie.table import load

c = pl.col


def patients(rows, seed=0):
    rng = np.random.default_rng(seed)
    return people(rows, seed).with_columns(
        diagnosis=rng.choice(["asthma", "diabetes", "COPD"], rows),
        arm=rng.choice(["A", "B"], rows),
        month=rng.integers(1, 25, rows),
    )


def with_one_person(table, rows, varying, **values):
    own = table.head(1).with_columns(**{name: pl.lit(value) for name, value in values.items()})
    own = own[[0] * rows].with_columns(table.tail(rows).select(varying))
    if "month" in varying:
        own = own.with_columns(month=pl.int_range(1, rows + 1))
    return pl.concat([table, own], how="vertical_relaxed").sample(fraction=1, shuffle=True, seed=0)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("steady", "varying"),
    [
        (["sex", "arm"], ["month", "pressure"]),
        (["job", "arm"], ["weight", "pressure"]),
        (["sex", "age", "job"], ["arm", "smoker", "pressure"]),
    ],
)
def test_a_rare_label_whose_rows_agree_in_all_else_is_one_person(steady, varying, seed):
    table = patients(2000, seed).select("diagnosis", *steady, *varying)
    assert load(with_one_person(table, 24, varying, diagnosis="Fabry")).table.rows == 2001


@pytest.mark.parametrize("rows", [12, 60, 400, 900])
def test_one_persons_values_do_not_show_however_many_rows_have_them(rows):
    table = patients(2000).drop("sex", "age", "month")
    values = {"diagnosis": "Fabry", "income": 43_217.0}
    table = with_one_person(table, rows, ["pressure", "smoker", "arm"], **values)
    assert synthetic(table).filter((c("diagnosis") == "Fabry") | (c("income") == 43_217)).is_empty()


@pytest.mark.parametrize(("holders", "rows"), [(2, 20), (3, 8)])
def test_a_label_of_a_few_people_with_many_rows_is_hidden(holders, rows):
    table = patients(2000).select("diagnosis", "sex", "age", "job", "arm", "pressure")
    own = table.head(holders)[np.arange(holders).repeat(rows)]
    own = own.with_columns(table["pressure"].tail(len(own)), diagnosis=pl.lit("Fabry"))
    assert "Fabry" not in synthetic(pl.concat([table, own]))["diagnosis"]


def test_the_few_people_behind_a_label_are_found_though_two_have_one_age():
    table = patients(2000).select("diagnosis", "sex", "age", "job", "arm", "pressure")
    three = [("M", 36, "driver", "A"), ("F", 38, "farmer", "B"), ("F", 36, "nurse", "B")]
    own = pl.DataFrame(three * 8, table.columns[1:5], orient="row")
    own = own.with_columns(table["pressure"].tail(24), diagnosis=pl.lit("Fabry"))
    assert load(pl.concat([table, own], how="diagonal_relaxed")).table.rows == 2003


def test_two_fine_values_show_one_person():
    balance = np.random.default_rng(0).lognormal(7, 1, 2000).round(2)
    table = patients(2000).select("income", "pressure", "arm", balance=balance)
    assert load(with_one_person(table, 30, ["pressure", "arm"])).table.rows == 2000


def test_the_note_names_a_way_out_that_works():
    table = with_one_person(patients(500), 24, ["pressure"], diagnosis="Fabry")
    note = next(n for n in sosie.synthesize(table, audit=False).notes if n.code == "people_repeat")
    assert "person = false" in note and "Fabry" not in note
    assert not any(character.isdigit() for character in note)
    for name in load(table).repeated:
        schema = {"columns": {name: {"person": False}}}
        assert len(sosie.synthesize(table, audit=False, schema=schema).table) == 524


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("dropped", [(), ("age",), ("age", "sex")])
def test_rare_labels_of_different_people_stay(seed, dropped):
    """Among 150 codes, each has its chapter, and a tenth occur in men alone."""
    rng = np.random.default_rng(seed)
    code = rng.integers(150, size=3000)
    table = patients(3000, seed).with_columns(
        diagnosis=np.array([f"code {n}" for n in range(150)])[code],
        chapter=np.array(list("ABCDEFGHIJ"))[code % 10],
        sex=pl.when(pl.Series(code < 15)).then(pl.lit("M")).otherwise("sex"),
    )
    assert load(table.drop(dropped)).table.rows == 3000


def test_answers_that_are_skipped_together_are_no_person():
    table = patients(2000).drop("age", "sex")
    skipped = pl.int_range(2000) < 40
    zeros = (pl.when(skipped).then(0).otherwise(n).alias(n) for n in ("income", "month", "weight"))
    assert load(table.with_columns(*zeros)).table.rows == 2000
