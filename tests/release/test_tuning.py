"""Which k is recommended."""

import pytest

from sosie.attacks.findings import Verdict
from sosie.fidelity.faults import Grade
from sosie.fidelity.usefulness import Usefulness
from sosie.options import Context
from sosie.release.tuning import LADDER, recommend
from sosie.report.tuning import TuningStep


@pytest.mark.parametrize(
    ("verdicts", "grades", "best"),
    [
        ("pass pass pass pass", "good good good good", 20),
        ("pass pass pass pass", "good good check check", 10),
        ("pass pass pass pass", "good check check good", 20),
        ("fail pass unclear pass", "good good good good", 40),
        ("pass pass fail pass", "good good good poor", 40),
        ("pass pass unclear unclear", "good good good good", 10),
        ("pass unclear unclear unclear", "good good good good", None),
    ],
)
def test_protection_is_lowered_only_for_a_gain(verdicts, grades, best):
    steps = [
        TuningStep(k, None, {Context.OPEN: Verdict(verdict)}, None, Usefulness(Grade(grade), (), 1))
        for k, verdict, grade in zip(LADDER, verdicts.split(), grades.split(), strict=False)
    ]
    assert recommend(steps, Context.OPEN) == best
