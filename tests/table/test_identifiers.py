import numpy as np
import polars as pl
import pytest

from sosie.table import ReadOptions, load
from sosie.table.columns.choices import Choices
from sosie.table.source import load_every_row

ROWS = 600


def draw(low, high, *, replace=True):
    return np.random.default_rng(0).choice(high - low, ROWS, replace=replace) + low


def pick(words):
    return np.random.default_rng(0).choice(words.split(","), ROWS)


def spelt(pattern, different=40):
    return [pattern.format(n) for n in draw(100, 100 + different)]


def left_out(name, values):
    table = pl.DataFrame({name: values, "other": ["a"] * ROWS})
    return [c.name for c in load_every_row(table, ReadOptions(), Choices()).schema.left_out]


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
    "Patientennummer": draw(0, 60),
    "N° du patient": draw(0, 60),
    "codice paziente": spelt("Z{}"),
    "achternaam": pick("Aalbers,Zwart,Oomen,Tromp"),
    "first names": pick("Léa,Hugo,Chloé,Ysé,Jules,Manon,Tanguy,Maëlys"),
    "surnames": pick("MÜLLER,SCHMIDT,OKAFOR,ROSSI,GARCÍA,NOWAK,DE VRIES"),
    "v1": spelt("+33 6 12 34 5 {}"),
    "v2": spelt("(415) 555-0{}"),
    "v3": spelt("DE89 3704 0044 0532 0{} 00"),
    "v4": spelt("{}-45-6789"),
    "v5": spelt("{} rue des Lilas"),
    "v6": spelt("Hauptstraße {}"),
    "v7": spelt("Calle Mayor, {}"),
    "v8": spelt("192.168.1.{}"),
    "v9": spelt("https://example.org/u/{}"),
    "v10": [
        f"Came back after {n} days, tired" if n % 15 == 0 else ["none", "", "RAS"][n % 3]
        for n in draw(0, 10**6)
    ],
    "v11": np.where(np.arange(ROWS) % 4, np.arange(ROWS) + 5000, 0),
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
    "code postal": draw(10_000, 96_000),
    "Wohnort": [f"Dorf {n}" for n in draw(0, 2000)],
    "w1": pick("Paris,Nancy,Florence,Saint-Martin,San José,Lyon,Porto,Leeds,Santa Maria"),
    "w2": pick("Type 2 diabetes mellitus without complications,Asthma,Low back pain"),
    "w3": spelt("Malignant neoplasm of the skin, type {}", 30),
    "w4": [f"AB{n % 90} {n % 9}XY" for n in draw(0, 10**4)],
    "job title": [f"Analyst {n}" for n in draw(0, 900)],
    "medication name": [f"Drug {n}" for n in draw(0, 300)],
    "subject": pick("art,maths,music,law,latin,greek,french,history,physics,biology,sport"),
    "resp": draw(10, 40),
    "NHS trust": [f"Trust {n}" for n in draw(0, 20)],
    "num_child": np.random.default_rng(0).poisson(4, ROWS),
    "number of patients": draw(0, 90),
    "born": [f"19{n % 90 + 10}-0{n % 9 + 1}-{n % 15 + 13}" for n in draw(0, 10**6)],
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


SHARED_LABELS = {
    "faiths": "Christian (Catholic),Christian (Protestant),Christian (Mormon),Christian (Other),"
    "Atheist,Muslim,Jewish,Hindu",
    "towns": "Nancy,Florence,Charlotte,Jackson,Sofia,Lyon,Porto,Leeds,Bonn,Gent,Turin",
    "brands": "Hugo Boss,Michael Kors,Louis Vuitton,Marc Jacobs,Nike,Adidas,Zara,Gucci",
    "schools": "George Washington High,Thomas Jefferson Elementary,John Adams Academy,"
    "James Madison High,Rosa Parks Elementary",
}
FULL_NAMES = (
    "Jessica Okafor,Tariq Smith,Ysé Martin,Peter Nowak,Oyin Bello,Wei Xu,Anna Oomen,Kofi Ata"
)
FIRST_NAMES = "Aisha,Ebony,Jill,Laurie,Tanisha,Emily,Anne,Kareem,Leroy,Brett,Todd,Sarah"


@pytest.mark.parametrize("kind", SHARED_LABELS)
def test_labels_that_many_people_share_are_no_names(kind):
    ages = np.random.default_rng(1).integers(18, 90, ROWS)
    assert load(pl.DataFrame({"x": pick(SHARED_LABELS[kind]), "age": ages})).identifiers == ()


@pytest.mark.parametrize(
    ("name", "stays"), [("school", True), ("school nurse", False), ("x", False)]
)
def test_full_names_are_left_out_unless_they_are_said_to_name_things(name, stays):
    assert (left_out(name, pick(FULL_NAMES)) == []) == stays


@pytest.mark.parametrize("shown_by", ["patient_id", "age", "nothing"])
def test_a_name_with_many_rows_but_one_person_is_left_out(shown_by):
    person = draw(0, 12)
    table = pl.DataFrame({"x": np.array(FIRST_NAMES.split(","))[person], "y": 1})
    if shown_by != "nothing":
        table = table.with_columns(pl.Series(shown_by, 20 + 3 * person))
    assert "x" in load_every_row(table, ReadOptions(), Choices()).identifiers


def test_names_that_many_people_share_are_left_out_under_a_heading_for_somebody():
    ages = np.random.default_rng(1).integers(18, 90, ROWS)
    table = pl.DataFrame({"seen by": pick(FIRST_NAMES), "age": ages})
    assert load(table).identifiers == ("seen by",)


@pytest.mark.parametrize(
    ("name", "is_time"),
    [("candidate", False), ("overtime", False), ("eventtimeutc", True), ("updated", True)],
)
def test_long_numbers_stay_only_under_a_heading_that_names_a_time(name, is_time):
    assert left_out(name, draw(16 * 10**8, 17 * 10**8)) == ([] if is_time else [name])
