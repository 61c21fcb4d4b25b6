import os
import signal
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
from full_disk import room_for
from made_up import people

import sosie
from sosie.errors import InputError
from sosie.outputs import Output, check_outputs, write_in_folder, write_outputs
from sosie.table import encode, load


@pytest.mark.parametrize(
    ("old", "private", "new"),
    [(0o400, False, 0o400), (0o660, False, 0o660), (0o644, True, 0o600), (0o440, True, 0o400)],
)
def test_overwriting_keeps_permissions_and_a_private_file_private(tmp_path, old, private, new):
    (path := tmp_path / "out").write_bytes(b"old")
    path.chmod(old)
    write_outputs([Output(path, b"new", private)])
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (b"new", new)


def test_a_link_is_written_through(tmp_path):
    (folder := tmp_path / "elsewhere").mkdir()
    (link := tmp_path / "link").symlink_to(folder / "out")
    for content in (b"first", b"second"):
        check_outputs([link])
        write_outputs([Output(link, content)])
        assert link.is_symlink()
        assert [path.read_bytes() for path in folder.iterdir()] == [content]


def test_a_link_into_a_missing_folder_is_refused_before_the_work(tmp_path):
    (link := tmp_path / "link").symlink_to(tmp_path / "absent" / "out")
    with pytest.raises(InputError, match="absent"):
        check_outputs([link])


@pytest.mark.parametrize("name", ["out.sav", "out.dta"])
def test_a_file_that_readstat_cut_is_refused_wherever_the_cut_falls(name):
    """It reports a write that half succeeds, but none that fails, as between two rows."""
    table = people(24).with_columns(pl.col("sex").cast(pl.Categorical), text=pl.lit("é" * 140))
    source = load(table)
    whole = encode(source.table, source.form, Path(name))
    # Every place among Stata's labels, every cell of SPSS's last two rows, and some places before.
    step = 8 if name == "out.sav" else 1
    last = range(len(whole) - 90 * step, len(whole), step)
    for room in (*range(0, len(whole), 400), *last):
        with pytest.raises(InputError, match="no room"), room_for(room):
            encode(source.table, source.form, Path(name))
    with room_for(len(whole)):
        assert encode(source.table, source.form, Path(name)) == whole


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".parquet", ".rds", ".sav", ".dta"])
def test_a_full_disk_leaves_the_old_file(tmp_path, suffix):
    release, path = sosie.synthesize(people(100), audit=False), tmp_path / f"out{suffix}"
    release.save(path)
    size = path.stat().st_size
    path.write_bytes(b"old")
    for room in (0, size // 2, size - 1):
        with pytest.raises(InputError, match=r"no room|too large"), room_for(room):
            release.save(path)
        assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]


def test_a_folder_is_written_whole_or_not_at_all(tmp_path):
    def write(content):
        write_in_folder(folder, [Output(folder / "a", content), Output(folder / "b", content * 9)])

    folder = tmp_path / "tables"
    with pytest.raises(InputError), room_for(10):
        write(b"new")
    assert not folder.exists()
    write(b"old")
    with pytest.raises(InputError), room_for(10):
        write(b"new")
    assert sorted(file.read_bytes() for file in folder.iterdir()) == [b"old", b"old" * 9]


def test_no_file_is_replaced_if_another_is_open_on_windows(tmp_path, monkeypatch):
    def unless_open(move):
        def moved(source, target):
            if Path(target).name == "open":
                raise PermissionError(13, "It is being used by another process")
            move(source, target)

        return moved

    for move in (os.rename, os.replace):
        monkeypatch.setattr(os, move.__name__, unless_open(move))
    for name in ("closed", "open"):
        (tmp_path / name).write_bytes(b"old")
    with pytest.raises(InputError, match="another process"):
        write_outputs([Output(tmp_path / name, b"new") for name in ("closed", "open")])
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"] * 2


STOPPED_IN_A_WRITE = """
import os, signal, sys
from pathlib import Path
from sosie.outputs import Output, write_in_folder

step, stop, folder = sys.argv[1], int(sys.argv[2]), Path("tables")
signal.signal(stop, signal.default_int_handler if stop == signal.SIGINT else signal.SIG_DFL)
real = getattr(os, step)
setattr(os, step, lambda *given: (real(*given), signal.raise_signal(stop)))
write_in_folder(folder, [Output(folder / name, b"new") for name in "abc"])
"""


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
@pytest.mark.parametrize(("step", "left"), [("fsync", []), ("replace", ["a", "b", "c", "tables"])])
def test_a_stop_leaves_all_the_files_or_none_and_no_draft(tmp_path, stop, step, left):
    command = [sys.executable, "-c", STOPPED_IN_A_WRITE, step, str(stop.value)]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True)
    assert done.returncode == (-stop if stop == signal.SIGINT else 128 + stop)
    assert sorted(path.name for path in tmp_path.rglob("*")) == left
