"""The steward's queue and decisions. Nothing else releases a result."""

import sqlite3
from dataclasses import asdict, dataclass, field
from secrets import token_hex
from typing import Any

from sosie.site import log, signing
from sosie.site.certificates import Certified, certify
from sosie.site.drafts import DraftResult, Drafts, rivals
from sosie.site.folder import Folder
from sosie.site.refusals import NotFoundError, RefusedError, check_text
from sosie.site.submissions import Status, Submission, select
from sosie.site.tables import Tables
from sosie.terminal import printable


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
