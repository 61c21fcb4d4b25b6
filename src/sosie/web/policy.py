"""The headers that confine a page."""

import base64
import hashlib

_CLOSED = "default-src 'none'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
HEADERS = {
    "content-security-policy": _CLOSED,
    "cache-control": "no-store",
    "referrer-policy": "no-referrer",
    "x-content-type-options": "nosniff",
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
}


def source_hash(source: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()


def page_policy(script: str, style: str) -> str:
    """Allow this inline script and this inline style, which may talk to their own server only."""
    return (
        f"{_CLOSED}; script-src '{source_hash(script)}'; style-src '{source_hash(style)}'; "
        "connect-src 'self'; img-src data:"
    )
