"""Compute waiting requests while the server answers.

The work goes to other processes. In a thread it would slow the server's replies, and a researcher
could tell from them how long a computation on the real rows took.
"""

import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from sosie.site.refusals import FolderError
from sosie.site.service import Site

WORKERS = 3
"""A judgement: two slow models still leave a process for the rest, on a machine with few cores."""
_POLL_SECONDS = 0.5
"""How often an idle worker looks for requests. A judgement: too short for a person to wait on."""


class _Scheduler:
    """Hands out each request once, and one of a researcher's at a time, so none fills the pool."""

    def __init__(self, site: Site) -> None:
        self._site, self._lock = site, threading.Lock()
        self._taken: set[str] = set()
        self._busy: set[str] = set()

    def take(self) -> tuple[str, str] | None:
        with self._lock, suppress(FolderError), self._site.folder.reading() as database:
            query = "SELECT id, researcher FROM requests WHERE status = 'waiting' ORDER BY position"
            for name, researcher in database.execute(query).fetchall():
                if name not in self._taken and researcher not in self._busy:
                    self._taken.add(name)
                    self._busy.add(researcher)
                    return name, researcher
        return None

    def finish(self, researcher: str) -> None:
        with self._lock:
            self._busy.remove(researcher)


class _Feeder(threading.Thread):
    """Feeds one process, which starts when first needed and again if it dies."""

    def __init__(self, site: Site, scheduler: _Scheduler, stop: threading.Event) -> None:
        super().__init__(daemon=True)
        # -P keeps the current folder's files from being imported.
        self._command = [sys.executable, "-P", "-m", "sosie.site.worker", str(site.folder.path)]
        self._scheduler, self._stopping = scheduler, stop
        self._process: subprocess.Popen[bytes] | None = None

    def run(self) -> None:
        while not self._stopping.is_set():
            if turn := self._scheduler.take():
                with suppress(OSError):
                    self._compute(turn[0])
                self._scheduler.finish(turn[1])
            else:
                self._stopping.wait(_POLL_SECONDS)
        self._close()

    def interrupt(self) -> None:
        if process := self._process:
            process.kill()

    def _compute(self, name: str) -> None:
        if self._process is None or self._process.poll() is not None:
            self._close()
            pipe = subprocess.PIPE
            self._process = subprocess.Popen(
                self._command, 0, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL
            )
        assert self._process.stdin and self._process.stdout
        self._process.stdin.write(f"{name}\n".encode())
        if not self._process.stdout.readline():
            self._close()

    def _close(self) -> None:
        if process := self._process:
            self._process = None
            with process:
                process.kill()


@contextmanager
def computing(site: Site) -> Iterator[None]:
    """What a killed server left undone is still waiting, so it is taken up like the rest."""
    scheduler, stop = _Scheduler(site), threading.Event()
    workers = [_Feeder(site, scheduler, stop) for _ in range(WORKERS)]
    for worker in workers:
        worker.start()
    try:
        yield
    finally:
        stop.set()
        for worker in workers:
            worker.interrupt()
            worker.join(timeout=5)
