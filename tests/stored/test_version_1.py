"""What release 0.1.0 stored opens whole. Never make these files again.

The site holds made-up staff, and its key, secret and token guard nothing else.
"""

import json
import sqlite3
import tomllib
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import polars as pl
import pytest

import sosie
from sosie.site.service import open_site

STORED = Path(__file__).with_name("version_1")
ACCESS = json.loads((STORED / "access.json").read_text())
APPROVED = ("model", "counts", "summary")


def test_the_site_keeps_its_log_and_its_people(stored):
    steward, site = sosie.open_site(stored / "site"), open_site(stored / "site")
    log = steward.check([stored / name for name in APPROVED])
    assert [entry["action"] for entry in log].count("approve") == 3
    assert site.access.is_steward(ACCESS["secret"])
    asked = site.submissions.submissions(site.access.researcher(ACCESS["token"]))
    assert sorted(s.status for s in asked) == [*["approved"] * 3, "rejected", "waiting"]


@pytest.mark.parametrize("name", APPROVED)
def test_an_approved_result_is_fetched_verified_and_computed_again(stored, name):
    site = open_site(stored / "site")
    fetched = site.submissions.fetch(
        site.access.researcher(ACCESS["token"]), ACCESS["requests"][name]
    )
    assert fetched.result == (stored / name / "result.json").read_bytes()
    assert fetched.certificate == (stored / name / "certificate.json").read_bytes()
    sosie.verify_result(stored / name, stored / "site" / "site.pub")
    steward = sosie.open_site(stored / "site")
    steward.rerun(stored / name)
    assert steward.check()[-1]["action"] == "rerun"


def test_the_upgrade_keeps_an_older_sosie_from_opening_the_site(stored):
    sosie.open_site(stored / "site")
    with closing(sqlite3.connect(stored / "site" / "site.sqlite")) as database:
        assert database.execute("PRAGMA user_version").fetchone() == (3,)


def test_the_waiting_request_can_still_be_approved(stored):
    steward, site = sosie.open_site(stored / "site"), open_site(stored / "site")
    assert len(steward.queue()) == 1
    steward.approve(ACCESS["requests"]["waiting"], "Checked")
    researcher = site.access.researcher(ACCESS["token"])
    result = json.loads(site.submissions.fetch(researcher, ACCESS["requests"]["waiting"]).result)
    # The stored draft is exact. Its two counts now carry noise: four SDs of their sum.
    assert result["version"] == 2 and all(cell["noise"] for cell in result["cells"])
    total = sum(cell["people"] for cell in result["cells"])
    assert total == pytest.approx(420, abs=4 * 0.7 * 420**0.5)


def test_released_exact_results_stay_in_the_history(stored):
    steward = sosie.open_site(stored / "site")
    assert all(record.decided for record in steward.history("approved"))
    assert len(steward.history("approved")) == 3


def test_exact_results_are_charged_and_the_steward_is_told_that_they_are_not_covered(stored):
    steward = sosie.open_site(stored / "site")
    (statement,) = steward.budget()
    assert "pressure" in statement.exact and "does not cover them" in statement.warnings[0]
    assert all(0.5 < statement.left[name] < 1 for name in statement.exact)
    assert [entry["action"] for entry in steward.check()].count("charge") == 3


def test_two_stewards_at_once_charge_each_result_once(stored):
    stewards = [sosie.open_site(stored / "site") for _ in range(2)]
    with ThreadPoolExecutor(2) as threads:
        list(threads.map(lambda steward: steward.budget(), stewards))
    assert [entry["action"] for entry in stewards[0].check()].count("charge") == 3


def test_the_schema_keeps_every_choice(stored, clinic):
    again = sosie.inspect(clinic, schema=stored / "schema.toml").to_toml()
    assert tomllib.loads(again) == tomllib.loads((stored / "schema.toml").read_text())
    made = sosie.synthesize(clinic, schema=stored / "schema.toml", rows=50, audit=False).table
    assert made["patient_id"].str.starts_with("SYN-").all()


def test_the_answers_are_all_exported(stored):
    answers = sosie.export_survey(stored / "survey.toml", store=stored / "answers.sqlite")
    assert answers.sort(pl.all()).write_csv() == (stored / "answers.csv").read_text()
