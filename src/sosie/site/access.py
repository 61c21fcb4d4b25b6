"""Who may use a site: researchers by their token, and the steward by a secret."""

import hmac
import json
import secrets
import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, date, datetime

from sosie.site import log, signing
from sosie.site.folder import Folder
from sosie.site.refusals import (
    NotAdmittedError,
    NotFoundError,
    RefusedError,
    check_name,
    check_text,
)


@dataclass(frozen=True)
class Researcher:
    """Admitted to `tables` through the day `until`, in UTC."""

    name: str
    tables: tuple[str, ...]
    purpose: str
    until: date
    token_hash: str = field(repr=False)

    def require_table(self, name: str) -> None:
        if name not in self.tables:
            raise NotFoundError(
                f"You are not admitted to a table of that name. Yours: {', '.join(self.tables)}."
            )


@dataclass(frozen=True)
class Access:
    """Nothing is cached. A web session must ask again at each request, so that it ends at once."""

    folder: Folder

    def researcher(self, token: str) -> Researcher:
        """Raises `NotAdmittedError`, the same for a wrong, expired or revoked token."""
        with self.folder.reading() as database:
            return admitted(database, _hashed(token))

    def is_steward(self, secret: str) -> bool:
        with self.folder.reading() as database:
            (stored,) = database.execute("SELECT secret_hash FROM steward").fetchone()
        return hmac.compare_digest(stored, _hashed(secret))

    def reset_secret(self) -> str:
        with self.folder.writing() as database:
            secret = _new_secret("steward")
            database.execute("DELETE FROM steward")
            database.execute("INSERT INTO steward VALUES (?)", (_hashed(secret),))
            log.append(database, self.folder.key, "secret")
        return secret

    def admit(self, name: str, tables: Sequence[str], until: date, purpose: str) -> str:
        """The new token. Admitting a name again ends its former token and grant."""
        check_name(name, "researcher")
        purpose, tables = check_text(purpose, "purpose"), sorted(set(tables))
        if until < _today():
            raise RefusedError(f"{until} is past. Give the last day of access.")
        token = _new_secret("sosie")
        with self.folder.writing() as database:
            held = {row["name"] for row in database.execute("SELECT name FROM versions")}
            if not tables or not held.issuperset(tables):
                raise RefusedError(
                    f"Name tables that the site holds: {', '.join(sorted(held)) or 'none yet'}. "
                    "Add one with sosie site add."
                )
            database.execute(
                "INSERT OR REPLACE INTO researchers VALUES (?, ?, ?, ?, ?, 0)",
                (name, _hashed(token), json.dumps(tables), purpose, str(until)),
            )
            grant = {"researcher": name, "tables": tables, "purpose": purpose, "until": str(until)}
            log.append(database, self.folder.key, "admit", **grant)
        return token

    def revoke(self, name: str) -> None:
        check_name(name, "researcher")
        with self.folder.writing() as database:
            changed = database.execute("UPDATE researchers SET revoked = 1 WHERE name = ?", (name,))
            if not changed.rowcount:
                raise NotFoundError(f"Nobody named {name!r} was admitted. See sosie site log.")
            log.append(database, self.folder.key, "revoke", researcher=name)


def admitted(database: sqlite3.Connection, token_hash: str) -> Researcher:
    row = database.execute(
        "SELECT * FROM researchers WHERE token_hash = ? AND NOT revoked AND until >= ?",
        (token_hash, str(_today())),
    ).fetchone()
    if row is None:
        raise NotAdmittedError
    tables, until = tuple(json.loads(row["tables"])), date.fromisoformat(row["until"])
    return Researcher(row["name"], tables, row["purpose"], until, token_hash)


def admissions(database: sqlite3.Connection) -> set[tuple[str, str]]:
    """Each researcher with each table that they may use today."""
    query = "SELECT name, tables FROM researchers WHERE NOT revoked AND until >= ?"
    rows = database.execute(query, (str(_today()),))
    return {(name, table) for name, tables in rows for table in json.loads(tables)}


def _today() -> date:
    return datetime.now(UTC).date()


def _new_secret(kind: str) -> str:
    return f"{kind}_{secrets.token_urlsafe(32)}"


def _hashed(secret: str) -> str:
    # With 256 random bits there is nothing to guess, so a slow hash would add nothing.
    return signing.digest(secret.encode(errors="replace"))
