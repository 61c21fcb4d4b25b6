"""What a worker makes of a request, without a server."""

import pickle
import shlex
from contextlib import chdir
from dataclasses import replace
from itertools import count
from zipfile import ZipFile

import numpy as np
import polars as pl
import pytest
from hospital import DRUGS, hospital, visits
from made_up import people

from sosie.cli import main
from sosie.fidelity.effects import add_keep
from sosie.fidelity.faults import lower_k
from sosie.options import silent
from sosie.table.columns.weights import suggestion
from sosie.workbench import worker
from sosie.workbench.messages import Proof, Request
from sosie.workbench.tasks import CRASHED, OUT_OF_MEMORY


@pytest.fixture
def files(tmp_path):
    numbers = count()

    def write(**tables):
        (folder := tmp_path / f"upload-{next(numbers)}").mkdir()
        for name, table in tables.items():
            table.write_csv(folder / f"{name}.csv")
        return tuple(sorted(folder.iterdir()))

    return write


@pytest.fixture
def answer(tmp_path):
    """The result, as the server gets it. The last one's files are in the folder `work`."""
    numbers = count()

    def ask(request):
        if (work := tmp_path / "work").exists():
            work.rename(tmp_path / f"earlier-{next(numbers)}")
        return pickle.loads(pickle.dumps(worker.answer(request, work, 0, silent)))

    return ask


def repeat(outcome, tmp_path):
    """Run the command on its stated inputs alone. Returns its exit code, if its report is alike."""
    for name in outcome.inputs:
        (path := tmp_path / "again" / name).parent.mkdir(parents=True, exist_ok=True)
        path.hardlink_to(tmp_path / "work" / name)
    with chdir(tmp_path / "again"):
        code = main([*shlex.split(outcome.command)[1:], "--seed", "0"])
    first, second = ((tmp_path / name / "report.html").read_text() for name in ("work", "again"))
    assert first == second
    return code


def test_charts_and_menus_show_what_many_have_and_nothing_of_a_few(files, answer):
    ward = ["common"] * 150 + ["usual"] * 32 + ["rare"] * 9 + ["scarce"] * 9
    table = people(200).with_columns(ward=pl.Series(ward)).with_row_index("patient_id")
    table[0, "income"] = 98_765_432
    reading = answer(Request("inspect", {"real": files(people=table)}))
    charts = {column.name: column.chart for column in reading.columns}
    assert dict(charts["ward"].bars) == {"common": 0.75, "usual": 0.15, "(other values)": 0.1}
    assert charts["patient_id"] is None and len(charts["income"].bars) > 4
    assert reading.menus.events['ward == "usual"'] == "ward is usual"
    assert not any(word in repr(reading) for word in ("rare", "scarce", "98,7", "9876"))


def test_a_chart_counts_people_and_not_their_rows(files, answer):
    who = np.arange(60).repeat(12)
    state = np.where(who < 3, "rare", np.where(np.arange(len(who)) % 2, "well", "ill"))
    table = pl.DataFrame({"patient_id": who, "visit": np.arange(len(who)) % 12, "state": state})
    reading = answer(Request("inspect", {"real": files(visits=table)}))
    assert (reading.is_linked, reading.size) == (True, "about 60 people")
    assert {label for label, _ in reading.columns[2].chart.bars} == {"well", "ill"}


def test_the_keys_offered_for_a_proof_depend_on_names_and_not_on_rows(files, answer):
    for table, keys in (
        (visits(40), ("patient_id",)),
        (visits(40).rename({"patient_id": "x"}), ()),
    ):
        for rows in (table, table.gather_every(4)):
            assert answer(Request("inspect", {"real": files(table=rows)})).named_keys == keys


def test_linked_tables_come_back_as_one_file_and_are_audited_as_folders(files, answer, tmp_path):
    tables = hospital(40)
    real = files(patients=tables["patients"][:, :3], stays=tables["stays"][:, [0, 1, 5]])
    outcome = answer(Request("synthesize", {"real": real}, options={"context": "internal"}))
    with ZipFile(tmp_path / "work" / outcome.files["table"]) as archive:
        assert archive.namelist() == ["synthetic/patients.csv", "synthetic/stays.csv"]
    made = files(**{table.stem: pl.read_csv(table) for table in outcome.tables})
    both = {"real": real, "synthetic": made}
    audit = answer(Request("audit", both, options={"context": "internal"}))
    assert audit.command.startswith("sosie audit real synthetic ")
    assert repeat(audit, tmp_path) == 0


