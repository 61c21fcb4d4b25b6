"""The commands on repeated rows and linked tables."""

import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from hospital import DRUGS, hospital, visits
from polars import col as c
from threadpoolctl import threadpool_limits

FILES = ("patients.csv", "stays.csv", "prescriptions.csv")
QUICK = ("--no-audit", "--seed", 0)


@pytest.fixture
def tables(run):
    found = hospital(120)
    for name, table in found.items():
        table.write_csv(f"{name}.csv")
    return found


def test_files_in_any_order_go_to_a_folder_that_can_be_audited(run, tables):
    done = run("synthesize", *FILES[::-1], "-o", "out", *QUICK, "--codebook", "book.html")
    assert (done.code, done.out.split(" (")[0]) == (0, "Made 120 synthetic people")
    assert "'admitted' to 'discharged', never before 'entered', never after 'died'" in done.err
    assert sorted(path.name for path in Path("out").iterdir()) == sorted(FILES)
    assert "stays: nights" in Path("book.html").read_text("utf-8")
    Path("real").mkdir()
    for name in FILES:
        Path(name).rename(Path("real", name))
    assert run("audit", "real", "out", "--json", "audit.json", "--seed", 0).code == 0
    assert json.loads(Path("audit.json").read_text("utf-8"))["verdict"] == "unclear"


def test_the_sheets_of_a_workbook_are_tables(run, tables):
    import xlsxwriter

    with xlsxwriter.Workbook("study.xlsx") as book:
        for name in ("patients", "stays"):
            tables[name].write_excel(book, name)
    assert run("synthesize", "study.xlsx", "-o", "out", *QUICK).code == 0
    assert sorted(path.name for path in Path("out").iterdir()) == ["patients.xlsx", "stays.xlsx"]


def test_inspect_shows_the_layout_and_its_schema_is_taken_back(run, tables):
    done = run("inspect", *FILES, "-o", "schema.toml")
    assert all(said in done.out for said in ("key of the person", "the time", "end of follow-up"))
    assert run("synthesize", *FILES, "-o", "out", "--schema", "schema.toml", *QUICK).code == 0


def test_the_schema_corrects_the_link_the_time_and_the_end(run, tables):
    tables["stays"].rename({"patient_id": "who"}).write_csv("stays.csv")
    Path("schema.toml").write_text(
        '[tables.stays]\nparent = "patients"\nlink = "who"\nkey = "patient_id"\n'
        "[columns.died]\nend = false\n[columns.given]\ntime = false\n"
    )
    said = run("inspect", *FILES, "--schema", "schema.toml").err
    assert "a row of 'patients', by 'who'" in said
    assert "'died'" not in said
    assert "No column is a time" in said


@pytest.mark.parametrize(
    ("name", "change", "said"),
    [
        ("patients", lambda t: t.tail(-5), "In 'stays.csv', 'patient_id' is empty or not in"),
        (
            "patients",
            lambda t: t.vstack(t.head(1)),
            "In 'patients.csv', the key 'patient_id' is rep",
        ),
        (
            "patients",
            lambda t: t.vstack(t.head(60)),
            "In 'patients.csv', the key 'patient_id' is rep",
        ),
        ("stays", lambda t: t.drop("patient_id"), "'stays.csv' has no key in common with"),
    ],
)
def test_broken_links_are_refused(refused, tables, name, change, said):
    change(tables[name]).write_csv(f"{name}.csv")
    assert said in refused("synthesize", *FILES, "-o", "out")
    assert not Path("out").exists()


