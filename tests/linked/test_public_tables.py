"""Only a table that is about nobody is passed through. Keys of two names can be linked."""

from zipfile import ZipFile

import numpy as np
import polars as pl
import pytest
from hospital import dates
from polars import col as c

import sosie
from sosie.table import ReadOptions
from sosie.table.files.read import stored_texts

PEOPLE, VISITS = 120, 400
KEYS = {
    "from one": np.arange(1, PEOPLE + 1),
    "in a run": np.arange(5000, 5000 + PEOPLE),
    "scattered": np.random.default_rng(0).choice(10**6, PEOPLE, replace=False),
    "text": np.array([f"AB-{n:04}" for n in range(PEOPLE)]),
}
PUBLIC = {"tables": {"other": {"public": True}}}


def study(keys, **codes):
    rng = np.random.default_rng(1)
    patients = {"sex": rng.choice(["F", "M"], PEOPLE), "age": rng.integers(20, 90, PEOPLE)}
    visits = {
        "visit_id": 70_000 + np.arange(VISITS),
        "patient_id": rng.choice(keys, VISITS),
        "seen": dates(rng.integers(18_000, 19_000, VISITS)),
    }
    visits |= {name: rng.choice(values, VISITS) for name, values in codes.items()}
    patients = pl.DataFrame({"patient_id": keys, **patients})
    return {"patients": patients, "visits": pl.DataFrame(visits)}


def refusal(tables, schema=PUBLIC):
    with pytest.raises(sosie.InputError) as caught:
        sosie.inspect(tables, schema=schema)
    assert "--" not in (caught.value.on_page or "")
    return str(caught.value)


@pytest.mark.parametrize("keys", KEYS.values(), ids=KEYS)
@pytest.mark.parametrize("name", ["Patient no", "who", "id"])
@pytest.mark.parametrize("rows", ["all", "some", "repeated"])
def test_a_table_that_holds_the_peoples_keys_is_not_public(keys, name, rows):
    rng = np.random.default_rng(2)
    held = {"all": keys, "some": keys[20:26], "repeated": rng.choice(keys, 300)}[rows]
    other = pl.DataFrame({name: held, "result": rng.normal(size=len(held))})
    assert f"public, but {name!r}" in refusal(study(keys) | {"other": other})


def test_nor_is_one_that_holds_the_keys_of_their_rows_or_has_a_list_for_a_front():
    tables = study(KEYS["from one"], drug_id=np.arange(1, 41))
    rng, drugs = np.random.default_rng(2), pl.select(drug_id=pl.int_range(1, 41))
    for key, name in (("visit_id", "visits"), ("patient_id", "patients")):
        other = drugs.with_columns(first=rng.choice(tables[name][key], 40))
        assert f"values of {key!r} in {name!r}" in refusal(tables | {"other": other})


@pytest.mark.parametrize(
    "columns",
    [
        {"name": ["Anna Weber", "John Smith", "Maria Silva", "Luca Rossi"]},
        {"surname": ["Okafor", "Tanaka", "Nowak", "Haddad"]},
        {"reach": [f"{name}@example.org" for name in "abcd"]},
        {"reach": [f"+44 20 7946 095{n}" for n in range(4)]},
        {"born": dates([100, 2000, 5000, 7000])},
        {"sex": ["F", "M", "M", "F"], "age": [31, 45, 52, 67]},
    ],
    ids=lambda columns: next(iter(columns)),
)
def test_nor_is_one_with_people_of_its_own(columns):
    other = pl.DataFrame({"room": ["a", "b", "c", "d"], **columns})
    assert f"public, but {next(iter(columns))!r}" in refusal(study(KEYS["text"]) | {"other": other})


def test_nor_is_the_list_in_which_the_people_are_looked_up_or_a_key_with_a_prefix():
    tables = study(KEYS["in a run"])
    listed = tables["patients"].select(id="patient_id", grade=c("age") % 3)
    schema = {"tables": {"patients": {"public": True}}}
    assert "key of the people" in refusal(tables | {"patients": listed}, schema)
    other = tables["visits"].select("seen", who="P-0" + c("patient_id").cast(str))
    assert "public, but 'who'" in refusal(tables | {"other": other})


