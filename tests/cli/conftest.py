from dataclasses import dataclass

import pytest
from made_up import people

from sosie.cli import main


@dataclass
class Run:
    code: int
    out: str
    err: str


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Run a command in an empty folder that holds `people.csv`."""
    monkeypatch.chdir(tmp_path)
    people(300).write_csv("people.csv")
    return lambda *words: Run(main(list(map(str, words))), *capsys.readouterr())


@pytest.fixture
def refused(run, tmp_path):
    """Run a command that must exit 2, say one line and touch no file; return the line."""

    def check(*words):
        before = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
        done = run(*words)
        assert (done.code, done.out, len(done.err.splitlines())) == (2, "", 1)
        assert {p: p.read_bytes() for p in tmp_path.rglob("*") if p.is_file()} == before
        return done.err

    return check
