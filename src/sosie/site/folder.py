"""A site's folder: its database, key, thresholds and files, which only their owner can read."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from sosie.documents import read_toml
from sosie.errors import InputError
from sosie.outputs import Output, write_outputs
from sosie.site import log, signing
from sosie.site.analysis import Thresholds, read_thresholds
from sosie.site.refusals import FolderError, RefusedError
from sosie.web.database import DatabaseFormat, open_database, transaction

DATABASE, PRIVATE_KEY, PUBLIC_KEY, CHECKS = "site.sqlite", "site.key", "site.pub", "checks.toml"
TABLES, DRAFTS = "tables", "drafts"

FORMAT = DatabaseFormat(
    "site",
    application_id=0x536F5369,
    version=3,
    tables=(
        "CREATE TABLE steward (secret_hash TEXT NOT NULL)",
        """CREATE TABLE researchers (
            name TEXT PRIMARY KEY, token_hash TEXT NOT NULL UNIQUE, tables TEXT NOT NULL,
            purpose TEXT NOT NULL, until TEXT NOT NULL, revoked INTEGER NOT NULL)""",
        """CREATE TABLE versions (
            name TEXT NOT NULL, version INTEGER NOT NULL, stem TEXT NOT NULL, salt TEXT NOT NULL,
            fingerprint TEXT NOT NULL, PRIMARY KEY (name, version))""",
        """CREATE TABLE requests (
            position INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, researcher TEXT NOT NULL,
            purpose TEXT NOT NULL, request TEXT NOT NULL, version INTEGER NOT NULL,
            submitted TEXT NOT NULL, status TEXT NOT NULL, why TEXT NOT NULL DEFAULT '',
            result BLOB, certificate BLOB)""",
        "CREATE TABLE log (position INTEGER PRIMARY KEY, entry BLOB NOT NULL)",
        "CREATE TABLE log_head (entries INTEGER NOT NULL, hash TEXT NOT NULL, signature TEXT)",
    ),
)


def draft_file(request: str) -> str:
    return f"{DRAFTS}/{request}.json"


@dataclass(frozen=True)
class Folder:
    path: Path

    @cached_property
    def key(self) -> signing.PrivateKey:
        return signing.read_private_key(self.path / PRIVATE_KEY)

    def thresholds(self) -> Thresholds:
        """Read at each use, so that an edit applies to all that is not yet released."""
        with _for_the_steward():
            return read_thresholds(read_toml(self.path / CHECKS, "checks"))

    def institution(self) -> str:
        """Who runs the site; empty until the steward says."""
        with self.reading() as database:
            names = [entry["institution"] for entry in log.entries_of(database, "name")]
        return names[-1] if names else ""

    def record(self, action: str, **details: object) -> None:
        """Log an action that changes nothing else."""
        with self.writing() as database:
            log.append(database, self.key, action, **details)

    def has_draft(self, request: str) -> bool:
        return (self.path / draft_file(request)).exists()

    def discard_draft(self, request: str) -> None:
        (self.path / draft_file(request)).unlink(missing_ok=True)

    @contextmanager
    def reading(self, *, create: bool = False) -> Iterator[sqlite3.Connection]:
        """A connection of its own for each use, as threads and other processes share the file."""
        with _for_the_steward(), open_database(self.path / DATABASE, FORMAT, create=create) as db:
            db.row_factory = sqlite3.Row
            yield db

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        with self.reading() as database, transaction(database):
            yield database

    def read(self, name: str) -> bytes:
        try:
            return (self.path / name).read_bytes()
        except OSError as error:
            raise FolderError(
                f"Cannot read {str(self.path / name)!r}: {error.strerror}. "
                "Restore it from a backup."
            ) from None

    def write(self, name: str, content: bytes) -> None:
        path = self.path / name
        with _for_the_steward():
            write_outputs([Output(path, content, private=name != PUBLIC_KEY)])
        if os.name == "posix":
            # The database may name the file next, so its name must survive a power cut too.
            directory = os.open(path.parent, os.O_RDONLY)
            try:
                os.fsync(directory)
            finally:
                os.close(directory)


@contextmanager
def _for_the_steward() -> Iterator[None]:
    try:
        yield
    except RefusedError:
        raise
    except InputError as error:
        raise FolderError(str(error)) from None
