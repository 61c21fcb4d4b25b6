"""Take files from the browser into a folder that only their owner can read."""

import secrets
import shutil
from collections.abc import AsyncIterator, Iterable
from pathlib import Path

from sosie.errors import InputError
from sosie.system.rights import create_for_owner
from sosie.terminal import inert

LIMIT_BYTES = 200_000_000
"""A file's columns are read in memory. This trades large tables for a laptop that stays usable."""
LIMIT = f"{LIMIT_BYTES // 10**6} MB"
TOO_LARGE = (
    f"The workbench takes files of up to {LIMIT}. Give a part of the people, or fewer columns. "
    "For larger tables, sosie has a command line."
)
LONGEST_NAME = 200
"""File systems take 255 bytes, and the name of the synthetic table is longer than this one."""


class TooLargeError(InputError):
    """A file is past the limit."""


class Uploads:
    """Each file has a folder of its own, whose name is the ticket by which a form claims it."""

    def __init__(self, home: Path) -> None:
        self._home = home
        self._files: dict[str, Path] = {}

    def place(self, name: str) -> Path:
        """A new, empty file of this name."""
        if inert(name) != name or set(name) & set("/\\\t\n") or not name.strip(". "):
            raise InputError("The file's name holds a slash or a hidden character. Rename it.")
        if len(name.encode()) > LONGEST_NAME:
            raise InputError(f"The file's name has over {LONGEST_NAME} bytes. Shorten it.")
        file = self._home / f"upload-{secrets.token_hex(8)}" / name
        create_for_owner(file.parent, folder=True)
        create_for_owner(file)
        return file

    async def receive(self, name: str, announced: int, chunks: AsyncIterator[bytes]) -> str:
        """Returns the ticket. Nothing is kept of a file that does not arrive whole."""
        if announced > LIMIT_BYTES:
            raise TooLargeError(TOO_LARGE)
        file = self.place(name)
        try:
            with file.open("wb") as content:
                async for chunk in chunks:
                    if content.tell() + len(chunk) > LIMIT_BYTES:
                        raise TooLargeError(TOO_LARGE)
                    content.write(chunk)
        except BaseException:
            remove([file])
            raise
        self._files[file.parent.name] = file
        return file.parent.name

    def claim(self, tickets: Iterable[str]) -> tuple[Path, ...]:
        """The files, in the order of their names, as a command finds them in a folder."""
        files = [self._files.pop(ticket) for ticket in tickets if ticket in self._files]
        if len({file.name.casefold() for file in files}) < len(files):
            remove(files)
            raise InputError("Two of the files have the same name. Give each its own.")
        return tuple(sorted(files, key=lambda file: file.name))


def remove(files: Iterable[Path]) -> None:
    for file in files:
        shutil.rmtree(file.parent, ignore_errors=True)
