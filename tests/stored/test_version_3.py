"""A site of version 3, which keeps a budget, opens whole. Never make these files again.

It holds made-up patients, and its key, secret and token guard nothing else.
"""

import json
from pathlib import Path

import pytest

import sosie

STORED = Path(__file__).with_name("version_3")
REQUESTS = json.loads((STORED / "access.json").read_text())["requests"]
APPROVED = ("counts", "summary", "linear", "logistic", "survival")


@pytest.mark.parametrize("name", APPROVED)
def test_a_result_verifies_and_gets_the_same_noise_again(steward, name):
    assert sosie.verify_result(STORED / name, STORED / "site" / "site.pub")["method"] == 4
    assert steward.rerun(STORED / name).exact


def test_the_site_keeps_its_accounts_and_goes_on_charging(steward):
    (before,) = steward.budget()
    assert before.left["pressure"] == pytest.approx(0.94495, abs=0.006)
    steward.approve(REQUESTS["waiting"])
    assert steward.budget()[0].left["died"] < before.left["died"]
    steward.check([STORED / name for name in APPROVED])
