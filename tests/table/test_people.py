import numpy as np
import polars as pl
import pytest

import sosie
from sosie.release.alignment import audited_rows, labels_of_few, load_holdout
from sosie.table import ReadOptions, load
from sosie.table.columns.choices import Choices, read_choices
from sosie.table.source import load_every_row


def people(count, seed=0):
    rng = np.random.default_rng(seed)
    return pl.DataFrame(
        {
            "sexe": rng.choice(["F", "H"], count),
            "âge": rng.integers(18, 90, count),
            "taille": rng.normal(170, 9, count).round(1),
        }
    )


def visits(name, keys, rows):
    """One row for each entry of `rows`, which is the place of its person in `keys`."""
    table = people(len(keys)).with_columns(pl.Series(name, keys))[rows]
    return table.with_columns(pouls=np.random.default_rng(1).normal(70, 9, len(rows)).round(1))


CODES = {
    "patient_id": np.arange(100),
    "Probandennummer": np.arange(100) * 37,
    "n° dossier": [f"D{n}" for n in range(100)],
    "x": np.arange(100) + 1,
    "y": [f"K-{n}" for n in range(100)],
    "z": [f"p{n}@example.org" for n in range(100)],
}


@pytest.mark.parametrize("each", [2, 25])
@pytest.mark.parametrize("name", CODES)
def test_repeated_visits_are_refused(name, each):
    with pytest.raises(sosie.InputError, match=f"'{name}'.*person = false"):
        load(visits(name, CODES[name], np.arange(100).repeat(each)))


SHARED = {
    "household_id": np.arange(600) // 3,
    "id_medecin": np.arange(600) % 150,
    "site": np.arange(600) % 40,
    "name": [f"Name {n % 400}" for n in range(600)],
    "phone": [f"01 23 45 6{n // 2:03}" for n in range(600)],
    "x": [f"K-{n % 150}" for n in range(600)],
}


@pytest.mark.parametrize("name", SHARED)
def test_people_who_share_a_value_stay_apart(name):
    table = people(600).with_columns(pl.Series(name, SHARED[name])).sort("sexe", "âge")
    assert load(table).table.rows == 600


@pytest.mark.parametrize(
    ("filler", "keys"),
    [(None, range(300)), (-1, range(300)), (9999, range(300)), ("unknown", range(300))],
)
def test_gaps_and_fillers_are_not_one_person(filler, keys):
    ids = [f"P{n}" if filler == "unknown" else n for n in keys] + [filler] * 100
    source = load(people(400).with_columns(pl.Series("patient_id", ids)))
    assert (source.table.rows, source.repeated) == (400, ())


@pytest.mark.parametrize(
    ("name", "are_alike", "repeated"),
    [("Sample id", False, False), ("Sample id", True, True), ("patient_id", False, True)],
)
def test_a_sample_number_that_strangers_share_by_chance_is_no_person(name, are_alike, repeated):
    rng = np.random.default_rng(0)
    numbers = rng.integers(1000, 2550, 500)
    whose = numbers if are_alike else np.arange(500)
    sex, age = rng.choice(["F", "M"], 2550)[whose], rng.integers(18, 90, 2550)[whose]
    table = pl.DataFrame({name: numbers, "sex": sex, "age": age, "crp": rng.random(500).round(3)})
    source = load_every_row(table, ReadOptions(), Choices())
    assert bool(source.repeated) == repeated and name in source.identifiers


def test_a_few_repeats_are_dropped_and_pairs_still_count_the_inputs_rows():
    rows = np.sort(np.r_[np.arange(200), np.arange(15)])
    release = sosie.synthesize(
        visits("id", np.arange(200), rows), method="avatar", seed=0, audit=False
    )
    assert len(release.table) == 200
    assert set(release.pairs) == set(np.unique(rows, return_index=True)[1])
    assert any("'id'" in note and "15 rows" in note for note in release.notes)


def test_a_schema_says_which_column_is_a_person():
    table = visits("id", np.arange(100), np.arange(100).repeat(3))
    choices = read_choices({"columns": {"id": {"person": False}}})
    assert load(table, choices=choices).table.rows == 300
    assert any(column.repeats for column in sosie.inspect(table).columns)


def test_breast_cancer_table(reference):
    source = load(reference / "wbcd.csv")
    assert (source.table.rows, source.repeated) == (630, ("Sample_code_number",))


def test_an_audit_sees_copies_of_later_rows_and_counts_duplicates_once():
    table = visits("id", np.arange(300), np.r_[np.arange(300), np.arange(15)])
    table = pl.concat([table, table[100:110]])
    clean = people(300, seed=5).with_columns(pouls=pl.lit(70.05))
    leaky = pl.concat([clean, table[300:].drop("id")])
    found = sosie.audit(table, leaky, pairs=np.arange(325), seed=0).privacy
    assert found.checks["copies"].found == 30  # 25 people, to tens


@pytest.mark.parametrize(("start", "rows"), [(290, 90), (300, 100), (0, 100)])
def test_the_holdout_loses_the_originals_people_unless_it_counts_its_own_rows(start, rows):
    original = load(people(300).with_columns(id=np.arange(300)))
    holdout = people(100, seed=1).with_columns(id=np.arange(100) + start)
    assert load_holdout(original, original.table.columns, holdout, ReadOptions())[0].rows == rows


@pytest.mark.parametrize(("ids", "shown"), [([5] * 12, True), (range(12), False)])
def test_an_audit_counts_the_people_behind_a_label(ids, shown):
    table = people(300).with_columns(
        id=np.r_[ids, 12:300], job=pl.Series(["pope"] * 12 + ["cook"] * 288)
    )
    original, _ = audited_rows(load_every_row(table, ReadOptions(), Choices()))
    assert labels_of_few(original, original.table) == ("job",) * shown
