"""Compute results and flags, and keep them until the steward decides.

Drafts are files and not rows: a researcher could time a write to the database, and so learn how
long a computation on the real rows took. Any of them can be deleted, and is then made again.
"""

import json
import sqlite3
from dataclasses import asdict, dataclass, field
from functools import cache, lru_cache
from typing import Any

import numpy as np

from sosie.site import signing
from sosie.site.analysis import Asked, Thresholds, analyse, ledger_flags, read_thresholds
from sosie.site.certificates import software
from sosie.site.folder import DRAFTS, Folder
from sosie.site.refusals import FolderError
from sosie.site.submissions import Submission, select
from sosie.site.tables import Tables, Version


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