def things(count, key):
    rng = np.random.default_rng(3)
    return pl.DataFrame(
        {
            key: np.arange(1, count + 1),
            "name": [f"thing {n}" for n in range(count)],
            "floor": rng.integers(1, 5, count),
            "beds": rng.integers(8, 50, count),
            "dose": rng.choice([5, 10, 20, 50, 100, 500], count),
        }
    )


@pytest.mark.parametrize("keys", KEYS.values(), ids=KEYS)
@pytest.mark.parametrize(
    ("other", "column"),
    [
        (things(8, "id"), "ward"),
        (things(12, "ward_id").drop("name"), "unit"),
        (things(30, "id"), "other_id"),
        (things(PEOPLE, "drug_id"), "drug_id"),
        (things(500, "drug_id"), "drug_id"),
        (
            pl.DataFrame({"sex": ["F", "M"]})
            .join(pl.select(age=pl.int_range(0, 101)), how="cross")
            .with_columns(rate=c("age") / 999),
            "ward",
        ),
    ],
    ids=[
        "wards",
        "by its values",
        "by its table's name",
        "as many as people",
        "more",
        "life table",
    ],
)
def test_a_lookup_table_is_passed_through_even_with_ids_from_one(keys, other, column):
    tables = study(keys, **{column: np.arange(1, min(len(other), 20) + 1)})
    assert list(sosie.inspect(tables | {"other": other}, schema=PUBLIC).source.public) == ["other"]


def test_numbers_that_are_keys_by_chance_can_be_denied():
    tables = study(KEYS["from one"]) | {"other": things(PEOPLE, "rank")}
    assert "person = false for 'rank' and 'name'" in refusal(tables)
    schema = PUBLIC | {"columns": {name: {"person": False} for name in ("rank", "name")}}
    assert sosie.inspect(tables, schema=schema).source.public


def test_keys_beyond_chance_cannot_be_denied():
    tables = study(KEYS["scattered"]) | {"other": pl.DataFrame({"who": KEYS["scattered"][:9]})}
    assert "holds values" in refusal(tables, PUBLIC | {"columns": {"who": {"person": False}}})


def renamed(keys, name):
    tables = study(keys)
    return tables | {"visits": tables["visits"].rename({"patient_id": name})}


def both(*names):
    return {"columns": {name: {"person": True} for name in names}}


@pytest.mark.parametrize("keys", [KEYS["from one"], KEYS["text"]], ids=["numbers", "text"])
@pytest.mark.parametrize("name", ["Patient no", "who"])
def test_keys_of_different_names_are_linked_as_the_refusal_says(keys, name):
    tables = renamed(keys, name)
    said = refusal(tables, None)
    assert f"{name!r} in the first seems to be 'patient_id'" in said and "person = true" in said
    ways = [{"schema": both("patient_id", name)}]
    ways += [{"person": "patient_id"}, {"person": name}] * (name != "who")
    assert ("--person patient_id" in said) == (name != "who")
    for way in ways:
        out = sosie.synthesize(tables, audit=False, **way).table
        assert out["visits"].columns == [name, "seen"]
        assert out["visits"][name].str.starts_with("SYN-").all()
        assert set(out["visits"][name]) <= set(out["patients"]["patient_id"])


def test_the_peoples_id_is_not_the_id_of_their_visits():
    patients, visits = renamed(KEYS["from one"], "who").values()
    tables = {
        "patients": patients.rename({"patient_id": "id"}),
        "visits": visits.with_columns(visit_id=pl.int_range(1, VISITS + 1)).rename(
            {"visit_id": "id"}
        ),
    }
    notes = sosie.inspect(tables, schema=both("id", "who")).notes
    assert any("a row of 'patients', by 'who'" in note for note in notes)


def test_two_tables_of_rows_share_their_people_under_two_names():
    visits = study(KEYS["in a run"])["visits"].drop("visit_id")
    labs = visits.reverse().select(who="patient_id", value=pl.int_range(VISITS) % 17 / 3)
    schema = both("patient_id", "who")
    found = sosie.inspect({"visits": visits, "labs": labs}, schema=schema)
    assert found.source.table.rows == visits["patient_id"].n_unique()
    apart = {"visits": visits, "labs": labs.with_columns(who="P" + c("who").cast(str))}
    assert "no value in common" in refusal(apart, schema)


SPELT = KEYS | {"by site": np.array([f"{n % 4 + 1:02}-{n // 4 + 1:03}" for n in range(PEOPLE)])}


