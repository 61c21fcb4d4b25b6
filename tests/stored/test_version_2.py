"""A site of version 2, whose results carry noise, opens whole. Never make these files again.

It holds made-up staff, and its key, secret and token guard nothing else.
"""

import json
from pathlib import Path

import pytest

import sosie

STORED = Path(__file__).with_name("version_2")
REQUESTS = json.loads((STORED / "access.json").read_text())["requests"]
APPROVED = ("counts", "summary", "linear", "logistic", "survival")


@pytest.mark.parametrize("name", APPROVED)
def test_a_result_of_the_unreleased_second_method_is_neither_verified_nor_rerun(steward, name):
    with pytest.raises(sosie.WithheldError, match="method 2"):
        sosie.verify_result(STORED / name, STORED / "site" / "site.pub")
    with pytest.raises(sosie.WithheldError, match="method 2"):
        steward.rerun(STORED / name)


def test_the_site_keeps_its_log_and_its_requests(steward):
    steward.approve(REQUESTS["waiting"], "Checked")
    steward.check([STORED / name for name in APPROVED])
    statuses = [record.submission.status for record in steward.history()]
    assert statuses == ["approved", "withdrawn", *["approved"] * len(APPROVED)]


@pytest.mark.parametrize("method", [3, 5, 6])
def test_a_result_of_a_later_method_is_computed_again_exactly(copy_of, method):
    stored = copy_of(STORED.with_name(f"method_{method}"))
    steward = sosie.open_site(stored / "site")
    for result in (each.parent for each in stored.glob("*/result.json")):
        assert sosie.verify_result(result, stored / "site" / "site.pub")["method"] == method
        assert steward.rerun(result).exact
    assert steward.check()[-1]["action"] == "rerun"
