"""The layouts that hospitals and trials export: small cases with their checker, and two samples."""

import importlib
import subprocess
from types import SimpleNamespace

import pytest

CASES = [
    "keys_row_number_in_each_table",
    "keys_optional_link",
    "keys_to_the_same_table",
    "keys_sequence_number",
    "keys_total_of_the_rows",
]


@pytest.mark.parametrize("name", CASES)
def test_the_case_holds(run, reference, monkeypatch, name):
    def in_this_process(arguments, **_):
        done = run(*arguments)
        return subprocess.CompletedProcess(arguments, done.code, done.out, done.err)

    monkeypatch.syspath_prepend(reference.parent / "tools")
    monkeypatch.setattr("sys.dont_write_bytecode", True)
    checker = importlib.import_module("check_exports")
    monkeypatch.setattr(checker, "subprocess", SimpleNamespace(run=in_this_process))
    monkeypatch.setattr(checker.STATE, "sosie", [])
    assert [figure for figure in checker.CASES[name]() if figure] == []
