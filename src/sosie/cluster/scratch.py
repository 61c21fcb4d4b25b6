"""The folder through which tasks hand each other real rows: its owner's alone, and temporary."""

import secrets
import signal
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from sosie.errors import InputError

STOPS = [s for s in signal.Signals if s.name in ("SIGTERM", "SIGHUP", "SIGQUIT")]


@dataclass(frozen=True)
class Scratch:
    folder: Path

    @contextmanager
    def writing(self, name: str) -> Iterator[IO[bytes]]:
        """The file appears whole, so a task that was killed can simply be run again."""
        draft = self.folder / f"{secrets.token_hex(8)}.part"
        draft.touch(mode=0o600)
        with draft.open("wb") as file:
            yield file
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
def _stops_as_ctrl_c() -> Iterator[None]:
    """Left alone, a request to stop or a closed terminal would end Python without cleaning up."""
    is_main = threading.current_thread() is threading.main_thread()
    stops = [s for s in STOPS if is_main and signal.getsignal(s) == signal.SIG_DFL]

    def interrupt(*_: object) -> None:
        # A closing terminal often sends its signal twice.
        for stop in stops:
            signal.signal(stop, signal.SIG_IGN)
        raise KeyboardInterrupt

    try:
        for stop in stops:
            signal.signal(stop, interrupt)
        yield
    finally:
        for stop in stops:
            signal.signal(stop, signal.SIG_DFL)


@contextmanager
def scratch_in(parent: Path | None) -> Iterator[Scratch]:
    try:
        with _stops_as_ctrl_c(), tempfile.TemporaryDirectory(prefix="sosie-", dir=parent) as folder:
            yield Scratch(Path(folder).resolve())
    except OSError as error:
        raise InputError(
            f"Cannot work in the scratch folder: {error.strerror or error}. Give --scratch a "
            "folder that every worker can reach, with room for three times the table as CSV."
        ) from None
