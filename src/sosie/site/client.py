"""Talk to a site. It uses no proxy and follows no redirect, so the token goes nowhere else."""

import http.client
import json
import re
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import SplitResult, urlsplit

from sosie.errors import InputError, WithheldError
from sosie.terminal import printable
from sosie.web.loopback import is_loopback, pinned

_SECONDS = 120
_WITHHELD = 409


@dataclass(frozen=True)
class Client:
    url: str
    token: str = field(repr=False)

    def __post_init__(self) -> None:
        _address(self.url)
        if not re.fullmatch(r"[!-~]{1,200}", self.token):
            raise InputError("There is no usable token. Put the steward's in SOSIE_TOKEN.")

    def send(self, method: str, path: str, content: object = None) -> bytes:
        address = _address(self.url)
        body = None if content is None else json.dumps(content).encode()
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"}
        try:
            with closing(_connection(address)) as connection:
                connection.request(
                    method, f"{address.path.rstrip('/')}/api/v1/{path}", body, headers
                )
                reply = connection.getresponse()
                status, answer = reply.status, reply.read()
        except (OSError, ValueError, http.client.HTTPException) as error:
            cause = printable(getattr(error, "strerror", None) or type(error).__name__)
            raise InputError(
                f"Cannot reach the site {self.url!r}: {cause}. Check the address."
            ) from None
        if status >= 300:
            raise (WithheldError if status == _WITHHELD else InputError)(_cause(status, answer))
        return answer

    def ask(self, method: str, path: str, content: object = None) -> Any:
        answer = self.send(method, path, content)
        try:
            return json.loads(answer)
        except (ValueError, RecursionError):
            raise not_a_site() from None


def not_a_site() -> InputError:
    return InputError("The answer is not that of a sosie site. Check the address.")


def _address(url: str) -> SplitResult:
    try:
        address = urlsplit(url)
        usable = address.scheme in ("http", "https") and address.hostname and address.port != 0
    except ValueError:
        usable = False
    if not usable or "@" in address.netloc or address.query or address.fragment:
        raise InputError("The site's address is not usable. Give one like https://site.example.")
    if address.scheme == "http" and not is_loopback(address.hostname or ""):
        raise InputError("Plain HTTP would show your token to the network. Use https://.")
    return address


def _connection(address: SplitResult) -> http.client.HTTPConnection:
    host = address.hostname or ""
    if address.scheme == "https":
        return http.client.HTTPSConnection(host, address.port or 443, timeout=_SECONDS)
    return http.client.HTTPConnection(pinned(host), address.port or 80, timeout=_SECONDS)


def _cause(status: int, answer: bytes) -> str:
    if status < 400:
        return "The site redirects, and the token is not sent on. Give its final address."
    try:
        return printable(str(json.loads(answer)["error"]))
    except (ValueError, LookupError, TypeError, RecursionError):
        return f"The site answered with HTTP status {status}. Check the address."
