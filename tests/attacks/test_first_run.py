import subprocess
import sys

import pytest

from sosie.attacks import first_run
from sosie.attacks.linkage_kernels import compare_blocks


def test_the_made_up_rows_reach_the_compiled_attacks():
    first_run.attack_made_up_rows()
    assert compare_blocks.signatures


@pytest.mark.parametrize(("wanted", "is_first"), [(True, True), (True, False), (False, True)])
def test_only_a_first_audit_starts_a_process_and_it_ends_with_the_run(
    wanted, is_first, monkeypatch
):
    def start(*arguments, **options):
        started.append(popen(*arguments, **options))
        return started[-1]

    started, popen = [], subprocess.Popen
    monkeypatch.setattr(subprocess, "Popen", start)
    monkeypatch.setattr(first_run, "cores", lambda: 2)
    monkeypatch.setattr(first_run, "awaits_compiler", lambda _: is_first)
    with pytest.raises(KeyError), first_run.compiling_attacks(wanted):
        raise KeyError
    assert [process.returncode is not None for process in started] == [True] * (wanted and is_first)


def test_a_run_goes_on_if_no_process_can_be_started(monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "executable", str(tmp_path / "absent"))
    monkeypatch.setattr(first_run, "awaits_compiler", lambda _: True)
    with first_run.compiling_attacks(True):
        went_on = True
    assert went_on
