"""The site's Ed25519 keys and signatures, and the exact JSON in which signed things are written."""

import hashlib
import hmac
import json
from contextlib import suppress
from pathlib import Path

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization as pem
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from sosie.errors import InputError
from sosie.site.refusals import FolderError

PrivateKey = Ed25519PrivateKey
PublicKey = Ed25519PublicKey
_UNREADABLE = (OSError, ValueError, TypeError, UnsupportedAlgorithm)


def canonical(value: object) -> bytes:
    return json.dumps(value, sort_keys=True, separators=(",", ":"), allow_nan=False).encode()


def readable(value: object) -> bytes:
    """Keys keep their order, which for a result is that of its terms."""
    return (json.dumps(value, indent=2, allow_nan=False) + "\n").encode()


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def new_key_files() -> tuple[bytes, bytes]:
    """The private key and the public one, in PEM."""
    key = Ed25519PrivateKey.generate()
    return (
        key.private_bytes(pem.Encoding.PEM, pem.PrivateFormat.PKCS8, pem.NoEncryption()),
        key.public_key().public_bytes(pem.Encoding.PEM, pem.PublicFormat.SubjectPublicKeyInfo),
    )


def read_private_key(path: Path) -> PrivateKey:
    with suppress(*_UNREADABLE):
        if isinstance(key := pem.load_pem_private_key(path.read_bytes(), None), PrivateKey):
            return key
    raise FolderError(f"Cannot read the site's key {str(path)!r}. Restore it from a backup.")


def read_public_key(path: Path) -> PublicKey:
    with suppress(*_UNREADABLE):
        if isinstance(key := pem.load_pem_public_key(path.read_bytes()), PublicKey):
            return key
    raise InputError(f"Cannot read a public key in {str(path)!r}. Give the site's site.pub.")


def key_id(key: PublicKey) -> str:
    return digest(key.public_bytes_raw())


def derive_secret(key: PrivateKey, use: str) -> bytes:
    return hmac.digest(key.private_bytes_raw(), _message(use, b""), "sha256")


def sign(key: PrivateKey, kind: str, content: bytes) -> str:
    """`kind` is signed too, so that a signature made for one use passes for no other."""
    return key.sign(_message(kind, content)).hex()


def is_signed(key: PublicKey, kind: str, content: bytes, signature: str) -> bool:
    try:
        raw = bytes.fromhex(signature)
        key.verify(raw, _message(kind, content))
    except (InvalidSignature, ValueError, TypeError):
        return False
    # Capitals and spaces would decode to the same bytes.
    return raw.hex() == signature


def _message(kind: str, content: bytes) -> bytes:
    return f"sosie {kind}\n".encode() + content
