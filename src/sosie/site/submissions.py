"""What a researcher can do with requests. Nothing here reads real rows or unreleased results."""

import json
import secrets
import sqlite3
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from sosie.errors import InputError, WithheldError
from sosie.site import log
from sosie.site.access import Researcher, admitted
from sosie.site.analysis import Request, check_request, parse_request
from sosie.site.certificates import Certified
from sosie.site.folder import Folder
from sosie.site.refusals import NotFoundError, RefusedError, TooManyError
from sosie.site.tables import Tables
from sosie.terminal import printable

MAX_WAITING = 50
"""For each researcher. A judgement: a whole study fits, and nobody floods the steward's queue."""


class Status(StrEnum):
    WAITING = "waiting"
    APPROVED = "approved"
    REJECTED = "rejected"
    WITHDRAWN = "withdrawn"


@dataclass(frozen=True)
class Submission:
    """All of it may be shown to its researcher. `why` is the reason for a rejection."""

    id: str
    researcher: str
    purpose: str
    request: Request
    version: int
    submitted: str
    status: Status
    why: str = ""

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"request": self.request.to_dict()}


@dataclass(frozen=True)
class Submissions:
    folder: Folder
    tables: Tables

    def submit(
        self, researcher: Researcher, content: Mapping[str, Any], *, once: bool = False
    ) -> str:
        """The request's ID, once it is on the disk.

        With `once`, an equal request of theirs that waits or was approved is not made again.
        """
        try:
            request = parse_request(content)
            researcher.require_table(request.table)
            version = self.tables.version(request.table)
            check_request(request, self.tables.standin(version))
        except RefusedError:
            raise
        except InputError as error:
            raise RefusedError(str(error)) from None
        name, asked = secrets.token_hex(8), request.to_dict()
        with self.folder.writing() as database:
            who = admitted(database, researcher.token_hash)
            same = (
                "researcher = ? AND purpose = ? AND request = ? AND version = ? "
                "AND status IN ('waiting', 'approved')"
            )
            keys = who.name, who.purpose, json.dumps(asked), str(version.version)
            if once and (earlier := select(database, same, *keys)):
                return earlier[-1].id
            _require_room(database, who)
            database.execute(
                "INSERT INTO requests (id, researcher, purpose, request, version, submitted, "
                "status) VALUES (?, ?, ?, ?, ?, ?, 'waiting')",
                (name, who.name, who.purpose, json.dumps(asked), version.version, log.now()),
            )
            details = {"researcher": who.name, "request": asked, "version": version.version}
            log.append(database, self.folder.key, "submit", id=name, **details)
        return name

    def require_room(self, researcher: Researcher) -> None:
        with self.folder.reading() as database:
            _require_room(database, researcher)

    def submissions(self, researcher: Researcher) -> list[Submission]:
        """Their own, oldest first, on the tables that they are still admitted to."""
        with self.folder.reading() as database:
            own = select(database, "researcher = ?", researcher.name)
        return [each for each in own if each.request.table in researcher.tables]

    def submission(self, researcher: Researcher, name: str) -> Submission:
        with self.folder.reading() as database:
            own = select(database, "researcher = ? AND id = ?", researcher.name, printable(name))
        if not own or own[0].request.table not in researcher.tables:
            raise NotFoundError("You have no request with that ID. Check it.")
        return own[0]

    def withdraw(self, researcher: Researcher, name: str) -> None:
        """To withdraw it twice is no error."""
        self.submission(researcher, name)
        with self.folder.writing() as database:
            admitted(database, researcher.token_hash)
            status = find(database, name).status
            if status is Status.WITHDRAWN:
                return
            if status is not Status.WAITING:
                raise RefusedError(f"Request {name} is already {status}, and cannot be withdrawn.")
            database.execute("UPDATE requests SET status = 'withdrawn' WHERE id = ?", (name,))
            log.append(database, self.folder.key, "withdraw", id=name, researcher=researcher.name)
        self.folder.discard_draft(name)

    def fetch(self, researcher: Researcher, name: str) -> Certified:
        """Raises `WithheldError` unless the request is approved."""
        submission = self.submission(researcher, name)
        if submission.status is Status.REJECTED:
            raise WithheldError(f"Request {name} was rejected: {submission.why}")
        if submission.status is Status.WITHDRAWN:
            raise WithheldError(f"Request {name} was withdrawn. Submit it again.")
        if submission.status is not Status.APPROVED:
            raise WithheldError(f"Request {name} is waiting for the steward. Try again later.")
        with self.folder.writing() as database:
            admitted(database, researcher.token_hash)
            log.append(database, self.folder.key, "fetch", id=name, researcher=researcher.name)
            return released(database, name)[name]


def _require_room(database: sqlite3.Connection, who: Researcher) -> None:
    query = "SELECT count(*) FROM requests WHERE researcher = ? AND status = 'waiting'"
    if database.execute(query, (who.name,)).fetchone()[0] >= MAX_WAITING:
        raise TooManyError(f"The limit is {MAX_WAITING} waiting requests. Withdraw one.")


def select(database: sqlite3.Connection, condition: str, *values: str) -> list[Submission]:
    """Oldest first."""
    rows = database.execute(
        "SELECT id, researcher, purpose, request, version, submitted, status, why "
        f"FROM requests WHERE {condition} ORDER BY position",
        values,
    ).fetchall()
    return [_submission(dict(row)) for row in rows]


def _submission(row: dict[str, Any]) -> Submission:
    request, status = parse_request(json.loads(row.pop("request"))), Status(row.pop("status"))
    return Submission(**row, request=request, status=status)


def find(database: sqlite3.Connection, name: str) -> Submission:
    """Whoever made it, so this is for the steward."""
    for submission in select(database, "id = ?", printable(name)):
        return submission
    raise NotFoundError("No request has that ID. See the queue or the history.")


def released(database: sqlite3.Connection, name: str | None = None) -> dict[str, Certified]:
    """By ID, the files of every approved request, or of the one with this `name`."""
    query = (
        "SELECT id, CAST(result AS BLOB), CAST(certificate AS BLOB) FROM requests "
        "WHERE status = 'approved'"
    )
    if name is None:
        rows = database.execute(query)
    else:
        rows = database.execute(f"{query} AND id = ?", (name,))
    return {key: Certified(result or b"", signed or b"") for key, result, signed in rows}
