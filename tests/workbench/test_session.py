"""What the workbench carries from one run to the next."""

import pytest
from made_up import people

from sosie.notes import Change
from sosie.workbench.session import Session
from sosie.workbench.tasks import Workers


@pytest.fixture
def session(tmp_path):
    workers = Workers(tmp_path, 0)
    yield Session(tmp_path, workers)
    workers.close()


def test_a_private_run_keeps_the_users_corrections_and_not_those_of_an_audit(session):
    people(50).write_csv(file := session.uploads.place("real.csv"))
    table, drop = session.open([file]), {"role": "drop"}
    session.cancel(first := session.start(table, "synthesize", {}, {}, {"job": drop}))
    session.cancel(advised := session.again(first, Change("", columns={"income": drop})))
    assert advised.request.schema == {"columns": {"job": drop, "income": drop}}
    private = session.start(table, "synthesize", {"epsilon": 1.0}, {}, {})
    assert private.request.schema == {"columns": {"job": drop}}
