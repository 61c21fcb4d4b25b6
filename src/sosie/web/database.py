"""SQLite files that are private, durable and carry their format's version."""

import sqlite3
import sys
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path, PurePath

from sosie.errors import InputError
from sosie.system.rights import create_for_owner, restrict_to_owner

_BUSY_SECONDS = 30
"""How long to wait for another writer. A judgement: far longer than any one write takes."""
# No write-ahead log: it would list the writes in their order.
_PRAGMAS = ("journal_mode=DELETE", "synchronous=EXTRA", "fullfsync=ON", "secure_delete=ON")


@dataclass(frozen=True)
class DatabaseFormat:
    """`name` is for messages, and `application_id` tells this kind of file from others.

    No version has changed these `tables` yet, so an older file only gets the new number. That
    keeps an older sosie, which has weaker rules, from opening it again.
    """

    name: str
    application_id: int
    version: int
    tables: tuple[str, ...]


@contextmanager
def open_database(
    path: Path, kind: DatabaseFormat, *, create: bool
) -> Iterator[sqlite3.Connection]:
    """The connection may move between threads, but only one may use it at a time."""
    with ExitStack() as stack:
        try:
            if create and not path.exists():
                with suppress(FileExistsError):
                    create_for_owner(path.resolve())
            path.stat()
            database = sqlite3.connect(
                database_uri(path.resolve()),
                uri=True,
                timeout=_BUSY_SECONDS,
                isolation_level=None,
                check_same_thread=False,
            )
            stack.enter_context(closing(database))
            _prepare(database, path, kind, create)
        except (OSError, sqlite3.DatabaseError) as error:
            raise _unusable(path, kind, getattr(error, "strerror", error)) from None
        try:
            yield database
        except sqlite3.DatabaseError as error:
            raise _unusable(path, kind, error) from None


def database_uri(path: PurePath) -> str:
    r"""SQLite refuses a host in the address, so that of a Windows share goes into the path.

    >>> from pathlib import PureWindowsPath
    >>> database_uri(PureWindowsPath(r"\\server\share\my site.sqlite"))
    'file:////server/share/my%20site.sqlite?mode=rw'
    >>> database_uri(PureWindowsPath(r"C:\site.sqlite"))
    'file:///C:/site.sqlite?mode=rw'
    """
    rest = path.as_uri().removeprefix("file://")
    return f"file://{rest if rest.startswith('/') else f'//{rest}'}?mode=rw"


@contextmanager
def transaction(database: sqlite3.Connection) -> Iterator[None]:
    """On leaving, all is on the disk, or nothing is."""
    database.execute("BEGIN IMMEDIATE")
    with database:
        yield


def _prepare(database: sqlite3.Connection, path: Path, kind: DatabaseFormat, create: bool) -> None:
    blank = create and not database.execute("SELECT 1 FROM sqlite_master").fetchall()
    if not blank and _pragma(database, "application_id") != kind.application_id:
        raise _unusable(path, kind, "it is another kind of file")
    version = kind.version if blank else _pragma(database, "user_version")
    if not 1 <= version <= kind.version:
        raise InputError(
            f"The {kind.name} {str(path)!r} has format version {version}, and this sosie "
            f"reads version {kind.version}. Upgrade sosie."
        )
    for pragma in (*_PRAGMAS, "temp_store=MEMORY"):
        database.execute(f"PRAGMA {pragma}")
    if sys.platform == "win32":
        _keep_own_journal(database, path)
    if create:
        restrict_to_owner(path)
    if blank or version < kind.version:
        with transaction(database):
            for table in kind.tables if blank else ():
                database.execute(table)
            database.execute(f"PRAGMA application_id={kind.application_id}")
            database.execute(f"PRAGMA user_version={kind.version}")


def _keep_own_journal(database: sqlite3.Connection, path: Path) -> None:
    """The journal holds rows during a write. On Windows, SQLite would make each with the rights
    of the folder, so it is given one that it empties instead of deleting it."""
    database.execute("PRAGMA journal_mode=TRUNCATE")
    with suppress(FileExistsError, PermissionError):
        create_for_owner(Path(f"{path.resolve()}-journal"))


def _pragma(database: sqlite3.Connection, name: str) -> int:
    return database.execute(f"PRAGMA {name}").fetchone()[0]


def _unusable(path: Path, kind: DatabaseFormat, cause: object) -> InputError:
    return InputError(f"Cannot use the {kind.name} {str(path)!r}: {cause}. Check the path.")
