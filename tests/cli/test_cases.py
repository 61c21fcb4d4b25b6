"""The small awkward tables that lie beside the reference data, with their own checker."""

import json
import subprocess
from functools import cache, partial
from types import SimpleNamespace

import pytest
from rates import holds_but_for_false_alarms, most_false_alarms


@pytest.mark.parametrize("folder", ["cases", "field_cases"])
def test_every_case_holds(run, reference, outside_tool, monkeypatch, folder):
    def in_this_process(arguments, **_):
        done = run(*arguments)
        return subprocess.CompletedProcess(
            arguments, done.code, done.out.encode(), done.err.encode()
        )

    checker = outside_tool("check_cases")
    runner = SimpleNamespace(run=in_this_process, TimeoutExpired=subprocess.TimeoutExpired)
    monkeypatch.setattr(checker, "subprocess", runner)
    cases = sorted(path.parent for path in (reference.parent / folder).glob("*/expect.json"))
    assert len(cases) >= 20
    assert {case.name: faults for case in cases if (faults := checker.faults_of(case, []))} == {}


@pytest.mark.usefixtures("outside_tool")
def test_every_written_case_reads_back_into_an_audit_and_a_report(run, reference, tmp_path):
    @cache
    def is_cleared(source, seed):
        report = tmp_path / f"{source.parent.name}-{seed}.html"
        assert run("synthesize", source, "-o", "out.csv", "--no-audit", "--seed", seed).code == 0
        done = run("audit", source, "out.csv", "--report", report, "--seed", seed)
        assert done.code in (0, 3) and report.exists(), (source.parent.name, done)
        return done.code == 0

    sources = []
    for path in sorted((reference.parent / "cases").glob("*/expect.json")):
        expect = json.loads(path.read_text(encoding="utf-8"))
        if expect["exit"] == 0:
            sources.append(path.parent / expect["input"])
    assert len(sources) >= 20
    alarms = [source for source in sources if not is_cleared(source, 0)]
    assert len(alarms) <= most_false_alarms(len(sources)), alarms
    for source in alarms:
        assert holds_but_for_false_alarms(partial(is_cleared, source)), source
