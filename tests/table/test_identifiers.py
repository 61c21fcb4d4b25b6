import numpy as np
import polars as pl
import pytest

from sosie.table import load

ROWS = 600


def draw(low, high, *, replace=True):
    return np.random.default_rng(0).choice(high - low, ROWS, replace=replace) + low


def left_out(name, values):
    return [
        c.name for c in load(pl.DataFrame({name: values, "other": ["a"] * ROWS})).schema.left_out
    ]


PLANTED = {
    "counter": np.arange(ROWS),
    "packed": draw(10_000, 12_000, replace=False),
    "PatientID": draw(0, 150),
    "numéro de dossier": draw(10**6, 10**7),
    "téléphone": draw(6 * 10**8, 7 * 10**8),
    "account": draw(10**17, 10**18),
    "card": draw(4 * 10**15, 5 * 10**15),
    "who": [f"Person {n}" for n in draw(0, 10**6)],
    "remarks": [f"Seen on day {n}" if n % 3 == 0 else "none" for n in draw(0, 10**6)],
    "contact": [f"p{n}@example.org" for n in draw(0, 5)],
}
CLEAN = {
    "income": draw(10_000, 900_000, replace=False),
    "sorted income": np.sort(draw(10_000, 900_000, replace=False)),
    "mobile data": draw(0, 10**5),
    "created_at": draw(16 * 10**8, 17 * 10**8),
    "paid": draw(0, 10**6),
    "days": draw(0, 1200),
    "number of steps": draw(1000, 10**6),
    "site_id": draw(0, 15),
    "drug name": [f"Drug {n}" for n in draw(0, 20)],
    "town": [f"Town {n}" for n in draw(0, 200)],
    "lipid": draw(0, 10**6) / 1000,
}


@pytest.mark.parametrize("name", PLANTED)
def test_an_identifier_is_left_out(name):
    assert left_out(name, PLANTED[name]) == [name]


@pytest.mark.parametrize("name", CLEAN)
def test_a_description_stays(name):
    assert left_out(name, CLEAN[name]) == []


@pytest.mark.parametrize(
    ("file", "names"), [("actg175", ["pidnum"]), ("wbcd", ["Sample_code_number"]), ("adult", [])]
)
def test_reference_tables(reference, file, names):
    source = load(reference / f"{file}.csv")
    assert [column.name for column in source.schema.left_out] == names
    for column, values in zip(source.table.columns, source.table.values, strict=True):
        np.testing.assert_array_equal(column.snap(values), values)
