import json
from datetime import date
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from made_up import people

RISK = ("risk", "people.csv", "--seed", 0, "--json", "r.json")


def figures():
    return json.loads(Path("r.json").read_text())


@pytest.mark.parametrize("model", ["chain", "copula"])
def test_a_whole_population_is_counted(run, model):
    words = ("--known", "AGE, sex", "--population", 300, "--model", model, "--scores", "s.csv")
    assert run(*RISK, *words).code == 0
    sizes = people(300).select(pl.len().over("age", "sex")).to_series().to_numpy()
    scores = pl.read_csv("s.csv")
    assert np.array_equal(scores["uniqueness"], sizes == 1)
    assert np.allclose(scores["correctness"], 1 / sizes)
    tens = round((sizes == 1).sum() + 0.5, -1)
    ends = {"value": tens / 300, "low": (tens - 5) / 300, "high": (tens + 5) / 300}
    assert figures()["population_uniqueness"] == pytest.approx(ends)
    assert Path("s.csv").stat().st_mode & 0o077 == 0


def test_suggested_columns_give_figures_that_agree(run):
    done = run(*RISK, "--population", "1e3")
    found = figures()
    share = found["population_uniqueness"]["value"]
    assert found["known"] == ["age", "sex", "job"]
    assert all(text in done.err for text in ("'age', 'sex', 'job'", "random sample", "rough"))
    steps = [step["uniqueness"] for step in found["added"]]
    assert steps == sorted(steps)
    assert steps[-1] == share
    assert found["without"][0]["column"] == "age"
    five, ten = (change["uniqueness"] for change in found["coarsened"])
    assert found["without"][0]["uniqueness"] <= ten <= five < share
    half, given, twice = (size["value"] for size in found["by_population"])
    assert half > given == share > twice
    assert found["self_check"]["calibration"]


def test_a_person_gets_their_rows_scores_and_is_never_echoed(run):
    age, job = people(300).select("age", "job").row(7)
    words = (*RISK, "--population", "1,000", "--report", "r.html", "--scores", "s.csv")
    held = run(*words, "--person", f"age={age}, Job={job.upper()}")
    row = pl.read_csv("s.csv").row(7, named=True)
    if len(people(300).filter(age=age, job=job)) > 1 and row["correctness"] > 0.1:
        row = {"uniqueness": 0, "correctness": 0.5}  # The size of a small group is not told.
    assert figures()["person"] == pytest.approx(row, abs=1e-3)
    before = figures()["population_uniqueness"]
    absent = run(*words, "--person", "age=46,job=astronaut")
    assert figures()["person"]["uniqueness"] > 0.5
    assert (absent.err, figures()["population_uniqueness"]) == (held.err, before)
    assert f"people.csv</h1><time>{date.today()}" in Path("r.html").read_text()
    assert "astronaut" not in absent.out + Path("r.html").read_text() + Path("r.json").read_text()


def test_a_named_identifier_is_used_and_a_repeated_one_refused(run, refused):
    table = people(300).with_columns(patient_id=pl.format("P{}", pl.int_range(1000, 1300)))
    table.write_csv("people.csv")
    assert run(*RISK, "--known", "patient_id", "--population", 300).code == 0
    assert figures()["population_uniqueness"]["value"] == 1
    pl.concat([table, table.head(1)]).write_csv("people.csv")
    assert "'patient_id'" in refused(*RISK, "--population", 5000)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--population 299", "smaller than the sample"),
        ("--population many", "whole number"),
        ("--population 1e4 --known agee", "Did you mean 'age'"),
        ("--population 1e4 --known ,", "No known column"),
        ("--population 1e4 --person 46", "column=value"),
        ("--population 1e4 --person age=old", "plain number"),
        ("--population 1e4 --person age=46 --known age,sex", "'sex'"),
        ("--population 1e4 --scores people.csv", "also an input"),
    ],
)
def test_refusals(refused, words, cause):
    assert cause in refused(*RISK, *words.split())


def test_too_few_rows(refused):
    people(12).write_csv("people.csv")
    assert "too few" in refused(*RISK, "--population", 1000)


def test_synthesize_quotes_the_risk_of_the_real_rows(run, refused):
    words = ("synthesize", "people.csv", "-o", "out.csv", "--seed", 0, "--known", "age,sex")
    assert "Give both" in refused(*words)
    run(*words, "--population", 900, "--json", "r.json", "--report", "r.html")
    quoted = figures()["real_rows_risk"]
    assert "real rows would have risked" in Path("r.html").read_text()
    run(*RISK, "--known", "age,sex", "--population", 900)
    assert quoted.items() <= figures().items()
