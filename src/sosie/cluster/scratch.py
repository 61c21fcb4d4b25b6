"""The folder through which tasks hand each other real rows: its owner's alone, and temporary."""

import io
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, cast

import numpy as np
from numpy.typing import NDArray

from sosie.errors import InputError
from sosie.system.rights import create_for_owner
from sosie.system.temporary import temporary_folder


class _Watched(io.RawIOBase):
    """A file that remembers a failed write. It shows no descriptor, since NumPy and polars would
    write to that themselves, and may then drop the error or raise one of their own."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.error: OSError | None = None

    def writable(self) -> bool:
        return True

    def write(self, content: Any) -> int:
        try:
            return self._file.write(content)
        except OSError as error:
            self.error = error
            raise


@dataclass(frozen=True)
class Scratch:
    folder: Path

    @contextmanager
    def writing(self, name: str) -> Iterator[IO[bytes]]:
        """The file appears whole, so a task that was killed can simply be run again."""
        draft = self.folder / f"{secrets.token_hex(8)}.part"
        create_for_owner(draft)
        with draft.open("r+b") as file:
            watched = _Watched(file)
            try:
                yield cast(IO[bytes], watched)
            finally:
                if watched.error:
                    raise watched.error
        draft.replace(self.folder / name)

    def save(self, name: str, array: NDArray[Any]) -> None:
        with self.writing(name) as file:
            np.save(file, array)

    def load(self, name: str) -> NDArray[Any]:
        """Mapped, so that only the parts that are used are read."""
        return np.load(self.folder / name, mmap_mode="r")

    def remove(self, pattern: str) -> None:
        for path in self.folder.glob(pattern):
            path.unlink()


@contextmanager
def scratch_in(parent: Path | None) -> Iterator[Scratch]:
    try:
        with temporary_folder("blocks", parent) as folder:
            yield Scratch(folder)
    except OSError as error:
        raise InputError(
            f"Cannot work in the scratch folder: {error.strerror or error}. Give --scratch a "
            "folder that every worker can reach, with room for three times the table as CSV."
        ) from None
