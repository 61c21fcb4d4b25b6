"""One thread writes for all requests, so that those that wait together share one commit."""

import sqlite3
import time
from concurrent.futures import Future
from contextlib import suppress
from queue import Empty, SimpleQueue
from threading import Thread

from sosie.collector.protocol import SentReports
from sosie.collector.store import Store

LULL_SECONDS = 1.0
_LULL_PER_REWRITE = 10
"""A large file waits for a longer lull, so that rewriting it seldom holds anyone up."""

_Waiting = tuple[SentReports, Future[None]]


class Writer:
    def __init__(self, store: Store) -> None:
        self._store, self._lull = store, LULL_SECONDS
        self._queue: SimpleQueue[_Waiting | None] = SimpleQueue()
        self._thread = Thread(target=self._work, daemon=True)
        self._thread.start()

    def submit(self, submission: SentReports) -> Future[None]:
        """Done once the submission is on the disk."""
        done: Future[None] = Future()
        self._queue.put((submission, done))
        return done

    def close(self) -> None:
        self._queue.put(None)
        self._thread.join()

    def _work(self) -> None:
        batch: list[_Waiting | None] = []
        while None not in batch:
            try:
                batch = [self._queue.get(timeout=self._lull if batch else None)]
            except Empty:
                batch = []
                self._forget_order()
                continue
            batch += [self._queue.get() for _ in range(self._queue.qsize())]
            self._commit([w for w in batch if w and w[1].set_running_or_notify_cancel()])
        self._forget_order()

    def _commit(self, batch: list[_Waiting]) -> None:
        try:
            self._store.add([submission for submission, _ in batch])
        except Exception as error:
            for _, done in batch:
                done.set_exception(error)
        else:
            for _, done in batch:
                done.set_result(None)

    def _forget_order(self) -> None:
        start = time.monotonic()
        # A full disk or a long reader must not stop the writer; the next lull tries again.
        with suppress(sqlite3.Error):
            self._store.forget_order()
        self._lull = max(LULL_SECONDS, _LULL_PER_REWRITE * (time.monotonic() - start))
