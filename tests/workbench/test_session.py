"""What the workbench carries from one run to the next."""

import pytest
from made_up import people

from sosie.notes import Change
from sosie.workbench.messages import Outcome, Suggestion
from sosie.workbench.session import Session
from sosie.workbench.tasks import Workers


@pytest.fixture
def session(tmp_path):
    workers = Workers(tmp_path, 0)
    yield Session(tmp_path, workers)
    workers.close()


def test_advice_holds_only_in_the_runs_that_follow_from_it_and_never_with_epsilon(session):
    people(50).write_csv(file := session.uploads.place("real.csv"))
    table, drop = session.open([file]), {"role": "drop"}
    session.cancel(first := session.start(table, "synthesize", {}, {}, {"job": drop}))
    session.cancel(advised := session.again(first, Change("", columns={"income": drop})))
    assert advised.request.schema == {"columns": {"job": drop, "income": drop}}
    session.cancel(other := session.again(first, Change("", {"k": 10})))
    assert other.request.schema == {"columns": {"job": drop}}
    session.cancel(further := session.again(advised, Change("", {"k": 10})))
    assert further.request.schema == advised.request.schema
    private = session.start(table, "synthesize", {"epsilon": 1.0}, {}, {}, advised.advice)
    assert private.request.schema == {"columns": {"job": drop}}


def test_a_refusal_that_spent_epsilon_is_counted(session):
    people(100).rename({"smoker": "student"}).write_csv(file := session.uploads.place("real.csv"))
    table = session.open([file])
    (run := session.start(table, "synthesize", {"epsilon": 1.0}, {}, {})).task.ended.wait()
    assert run.failure and 0 < table.epsilon_spent < 1


def test_a_table_taken_for_narrower_recipients_is_withdrawn_if_it_fails_for_them(session, tmp_path):
    def ended(command, options, beside, **found):
        session.cancel(run := session.start(table, command, options, beside, {}))
        run.task.result = Outcome("", "", "", (), {}, {}, **found)
        return run

    people(50).write_csv(real := session.uploads.place("real.csv"))
    table, partner = session.open([real]), {"context": "partner"}
    (made := tmp_path / "made.csv").write_text("rows")
    first = ended("synthesize", {}, {}, tables=(made,))
    taken = session.follow(first, Suggestion("", "", Change("", partner), first.outcome))
    ended("audit", {}, {"synthetic": (made,)}, has_failed=True)
    assert first.failed_by and not taken.failed_by
    assert ended("audit", partner, {"synthetic": (made,)}, has_failed=True) is taken.failed_by


def test_a_failed_audit_withdraws_the_earlier_passes_of_that_table_alone(session):
    def audit(synthetic, verdict):
        (file := session.uploads.place("made.csv")).write_text(synthetic)
        session.cancel(run := session.start(table, "audit", {}, {"synthetic": (file,)}, {}))
        run.task.result = Outcome("", verdict, "", (), {}, {}, has_failed=verdict == "fail")
        return run

    people(50).write_csv(real := session.uploads.place("real.csv"))
    table = session.open([real])
    same, other, failed = audit("a", "pass"), audit("b", "pass"), audit("a", "fail")
    assert (same.failed_by, other.failed_by, failed.failed_by) == (failed, None, None)
