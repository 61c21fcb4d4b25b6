"""A survey's answers file: the randomised answers, stored so that their order of arrival is lost,
and the designs that they were drawn by."""

import json
import secrets
import sqlite3
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import Thread
from typing import Any

import numpy as np

from sosie.collector.reports import OtherSurveyError, SentReports, rule
from sosie.errors import InputError
from sosie.survey.designs import Subset
from sosie.survey.questions import NO_ANSWER, Answers, QuestionKind, Survey
from sosie.web.database import DatabaseFormat, open_database, transaction

FORMAT = DatabaseFormat(
    "answers file",
    application_id=int.from_bytes(b"SosA"),
    version=1,
    tables=(
        "CREATE TABLE survey (collection TEXT NOT NULL, questions TEXT NOT NULL)",
        # A rowid would number the answers in their order of arrival.
        "CREATE TABLE answers (key BLOB PRIMARY KEY, reports TEXT NOT NULL) WITHOUT ROWID",
    ),
)


@dataclass(frozen=True)
class Store:
    """`collection` is a random name for this file with these designs, the same for everyone."""

    database: sqlite3.Connection
    collection: str

    def add(self, submissions: Sequence[SentReports]) -> None:
        """Durable on return. The first reports under a key stand."""
        with transaction(self.database):
            # A second server may have changed the designs while there was no answer yet.
            if _pinned(self.database)[0] != self.collection:
                raise OtherSurveyError("Another server has changed the survey. Restart this one.")
            rows = sorted((s.key, i, s.reports) for i, s in enumerate(submissions))
            self.database.executemany(
                "INSERT OR IGNORE INTO answers VALUES (?, ?)", [(k, r) for k, _, r in rows]
            )

    def forget_order(self) -> None:
        """Rewrite the file in key order: SQLite lays rows out in a page as they come."""
        self.database.execute("VACUUM")


@contextmanager
def open_store(path: Path, survey: Survey) -> Iterator[Store]:
    with open_database(path, FORMAT, create=True) as database:
        questions = _described(survey)
        with transaction(database):
            collection, pinned = _pinned(database)
            if (changed := _changed(pinned, questions)) is not None:
                if database.execute("SELECT 1 FROM answers LIMIT 1").fetchall():
                    raise _locked(path, changed)
                collection = secrets.token_hex(16)
            database.execute("DELETE FROM survey")
            database.execute(
                "INSERT INTO survey VALUES (?, ?)", (collection, json.dumps(questions))
            )
        store = Store(database, collection)
        store.forget_order()
        yield store


def read_shuffled(path: Path, survey: Survey) -> Answers:
    with open_database(path, FORMAT, create=False) as database:
        rows = [text for (text,) in database.execute("SELECT reports FROM answers")]
        pinned = _pinned(database)[1]
    if not rows:
        raise InputError(f"The answers file {str(path)!r} holds no answer yet. Export it later.")
    if (changed := _changed(pinned, _described(survey))) is not None:
        raise _locked(path, changed)
    secrets.SystemRandom().shuffle(rows)
    codes = {}
    for question in survey.questions:
        width = (question.design.size,) if isinstance(question.design, Subset) else ()
        codes[question.name] = np.full((len(rows), *width), NO_ANSWER, np.int64)
    for row, text in enumerate(rows):
        for name, report in json.loads(text).items():
            codes[name][row] = report
    return Answers(codes)


def _described(survey: Survey) -> dict[str, Any]:
    return {
        q.name: {
            "rule": rule(q),
            "choices": list(q.answers) if q.kind is QuestionKind.CHOICE else [],
        }
        for q in survey.questions
    }


def _pinned(database: sqlite3.Connection) -> tuple[str, dict[str, Any]]:
    rows = database.execute("SELECT collection, questions FROM survey").fetchall()
    return (rows[0][0], json.loads(rows[0][1])) if rows else ("", {})


def _changed(before: dict[str, Any], after: dict[str, Any]) -> str | None:
    """The first question whose stored reports would be misread. A choice may be respelt."""
    for name in before | after:
        if name not in before or name not in after or before[name]["rule"] != after[name]["rule"]:
            return name
        old, new = ([c.casefold() for c in side[name]["choices"]] for side in (before, after))
        if any(now != was and now in old for was, now in zip(old, new, strict=True)):
            return name
    return None


def _locked(path: Path, name: str) -> InputError:
    return InputError(
        f"Question {name!r} was added, removed, or changed in its design or order of choices, "
        f"since answers were collected in {str(path)!r}. Undo that, or name another answers file."
    )


LULL_SECONDS = 1.0
"""After so long without an answer the file is rewritten, so that it no longer shows their order.
A judgement between how long the order stays and how often the disk is written."""
_LULL_PER_REWRITE = 10
"""The lull is at least so many times the last rewrite, which then takes a tenth of the time."""

_Waiting = tuple[SentReports, Future[None]]


class Writer:
    """A thread that commits all waiting submissions together, as each commit waits for the disk."""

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
