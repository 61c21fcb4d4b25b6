"""Temporary folders for real rows: their owner's alone, and removed even after a crash.

Beside each folder lies a file that its run keeps locked. The system lifts the lock when the process
ends, however it ends, so a later run can tell that the folder is abandoned.
"""

import os
import secrets
import shutil
import socket
import stat
import sys
import tempfile
import time
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO

from sosie.system import windows
from sosie.system.rights import create_for_owner
from sosie.system.stopping import cleaning_up

_PATIENCE = 2
"""Seconds, of the five that Windows gives a closed console. A dying worker may still add a file,
or have one open, which Windows then does not delete."""


@contextmanager
def temporary_folder(purpose: str, parent: Path | None = None) -> Iterator[Path]:
    """A new folder in `parent`, which is the system's temporary folder by default."""
    parent = Path(os.path.realpath(parent or _usual_parent()))
    remove_abandoned(parent)
    folder, held = parent / f"sosie-{purpose}-{secrets.token_hex(8)}", ExitStack()

    def clean() -> None:
        held.close()
        if not remove(folder):
            warnings.warn(f"Could not remove {str(folder)!r}. Delete it.", stacklevel=1)

    with cleaning_up(clean):
        create_for_owner(_lock_of(folder))
        lock = held.enter_context(_lock_of(folder).open("r+b", buffering=0))
        # Signed only once it is locked, and never on a file system without locks.
        if _take(lock):
            lock.write(_signature())
        create_for_owner(folder, folder=True)
        yield folder


def remove(folder: Path, *, patient: bool = True) -> bool:
    """Whether the folder is gone. If not, its lock file stays, so that a later run tries again."""
    deadline = time.monotonic() + _PATIENCE * patient
    while True:
        # This follows no link, neither in the folder nor in its place.
        shutil.rmtree(folder, ignore_errors=True)
        if not os.path.lexists(folder):
            break
        if time.monotonic() >= deadline:
            return False
        time.sleep(0.05)
    with suppress(OSError):
        _lock_of(folder).unlink()
    return True


def remove_abandoned(parent: Path | None = None) -> None:
    """Remove what this user's dead runs on this machine left in `parent`."""
    with suppress(OSError):
        for lock in Path(parent or _usual_parent()).glob(".sosie-*.lock"):
            folder = lock.with_name(lock.stem.removeprefix("."))
            with suppress(OSError):
                if _is_abandoned(folder):
                    remove(folder, patient=False)


def _usual_parent() -> str:
    """Python would quietly pass over an unusable TMPDIR, such as a locked encrypted disk."""
    return os.environ.get("TMPDIR") or tempfile.gettempdir()


def _is_abandoned(folder: Path) -> bool:
    path = _lock_of(folder)
    if not stat.S_ISREG(path.lstat().st_mode):
        return False
    if sys.platform != "win32":
        owners = {each.lstat().st_uid for each in (path, folder) if os.path.lexists(each)}
        if owners != {os.geteuid()}:
            return False
    with path.open("r+b", buffering=0) as lock:
        is_signed = lock.read(len(_signature()) + 1) == _signature()
        lock.seek(0)
        return is_signed and _take(lock)


def _lock_of(folder: Path) -> Path:
    return folder.with_name(f".{folder.name}.lock")


def _signature() -> bytes:
    """It names the machine, since a shared disk may not show the locks of the others."""
    if sys.platform == "win32":
        user = windows.user()
    else:
        user = str(os.geteuid())
    return os.fsencode(f"{user} on {socket.gethostname()}\n")


def _take(lock: IO[bytes]) -> bool:
    """Lock the file until it is closed, if nobody else has."""
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(lock.fileno(), msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        return False
    return True
