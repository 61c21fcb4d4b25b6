import re

import pytest

HEADLINES = {"pass": "passed the audit", "unclear": "cannot say", "fail": "Do not publish"}
CONTROLS = {
    "holdout": "is a holdout",
    "rehearsal": "from cross-validation",
    "none": "no control group",
}


@pytest.mark.parametrize("verdict", HEADLINES)
@pytest.mark.parametrize("control", CONTROLS)
def test_only_the_true_verdict_and_control_are_stated(audit_report, verdict, control):
    page = audit_report(verdict, control)
    assert [name for name, words in HEADLINES.items() if words in page] == [verdict]
    assert [name for name, words in CONTROLS.items() if words in page] == [control]


def test_a_withheld_table_has_no_fingerprint(audit_report):
    assert "was withheld" in audit_report("fail", sha256=None)
    assert "was withheld" not in audit_report("fail")


def test_counts_are_rounded(audit_report):
    page = audit_report()
    assert not re.search(r"\b1,?003\b", page)
    for cell in ("about 1,000", ">fewer than ten<", ">about 120<"):
        assert cell in page


def test_tuning_recommends_a_k_or_says_there_is_none(tuning_report):
    assert "Use k = 10" in tuning_report()
    assert "No k can be recommended" in tuning_report(ks=(3,), scored=False, best=None)
