"""Compute a certified result again, from the table, thresholds and method that it names."""

import json
import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from sosie.disclosure.cell_key_noise import CellKeyNoise
from sosie.errors import InputError, WithheldError
from sosie.site import certificates, signing
from sosie.site.analysis import analyse, earlier, parse_request, read_thresholds
from sosie.site.analysis.asked import METHOD
from sosie.site.drafts import ask
from sosie.site.service import Site
from sosie.site.submissions import released


@dataclass(frozen=True)
class Rerun:
    """`exact` is False if this `software` or processor gave the same figures in other bytes."""

    certificate: dict[str, Any]
    software: dict[str, str]
    exact: bool


def rerun(site: Site, path: Path) -> Rerun:
    """Raises `WithheldError` if the result differs. The log records either outcome."""
    content = certificates.read_fetched(path)
    certificate = certificates.read_certificate(content, site.folder.key.public_key())
    result = _recomputed(site, certificate)
    exact = signing.digest(signing.readable(result)) == certificate["result_sha256"]
    same = exact or _is_within_rounding(result, _released(site, certificate))
    site.folder.record("rerun", id=certificate["id"], reproduced=same)
    if not same:
        software = ", ".join(map(" ".join, certificate["software"].items()))
        raise WithheldError(
            f"Not reproduced: the result differs from the certified one. Try again with {software}."
        )
    return Rerun(certificate, certificates.software(), exact)


def _recomputed(site: Site, certificate: dict[str, Any]) -> dict[str, Any]:
    version = site.tables.version(certificate["table"]["name"], certificate["table"]["version"])
    if version.to_dict() != certificate["table"]:
        raise WithheldError("Not reproduced: the stored table is not the certified one.")
    if (method := certificates.method_of(certificate)) > METHOD:
        raise InputError(f"The result is of method {method}, which is too new. Upgrade sosie.")
    # Read afresh, which checks the table against its fingerprint.
    table, keys = site.tables.as_stored(version)
    request = parse_request(certificate["request"])
    asked = ask(site.tables, version, request, read_thresholds(certificate["thresholds"]))
    if method == METHOD:
        return analyse(replace(asked, share=certificate["noise_share"])).result
    if method == 1:
        return earlier.exact_result(replace(asked, table=table))
    if method == 3:
        secret = signing.derive_secret(site.folder.key, "noise")
        noise = CellKeyNoise(secret).worded(version.fingerprint)
        return earlier.cell_key_result(replace(asked, table=table), keys, noise)
    raise WithheldError(
        f"Not reproduced: the result is of method {method}, which no release of sosie had. "
        "Have it requested again."
    )


def _released(site: Site, certificate: dict[str, Any]) -> Any:
    """The certified result, or None if the site no longer has it unchanged."""
    with site.folder.reading() as database:
        files = released(database, certificate["id"]).get(certificate["id"])
    if files and signing.digest(files.result) == certificate["result_sha256"]:
        return json.loads(files.result)
    return None


def _is_within_rounding(one: Any, other: Any) -> bool:
    """Equal but for a sixth digit, which another processor may round the other way.

    >>> _is_within_rounding([41.2371], [41.2372]), _is_within_rounding([41.237], [41.238])
    (True, False)
    """
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(
            _is_within_rounding(one[key], other[key]) for key in one
        )
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(_is_within_rounding, one, other))
    if isinstance(one, float) and isinstance(other, float):
        return math.isclose(one, other, rel_tol=10.0 ** (1 - earlier.DIGITS), abs_tol=1e-12)
    return bool(one == other)
