"""What is asked of Windows, with a stand-in for its libraries."""

import ctypes
from pathlib import Path
from types import SimpleNamespace

import pytest

from sosie.outputs import Output, write_outputs
from sosie.site.service import create_site
from sosie.system import rights, stopping, windows
from sosie.system.temporary import temporary_folder
from sosie.web import database

USER = "S-1-5-21-1-2-3-1001"
FILE = f"D:P(A;;FA;;;{USER})(A;;FA;;;OW)"
FOLDER = f"D:P(A;OICI;FA;;;{USER})(A;OICI;FA;;;OW)"


class StandIn:
    """It notes the rights that each path is created with, which stay with it when it is moved."""

    def __init__(self):
        self.texts, self.handlers, self._given = [None], [], {}

    def rights_of(self, path):
        return self._given.get(path.stat().st_ino)

    def _note(self, path, descriptor):
        self._given[Path(path).stat().st_ino] = self.texts[descriptor]

    def ConvertStringSecurityDescriptorToSecurityDescriptorW(self, text, _, descriptor, size):
        descriptor._obj.value = len(self.texts)
        self.texts.append(text)
        return 1

    def CreateFileW(self, path, access, sharing, attributes, disposition, flags, template):
        Path(path).touch(exist_ok=disposition != windows.CREATE_NEW)
        self._note(path, attributes._obj.descriptor)
        return 4

    def CreateDirectoryW(self, path, attributes):
        Path(path).mkdir(0o700)
        self._note(path, attributes._obj.descriptor)
        return 1

    def CloseHandle(self, handle):
        return 1

    def GetSecurityDescriptorDacl(self, descriptor, present, listed, defaulted):
        listed._obj.value = descriptor.value
        return 1

    def SetNamedSecurityInfoW(self, path, kind, parts, owner, group, listed, audited):
        assert parts.value & windows.PROTECTED_DACL_SECURITY_INFORMATION
        self._note(path, listed.value)
        return 0

    def GetFileSecurityW(self, path, parts, found, size, needed):
        found.value = b"those of " + Path(path).name.encode()
        return 1

    def SetFileSecurityW(self, path, parts, found):
        self._given[Path(path).stat().st_ino] = found.value.decode()
        return 1

    def SetConsoleCtrlHandler(self, handler, add):
        (self.handlers.append if add else self.handlers.remove)(handler)

    def send(self, event):
        return any(handler(event) for handler in reversed(self.handlers))


@pytest.fixture
def system(monkeypatch):
    stand_in = StandIn()
    for module in (rights, stopping, database):
        monkeypatch.setattr(module, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(ctypes, "WINFUNCTYPE", ctypes.CFUNCTYPE, raising=False)
    monkeypatch.setattr(windows, "_library", lambda _: stand_in)
    monkeypatch.setattr(windows, "user", lambda: USER)
    monkeypatch.setattr(windows, "_owner_only", windows._owner_only.__wrapped__)
    return stand_in


def test_a_file_that_shows_people_is_closed_and_another_keeps_its_rights(system, tmp_path):
    new, pairs, table = paths = [tmp_path / name for name in ("new", "pairs", "table")]
    pairs.touch()
    table.touch()
    write_outputs([Output(path, b"rows", private=path is pairs) for path in paths])
    assert [system.rights_of(path) for path in (new, pairs, table)] == [
        None,
        FILE,
        "those of table",
    ]


@pytest.mark.parametrize("exists", [False, True])
def test_a_site_its_key_and_its_database_with_the_journal_are_closed(system, tmp_path, exists):
    site = tmp_path / "site"
    if exists:
        site.mkdir()
    create_site(site)
    assert {system.rights_of(path) for path in (site, site / "tables")} == {FOLDER}
    names = ("site.key", "site.sqlite", "site.sqlite-journal")
    assert {system.rights_of(site / name) for name in names} == {FILE}


def test_a_worker_joins_a_job_that_ends_with_it(system):
    asked = []
    system.CreateJobObjectW = lambda *_: 8
    system.SetInformationJobObject = lambda job, kind, limits, size: (
        not asked.append((job.value, kind, bytes(limits._obj)[16:20], size))
    )
    system.AssignProcessToJobObject = lambda job, process: not asked.append(job.value)
    windows.end_children_with_this_process()
    assert asked == [(8, 9, (0x2000).to_bytes(4, "little"), 144), 8]


def test_closing_the_console_removes_the_real_rows_at_once(system, tmp_path):
    ctrl_c = 0
    with temporary_folder("test", tmp_path) as folder:
        assert system.rights_of(folder) == FOLDER
        (folder / "real.csv").touch()
        assert not system.send(ctrl_c) and folder.exists()
        system.send(windows.CTRL_CLOSE_EVENT)
        assert not list(tmp_path.iterdir())
    assert not system.handlers
