"""A tamper-evident log: each entry holds the hash of the one before, and the last is signed.

It is also the only record of the institution's name, of decisions and of what results cost.
"""

import json
import sqlite3
from datetime import UTC, datetime
from typing import Any

from sosie.errors import WithheldError
from sosie.site import signing
from sosie.site.refusals import FolderError

_KIND = "log"

Head = dict[str, Any]
"""The number of `entries`, and the `hash` of the last."""


def now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def start(database: sqlite3.Connection, key: signing.PrivateKey) -> None:
    _seal(database, key, {"entries": 0, "hash": ""})
    append(database, key, "init", site_key=signing.key_id(key.public_key()))


def append(
    database: sqlite3.Connection, key: signing.PrivateKey, action: str, **details: object
) -> Head:
    """Call it in the action's own transaction, so that neither exists without the other."""
    # Chained to the signed head and not to the last row, or a new entry would hide a cut tail.
    head = _signed_head(database, key.public_key())
    if head is None:
        raise FolderError("The log's signature is broken. Restore the site from a backup.")
    about = {"action": action, "time": now(), "previous": head["hash"]}
    entry = signing.canonical(about | details)
    head = {"entries": head["entries"] + 1, "hash": signing.digest(entry)}
    database.execute("INSERT INTO log VALUES (?, ?)", (head["entries"], entry))
    _seal(database, key, head)
    return head


def _signed_head(database: sqlite3.Connection, key: signing.PublicKey) -> Head | None:
    match [tuple(row) for row in database.execute("SELECT * FROM log_head")]:
        case [(int(entries), str(last), str(signature))]:
            head = {"entries": entries, "hash": last}
            if signing.is_signed(key, _KIND, signing.canonical(head), signature):
                return head
    return None


def read_entries(database: sqlite3.Connection, key: signing.PublicKey) -> list[dict[str, Any]]:
    """Every entry, with its `hash`. Raises `WithheldError` if any was changed or removed."""
    entries: list[dict[str, Any]] = []
    last = ""
    rows = database.execute("SELECT position, CAST(entry AS BLOB) FROM log ORDER BY 1").fetchall()
    for expected, (position, content) in enumerate(rows, 1):
        try:
            entry = json.loads(content)
            follows = position == expected and entry["previous"] == last
        except (ValueError, KeyError, TypeError):
            follows = False
        if not follows:
            raise WithheldError(f"The log was changed at entry {expected}, or just before it.")
        last = signing.digest(content)
        entries.append(entry | {"hash": last})
    if _signed_head(database, key) != {"entries": len(entries), "hash": last}:
        raise WithheldError(f"The log was changed or cut at its end, entry {len(entries)}.")
    return entries


def entries_of(database: sqlite3.Connection, *actions: str) -> list[dict[str, Any]]:
    """Those of some actions, oldest first. Only `read_entries` checks that they are unchanged."""
    action, marks = "json_extract(CAST(entry AS TEXT), '$.action')", ", ".join("?" * len(actions))
    query = f"SELECT entry FROM log WHERE {action} IN ({marks}) ORDER BY position"
    return [json.loads(entry) for (entry,) in database.execute(query, actions)]


def _seal(database: sqlite3.Connection, key: signing.PrivateKey, head: Head) -> None:
    signature = signing.sign(key, _KIND, signing.canonical(head))
    database.execute("DELETE FROM log_head")
    database.execute("INSERT INTO log_head VALUES (?, ?, ?)", (*head.values(), signature))
