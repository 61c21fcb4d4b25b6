"""Detect tampering: check a site's people, requests, tables and results against its log."""

import json
import sqlite3
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from sosie.errors import WithheldError
from sosie.site import certificates, log
from sosie.site.certificates import read_fetched
from sosie.site.refusals import FolderError
from sosie.site.service import Site
from sosie.site.submissions import released
from sosie.site.tables import Version

Entries = list[dict[str, Any]]


def check_site(site: Site, anchors: Iterable[Path] = ()) -> Entries:
    """The log's entries. Raises `WithheldError` if anything was changed.

    `anchors` are certificates kept elsewhere: they expose a site put back to an earlier state.
    """
    key = site.folder.key.public_key()
    with site.folder.reading() as database:
        # One snapshot, as a server may be writing.
        database.execute("BEGIN")
        entries = log.read_entries(database, key)
        versions = [Version(*row) for row in database.execute("SELECT * FROM versions")]
        try:
            _check_grants(database, entries)
            _check_requests(database, entries)
        except ValueError:
            raise _differs("requests or researchers") from None
        results = released(database)
    for name, files in results.items():
        certificate = certificates.verify(files, key)
        if certificate["id"] != name:
            raise _differs("certificates")
        _check_anchor(certificate, entries)
    for anchor in anchors:
        _check_anchor(certificates.read_certificate(read_fetched(anchor), key), entries)
    if [v.to_dict() for v in versions] != [e["table"] for e in entries if e["action"] == "add"]:
        raise _differs("tables")
    for version in versions:
        try:
            site.tables.real(version)
        except FolderError as error:
            raise WithheldError(str(error)) from None
    return entries


def _check_grants(database: sqlite3.Connection, entries: Entries) -> None:
    logged = {}
    for e in entries:
        if e["action"] == "admit":
            logged[e["researcher"]] = [e["tables"], e["purpose"], e["until"], 0]
        elif e["action"] == "revoke" and e["researcher"] in logged:
            logged[e["researcher"]][-1] = 1
    rows = database.execute("SELECT name, tables, purpose, until, revoked FROM researchers")
    if logged != {name: [json.loads(tables), *rest] for name, tables, *rest in rows}:
        raise _differs("researchers")


def _check_requests(database: sqlite3.Connection, entries: Entries) -> None:
    logged, outcomes = {}, {"approve": "approved", "reject": "rejected", "withdraw": "withdrawn"}
    for e in entries:
        if e["action"] == "submit":
            logged[e["id"]] = [e["request"], e["researcher"], e["version"], "waiting"]
        elif e["action"] in outcomes and e["id"] in logged:
            logged[e["id"]][-1] = outcomes[e["action"]]
    rows = database.execute("SELECT id, request, researcher, version, status FROM requests")
    if logged != {name: [json.loads(request), *rest] for name, request, *rest in rows}:
        raise _differs("requests")


def _check_anchor(certificate: dict[str, Any], entries: Entries) -> None:
    count, last = certificate["log"]["entries"], certificate["log"]["hash"]
    if count > len(entries) or entries[count - 1]["hash"] != last:
        raise WithheldError(
            f"The log lacks the approval of request {certificate['id']}: "
            "it was rewritten, or put back to an earlier state."
        )


def _differs(what: str) -> WithheldError:
    return WithheldError(f"The site's {what} differ from what its log records.")
