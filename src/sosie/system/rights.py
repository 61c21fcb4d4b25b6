"""Files and folders that only their owner can read. On Windows, a mode of 0o600 does nothing."""

import os
import sys
from contextlib import suppress
from pathlib import Path

from sosie.system import windows


def create_for_owner(path: Path, *, folder: bool = False) -> None:
    """An empty file or folder, which nobody else can open at any time. It must not exist yet."""
    if sys.platform == "win32":
        windows.create_for_owner(path, folder=folder)
    elif folder:
        path.mkdir(mode=0o700)
    else:
        path.touch(mode=0o600, exist_ok=False)


def restrict_to_owner(path: Path) -> None:
    """Close a file or folder that exists already to everybody else."""
    if sys.platform == "win32":
        windows.restrict_to_owner(path)
    else:
        path.chmod(0o700 if path.is_dir() else 0o600)


def copy_rights(old: Path, new: Path, *, owner_only: bool) -> None:
    """Open `new`, which was created for its owner, as far as the file that it will replace."""
    # Some file systems have no rights to set.
    with suppress(OSError):
        if sys.platform == "win32":
            if not owner_only:
                windows.copy_rights(old, new)
        else:
            status = old.stat()
            mode = status.st_mode & (0o600 if owner_only else 0o777)
            if new.stat().st_gid != status.st_gid:
                try:
                    os.chown(new, -1, status.st_gid)
                except OSError:
                    # What the old file allowed its group must not go to another group.
                    mode &= ~0o070
            new.chmod(mode)
