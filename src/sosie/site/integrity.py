"""Check the site against its log, and a certificate against the stored table."""

import json
import sqlite3
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from sosie.disclosure.earlier_noise import LayeredNoise
from sosie.disclosure.noise import Noise
from sosie.errors import InputError, WithheldError
from sosie.site import certificates, log, signing
from sosie.site.analysis import analyse, parse_request, read_thresholds, same_result
from sosie.site.analysis.asked import METHOD
from sosie.site.analysis.earlier import earlier_result
from sosie.site.certificates import Certified
from sosie.site.drafts import ask
from sosie.site.refusals import FolderError
from sosie.site.service import Site
from sosie.site.tables import Version

Entries = list[dict[str, Any]]


@dataclass(frozen=True)
class Rerun:
    """`exact` is False if other `software` gave the same figures in other bytes."""

    certificate: dict[str, Any]
    software: dict[str, str]
    exact: bool


def check_site(site: Site, anchors: Iterable[bytes] = ()) -> Entries:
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
            _check_name(database, entries)
            _check_charges(database, entries)
        except ValueError:
            raise _differs("requests or researchers") from None
        released = database.execute(
            "SELECT id, CAST(result AS BLOB), CAST(certificate AS BLOB) FROM requests "
            "WHERE status = 'approved'"
        ).fetchall()
    for name, result, signed in released:
        certificate = certificates.verify(Certified(result or b"", signed or b""), key)
        if certificate["id"] != name:
            raise _differs("certificates")
        _check_anchor(certificate, entries)
    for anchor in anchors:
        _check_anchor(certificates.read_certificate(anchor, key), entries)
    if [v.to_dict() for v in versions] != [e["table"] for e in entries if e["action"] == "add"]:
        raise _differs("tables")
    for version in versions:
        try:
            site.tables.real(version)
        except FolderError as error:
            raise WithheldError(str(error)) from None
    return entries


def rerun(site: Site, content: bytes) -> Rerun:
    """Recompute from the certified version and thresholds. Raises `WithheldError` if it differs."""
    key = site.folder.key
    certificate = certificates.read_certificate(content, key.public_key())
    version = site.tables.version(certificate["table"]["name"], certificate["table"]["version"])
    if version.to_dict() != certificate["table"]:
        raise WithheldError("Not reproduced: the stored table is not the certified one.")
    request = parse_request(certificate["request"])
    method = certificates.method_of(certificates.require_released(certificate))
    if method > METHOD:
        raise InputError(f"The result is of method {method}, which is too new. Upgrade sosie.")
    asked = ask(site.tables, version, request, read_thresholds(certificate["thresholds"]))
    # Read afresh, which checks the table against its fingerprint.
    table, keys = site.tables.real(version, method)
    asked = replace(asked, table=table, keys=keys, method=method)
    if method == METHOD:
        result = analyse(replace(asked, share=certificate["noise_share"])).result
    else:
        result = earlier_result(replace(asked, noise=_earlier_noise(site, version, method)))
    exact = signing.digest(signing.readable(result)) == certificate["result_sha256"]
    same = exact or same_result(result, _released(site, certificate))
    with site.folder.writing() as database:
        log.append(database, key, "rerun", id=certificate["id"], reproduced=same)
    if not same:
        raise WithheldError(
            "Not reproduced: the result differs from the certified one. Install the versions "
            "that the certificate names under software, and try again."
        )
    return Rerun(certificate, certificates.software(), exact)


def _earlier_noise(site: Site, version: Version, method: int) -> Noise:
    secret = signing.derive_secret(site.folder.key, "noise" if method == 3 else f"noise {method}")
    layered = LayeredNoise(secret, grows=method > 3, covers_far_out=method > 4)
    return layered.worded(version.fingerprint) if method > 1 else Noise(b"none was added")


def _released(site: Site, certificate: dict[str, Any]) -> dict[str, Any]:
    with site.folder.reading() as database:
        query = "SELECT CAST(result AS BLOB) FROM requests WHERE id = ?"
        row = database.execute(query, (certificate["id"],)).fetchone()
    if not row or signing.digest(row[0] or b"") != certificate["result_sha256"]:
        raise WithheldError("Not reproduced: the result differs, and the site lacks the first one.")
    return json.loads(row[0])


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


def _check_name(database: sqlite3.Connection, entries: Entries) -> None:
    logged = [e["institution"] for e in entries if e["action"] == "name"]
    if logged[-1:] != [name for (name,) in database.execute("SELECT name FROM institution")]:
        raise _differs("names")


def _check_charges(database: sqlite3.Connection, entries: Entries) -> None:
    logged = {e["id"]: e["costs"] for e in entries if "costs" in e}
    rows = database.execute("SELECT id, costs FROM charges")
    if logged != {name: json.loads(costs) for name, costs in rows}:
        raise _differs("charges")


def _check_anchor(certificate: dict[str, Any], entries: Entries) -> None:
    count, last = certificate["log"]["entries"], certificate["log"]["hash"]
    if count > len(entries) or entries[count - 1]["hash"] != last:
        raise WithheldError(
            f"The log lacks the approval of request {certificate['id']}: "
            "it was rewritten, or put back to an earlier state."
        )


def _differs(what: str) -> WithheldError:
    return WithheldError(f"The site's {what} differ from what its log records.")