@pytest.mark.parametrize("keys", SPELT.values(), ids=SPELT)
@pytest.mark.parametrize(
    "spell",
    ["TR21-{}".format, "scan_{}_v2.dcm".format, "{} withdrew".format, lambda k: k.replace("-", "")],
    ids=["prefix", "file", "remark", "no dash"],
)
def test_keys_are_found_inside_other_text(keys, spell):
    other = pl.DataFrame({"about": [spell(str(key)) for key in keys[::4]], "grade": "high"})
    assert "public, but 'about'" in refusal(study(keys) | {"other": other})


@pytest.mark.parametrize("keys", SPELT.values(), ids=SPELT)
def test_a_column_for_each_person_is_found_and_not_quoted(keys):
    levels = {f"S_{key}": [0.5, 1.5, 2.5] for key in keys[::4]}
    tables = study(keys) | {"other": pl.DataFrame({"gene": ["a", "b", "c"], **levels})}
    said = refusal(tables)
    assert "its headings" in said and "S_" not in said
    schema = PUBLIC | {"columns": {next(iter(levels)): {"person": False}}}
    assert sosie.inspect(tables, schema=schema).source.public


def test_a_register_that_goes_on_past_the_people_is_not_public():
    other = pl.select(who=pl.int_range(5100, 5400), result=pl.int_range(300) % 2)
    assert "public, but 'who'" in refusal(study(KEYS["in a run"]) | {"other": other})


NAMES = [f"{a}{b}" for a in "abcdef" for b in "klmnopqrst"]


