"""Do each request in a child process, which can be killed and may crash without harm."""

import os
import pickle
import shutil
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from itertools import count
from pathlib import Path

from sosie.workbench.exchange import CANCELLED, Failure, Outcome, Request, Result, Step

OUT_OF_MEMORY = Failure(
    "The work was stopped, most likely because this computer ran out of memory. "
    "Close other programs, or give fewer rows or columns.",
    is_refusal=False,
)
CRASHED = Failure(
    "sosie stopped on a fault of its own, and made nothing. Your table is as it was, and the "
    "window that started the workbench has the details.",
    is_refusal=False,
)
_KILL = getattr(signal, "SIGKILL", signal.SIGTERM)

Worker = subprocess.Popen[bytes]


def kill_group(leader: int) -> None:
    """A process and all that it started."""
    with suppress(ProcessLookupError, PermissionError):
        getattr(os, "killpg", os.kill)(leader, _KILL)


class Task:
    """One request. `stages` are those begun so far, and `result` is None until it has ended."""

    def __init__(self, request: Request, folder: Path) -> None:
        self.request, self.folder = request, folder
        self.stages: list[Step] = []
        self.result: Result | None = None
        self.ended = threading.Event()
        self._start = time.monotonic()

    @property
    def seconds(self) -> int:
        return int(time.monotonic() - self._start)

    def note(self, step: Step) -> None:
        self.stages = [*(earlier for earlier in self.stages if earlier.stage != step.stage), step]


class Workers:
    """One worker is kept waiting, so that no request waits for the libraries to load."""

    def __init__(self, home: Path, seed: int | None) -> None:
        self._home, self._seed, self._numbers = home, seed, count(1)
        self._lock = threading.Lock()
        self._busy: dict[Task, Worker] = {}
        self._idle: Worker | None = self._spawn()
        self._is_closed = False

    def start(self, request: Request) -> Task:
        task = Task(request, self._home / f"task-{next(self._numbers)}")
        with self._lock:
            is_ready = self._idle and self._idle.poll() is None
            worker = self._busy[task] = self._idle if self._idle and is_ready else self._spawn()
            self._idle = None
        threading.Thread(target=self._follow, args=(task, worker), daemon=True).start()
        return task

    def cancel(self, task: Task) -> None:
        """Returns once the work has stopped and its files are gone."""
        with self._lock:
            if worker := self._busy.pop(task, None):
                kill_group(worker.pid)
        task.ended.wait()

    def close(self) -> None:
        with self._lock:
            self._is_closed, idle, self._idle = True, self._idle, None
            busy = list(self._busy)
        for task in busy:
            self.cancel(task)
        if idle:
            _end(idle)

    def _spawn(self) -> Worker:
        # A worker stands among uploads, none of which may be imported as a module.
        environment = os.environ | {"PYTHONSAFEPATH": "1", "TMPDIR": str(self._home)}
        return subprocess.Popen(
            [sys.executable, "-m", "sosie.workbench.worker", self._home],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=environment,
            start_new_session=True,
            umask=0o077 if os.name == "posix" else -1,
        )

    def _follow(self, task: Task, worker: Worker) -> None:
        result = self._ask(task, worker)
        with self._lock:
            is_cancelled = self._busy.pop(task, None) is None
            is_sound = not is_cancelled and result not in (None, OUT_OF_MEMORY, CRASHED)
            if not self._idle and not self._is_closed:
                self._idle = worker if is_sound else self._spawn()
            is_kept = self._idle is worker
        if not is_kept:
            _end(worker)
        if is_cancelled:
            result = CANCELLED
        if not isinstance(result, Outcome):
            shutil.rmtree(task.folder, ignore_errors=True)
        # The system kills a process when memory runs out.
        task.result = result or (OUT_OF_MEMORY if worker.returncode == -_KILL else CRASHED)
        task.ended.set()

    def _ask(self, task: Task, worker: Worker) -> Result | None:
        """None if the worker died."""
        assert worker.stdin and worker.stdout
        with suppress(OSError, EOFError, pickle.UnpicklingError):
            pickle.dump((task.request, task.folder, self._seed), worker.stdin)
            worker.stdin.flush()
            while isinstance(message := pickle.load(worker.stdout), Step):
                task.note(message)
            return message
        # Its own exit code says why, and must be read before it is killed.
        with suppress(subprocess.TimeoutExpired):
            worker.wait(5)
        return None


def _end(worker: Worker) -> None:
    kill_group(worker.pid)
    with suppress(OSError):
        worker.__exit__(None, None, None)
