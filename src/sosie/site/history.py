"""What went to whom and why: every request with its decision, for the steward."""

import json
from dataclasses import dataclass, field
from typing import Any

from sosie.site.budget import no_longer_holds
from sosie.site.folder import Folder
from sosie.site.refusals import NotFoundError
from sosie.site.submissions import Submission, select
from sosie.terminal import printable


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

    def to_dict(self) -> dict[str, Any]:
        decision = {"decided": self.decided, "why": self.why, "flags": list(self.flags)}
        return self.submission.to_dict() | decision | {"overdrawn": list(self.overdrawn)}

    def mentions(self, word: str) -> bool:
        asked = self.submission
        texts = asked.id, asked.researcher, asked.purpose, asked.status, asked.submitted
        return (
            word in " ".join((*texts, asked.request.describe(), self.decided, self.why)).casefold()
        )


def search_history(folder: Folder, search: str = "") -> list[Record]:
    """The requests that mention every word of `search`, newest first."""
    words = search.casefold().split()
    return [each for each in _records(folder, "TRUE")[::-1] if all(map(each.mentions, words))]


def find_record(folder: Folder, name: str) -> tuple[Record, dict[str, Any] | None]:
    """With the result, if it was released."""
    records = _records(folder, "id = ?", printable(name))
    if not records:
        raise NotFoundError("No request has that ID. See the history.")
    with folder.reading() as database:
        (result,) = database.execute("SELECT result FROM requests WHERE id = ?", (name,)).fetchone()
    return records[0], json.loads(result) if result else None


def _records(folder: Folder, condition: str, *values: str) -> list[Record]:
    with folder.reading() as database:
        submissions = select(database, condition, *values)
        rows = database.execute(
            "SELECT entry FROM log WHERE json_extract(CAST(entry AS TEXT), '$.action') "
            "IN ('approve', 'reject', 'withdraw')"
        )
        decisions = {(entry := json.loads(content))["id"]: entry for (content,) in rows}
    return [
        Record(
            each,
            made.get("time", ""),
            made.get("why", ""),
            tuple(made.get("flags", ())),
            tuple(made.get("overdrawn", ())),
        )
        for each in submissions
        for made in [decisions.get(each.id, {})]
    ]
