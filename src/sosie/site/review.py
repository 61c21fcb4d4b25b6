"""The steward's queue: results with their flags, and the decisions that release them."""

import sqlite3
from dataclasses import dataclass, field
from secrets import token_hex
from typing import Any

from sosie.site import log, signing
from sosie.site.access import admissions
from sosie.site.budget import Budget, Price
from sosie.site.certificates import Certified, certify
from sosie.site.drafts import current_drafts
from sosie.site.folder import Folder
from sosie.site.refusals import RefusedError, check_text
from sosie.site.submissions import Status, Submission, find, select
from sosie.site.tables import Tables
from sosie.terminal import printable

_NO_ACCESS = (
    "The researcher's access to this table has ended, so it cannot be approved. "
    "Reject it, or admit them again."
)


@dataclass(frozen=True)
class QueueEntry:
    """A waiting request, for the steward's eyes only.

    `result` is None while it is not computed, or if it cannot be; `flags` then says which.
    `terms` say for the certificate how it was computed.
    """

    submission: Submission
    result: dict[str, Any] | None = field(repr=False)
    flags: tuple[str, ...] = field(repr=False)
    is_admitted: bool = True
    price: Price | None = field(default=None, repr=False)
    terms: dict[str, Any] = field(default_factory=dict, repr=False)

    @property
    def seen(self) -> str:
        """Hand this to `approve`, which then releases only what was shown."""
        return signing.digest(signing.canonical([self.result, self.flags]))

    def to_dict(self) -> dict[str, Any]:
        found = {"result": self.result, "flags": list(self.flags)}
        return self.submission.to_dict() | found | {"budget": self.price and self.price.to_dict()}


@dataclass(frozen=True)
class Review:
    folder: Folder
    tables: Tables

    def budget(self) -> Budget:
        return Budget(self.folder, self.tables)

    def waiting(self) -> list[Submission]:
        with self.folder.reading() as database:
            return select(database, "status = 'waiting'")

    def queue(self, *, wait: bool = True, part: slice = slice(None)) -> list[QueueEntry]:
        """Oldest first. Without `wait`, a first computation is left to the server's workers."""
        budget = self.budget()
        return [
            self.entry(each, budget)
            if wait or self.folder.has_draft(each.id)
            else QueueEntry(each, None, ("It is not computed yet. Look again shortly.",))
            for each in self.waiting()[part]
        ]

    def entry(self, submission: Submission, budget: Budget | None = None) -> QueueEntry:
        """A waiting request as `approve` would judge it now."""
        budget = budget or self.budget()
        try:
            return self._judged(submission, budget)
        except Exception as error:
            # One request that fails must not hide the queue. The text could quote real values.
            why = f"It cannot be computed ({type(error).__name__}). Run sosie site check."
            return QueueEntry(submission, None, (why,))

    def approve(self, name: str, why: str = "", *, seen: str | None = None) -> Certified:
        """A flagged result takes a reason, which goes to the log and not to the researcher."""
        why = check_text(why, "reason") if why.strip() else ""
        while True:
            with self.folder.reading() as database:
                submission, released = _undecided(database, name), _released(database)
            # Computed before taking the lock, which would keep researchers waiting.
            entry = self._judged(submission, self.budget())
            _check_consent(entry, why, seen)
            facts = self._facts(entry)
            with self.folder.writing() as database:
                _undecided(database, name)
                # Another approval in the meantime may have spent the budget.
                if _released(database) != released:
                    continue
                certified = self._release(database, facts, entry, why)
            self.folder.discard_draft(name)
            return certified

    def reject(self, name: str, why: str) -> None:
        """The researcher reads `why`."""
        why = check_text(why, "reason")
        with self.folder.writing() as database:
            about = _about(_undecided(database, name))
            database.execute(
                "UPDATE requests SET status = 'rejected', why = ? WHERE id = ?", (why, name)
            )
            log.append(database, self.folder.key, "reject", why=why, **about)
        self.folder.discard_draft(name)

    def _judged(self, submission: Submission, budget: Budget) -> QueueEntry:
        with self.folder.reading() as database:
            is_admitted = (submission.researcher, submission.request.table) in admissions(database)
        draft, price = budget.choose(submission, current_drafts(self.tables, submission))
        flags = [_NO_ACCESS] * (not is_admitted) + [*draft.analysis.flags]
        flags += [price.flag] * bool(price.overdrawn)
        result = draft.analysis.result
        return QueueEntry(submission, result, tuple(flags), is_admitted, price, draft.terms)

    def _facts(self, entry: QueueEntry) -> dict[str, Any]:
        submission, request = entry.submission, entry.submission.request
        return {
            "id": submission.id,
            "institution": self.folder.institution(),
            "researcher": submission.researcher,
            "purpose": submission.purpose,
            "request": request.to_dict(),
            "description": request.describe(),
            "table": self.tables.version(request.table, submission.version).to_dict(),
            **entry.terms,
            "submitted": submission.submitted,
            "released": log.now(),
        }

    def _release(
        self, database: sqlite3.Connection, facts: dict[str, Any], entry: QueueEntry, why: str
    ) -> Certified:
        key, result = self.folder.key, signing.readable(entry.result)
        assert entry.price
        head = log.append(
            database,
            key,
            "approve",
            **_about(entry.submission),
            why=why,
            flags=entry.flags,
            costs=entry.price.costs,
            overdrawn=entry.price.overdrawn,
            result_sha256=signing.digest(result),
            # The hash of this entry is published, and must confirm no guess at the flags.
            salt=token_hex(),
        )
        certified = certify(key, facts | {"log": head}, result)
        database.execute(
            "UPDATE requests SET status = 'approved', result = ?, certificate = ? WHERE id = ?",
            (certified.result, certified.certificate, facts["id"]),
        )
        return certified


def _about(asked: Submission) -> dict[str, str]:
    return {"id": asked.id, "researcher": asked.researcher, "description": asked.request.describe()}


def _released(database: sqlite3.Connection) -> int:
    return database.execute("SELECT count(*) FROM requests WHERE status = 'approved'").fetchone()[0]


def _undecided(database: sqlite3.Connection, name: str) -> Submission:
    submission = find(database, name)
    if submission.status is not Status.WAITING:
        raise RefusedError(f"Request {name} is already {submission.status}. See the queue.")
    return submission


class FlaggedError(RefusedError):
    """An approval lacks the reason that its flags call for."""


def _check_consent(entry: QueueEntry, why: str, seen: str | None) -> None:
    if not entry.is_admitted:
        raise RefusedError(_NO_ACCESS)
    if seen is not None and seen != entry.seen:
        raise RefusedError("The result or its flags have changed since. Look at it again.")
    if entry.flags and not why:
        raise FlaggedError(
            f"This result is flagged. {printable(' '.join(entry.flags))} "
            "To approve it all the same, give a reason (--why)."
        )
