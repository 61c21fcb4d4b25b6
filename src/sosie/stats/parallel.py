"""Compile loops that release the GIL, and spread independent jobs over the cores in threads."""

import operator
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import partial, wraps
from typing import Any, TypeVar, cast

from threadpoolctl import threadpool_limits

Job = TypeVar("Job")
Result = TypeVar("Result")
Kernel = TypeVar("Kernel", bound=Callable[..., Any])

PART = 16_384
"""The rows of one job. They stay in the cache, and are worth a thread."""
BATCH_CELLS = 500_000
"""The cells of an array that is worked on at once. At 4 MB it stays near the cache, and the
interpreter's time between batches is negligible."""

_thread = threading.local()


def compiled(
    *, inner: bool = False, allocates: bool = False, **options: Any
) -> Callable[[Kernel], Kernel]:
    """Numba's `njit`. Where no folder can hold the compiled code, each run compiles it again.

    The first run after installing waits for the compiler, and a kernel that `allocates` or returns
    arrays takes it twice as long. So a kernel is handed the arrays that it fills. An `inner` one
    can be called by other kernels only.
    """
    from numba import njit

    # Numba does not document these, so its version is bounded. They only leave work out.
    lean = {"no_cpython_wrapper": inner, "no_cfunc_wrapper": True, "no_rewrites": True}
    jit: Any = partial(njit, nogil=True, _nrt=allocates, **lean, **options)

    def decorate(function: Kernel) -> Kernel:
        unstored: Kernel = jit()(function)
        try:
            kernel: Kernel = unstored if inner else jit(cache=True)(function)
        except RuntimeError:  # No folder can be written to.
            return unstored

        @wraps(kernel, updated=())
        def run(*arguments: Any) -> Any:
            nonlocal kernel
            try:
                return kernel(*arguments)
            except OSError:  # The folder is full, or its files cannot be read.
                kernel = unstored
                return kernel(*arguments)

        return unstored if inner else cast(Kernel, run)

    return decorate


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


def side_by_side(one: Callable[[], Job], other: Callable[[], Result]) -> tuple[Job, Result]:
    """Both results. Only one of the two may draw from a generator that they share."""
    calls: list[Callable[[], Any]] = [one, other]
    first, second = in_threads(operator.call, calls)
    return first, second


def in_parts(work: Callable[[slice], Result], rows: int, size: int = PART) -> Iterator[Result]:
    """The results for each part of so many rows, which do not depend on the number of cores."""
    return in_threads(work, [slice(at, at + size) for at in range(0, max(rows, 1), size)])


def batches(rows: int, width: int) -> list[slice]:
    """Ranges of rows that each make at most `BATCH_CELLS`, at `width` cells a row."""
    size = max(1, BATCH_CELLS // width)
    return [slice(at, at + size) for at in range(0, max(rows, 1), size)]


def single_threaded_algebra() -> AbstractContextManager[object]:
    """BLAS threads would compete with ours, and their sums depend on how many they are."""
    return cast(AbstractContextManager[object], threadpool_limits(1, user_api="blas"))