def test_a_table_passes_through_only_if_it_is_declared_and_about_nobody(run, refused, tables):
    DRUGS.write_csv("drugs.csv")
    words = ("synthesize", *FILES, "drugs.csv", "-o", "out", *QUICK)
    assert "public = true" in refused(*words)
    Path("schema.toml").write_text("[tables.drugs]\npublic = true\n[tables.stays]\npublic = true\n")
    assert "'stays.csv' public, but" in refused(*words, "--schema", "schema.toml")
    Path("schema.toml").write_text(
        "[tables.drugs]\npublic = true\n[tables.patients]\npublic = true\n"
    )
    assert "'patients.csv' public, but" in refused(*words, "--schema", "schema.toml")
    Path("schema.toml").write_text("[tables.drugs]\npublic = true\n")
    assert run(*words, "--schema", "schema.toml").code == 0
    assert Path("out/drugs.csv").read_bytes() == Path("drugs.csv").read_bytes()


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ((*FILES, "-o", "."), "also an input"),
        ((*FILES, "-o", "out.csv"), "written to a folder"),
        ((*FILES, "-o", "out", "--epsilon", 1), "takes one table"),
        ((*FILES, "-o", "out", "--scratch", "."), "made in memory"),
        (("stays.csv", "-o", "out.csv", "--method", "classic"), "one row per person"),
        (("stays.csv", "-o", "out.csv", "--pairs", "pairs.csv"), "Drop --pairs"),
        (("stays.csv", "-o", "out.csv", "--known", "sex", "--population", 9999), "Drop --known"),
    ],
)
def test_what_cannot_protect_histories_is_refused(refused, tables, words, said):
    assert said in refused("synthesize", *words)


