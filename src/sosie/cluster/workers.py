"""Run tasks on a Dask cluster: the user's, or local workers started for the purpose."""

import ctypes
import logging
import signal
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from multiprocessing import resource_tracker
from typing import Any, TypeVar

from dask import config as dask_config
from distributed import Client, KilledWorker, LocalCluster, as_completed, system

from sosie.cluster.scratch import Scratch
from sosie.errors import InputError, SosieError
from sosie.options import Progress
from sosie.stats.parallel import cores, keep_to_one_core, single_threaded_algebra
from sosie.synthesis.blocks import BLOCK_CELLS

CONNECT_SECONDS = 10
"""A scheduler that is up answers at once, so a wrong address is soon reported."""
WORKER_SECONDS = 120
"""Workers may take this long to start on a busy machine, or to be granted by a cluster."""
WORKER_BYTES = 2**30
"""For a block of the usual size. A worker was measured at 0.4 GiB; the rest is for the system."""

_LOCAL_SETTINGS: dict[str, Any] = {
    # Dask would have workers hand back each freed array at once, and pay for its pages again.
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None,
    # Linux would round arrays up to pages of 2 MB, and fill the holes between them.
    "distributed.nanny.pre-spawn-environ.NUMPY_MADVISE_HUGEPAGE": "0",
    # Nobody sees this profile, which grows by about half a megabyte for each block.
    "distributed.worker.profile.enabled": False,
    # These pages show logs and errors to every user of the machine, without the run's key.
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
}

Job = TypeVar("Job")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Workers:
    client: Client
    progress: Progress

    def run(self, stage: str, task: Callable[[Job], Result], jobs: Iterable[Job]) -> list[Result]:
        """The results in the order of `jobs`. Tasks pass rows through the scratch folder, never
        through Dask, and give the same result if a lost worker makes them run twice."""
        futures = self.client.map(partial(_guarded, task), list(jobs), pure=False, key="sosie")
        results: dict[Any, Any] = {}
        try:
            self.progress(stage, 0, len(futures))
            for future in as_completed(futures, loop=self.client.loop):
                results[future.key] = result = future.result()
                # Or the worker would keep the task's arguments, and grow with each block.
                future.release()
                hand_back_memory()
                if isinstance(result, Exception):
                    raise result
                self.progress(stage, len(results), len(futures))
        except KilledWorker:
            raise InputError(
                "Workers keep dying on one block, probably for lack of memory. "
                "Close other programs, or use machines with more."
            ) from None
        finally:
            self.client.cancel(futures)
        return [results[future.key] for future in futures]


@contextmanager
def connect(
    scheduler: str | None, scratch: Scratch, progress: Progress, block_cells: int = BLOCK_CELLS
) -> Iterator[Workers]:
    with ExitStack() as stack:
        try:
            with _deaf_to_the_terminal():
                cluster = scheduler or stack.enter_context(_local_cluster(scratch, block_cells))
        except RuntimeError as error:
            if not isinstance(cause := error.__cause__, OSError):
                raise
            # Dask puts the run's key in the system's temporary folder for a moment.
            raise InputError(
                f"Cannot start the workers: {cause.strerror or cause}. Make room in the temporary "
                "folder, or set TMPDIR to another."
            ) from None
        try:
            # Our own scheduler is known to be there, however busy the machine is.
            seconds = CONNECT_SECONDS if scheduler else WORKER_SECONDS
            client = stack.enter_context(Client(cluster, timeout=seconds, set_as_default=False))
            client.wait_for_workers(1, timeout=WORKER_SECONDS)
        except (OSError, ValueError):
            raise InputError(
                f"No Dask scheduler with a worker answers at {scheduler or 'this machine'}. "
                "Check the address, and that its workers are up."
            ) from None
        yield Workers(client, progress)


@contextmanager
def _deaf_to_the_terminal() -> Iterator[None]:
    """Processes started here inherit the mask. Their parent stops them, without a traceback."""
    if sys.platform == "win32":
        yield
        return
    signals = {signal.SIGINT, signal.SIGHUP}
    before = signal.pthread_sigmask(signal.SIG_BLOCK, signals)
    try:
        # Starting Python's own helper process lifts the mask.
        resource_tracker.ensure_running()
        signal.pthread_sigmask(signal.SIG_BLOCK, signals)
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def hand_back_memory() -> None:
    """glibc keeps what was freed, such as an audit's tables, while others need the room."""
    if sys.platform == "linux":
        with suppress(AttributeError):
            ctypes.CDLL(None).malloc_trim(0)


def local_workers(block_cells: int) -> int:
    """One for each core, as far as memory goes. This process, which audits, needs a share too."""
    share = WORKER_BYTES * max(1, block_cells / BLOCK_CELLS)
    return max(1, min(cores(), int(system.MEMORY_LIMIT / share) - 1))


def _local_cluster(scratch: Scratch, block_cells: int) -> LocalCluster:
    with dask_config.set(_LOCAL_SETTINGS):
        return LocalCluster(
            n_workers=local_workers(block_cells),
            threads_per_worker=1,
            # Dask holds no rows that it could put on disk, so a worker that it paused would hang.
            memory_limit=0,
            # Also for a worker that is started later, in place of one that died.
            config=deepcopy(dask_config.config),
            host="127.0.0.1",
            # A scheduler runs whatever it is sent, so other users of the machine must be kept out.
            security=True,
            protocol="tls",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            local_directory=str(scratch.folder),
            silence_logs=logging.CRITICAL,
        )


def _guarded(task: Callable[[Job], Result], job: Job) -> Result | Exception:
    """An expected error is returned: raised, Dask would log it with the task's arguments."""
    keep_to_one_core()
    try:
        with single_threaded_algebra():
            return task(job)
    except (SosieError, OSError) as error:
        return error
    finally:
        hand_back_memory()
