"""The versions of each table, real and stand-in. A version is never changed or removed.

Tables are stored as coded, so that a rerun does not depend on how files are read. One line of JSON
describes the columns and their qualifiers. Each column follows as little-endian float64, then who
has which limit as int64, and then any keys of people as uint64.
"""

import hmac
import json
import secrets
import sqlite3
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np

from sosie.disclosure.cell_key_noise import People
from sosie.site import log, signing
from sosie.site.access import Researcher, admitted
from sosie.site.analysis.censored import Limit
from sosie.site.analysis.qualifiers import QualifiedTable, Qualifiers, qualified
from sosie.site.folder import TABLES, Folder
from sosie.site.refusals import FolderError, NotFoundError, check_name
from sosie.table import Column, Kind, ReadOptions, Table
from sosie.table.files.read import read_input

FORMAT = 2
"""That of a stored table. The first had no qualifiers, which the header calls measures."""


def pack(table: Table, keys: People | None = None) -> bytes:
    columns = [
        {"name": c.name, "kind": c.kind, "gaps": c.has_missing}
        | {"step": c.step, "decimals": c.decimals, "labels": c.labels}
        for c in table.columns
    ]
    qualifiers = table.qualifiers if isinstance(table, QualifiedTable) else {}
    described = [_describe(name, own) for name, own in qualifiers.items()]
    header = {"format": FORMAT, "rows": table.rows, "columns": columns, "measures": described}
    # A missing value has many bit patterns.
    values = np.where(np.isnan(table.values), np.nan, table.values).astype("<f8")
    held = (own.held.astype("<i8").tobytes() for own in qualifiers.values())
    people = b"" if keys is None else keys.astype("<u8").tobytes()
    return b"".join((signing.canonical(header), b"\n", values.tobytes(), *held, people))


def _describe(name: str, own: Qualifiers) -> dict[str, Any]:
    """The ends of a limit are texts, as JSON has no infinity."""
    limits = [[each.text, *map(str, (each.low, each.high, each.number))] for each in own.limits]
    facts = {key: value for key, value in vars(own).items() if key != "held"}
    return facts | {"column": name, "limits": limits}


def unpack(content: bytes) -> tuple[Table, People]:
    """The table is `QualifiedTable`, unless it is of the first format."""
    line, _, body = content.partition(b"\n")
    header = json.loads(line)
    if header["format"] > FORMAT:
        raise FolderError(f"A stored table has format version {header['format']}. Upgrade sosie.")
    columns = tuple(
        Column(c["name"], Kind(c["kind"]), c["gaps"], c["step"], c["decimals"], tuple(c["labels"]))
        for c in header["columns"]
    )
    width, rows = len(columns), header["rows"]
    words = np.frombuffer(body, "<u8").reshape(-1, rows)
    values, qualifiers = words[:width].view("<f8"), {}
    for facts, held in zip(header.get("measures", ()), words[width:].view("<i8"), strict=False):
        limits = tuple(Limit(text, *map(float, ends)) for text, *ends in facts["limits"])
        qualifiers[facts["column"]] = Qualifiers(
            limits, held, facts["has_words"], tuple(facts["rival_units"]), facts["unit"]
        )
    table = (
        QualifiedTable(columns, values, qualifiers)
        if "measures" in header
        else Table(columns, values)
    )
    return table, words[width + len(qualifiers) :].ravel()


@dataclass(frozen=True)
class Version:
    """`stem` names its files, and the `fingerprint` is a hash of the real one under the `salt`."""

    name: str
    version: int
    stem: str = field(repr=False)
    salt: str = field(repr=False)
    fingerprint: str

    def to_dict(self) -> dict[str, object]:
        return {"name": self.name, "version": self.version, "fingerprint": self.fingerprint}


@dataclass(frozen=True)
class Tables:
    folder: Folder

    def add(
        self, name: str, real: Table, keys: People, standin: Table, csv: bytes, audit: object
    ) -> Version:
        """`audit` is what the log records about the stand-in."""
        check_name(name, "table")
        stem, salt, content = secrets.token_hex(16), secrets.token_hex(32), pack(real, keys)
        for suffix, stored in (("real", content), ("standin", pack(standin)), ("csv", csv)):
            self.folder.write(f"{TABLES}/{stem}.{suffix}", stored)
        with self.folder.writing() as database:
            (count,) = database.execute(
                "SELECT count(*) FROM versions WHERE name = ?", (name,)
            ).fetchone()
            row = name, count + 1, stem, salt, _fingerprint(salt, content)
            database.execute("INSERT INTO versions VALUES (?, ?, ?, ?, ?)", row)
            version = Version(*row)
            log.append(database, self.folder.key, "add", table=version.to_dict(), audit=audit)
        return version

    def download(self, researcher: Researcher, name: str) -> bytes:
        """The newest stand-in, as CSV."""
        with self.folder.writing() as database:
            admitted(database, researcher.token_hash).require_table(name)
            version = _find(database, name, None)
            details = {"researcher": researcher.name, "table": version.to_dict()}
            log.append(database, self.folder.key, "standin", **details)
        return self.folder.read(f"{TABLES}/{version.stem}.csv")

    def version(self, name: str, number: int | None = None) -> Version:
        """By default the newest."""
        with self.folder.reading() as database:
            return _find(database, name, number)

    def standin(self, version: Version) -> Table:
        return _standin(self.folder, version)

    def real(self, version: Version) -> tuple[Table, People]:
        """With the keys of its people. Never call this while answering a researcher."""
        table, keys = self.as_stored(version)
        return _with_qualifiers(self.folder, version, table), keys

    def as_stored(self, version: Version) -> tuple[Table, People]:
        """The real table as the release that stored it read it, checked against its fingerprint."""
        name = f"{TABLES}/{version.stem}.real"
        content = self.folder.read(name)
        if _fingerprint(version.salt, content) != version.fingerprint:
            raise FolderError(
                f"Version {version.version} of the table {version.name!r} was changed. "
                f"Restore {name} from a backup."
            )
        return unpack(content)


@lru_cache(maxsize=8)
def _standin(folder: Folder, version: Version) -> Table:
    table = unpack(folder.read(f"{TABLES}/{version.stem}.standin"))[0]
    return _with_qualifiers(folder, version, table)


def _with_qualifiers(folder: Folder, version: Version, table: Table) -> Table:
    """In the first format, only the stand-in's file tells which word stood for a missing number."""
    if isinstance(table, QualifiedTable):
        return table
    csv = folder.read(f"{TABLES}/{version.stem}.csv")
    readings = read_input(csv, ReadOptions(lenient=True)).readings
    return qualified(table, {reading.column.name: reading.form for reading in readings})


def _find(database: sqlite3.Connection, name: str, number: int | None) -> Version:
    row = database.execute(
        "SELECT * FROM versions WHERE name = ? AND version = coalesce(?, version) "
        "ORDER BY version DESC",
        (name, number),
    ).fetchone()
    if row is None:
        raise NotFoundError("The site holds no such table. Check its name and version.")
    return Version(*row)


def _fingerprint(salt: str, content: bytes) -> str:
    # The salt stays here, so that nobody can confirm a guess at the rows from a certificate.
    return hmac.digest(bytes.fromhex(salt), content, "sha256").hex()
