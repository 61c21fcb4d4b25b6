"""A researcher's connection to a site. It uses no proxy and follows no redirect, so the token
goes nowhere else."""

import http.client
import json
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import SplitResult, urlsplit

from sosie.documents import read_toml
from sosie.errors import InputError, WithheldError
from sosie.outputs import Output, check_outputs, write_outputs
from sosie.site.analysis import Request, parse_request
from sosie.site.refusals import check_name
from sosie.table import SYNTHETIC, check_writable, encode, to_frame
from sosie.table.source import load_synthetic
from sosie.terminal import printable
from sosie.web.listening import is_loopback, pinned

_SECONDS = 120
"""How long to wait for a reply. A judgement: several times what the site waits for its database."""
_ID = re.compile(r"[0-9a-f]{16}")

File = str | os.PathLike[str]
RequestInput = File | Mapping[str, Any]


@dataclass(frozen=True)
class Connection:
    """A site, for one researcher."""

    url: str
    token: str = field(repr=False)

    def __post_init__(self) -> None:
        _address(self.url)
        if not re.fullmatch(r"[!-~]{1,200}", self.token):
            raise InputError("There is no usable token. Put the steward's in SOSIE_TOKEN.")

    def standin(self, name: str, output: File | None = None) -> Any:
        """The synthetic stand-in as a polars table. It is also written to `output`, if given."""
        target = None if output is None else Path(output)
        if target:
            check_outputs([target])
            check_writable(target)
        csv = self._send("GET", f"tables/{check_name(name, 'table')}/standin")
        source = load_synthetic(csv)
        if target:
            is_csv = target.suffix.lower() == ".csv"
            content = csv if is_csv else encode(source.table, source.form, target, SYNTHETIC)
            write_outputs([Output(target, content)])
        return to_frame(source.table, source.form)

    def submit(self, request: RequestInput) -> str:
        """The ID of a request, given as a TOML file or a dictionary."""
        answer = self._send("POST", "requests", read_request(request).to_dict())
        with _expecting_a_site():
            return _checked_id(json.loads(answer)["id"])

    def requests(self) -> list[dict[str, str]]:
        """Yours, oldest first: `id`, `status`, `description`, and `why` if rejected."""
        answer, keys = self._send("GET", "requests"), ("id", "status", "description", "why")
        with _expecting_a_site():
            return [{key: str(each[key]) for key in keys} for each in json.loads(answer)]

    def withdraw(self, request: str) -> None:
        """Take back a request that is still waiting."""
        answer = self._send("POST", f"requests/{_checked_id(request)}/withdraw")
        with _expecting_a_site():
            json.loads(answer)

    def fetch(self, request: str, output: File | None = None) -> dict[str, Any]:
        """The result. Raises `WithheldError` until it is approved.

        The folder `output` gets result.json, result.csv, certificate.json and certificate.html.
        """
        answer = self._send("GET", f"requests/{_checked_id(request)}")
        with _expecting_a_site():
            signed = [json.loads(answer)[name].encode() for name in ("result", "certificate")]
            result, _ = (dict(json.loads(content).items()) for content in signed)
        if output is not None:
            from sosie.site.pages.rendering import result_files

            _write(Path(output), result_files(*signed))
        return result

    def _send(self, method: str, path: str, content: object = None) -> bytes:
        address = _address(self.url)
        route = f"{address.path.rstrip('/')}/api/v1/{path}"
        body = None if content is None else json.dumps(content).encode()
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"}
        try:
            with closing(_connection(address)) as connection:
                connection.request(method, route, body, headers)
                reply = connection.getresponse()
                status, answer = reply.status, reply.read()
        except (OSError, ValueError, http.client.HTTPException) as error:
            cause = printable(getattr(error, "strerror", None) or type(error).__name__)
            raise InputError(
                f"Cannot reach the site {self.url!r}: {cause}. Check the address."
            ) from None
        if status >= 300:
            refusal = WithheldError if status == http.HTTPStatus.CONFLICT else InputError
            raise refusal(_cause(status, answer))
        return answer


def read_request(request: RequestInput) -> Request:
    keys = request if isinstance(request, Mapping) else read_toml(Path(request), "request")
    return parse_request(keys)


def _checked_id(request: str) -> str:
    if not _ID.fullmatch(request):
        raise InputError("That is not a request's ID. Give the one that submit printed.")
    return request


def _write(folder: Path, contents: Mapping[str, bytes]) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"Cannot create the folder {str(folder)!r}: {error.strerror}. Write elsewhere."
        ) from None
    files = [Output(folder / name, content) for name, content in contents.items()]
    check_outputs(file.path for file in files)
    write_outputs(files)


@contextmanager
def _expecting_a_site() -> Iterator[None]:
    """For reading an answer, which may have any shape."""
    try:
        yield
    except (AttributeError, LookupError, TypeError, ValueError, RecursionError):
        raise InputError("The answer is not that of a sosie site. Check the address.") from None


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
