"""A site whose table has `90+`, kg and lb, with results of the third method. Never make it again.

It holds made-up patients, and its key, secret and token guard nothing else.
"""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import sosie

STORED = Path(__file__).with_name("limits")
APPROVED = ("counts", "summary", "linear", "logistic", "survival")


def test_old_certificates_rerun_to_their_own_results(steward):
    for name in APPROVED:
        assert sosie.verify_result(STORED / name, STORED / "site" / "site.pub")["method"] == 3
        assert steward.rerun(STORED / name).exact
    steward.check([STORED / name for name in APPROVED])


def test_a_waiting_request_that_a_limit_cannot_decide_is_flagged(steward, stored):
    with closing(sqlite3.connect(stored / "site" / "site.sqlite")) as database, database:
        database.execute("UPDATE requests SET request = replace(request, '80', '95')")
    assert "'90+', which does not tell" in steward.queue()[0].flags[0]


def test_a_new_result_on_the_old_table_counts_its_limits(steward):
    (entry,) = steward.queue()
    # Of the 231 people aged 80 or more, 115 are "90+".
    assert entry.result["cells"][0]["people"] == pytest.approx(231, abs=50)
    assert "'90+'" in entry.result["notes"][0]


def test_its_past_releases_are_charged_once(steward):
    (statement,) = steward.budget()
    assert all(0.5 < left < 1 for name, left in statement.left.items() if "(unit)" not in name)
    assert not statement.exact and "earlier kind of noise" in statement.warnings[0]
    assert steward.budget() == [statement]
    assert [entry["action"] for entry in steward.check()].count("charge") == len(APPROVED)
