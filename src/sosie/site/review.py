"""The steward's queue: drafts of results with their flags, and the decisions that release them."""

import json
import sqlite3
from dataclasses import asdict, dataclass, field
from functools import cache, lru_cache
from secrets import token_hex
from typing import Any

import numpy as np

from sosie.site import log, signing
from sosie.site.analysis import Asked, Thresholds, analyse, ledger_flags, read_thresholds
from sosie.site.certificates import Certified, certify, software
from sosie.site.folder import DRAFTS, Folder
from sosie.site.refusals import FolderError, NotFoundError, RefusedError, check_text
from sosie.site.submissions import Status, Submission, select
from sosie.site.tables import Tables, Version
from sosie.terminal import printable


@dataclass(frozen=True)
class DraftResult:
    """Made with these `thresholds` and `software`, and held against the requests in `compared`."""

    result: dict[str, Any] = field(repr=False)
    own_flags: list[str] = field(repr=False)
    ledger_flags: list[str] = field(repr=False)
    thresholds: dict[str, Any]
    software: dict[str, str]
    compared: list[str]

    @property
    def flags(self) -> tuple[str, ...]:
        return (*self.own_flags, *self.ledger_flags)


def rivals(database: sqlite3.Connection, name: str) -> list[Submission]:
    """What a result could be subtracted from: all that is released, or waits ahead of it."""
    ahead = "position < (SELECT position FROM requests WHERE id = ?)"
    return select(database, f"status = 'approved' OR (status = 'waiting' AND {ahead})", name)


@dataclass(frozen=True)
class Drafts:
    folder: Folder
    tables: Tables

    def current(self, submission: Submission) -> DraftResult:
        """The draft under today's checks and ledger, computed if need be."""
        thresholds, versions = self.folder.thresholds(), software()
        with self.folder.reading() as database:
            others = rivals(database, submission.id)
            released = _released_thresholds(database)
        compared, draft = [other.id for other in others], self.stored(submission.id)
        if draft and (draft.thresholds, draft.software) != (thresholds.to_dict(), versions):
            draft = None
        if draft and draft.compared == compared:
            return draft
        find, real = cache(self.tables.version), cache(self.tables.real)

        def version(each: Submission) -> Version:
            return find(each.request.table, each.version)

        def asked(each: Submission) -> Asked:
            table, keys = real(version(each))
            name = f"{each.id} ({each.researcher})"
            return Asked(name, each.request, table, keys, released.get(each.id, thresholds))

        new = asked(submission)
        if draft:
            result, flags = draft.result, draft.own_flags
        else:
            analysis = analyse(new.request, new.table, thresholds)
            result, flags = analysis.result, list(analysis.flags)
        related = [o for o in others if _share_people(self.tables, version(submission), version(o))]
        overlaps = list(ledger_flags(new, map(asked, related)))
        draft = DraftResult(result, flags, overlaps, thresholds.to_dict(), versions, compared)
        self.folder.write(_file(submission.id), signing.readable(asdict(draft)))
        return draft

    def stored(self, name: str) -> DraftResult | None:
        try:
            return DraftResult(**json.loads(self.folder.read(_file(name))))
        except (FolderError, ValueError, TypeError):
            return None

    def discard(self, name: str) -> None:
        (self.folder.path / _file(name)).unlink(missing_ok=True)


@lru_cache(maxsize=4096)
def _share_people(tables: Tables, one: Version, other: Version) -> bool:
    """Without this, one request on a large table would slow those on every unrelated one."""
    return one == other or bool(np.isin(tables.real(one)[1], tables.real(other)[1]).any())


def _released_thresholds(database: sqlite3.Connection) -> dict[str, Thresholds]:
    rows = database.execute("SELECT id, certificate FROM requests WHERE status = 'approved'")
    return {name: read_thresholds(json.loads(signed)["thresholds"]) for name, signed in rows}


def _file(name: str) -> str:
    return f"{DRAFTS}/{name}.json"


@dataclass(frozen=True)
class Entry:
    """A waiting request, for the steward's eyes only.

    `result` is None while it is not computed, or if it cannot be; `flags` then says which.
    """

    submission: Submission
    result: dict[str, Any] | None = field(repr=False)
    flags: tuple[str, ...] = field(repr=False)

    @property
    def seen(self) -> str:
        """Hand this to `approve`, which then releases only what was shown."""
        return signing.digest(signing.canonical([self.result, self.flags]))

    def to_dict(self) -> dict[str, Any]:
        asked = vars(self.submission) | {"request": self.submission.request.to_dict()}
        return asked | {"result": self.result, "flags": list(self.flags)}


