"""A site of version 2, whose results carry noise, opens whole. Never make these files again.

It holds made-up staff, and its key, secret and token guard nothing else.
"""

import json
from pathlib import Path

import pytest

import sosie
from sosie.site.service import open_site

STORED = Path(__file__).with_name("version_2")
REQUESTS = json.loads((STORED / "access.json").read_text())["requests"]
APPROVED = ("counts", "summary", "linear", "logistic", "survival")


@pytest.mark.parametrize("name", APPROVED)
def test_a_result_of_the_unreleased_second_method_verifies_but_is_not_rerun(steward, name):
    assert sosie.verify_result(STORED / name, STORED / "site" / "site.pub")["format"] == 2
    with pytest.raises(sosie.WithheldError, match="method 2"):
        steward.rerun(STORED / name)


def test_the_site_keeps_its_log_and_its_requests(steward):
    steward.approve(REQUESTS["waiting"], "Checked")
    steward.check([STORED / name for name in APPROVED])
    statuses = [record.submission.status for record in steward.history()]
    assert statuses == ["approved", "withdrawn", *["approved"] * len(APPROVED)]


def test_the_site_keeps_its_name(stored):
    named = json.loads((STORED / "counts" / "certificate.json").read_text())["institution"]
    assert open_site(stored / "site").folder.institution() == named != ""


def test_a_result_of_the_third_method_verifies_and_is_charged(copy_of):
    stored = copy_of(STORED.with_name("method_3"))
    assert sosie.verify_result(stored / "summary", stored / "site" / "site.pub")["method"] == 3
    steward = sosie.open_site(stored / "site")
    assert steward.budget()[0].earlier and steward.check([stored / "summary"])


@pytest.mark.parametrize("method", [3, 6])
def test_a_result_of_a_later_method_is_computed_again_exactly(copy_of, method):
    stored = copy_of(STORED.with_name(f"method_{method}"))
    steward = sosie.open_site(stored / "site")
    for result in (each.parent for each in stored.glob("*/result.json")):
        done = steward.rerun(result)
        assert done.exact and done.certificate["method"] == method
        assert done.certificate == sosie.verify_result(result, stored / "site" / "site.pub")
    assert steward.check()[-1]["action"] == "rerun"
