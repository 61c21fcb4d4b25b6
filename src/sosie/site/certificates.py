"""Sign a released result, and verify it with nothing but the site's public key."""

import json
import platform
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from sosie.errors import InputError, WithheldError
from sosie.site import signing
from sosie.site.analysis.results import VERSION

RESULT_FILE, CERTIFICATE_FILE = "result.json", "certificate.json"
_KIND = "certificate"


@dataclass(frozen=True)
class Certified:
    """The exact bytes of result.json and certificate.json."""

    result: bytes
    certificate: bytes


def method_of(certificate: Mapping[str, Any]) -> int:
    """The number of the way in which its result was computed. The first format had only one."""
    return int(certificate.get("method", certificate["format"]))


@cache
def software() -> dict[str, str]:
    libraries = {name: version(name) for name in ("sosie", "numpy", "scipy")}
    return libraries | {"python": platform.python_version()}


def certify(key: signing.PrivateKey, facts: Mapping[str, Any], result: bytes) -> Certified:
    statement = {
        "format": VERSION,
        **facts,
        "result_sha256": signing.digest(result),
        "key": signing.key_id(key.public_key()),
    }
    signature = signing.sign(key, _KIND, signing.readable(statement))
    return Certified(result, signing.readable(statement | {"signature": signature}))


def read_certificate(content: bytes, key: signing.PublicKey) -> dict[str, Any]:
    """Raises `WithheldError` unless these very bytes were signed with the key."""
    try:
        certificate = json.loads(content)
        *statement, (last, signature) = certificate.items()
        intact = last == "signature" and signing.readable(certificate) == content
        intact &= signing.is_signed(key, _KIND, signing.readable(dict(statement)), signature)
    except (ValueError, AttributeError, RecursionError):
        intact = False
    if not intact:
        raise WithheldError(
            "Not verified: the certificate was changed, or signed with another site's key."
        )
    if certificate["format"] > VERSION:
        raise InputError(
            f"The certificate has format version {certificate['format']}, and this sosie reads "
            f"up to version {VERSION}. Upgrade sosie."
        )
    return certificate


def verify(certified: Certified, key: signing.PublicKey) -> dict[str, Any]:
    certificate = read_certificate(certified.certificate, key)
    if certificate["result_sha256"] != signing.digest(certified.result):
        raise WithheldError(f"Not verified: {RESULT_FILE} is not the result that was certified.")
    return certificate


def read_fetched(path: Path) -> bytes:
    """A file or, given a folder, its certificate."""
    try:
        path = path / CERTIFICATE_FILE if path.is_dir() else path
        return path.read_bytes()
    except OSError as error:
        raise InputError(
            f"Cannot read {str(path)!r}: {error.strerror}. Give what sosie request fetch wrote."
        ) from None