@pytest.mark.parametrize("keys", KEYS.values(), ids=KEYS)
@pytest.mark.parametrize(
    "columns",
    [
        {"item": NAMES, "density": np.arange(60) * 1.25 + 1},
        {"item": NAMES, "strength": [5, 10, 15, 20, 25, 50, 75, 100, 110, 120] * 6},
        {"item": NAMES, "branches": [*range(1, 57), 70, 85, 101, 119]},
        {"code": [f"{letter}{n:02}" for letter in "EIJ" for n in range(1, 100)]},
        {"date": dates(18_000 + np.arange(200)), "week": np.arange(200) // 7 + 1},
        {"item": NAMES, **{f"week_{n}": [0.5] * 60 for n in range(1, 13)}},
    ],
    ids=["decimals", "round", "skewed", "codes", "calendar", "numbered headings"],
)
def test_a_lists_measures_and_codes_are_no_keys(keys, columns):
    tables = study(keys) | {"other": pl.DataFrame(columns)}
    assert sosie.inspect(tables, schema=PUBLIC).source.public


@pytest.mark.parametrize(
    "columns",
    [{"who": np.arange(1, 190, 5)}, {"participant": np.arange(1, 31), "tube": NAMES[:30]}],
    ids=["partly", "the first few"],
)
def test_some_of_the_keys_from_one_are_enough(columns):
    other = pl.DataFrame(columns).with_columns(result=pl.int_range(pl.len()) % 2)
    said = refusal(study(KEYS["from one"]) | {"other": other})
    assert f"public, but {next(iter(columns))!r}" in said


@pytest.mark.parametrize("name", ["who", "subject"])
@pytest.mark.parametrize("rows", [VISITS, 80])
def test_tables_that_each_number_their_rows_are_not_linked_by_that(name, rows):
    patients, visits = renamed(KEYS["from one"], name).values()
    tables = {
        "cohort": patients.rename({"patient_id": "id"}),
        "visits": visits.head(rows).drop("visit_id").with_columns(id=pl.int_range(1, rows + 1)),
    }
    assert f"{name!r} in the second seems to be 'id'" in refusal(tables, None)
    notes = sosie.inspect(tables, schema=both("id", name)).notes
    assert any(f"a row of 'cohort', by {name!r}" in note for note in notes)


def test_two_tables_of_the_same_people_are_linked_by_their_id():
    cohort = study(KEYS["from one"])["patients"].rename({"patient_id": "id"})
    later = cohort.head(100).select("id", weight=55 + c("id") * 7 % 50)
    notes = sosie.inspect({"cohort": cohort, "later": later}).notes
    assert any("a row of 'cohort', by 'id'" in note for note in notes)


@pytest.mark.parametrize(("top", "schema"), [("patients", None), ("all", both("id", "patient_id"))])
def test_three_tables_with_an_id_each_hang_as_their_other_columns_say(top, schema):
    patients, visits = study(KEYS["from one"]).values()
    row = pl.int_range(700)
    tables = {
        top: patients.rename({"patient_id": "id"}),
        "visits": visits.drop("visit_id").with_columns(id=pl.int_range(1, VISITS + 1)),
        "labs": pl.select(id=row + 1, visit_id=row * 7 % VISITS + 1, value=row % 17 / 3),
    }
    said = " ".join(sosie.inspect(tables, schema=schema).notes)
    assert f"a row of {top!r}, by 'patient_id'" in said
    assert "a row of 'visits', by 'visit_id'" in said


def test_the_title_of_a_public_file_is_not_passed_through(tmp_path):
    tables = study(KEYS["text"], drug=["a", "b"])
    tables["other"] = tmp_path / "other.csv"
    table = "drug,dose\n" + "".join(f"d{n},{n}.5\n" for n in range(20)) + "asa,as needed\nASA,2\n"
    tables["other"].write_text(f"Prepared for Ann Secret\n\n{table}")
    sosie.synthesize(tables, schema=PUBLIC, audit=False).save(tmp_path / "out")
    assert (tmp_path / "out" / "other.csv").read_text() == table


def test_what_a_public_file_holds_beside_its_table_is_not_passed_through(tmp_path):
    import pandas as pd

    drugs = pd.DataFrame({"drug": [f"d{n}" for n in range(20)], "dose": np.arange(20) + 0.5})
    drugs.set_axis(KEYS["text"][:20]).to_parquet(tmp_path / "other.parquet")
    with pd.ExcelWriter(tmp_path / "book.xlsx", engine="xlsxwriter") as book:
        drugs.to_excel(book, index=False)
        pd.DataFrame({"who": KEYS["text"]}).to_excel(book, sheet_name="people", index=False)
        book.sheets["people"].hide()
    (tmp_path / "book.xlsx").rename(tmp_path / "other.XLSX")
    for name in ("other.parquet", "other.XLSX"):
        tables = study(KEYS["text"], drug=["a", "b"]) | {"other": tmp_path / name}
        sosie.synthesize(tables, schema=PUBLIC, audit=False).save(out := tmp_path / "out")
    assert pd.read_parquet(out / "other.parquet").equals(drugs)
    assert b"AB-0001" not in ZipFile(out / "other.XLSX").read("xl/sharedStrings.xml")


@pytest.mark.parametrize("suffix", [".parquet", ".xlsx", ".csv", None])
def test_a_public_table_keeps_its_spellings_and_its_stray_words(tmp_path, suffix):
    doses, forms = [*map(str, range(5, 295, 5)), "varies", "<5"], ["A", "a", "b"] * 20
    given = drugs = pl.DataFrame({"dose": doses, "form": forms, "price": np.arange(60) + 0.5})
    if suffix:
        write = {
            ".parquet": drugs.write_parquet,
            ".xlsx": drugs.write_excel,
            ".csv": drugs.write_csv,
        }
        write[suffix](given := tmp_path / f"other{suffix}")
    tables = study(KEYS["text"], drug=["a", "b"]) | {"other": given}
    release = sosie.synthesize(tables, schema=PUBLIC, audit=False)
    if suffix in (".parquet", ".xlsx"):
        given.unlink()  # What was checked is handed on, whatever becomes of the file.
    assert release.table["other"].equals(drugs)
    release.save(tmp_path / "out")
    (saved,) = (tmp_path / "out").glob("other.*")
    texts = stored_texts(saved, ReadOptions())
    assert (texts["dose"].to_list(), texts["form"].to_list()) == (doses, forms)


@pytest.mark.parametrize("step", [7, 10])
def test_keys_in_even_steps_are_found_among_other_numbers(step):
    rng, keys = np.random.default_rng(0), 500_000 + step * np.arange(PEOPLE)
    held = np.r_[rng.choice(keys, 40, replace=False), rng.integers(keys[0], keys[-1], 50)]
    other = pl.DataFrame({"ref": held, "result": rng.choice(["pos", "neg"], len(held))})
    assert "public, but 'ref'" in refusal(study(keys) | {"other": other})
