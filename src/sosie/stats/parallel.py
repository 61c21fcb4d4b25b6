"""Spread independent jobs over the cores. The heavy kernels release the GIL, so threads do."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from typing import TypeVar, cast

from threadpoolctl import threadpool_limits

Job = TypeVar("Job")
Result = TypeVar("Result")
_thread = threading.local()


def cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def keep_to_one_core() -> None:
    """From now on this thread starts no others: it is one of several that fill the cores."""
    _thread.alone = True


def in_threads(
    work: Callable[[Job], Result], jobs: Iterable[Job], workers: int | None = None
) -> Iterator[Result]:
    """The results in the order of `jobs`. A job that draws must bring its own generator."""
    jobs = list(jobs)
    if len(jobs) < 2 or getattr(_thread, "alone", False):
        yield from map(work, jobs)
        return
    pool = ThreadPoolExecutor(workers or cores(), initializer=keep_to_one_core)
    try:
        yield from pool.map(work, jobs)
    finally:
        pool.shutdown(cancel_futures=True)


def single_threaded_algebra() -> AbstractContextManager[object]:
    """BLAS threads would compete with ours, and their sums depend on how many they are."""
    return cast(AbstractContextManager[object], threadpool_limits(1, user_api="blas"))
