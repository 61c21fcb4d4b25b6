"""Do each request in a child process, which can be killed and may crash without harm."""

import os
import pickle
import secrets
import shutil
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from itertools import count
from pathlib import Path

from sosie.system.rights import create_for_owner
from sosie.workbench.messages import CANCELLED, Failure, Outcome, Reply, Request, Stage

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


def kill_group(leader: int) -> None:
    """A process and all that it started."""
    with suppress(ProcessLookupError, PermissionError):
        getattr(os, "killpg", os.kill)(leader, _KILL)


class Task:
    """One request. `stages` are those begun so far, and `result` is None until it has ended."""

    def __init__(self, request: Request, folder: Path) -> None:
        self.request, self.folder = request, folder
        self.stages: list[Stage] = []
        self.result: Reply | None = None
        self.ended = threading.Event()
        self._start = time.monotonic()

    @property
    def seconds(self) -> int:
        return int(time.monotonic() - self._start)

    def end(self, result: Reply) -> "Task":
        self.result = result
        self.ended.set()
        return self

    def note(self, step: Stage) -> None:
        self.stages = [*(earlier for earlier in self.stages if earlier.stage != step.stage), step]


class Worker:
    """A child process, with a folder for the temporary files of whatever it runs."""

    def __init__(self, home: Path) -> None:
        self._temporary = home / f"worker-{secrets.token_hex(8)}"
        create_for_owner(self._temporary, folder=True)
        # It stands among uploads, none of which may be imported as a module.
        environment = os.environ | {"PYTHONSAFEPATH": "1", "TMPDIR": str(self._temporary)}
        self.process = subprocess.Popen(
            [sys.executable, "-m", "sosie.workbench.worker", home],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=environment,
            # Ctrl-C is for the server alone. Windows ignores the first of these two.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
            umask=0o077 if os.name == "posix" else -1,
        )

    def ask(self, task: Task, seed: int | None) -> Reply:
        requests, replies = self.process.stdin, self.process.stdout
        assert requests and replies
        with suppress(OSError, EOFError, pickle.UnpicklingError):
            pickle.dump((task.request, task.folder, seed), requests)
            requests.flush()
            while isinstance(message := pickle.load(replies), Stage):
                task.note(message)
            return message
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(5)
        # The system kills a process when memory runs out.
        return OUT_OF_MEMORY if self.process.returncode == -_KILL else CRASHED

    def end(self) -> None:
        with suppress(OSError), self.process:
            kill_group(self.process.pid)
        shutil.rmtree(self._temporary, ignore_errors=True)


class Workers:
    """One worker is kept waiting, so that no request waits for the libraries to load."""

    def __init__(self, home: Path, seed: int | None) -> None:
        self._home, self._seed, self._numbers = home, seed, count(1)
        # So that auditing a table again cannot give it a luckier verdict.
        self._audit_seed = secrets.randbits(128) if seed is None else seed
        self._lock = threading.Lock()
        self._busy: dict[Task, Worker] = {}
        self._idle: Worker | None = Worker(home)
        self._is_closed = False

    def start(self, request: Request) -> Task:
        task = Task(request, self._home / f"task-{next(self._numbers)}")
        with self._lock:
            worker, self._idle = self._idle, None
            if not worker or worker.process.poll() is not None:
                worker = Worker(self._home)
            self._busy[task] = worker
        threading.Thread(target=self._follow, args=(task, worker), daemon=True).start()
        return task

    def cancel(self, task: Task) -> None:
        """Returns once the work has stopped and its files are gone."""
        with self._lock:
            if worker := self._busy.pop(task, None):
                kill_group(worker.process.pid)
        task.ended.wait()

    def close(self) -> None:
        with self._lock:
            self._is_closed, idle, self._idle = True, self._idle, None
            busy = list(self._busy)
        for task in busy:
            self.cancel(task)
        if idle:
            idle.end()

    def _follow(self, task: Task, worker: Worker) -> None:
        is_audit = task.request.command == "audit"
        result = worker.ask(task, self._audit_seed if is_audit else self._seed)
        with self._lock:
            if self._busy.pop(task, None) is None:
                result = CANCELLED
            if not self._idle and not self._is_closed:
                is_sound = result not in (CANCELLED, OUT_OF_MEMORY, CRASHED)
                # If none can be started now, the next request tries again.
                with suppress(OSError):
                    self._idle = worker if is_sound else Worker(self._home)
            is_kept = self._idle is worker
        if not is_kept:
            worker.end()
        if not isinstance(result, Outcome):
            shutil.rmtree(task.folder, ignore_errors=True)
        task.end(result)
