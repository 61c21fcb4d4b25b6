"""Compute a certified result again, from the table, thresholds and method that it names."""

import json
import math
from dataclasses import dataclass, replace
from numbers import Real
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
    result = signing.readable(_recomputed(site, certificate))
    exact = signing.digest(result) == certificate["result_sha256"]
    with site.folder.reading() as database:
        stored = released(database, certificate["id"]).values()
    same = exact or any(
        signing.digest(each.result) == certificate["result_sha256"]
        and json.loads(result, parse_float=_Rounded) == json.loads(each.result)
        for each in stored
    )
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


class _Rounded(float):
    """Equal to a number but for its sixth digit, which another processor may round the other way.

    >>> [_Rounded(41.2371)] == [41.2372], [_Rounded(41.237)] == [41.238]
    (True, False)
    """

    def __eq__(self, other: object) -> bool:
        share = 10.0 ** (1 - earlier.DIGITS)
        return isinstance(other, Real) and math.isclose(self, other, rel_tol=share, abs_tol=1e-12)