def test_the_command_repeats_an_audit_of_files_with_one_name(files, answer, tmp_path):
    parts = people(300)[:, :4].iter_slices(100)
    roles = zip(("real", "synthetic", "holdout"), parts, strict=True)
    request = Request("audit", {role: files(table=part) for role, part in roles})
    assert repeat(answer(replace(request, options={"context": "partner"})), tmp_path) == 0


def test_the_command_repeats_a_risk_with_a_comma_in_a_name(files, answer, tmp_path):
    real = files(people=people(100).rename({"job": "job, or none"}))
    options = {"known": ("job, or none", "sex"), "population": "100"}
    assert repeat(answer(Request("risk", {"real": real}, options=options)), tmp_path) == 0


def test_a_question_about_one_of_several_files_is_still_asked(files, answer):
    dates = pl.DataFrame({"seen": [f"0{1 + i % 9}/0{1 + i % 7}/2020" for i in range(40)]})
    real = files(real=dates.with_columns(pl.col("seen").str.to_date("%d/%m/%Y")))
    failure = answer(Request("audit", {"real": real, "synthetic": files(other=dates)}))
    assert failure.question.option == "date_order" and "synthetic table" in failure.text


@pytest.mark.parametrize("pooled", [70, 100])
def test_a_private_table_that_pooled_a_code_can_be_audited(files, answer, pooled):
    real, made = people(200)[:, :3].with_columns(grade=pl.col("age") % 5).iter_slices(100)
    made = made.with_columns(grade=pl.Series(["(other)"] * pooled + ["3"] * (100 - pooled)))
    outcome = answer(Request("audit", {"real": files(real=real), "synthetic": files(made=made)}))
    assert outcome.figures["Useful"] == "poor"


def test_a_proof_stands_beside_an_audit_that_cannot_pass_but_not_beside_a_leak(files, answer):
    real, made = people(200)[:, :4].iter_slices(100)
    request = Request("audit", {"real": files(real=real), "synthetic": files(made=made)})
    proof = Proof(1.0, "row", promises_little=False)
    plain, proved = answer(request), answer(replace(request, proof=proof))
    assert "Safe: unclear" in plain.answer and "--holdout" not in plain.answer
    assert "Safe: epsilon 1" in proved.answer and proved.verdict == "useful: good"
    assert plain.suggestions and not proved.suggestions
    leaky = {**request.files, "synthetic": files(made=real)}
    assert "Safe: fail" in answer(replace(request, files=leaky, proof=proof)).answer


def test_refusals_and_notes_speak_of_the_page(files, answer):
    tables = hospital(40)
    for command, real in (
        ("inspect", files(**tables, drugs=DRUGS)),
        ("inspect", files(patients=tables["patients"], drugs=DRUGS)),
        ("synthesize", files(visits=visits(12))),
    ):
        text = answer(Request(command, {"real": real})).text
        assert "Columns" in text and "--" not in text
    known = {"known": ("age",)}
    assert "--" not in answer(Request("risk", {"real": files(p=people(40))}, options=known)).text
    note = pickle.loads(pickle.dumps(suggestion("wt")))
    assert "--schema" in note and "choose that use" in note.on_page


def test_remedies_say_what_to_change():
    remedies = pickle.loads(pickle.dumps([lower_k(40), add_keep("y ~ x")]))
    assert (remedies[0].change.options, remedies[1].change.keep) == ({"k": 20}, "y ~ x")


@pytest.mark.parametrize(("error", "told"), [(MemoryError, OUT_OF_MEMORY), (KeyError, CRASHED)])
def test_a_fault_is_told_without_its_values(files, answer, monkeypatch, capsys, error, told):
    def fail(*_):
        raise error(name)

    name = "Ada Lovelace"
    monkeypatch.setattr(worker, "read", fail)
    assert answer(Request("inspect", {"real": files(people=people(20))})) == told
    assert name not in capsys.readouterr().err
