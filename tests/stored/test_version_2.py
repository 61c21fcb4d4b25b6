"""A site of version 2, whose results carry noise, opens whole. Never make these files again.

It holds made-up staff, and its key, secret and token guard nothing else.
"""

import json
import shutil
from pathlib import Path

import pytest

import sosie

STORED = Path(__file__).with_name("version_2")
REQUESTS = json.loads((STORED / "access.json").read_text())["requests"]
APPROVED = ("counts", "summary", "linear", "logistic", "survival")


@pytest.fixture
def steward(tmp_path):
    folder = shutil.copytree(STORED / "site", tmp_path / "site")
    folder.chmod(0o700)
    return sosie.open_site(folder)


@pytest.mark.parametrize("name", APPROVED)
def test_a_result_of_the_unreleased_second_method_verifies_but_is_not_rerun(steward, name):
    certificate = sosie.verify_result(STORED / name, STORED / "site" / "site.pub")
    assert certificate["institution"] == "Example Institute"
    with pytest.raises(sosie.WithheldError, match="method 2"):
        steward.rerun(STORED / name)


def test_the_site_keeps_its_log_and_its_requests(steward):
    steward.approve(REQUESTS["waiting"], "Checked")
    steward.check([STORED / name for name in APPROVED])
    statuses = [record.submission.status for record in steward.history()]
    assert statuses == ["approved", "withdrawn", *["approved"] * len(APPROVED)]


def test_a_result_of_the_third_method_is_computed_again_exactly(tmp_path):
    stored = STORED.with_name("method_3")
    folder = shutil.copytree(stored / "site", tmp_path / "site")
    folder.chmod(0o700)
    assert sosie.verify_result(stored / "summary", folder / "site.pub")["method"] == 3
    assert sosie.open_site(folder).rerun(stored / "summary").exact
