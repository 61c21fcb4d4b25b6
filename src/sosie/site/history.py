"""The steward's searchable history: which results and stand-ins went to whom, when and why."""

import json
import sqlite3
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from sosie.site import log
from sosie.site.budget import no_longer_holds
from sosie.site.folder import Folder
from sosie.site.submissions import Status, Submission, find, released, select


@dataclass(frozen=True)
class Record:
    """`why` is the steward's reason for either decision, and `flags` were raised at approval.

    `overdrawn` are the columns whose budget the approval exceeded.
    """

    submission: Submission
    decided: str
    why: str
    flags: tuple[str, ...] = field(repr=False)
    overdrawn: tuple[str, ...] = ()

    @property
    def warning(self) -> str:
        """Empty unless it overdrew."""
        return no_longer_holds(self.overdrawn)

    @property
    def text(self) -> str:
        """What a search looks through."""
        asked = self.submission
        texts = asked.id, asked.purpose, asked.submitted, asked.request.describe()
        return " ".join((*texts, self.decided, self.why))


@dataclass(frozen=True)
class Download:
    """A researcher fetched the stand-in of a `version` so many `times`, the `last` one then."""

    researcher: str
    table: str
    version: int
    times: int
    last: str

    def __str__(self) -> str:
        times = "once" if self.times == 1 else f"{self.times:,} times"
        return f"{self.researcher}: the stand-in of {self.table}, version {self.version}, {times}"


def researchers(folder: Folder) -> list[str]:
    with folder.reading() as database:
        return [name for (name,) in database.execute("SELECT name FROM researchers ORDER BY name")]


def _matching(folder: Folder, search: str, who: str, state: str) -> Callable[[str, str, str], bool]:
    """A test of a researcher, a status and a text. A word that names one of the first two must be
    that one, so that researcher-1 is not found in researcher-10, nor "approved" in a reason."""
    named = {name.casefold() for name in (*researchers(folder), *Status)}
    words = search.casefold().split()

    def matches(researcher: str, status: str, text: str) -> bool:
        own, whole = (researcher.casefold(), status), f"{researcher} {status} {text}".casefold()
        is_chosen = who in ("", researcher) and state in ("", status)
        return is_chosen and all(word in (own if word in named else whole) for word in words)

    return matches


def search_history(
    folder: Folder, search: str = "", researcher: str = "", status: str = ""
) -> list[Record]:
    """The requests that mention every word of `search`, newest first. Empty means any."""
    with folder.reading() as database:
        records = _records(database, select(database, "TRUE")[::-1])
    matches = _matching(folder, search, researcher, status)
    return [r for r in records if matches(r.submission.researcher, r.submission.status, r.text)]


def search_downloads(
    folder: Folder, search: str = "", researcher: str = "", status: str = ""
) -> list[Download]:
    """The same for stand-ins, which have no status."""
    with folder.reading() as database:
        entries = log.entries_of(database, "standin")
    keys = [(e["researcher"], e["table"]["name"], e["table"]["version"]) for e in entries]
    times, last = Counter(keys), {key: e["time"] for key, e in zip(keys, entries, strict=True)}
    found = [Download(*key, times[key], last[key]) for key in dict.fromkeys(keys[::-1])]
    matches = _matching(folder, search, researcher, status)
    return [each for each in found if matches(each.researcher, "", f"{each} {each.last}")]


def find_record(folder: Folder, name: str) -> tuple[Record, dict[str, Any] | None]:
    """With the result, if it was released."""
    with folder.reading() as database:
        (record,) = _records(database, [find(database, name)])
        files = released(database, name).get(name)
    return record, json.loads(files.result) if files else None


def _records(database: sqlite3.Connection, submissions: list[Submission]) -> list[Record]:
    decisions = {e["id"]: e for e in log.entries_of(database, "approve", "reject", "withdraw")}
    records = []
    for each in submissions:
        made = decisions.get(each.id, {})
        flags, overdrawn = tuple(made.get("flags", ())), tuple(made.get("overdrawn", ()))
        records.append(Record(each, made.get("time", ""), made.get("why", ""), flags, overdrawn))
    return records