@dataclass(frozen=True)
class Review:
    folder: Folder
    tables: Tables
    drafts: Drafts

    def waiting(self) -> list[Submission]:
        with self.folder.reading() as database:
            return select(database, "status = 'waiting'")

    def queue(self, *, wait: bool = True) -> list[Entry]:
        """Oldest first. Without `wait`, a first computation is left to the server's workers."""
        self.folder.thresholds()
        return [self._entry(submission, wait) for submission in self.waiting()]

    def approve(self, name: str, why: str = "", *, seen: str | None = None) -> Certified:
        """A flagged result takes a reason, which goes to the log and not to the researcher."""
        why = check_text(why, "reason") if why.strip() else ""
        while True:
            with self.folder.reading() as database:
                submission = _undecided(database, name)
            # Computed before taking the lock, which would keep researchers waiting.
            draft = self.drafts.current(submission)
            _check_consent(Entry(submission, draft.result, draft.flags), why, seen)
            facts = self._facts(submission, draft)
            with self.folder.writing() as database:
                _undecided(database, name)
                if [other.id for other in rivals(database, name)] != draft.compared:
                    continue
                certified = self._release(database, facts, draft, why)
            self.drafts.discard(name)
            return certified

    def reject(self, name: str, why: str) -> None:
        """The researcher reads `why`."""
        why = check_text(why, "reason")
        with self.folder.writing() as database:
            _undecided(database, name)
            database.execute(
                "UPDATE requests SET status = 'rejected', why = ? WHERE id = ?", (why, name)
            )
            log.append(database, self.folder.key, "reject", id=name, why=why)
        self.drafts.discard(name)

    def _entry(self, submission: Submission, wait: bool) -> Entry:
        if not wait and self.drafts.stored(submission.id) is None:
            return Entry(submission, None, ("It is not computed yet. Look again shortly.",))
        try:
            draft = self.drafts.current(submission)
        except Exception as error:
            # One request that fails must not hide the queue. The text could quote real values.
            why = f"It cannot be computed ({type(error).__name__}). Run sosie site check."
            return Entry(submission, None, (why,))
        return Entry(submission, draft.result, draft.flags)

    def _facts(self, submission: Submission, draft: DraftResult) -> dict[str, Any]:
        request = submission.request
        return {
            "id": submission.id,
            "researcher": submission.researcher,
            "purpose": submission.purpose,
            "request": request.to_dict(),
            "description": request.describe(),
            "table": self.tables.version(request.table, submission.version).to_dict(),
            "software": draft.software,
            "thresholds": draft.thresholds,
            "submitted": submission.submitted,
            "released": log.now(),
        }

    def _release(
        self, database: sqlite3.Connection, facts: dict[str, Any], draft: DraftResult, why: str
    ) -> Certified:
        key, result = self.folder.key, signing.readable(draft.result)
        details = {"why": why, "flags": draft.flags, "result_sha256": signing.digest(result)}
        # The hash of this entry is published, and must confirm no guess at the flags.
        head = log.append(database, key, "approve", id=facts["id"], salt=token_hex(), **details)
        certified = certify(key, facts | {"log": asdict(head)}, result)
        database.execute(
            "UPDATE requests SET status = 'approved', result = ?, certificate = ? WHERE id = ?",
            (certified.result, certified.certificate, facts["id"]),
        )
        return certified


def _undecided(database: sqlite3.Connection, name: str) -> Submission:
    found = select(database, "id = ?", printable(name))
    if not found:
        raise NotFoundError("No request has that ID. See the queue.")
    if found[0].status is not Status.WAITING:
        raise RefusedError(f"Request {name} is already {found[0].status}. See the queue.")
    return found[0]


def _check_consent(entry: Entry, why: str, seen: str | None) -> None:
    if seen is not None and seen != entry.seen:
        raise RefusedError("The result or its flags have changed since. Look at it again.")
    if entry.flags and not why:
        raise RefusedError(
            f"This result is flagged. {printable(' '.join(entry.flags))} "
            "Reject it, or approve it with a reason (--why)."
        )
