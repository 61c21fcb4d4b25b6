"""Which table a report is about, and the day on which it was made."""

import datetime
from dataclasses import dataclass, field

from sosie.table.linked.inputs import paths_in
from sosie.terminal import printable


@dataclass(frozen=True)
class Stamp:
    """What `base.html` puts in the heading of a page that is rendered with `stamp`.

    It goes into pages only, so that a seeded run gives the same text and JSON on any day.
    """

    table: str | None = None
    date: datetime.date = field(default_factory=datetime.date.today)

    @staticmethod
    def of(table: object) -> "Stamp":
        """Today, for a table as the user gave it. One that is in memory has no name."""
        return Stamp(file_name(table))


def file_name(table: object) -> str | None:
    """Without its folders, which a report should not give away.

    >>> file_name(["study/people.csv", "study/visits.csv"])
    'people.csv, visits.csv'
    """
    names = dict.fromkeys(path.name for path in paths_in(table))
    return printable(", ".join(names)) or None
