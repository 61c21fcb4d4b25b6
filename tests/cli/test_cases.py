"""The small awkward tables that lie beside the reference data, with their own checker."""

import json
import shlex
import subprocess
import sys


def test_every_case_holds(reference):
    checker = [sys.executable, reference.parent / "tools" / "check_cases.py"]
    command = ["--sosie", shlex.join([sys.executable, "-m", "sosie"])]
    done = subprocess.run(
        [*checker, reference.parent / "cases", *command], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr


def test_every_written_case_reads_back_into_an_audit_and_a_report(run, reference, tmp_path):
    written = 0
    for path in sorted((reference.parent / "cases").glob("*/expect.json")):
        expect = json.loads(path.read_text(encoding="utf-8"))
        if expect["exit"] == 0:
            source, report = path.parent / expect["input"], tmp_path / f"{path.parent.name}.html"
            run("synthesize", source, "-o", "out.csv", "--no-audit", "--seed", 1)
            done = run("audit", source, "out.csv", "--report", report, "--seed", 1)
            assert (done.code, report.exists()) == (0, True), (path.parent.name, done)
            written += 1
    assert written >= 20
