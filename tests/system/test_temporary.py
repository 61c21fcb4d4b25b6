import os
import shutil
import subprocess
import sys

import pytest

from sosie.cli import main
from sosie.system import temporary
from sosie.system.temporary import remove_abandoned, temporary_folder

HOLDING = """
import sys
from sosie.system.temporary import temporary_folder

with temporary_folder("test", sys.argv[1]) as folder:
    (folder / "real.csv").write_text("rows")
    print(folder.name, flush=True)
    sys.stdin.read()
"""


@pytest.fixture
def other_run(tmp_path):
    """A process that is alive, and its folder."""
    command, pipe = [sys.executable, "-c", HOLDING, tmp_path], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as process:
        yield process, tmp_path / process.stdout.readline().strip()


@pytest.fixture
def abandoned(other_run):
    process, folder = other_run
    process.kill()
    process.wait()
    assert (folder / "real.csv").exists()
    return folder


def test_the_next_folder_takes_the_place_of_an_abandoned_one(tmp_path, abandoned):
    with temporary_folder("next", tmp_path) as folder:
        assert not abandoned.exists()
        assert folder.stat().st_mode & 0o077 == 0
    assert not list(tmp_path.iterdir())


def test_any_command_removes_an_abandoned_folder(tmp_path, abandoned, monkeypatch, clinic):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    assert main(["inspect", str(clinic)]) == 0
    assert not list(tmp_path.iterdir())


def test_real_rows_go_nowhere_but_to_the_folder_that_tmpdir_names(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("TMPDIR", str(tmp_path / "not mounted"))
    with pytest.raises(FileNotFoundError), temporary_folder("test"):
        pass
    assert main(["workbench", "--no-browser"]) == 2
    assert "TMPDIR" in capsys.readouterr().err


def test_the_folders_of_living_runs_and_the_users_own_stay(tmp_path, other_run):
    (own := tmp_path / "sosie-results").mkdir()
    (tmp_path / ".sosie-results.lock").touch()
    with temporary_folder("here", tmp_path) as folder:
        remove_abandoned(tmp_path)
        remove_abandoned(tmp_path)
        assert folder.exists() and own.exists() and (other_run[1] / "real.csv").exists()


@pytest.mark.parametrize(
    ("asked", "answer"), [("os.geteuid", os.geteuid() + 1), ("socket.gethostname", "elsewhere")]
)
def test_the_folder_of_another_user_or_machine_stays(abandoned, monkeypatch, asked, answer):
    monkeypatch.setattr(asked, lambda: answer)
    remove_abandoned(abandoned.parent)
    assert (abandoned / "real.csv").exists()


def test_a_folder_that_another_user_owns_stays_whatever_its_lock_says(abandoned, monkeypatch):
    signature, other = temporary._signature(), os.geteuid() + 1
    monkeypatch.setattr(temporary, "_signature", lambda: signature)
    monkeypatch.setattr(os, "geteuid", lambda: other)
    remove_abandoned(abandoned.parent)
    assert (abandoned / "real.csv").exists()


@pytest.mark.parametrize("in_its_place", [False, True])
def test_no_link_is_followed(tmp_path, abandoned, in_its_place):
    (kept := tmp_path / "kept").mkdir()
    (kept / "thesis").touch()
    if in_its_place:
        shutil.rmtree(abandoned)
    (abandoned if in_its_place else abandoned / "link").symlink_to(kept)
    remove_abandoned(tmp_path)
    assert (kept / "thesis").exists()
    assert abandoned.exists() == in_its_place


def test_a_folder_that_cannot_be_removed_is_named_and_left_to_the_next_run(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(temporary, "_PATIENCE", 0)
        patch.setattr(shutil, "rmtree", lambda *_, **__: None)
        with pytest.warns(UserWarning, match="sosie-stuck"), temporary_folder("stuck", tmp_path):
            pass
    remove_abandoned(tmp_path)
    assert not list(tmp_path.iterdir())
