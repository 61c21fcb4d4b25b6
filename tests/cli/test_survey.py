import json
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
from students import EXAMPLE, reports, true_answers

import sosie


def figures():
    return json.loads(Path("out.json").read_text())


def test_from_true_answers_to_estimates(run):
    truths = true_answers(4_000)
    truths.write_csv("true.csv")
    done = run("survey", "randomise", EXAMPLE, "true.csv", "-o", "reports.csv", "--seed", 3)
    assert "Left out 1 other column" in done.err and "simulations only" in done.err
    assert "year" not in pl.read_csv("reports.csv").columns
    options = ("--json", "out.json", "--liars", "5%", "--assume", "sleep=-1", "--seed", 0)
    done = run("survey", "estimate", EXAMPLE, "reports.csv", *options)
    found = figures()["questions"]
    claims = [found["cheated"]["shares"]["yes"], found["drinks"]["mean"], found["sleep"]["mean"]]
    means = truths.select("cheated", "drinks", pl.col("sleep") + 1).mean().row(0)
    assert all(abs(c["value"] - true) < 3 * c["se"] for c, true in zip(claims, means, strict=True))
    assert "up to 5% always say no" in done.out and "assumed, not measured" in done.out
    assert len(figures()["correlations"]) == 6


def test_without_a_seed_each_run_draws_afresh_and_keeps_the_kind_of_table():
    survey, truths = sosie.read_survey(EXAMPLE), true_answers(50)
    for table in (truths, truths.to_pandas(), truths.to_arrow()):
        one, other = (survey.randomise(table).table for _ in range(2))
        assert type(one) is type(table) and not one.equals(other)


def test_plan_and_regress(run):
    done = run(
        "survey", "plan", EXAMPLE, "--people", 500, "--precision", "3%", "--json", "out.json"
    )
    assert "many thousands" in done.out
    assert (figures()["people"], figures()["precision"]) == (500, 0.03)
    reports(1_000).write_csv("reports.csv")
    options = ("--formula", "drugs ~ C(year)", "--json", "out.json", "--report", "out.html")
    assert run("survey", "regress", EXAMPLE, "reports.csv", *options).code == 0
    assert list(figures()["coefficients"]) == ["intercept", "year[2]", "year[3]"]


@pytest.mark.parametrize(
    "words, cause",
    [
        (("plan", "--people", 0), "people"),
        (("plan", "--precision", 3), "precision"),
        (("plan", "--precision", "nan"), "precision"),
        (("estimate", "r.csv", "--liars", "some"), "--liars"),
        (("estimate", "r.csv", "--seed", -1), "seed"),
        (("estimate", "r.csv"), "ten answers"),
        (("estimate", "people.csv"), "no column 'cheated'"),
        (("randomise", "r.csv", "-o", "r.csv"), "also an input"),
    ],
)
def test_refusals(refused, words, cause):
    reports(9).write_csv("r.csv")
    assert cause in refused("survey", words[0], EXAMPLE, *words[1:])


def test_surveys_do_not_load_numba():
    script = "import sys, sosie; sosie.read_survey(sys.argv[1]).plan().to_html(); "
    script += "sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script, EXAMPLE]).returncode == 0


def test_published_surveys_reproduce(reference):
    def load(name):
        path = reference / "surveys" / name
        return sosie.read_survey(path.with_suffix(".toml")), path.with_suffix(".csv")

    survey, table = load("nigeria")
    fit = survey.regress(
        table, "contact ~ assets + married + age10 + age10_sq + education + female"
    )
    assert fit.findings.log_likelihood == pytest.approx(-1540.11785, abs=1e-4)
    assert fit.findings.coefficients["female"].value == pytest.approx(-0.554388, abs=1e-4)
    survey, table = load("horvitz")
    copied = survey.estimate(table).findings.questions["copied"]
    assert copied.shares["yes"].value == pytest.approx(0.8406103, abs=1e-6)
