"""The small awkward tables that lie beside the reference data, with their own checker."""

import importlib
import json
import subprocess
from types import SimpleNamespace

import pytest


@pytest.mark.parametrize("folder", ["cases", "field_cases"])
def test_every_case_holds(run, reference, monkeypatch, folder):
    def in_this_process(arguments, **_):
        done = run(*arguments)
        return subprocess.CompletedProcess(
            arguments, done.code, done.out.encode(), done.err.encode()
        )

    monkeypatch.syspath_prepend(reference.parent / "tools")
    monkeypatch.setattr("sys.dont_write_bytecode", True)
    checker = importlib.import_module("check_cases")
    runner = SimpleNamespace(run=in_this_process, TimeoutExpired=subprocess.TimeoutExpired)
    monkeypatch.setattr(checker, "subprocess", runner)
    cases = sorted(path.parent for path in (reference.parent / folder).glob("*/expect.json"))
    assert len(cases) >= 20
    assert {case.name: faults for case in cases if (faults := checker.faults_of(case, []))} == {}


def test_every_written_case_reads_back_into_an_audit_and_a_report(run, reference, tmp_path):
    written = 0
    for path in sorted((reference.parent / "cases").glob("*/expect.json")):
        expect = json.loads(path.read_text(encoding="utf-8"))
        if expect["exit"] == 0:
            source, report = path.parent / expect["input"], tmp_path / f"{path.parent.name}.html"
            run("synthesize", source, "-o", "out.csv", "--no-audit", "--seed", 2)
            done = run("audit", source, "out.csv", "--report", report, "--seed", 2)
            assert (done.code, report.exists()) == (0, True), (path.parent.name, done)
            written += 1
    assert written >= 20
