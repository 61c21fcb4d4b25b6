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
"""Seconds. Windows deletes no file that a dying worker has open, and gives a closed console 5."""


@contextmanager
def temporary_folder(purpose: str, parent: Path | None = None) -> Iterator[Path]:
    """A new folder in `parent`, which is the system's temporary folder by default."""
    parent = Path(os.path.realpath(parent or tempfile.gettempdir()))
    remove_abandoned(parent)
    folder, held = parent / f"sosie-{purpose}-{secrets.token_hex(8)}", ExitStack()

    def clean() -> None:
        held.close()
        deadline = time.monotonic() + _PATIENCE
        while not remove(folder):
            if time.monotonic() > deadline:
                warnings.warn(f"Could not remove {str(folder)!r}. Delete it.", stacklevel=1)
                break
            time.sleep(0.05)

    with cleaning_up(clean):
        create_for_owner(_lock_of(folder))
        lock = held.enter_context(_lock_of(folder).open("r+b", buffering=0))
        # Signed only once it is locked, and never on a file system without locks.
        if _take(lock):
            lock.write(_signature())
        create_for_owner(folder, folder=True)
        yield folder


def remove(folder: Path) -> bool:
    """Whether the folder is gone. If not, its lock file stays, so that a later run tries again."""
    # This follows no link, neither in the folder nor in its place.
    shutil.rmtree(folder, ignore_errors=True)
    if os.path.lexists(folder):
        return False
    with suppress(OSError):
        _lock_of(folder).unlink()
    return True


def remove_abandoned(parent: Path | None = None) -> None:
    """Remove what this user's dead runs on this machine left in `parent`."""
    with suppress(OSError):
        for lock in Path(parent or tempfile.gettempdir()).glob(".sosie-*.lock"):
            folder = lock.with_name(lock.stem.removeprefix("."))
            with suppress(OSError):
                if _is_abandoned(folder):
                    remove(folder)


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