@pytest.mark.parametrize("is_flat", [False, True])
def test_a_number_that_starts_anew_in_each_centre_is_refused(run, refused, is_flat):
    seen = visits(120).with_columns(number=c("patient_id").rank("dense"))
    seen = seen.with_columns(centre=c("number") % 3, patient_id=c("number") // 3).drop("number")
    (seen.unique(["centre", "patient_id"]) if is_flat else seen).write_csv("visits.csv")
    said = refused("synthesize", "visits.csv", "-o", "out.csv")
    assert "'patient_id' seems to start anew in each 'centre'" in said
    assert run("inspect", "visits.csv", "--person", "patient_id").code == 0
    seen.select("patient_id", "marker").write_csv("labs.csv")
    assert "start anew" in refused("synthesize", "visits.csv", "labs.csv", "-o", "out")


def test_people_who_move_between_centres_stay_one_person(run):
    visits(120).with_columns(centre=pl.int_range(pl.len()) % 3).write_csv("visits.csv")
    assert (
        "120 synthetic people" in run("synthesize", "visits.csv", "-o", "out.csv", "--no-audit").out
    )


def test_rows_without_a_key_and_too_many_cells_are_refused(refused, tables, monkeypatch):
    visits().with_columns(pl.when(c("day") > 5).then("patient_id")).write_csv("visits.csv")
    assert "'patient_id' is missing" in refused("synthesize", "visits.csv", "-o", "out.csv")
    monkeypatch.setattr("sosie.table.linked.source.MOST_CELLS", 1000)
    assert "up to 1,000 cells" in refused("synthesize", *FILES, "-o", "out")


@pytest.mark.parametrize(
    "study",
    [*(pytest.param(s, marks=pytest.mark.scorer) for s in ("pbc", "wages", "nafld")), "planted"],
)
def test_real_studies_score_within_their_limits(run, outside_tool, monkeypatch, study):
    def in_this_process(arguments, **_):
        assert run(*arguments).code == 0

    scorer = outside_tool("score_linked")
    monkeypatch.setattr(scorer, "subprocess", SimpleNamespace(run=in_this_process))
    known, synthesize = scorer.studies(), scorer.through_cli("", [])
    if study == "planted":
        assert scorer.planted(known["nafld"], synthesize, 0) == 0
        return
    with threadpool_limits(1):
        runs = [
            scorer.score(known[study], synthesize, seed)
            for seed in range(1 if study == "nafld" else 8)
        ]
    # In the two small studies the AUCs vary by .015, so one seed would often miss a limit.
    figures = {name: np.mean([run[name] for run in runs]) for name in runs[0]}
    assert {
        n: figures[n] for n, most in known[study].limits.items() if not figures[n] <= most
    } == {}
    assert figures["detect"] < 0.65


@pytest.mark.parametrize("key", ["patient_id", "code"])
def test_people_who_are_spread_under_another_unit_are_refused(run, refused, key):
    seen = visits(100).rename({"patient_id": key})
    seen = seen.with_columns(doctor_id=900 + pl.int_range(pl.len()) % 60)
    seen.write_csv("visits.csv")
    doctors = pl.select(doctor_id=pl.int_range(900, 960), rooms=pl.int_range(60) % 3)
    doctors.write_csv("doctors.csv")
    said = refused("synthesize", "visits.csv", "doctors.csv", "-o", "out")
    assert f"In 'visits.csv', {key!r} seems to be the person" in said
    Path("schema.toml").write_text("[tables.doctors]\npublic = true\n")
    done = run("inspect", "visits.csv", "doctors.csv", "--schema", "schema.toml")
    assert f"Rows with the same {key!r} are protected" in done.err


def test_two_tables_of_rows_are_not_protected_by_a_key_that_cuts_across_people(run, refused):
    seen = visits(100).with_columns(doctor_id=900 + pl.int_range(pl.len()) % 60)
    seen.drop("marker", "day").write_csv("visits.csv")
    seen.select("patient_id", c("doctor_id").reverse(), "marker").write_csv("labs.csv")
    assert "'patient_id' seems to be the person" in refused("inspect", "visits.csv", "labs.csv")
    assert run("inspect", "visits.csv", "labs.csv", "--person", "patient_id").code == 0


def test_members_numbered_within_their_household_are_different_people(run):
    line = pl.int_range(pl.len()).over("household_id") + 1
    members = visits(100).select("weight", household_id="patient_id").with_columns(person_id=line)
    members.with_columns(is_head=c("person_id") == 1).write_csv("members.csv")
    members.select("household_id").unique(maintain_order=True).with_columns(
        rooms=c("household_id") % 4
    ).write_csv("households.csv")
    for words in (("--person", "household_id", "-o", "out.csv"), ("households.csv", "-o", "out")):
        assert "Made 100 synthetic people" in run("synthesize", "members.csv", *words, *QUICK).out


def test_a_few_deaths_long_after_the_last_row_still_end_the_follow_up(run):
    seen = visits(150).select("patient_id", "weight", day=c("day") * 9 // 10)
    seen.write_csv("visits.csv")
    last = seen.group_by("patient_id", maintain_order=True).agg(c("day").max())
    died = pl.when(c("patient_id") % 10 == 0).then(c("day") + 400)
    last.select("patient_id", sex=c("patient_id") % 3, death_day=died).write_csv("patients.csv")
    assert "never after 'death_day'" in run("inspect", "patients.csv", "visits.csv").err


def test_people_who_all_answer_the_same_items_are_not_protected_by_item(refused):
    row = pl.int_range(1200)
    pl.select(subject_id=row // 30 + 1, item_id=row % 30, score=row % 7).write_csv("answers.csv")
    pl.select(item_id=pl.int_range(30), level=pl.int_range(30) % 3).write_csv("items.csv")
    assert "'subject_id' seems to be the person" in refused("inspect", "answers.csv", "items.csv")


@pytest.mark.parametrize("key", ["drug_id", "id", "code"])
def test_a_list_of_things_is_never_the_unit_though_no_column_names_a_person(run, refused, key):
    row = pl.int_range(900)
    pl.select(**{key: row % 60 + 100}, who=row * row % 211, dose=row % 7).write_csv("given.csv")
    pl.select(**{key: pl.int_range(100, 160)}, price=pl.int_range(60) % 9).write_csv("drugs.csv")
    assert (
        f"nothing shows that it stands for a person. If each person's rows all have one {key!r}"
        in refused("inspect", "given.csv", "drugs.csv")
    )
    assert run("inspect", "given.csv", "drugs.csv", "--person", key).code == 0


def test_a_key_of_any_name_is_the_unit_if_its_table_describes_people(run, refused):
    seen = visits(60).rename({"patient_id": "seqn"})
    seen.select("seqn", "day", "weight").write_csv("exams.csv")
    seen.select("seqn", "height").unique().write_csv("baseline.csv")
    assert "--person seqn" in refused("inspect", "baseline.csv", "exams.csv")
    seen.select("seqn", "sex").unique().write_csv("baseline.csv")
    assert run("inspect", "baseline.csv", "exams.csv").code == 0


def test_a_line_number_is_not_the_person_but_its_household_is(run, refused):
    row = pl.int_range(500)
    members = pl.select(household_id=row // 5 + 70, person_id=row % 5 + 1, age=row * row % 83)
    members.write_csv("members.csv")
    assert "the same 'household_id' are protected" in run("inspect", "members.csv").err
    members.rename({"household_id": "serial"}).write_csv("members.csv")
    said = refused("synthesize", "members.csv", "-o", "out.csv")
    assert "By 'person_id', the table has 5 people" in said
    assert "the group's key with --person" in said
