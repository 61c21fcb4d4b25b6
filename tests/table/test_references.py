import numpy as np
import polars as pl
import pytest

from sosie.table import ReadOptions, load
from sosie.table.columns.choices import Choices
from sosie.table.linked.source import load_people

ROWS = 600
_rng, _row = np.random.default_rng(0), np.arange(ROWS)
KEYS = {
    "scattered": _rng.choice(np.arange(100_000, 999_999), ROWS, replace=False),
    "from 1": _row + 1,
    "from 1001": _row + 1001,
    "from 500001": _row + 500_001,
    "by site": 1000 * (1 + _row // 50) + _row % 50,
    "padded": np.array([f"{n:05}" for n in _row + 1]),
    "text": np.array([f"E-{n}" for n in _row]),
}
MEASURES = {
    "a": _rng.integers(18, 90, ROWS),
    "b": _rng.poisson(2, ROWS),
    "c": _rng.integers(1, 3, ROWS),
    "d": _rng.integers(1, 31, ROWS),
    "e": _rng.gamma(2, 60, ROWS).round(),
    "f": _rng.normal(300, 60, ROWS).round(),
    "g": _rng.integers(1990, 2021, ROWS),
    "h": _rng.lognormal(7, 2, ROWS).round(),
    "site_id": _rng.integers(1, 13, ROWS),
    "mother_age": _rng.integers(16, 45, ROWS),
}


def reasons(**columns):
    schema = load(pl.DataFrame(columns | {"age": MEASURES["a"]})).schema
    return {column.name: column.reason for column in schema.left_out}


def drawn(keys, different, rows=ROWS):
    rng = np.random.default_rng(1)
    return rng.choice(rng.choice(keys, different, replace=False), rows)


@pytest.mark.parametrize("different", [30, 250])
@pytest.mark.parametrize("kind", KEYS)
def test_values_drawn_from_a_key_are_left_out_under_any_name(kind, different):
    values = pl.Series(drawn(KEYS[kind], different)).scatter([3, 4], None)
    assert reasons(id=KEYS[kind], x=values)["x"] == "its values are those of 'id'"


@pytest.mark.parametrize("kind", ["scattered", "from 500001", "text"])
def test_so_are_the_numbers_of_two_managers(kind):
    assert "x" in reasons(id=KEYS[kind], x=drawn(KEYS[kind], 2))


def test_so_are_mothers_of_whom_most_are_not_in_the_table():
    others = np.random.default_rng(2).integers(100_000, 999_999, 30)
    mothers = np.r_[KEYS["scattered"][:10], others]
    assert "x" in reasons(id=KEYS["scattered"], x=drawn(mothers, 40))


@pytest.mark.parametrize("different", [5, 30, 400])
@pytest.mark.parametrize("kind", ["from 1", "from 1001"])
@pytest.mark.parametrize("name", ["mother", "duplicate_of", "approved_by", "assigned to"])
def test_under_a_heading_for_somebody_fewer_signs_are_enough(name, kind, different):
    assert name in reasons(id=KEYS[kind], **{name: drawn(KEYS[kind], different)})


def test_but_a_trait_under_such_a_heading_stays():
    traits = {"mother": MEASURES["d"], "father": MEASURES["a"] + 120, "spouse": MEASURES["c"]}
    answers = np.array([1, 2, 3, 99])[_row % 4]
    assert [*reasons(id=_row + 1, paid_by=answers, **traits)] == ["id"]


def test_the_zeros_of_a_key_give_a_reference_away():
    assert "x" in reasons(id=KEYS["padded"], x=drawn(KEYS["padded"], 4))


@pytest.mark.parametrize("cell", ["twin of {}", "#{}", "{} (acting)"])
@pytest.mark.parametrize("keys", [KEYS["scattered"], [f"P-{n:05}" for n in _row]])
def test_a_key_inside_a_text_is_found(cell, keys):
    assert "x" in reasons(id=keys, x=[cell.format(key) for key in drawn(keys, 4)])
    assert "x" not in reasons(id=keys, x=[cell.format(12345 + n % 4) for n in _row])


def test_the_first_row_numbers_are_told_from_a_count_by_their_name_alone():
    assert [*reasons(id=_row + 1, reports_to=MEASURES["d"], d=MEASURES["d"])] == [
        "id",
        "reports_to",
    ]


@pytest.mark.parametrize("kind", KEYS)
def test_a_measure_within_the_range_of_a_key_stays(kind):
    assert [*reasons(id=KEYS[kind], **MEASURES)] == ["id"]


@pytest.mark.parametrize("kind", ["scattered", "from 1001", "text"])
def test_a_reference_to_another_table_is_left_out(kind):
    keys, rng = KEYS[kind], np.random.default_rng(3)
    visit = rng.choice(np.arange(10**6, 10**7), 3 * ROWS, replace=False)
    people = {"patient_id": keys, "age": MEASURES["a"], "x": drawn(visit, 30)}
    visits = {"patient_id": np.repeat(keys, 3), "visit_id": visit, "y": drawn(keys, 30, 3 * ROWS)}
    visits["pulse"] = rng.integers(50, 110, 3 * ROWS)
    tables = {"people": pl.DataFrame(people), "visits": pl.DataFrame(visits)}
    members = load_people(tables, ReadOptions(), Choices()).members
    assert [member.source.table.names for member in members] == [("age",), ("pulse",)]
