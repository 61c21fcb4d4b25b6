"""A researcher's connection to a site. It uses no proxy and follows no redirect, so the token
goes nowhere else."""

import http.client
import json
import os
import re
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import SplitResult, urlsplit

from sosie.documents import read_toml
from sosie.errors import InputError, WithheldError
from sosie.outputs import Output, check_outputs, write_outputs
from sosie.site.analysis import Request, parse_request
from sosie.site.analysis.results import result_csv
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
        match self._ask("POST", "requests", read_request(request).to_dict()):
            case {"id": str(name)} if _ID.fullmatch(name):
                return name
        raise _not_a_site()

    def requests(self) -> list[dict[str, str]]:
        """Yours, oldest first: `id`, `status`, `description`, and `why` if rejected."""
        listed, keys = self._ask("GET", "requests"), ("id", "status", "description", "why")
        try:
            return [{key: str(each[key]) for key in keys} for each in listed]
        except (LookupError, TypeError):
            raise _not_a_site() from None

    def withdraw(self, request: str) -> None:
        """Take back a request that is still waiting."""
        self._ask("POST", f"requests/{_checked_id(request)}/withdraw")

    def fetch(self, request: str, output: File | None = None) -> dict[str, Any]:
        """The result. Raises `WithheldError` until it is approved.

        The folder `output` gets result.json, result.csv, certificate.json and certificate.html.
        """
        answer = self._ask("GET", f"requests/{_checked_id(request)}")
        try:
            texts = {f"{name}.json": answer[name] for name in ("certificate", "result")}
            certificate, result = map(json.loads, texts.values())
        except (LookupError, TypeError, ValueError, RecursionError):
            raise _not_a_site() from None
        if not (isinstance(certificate, dict) and isinstance(result, dict)):
            raise _not_a_site()
        if output is not None:
            from sosie.site.pages.rendering import certificate_page

            texts["certificate.html"] = certificate_page(certificate, result)
            _write(Path(output), texts | {"result.csv": result_csv(result).decode()})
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

    def _ask(self, method: str, path: str, content: object = None) -> Any:
        answer = self._send(method, path, content)
        try:
            return json.loads(answer)
        except (ValueError, RecursionError):
            raise _not_a_site() from None


def read_request(request: RequestInput) -> Request:
    keys = request if isinstance(request, Mapping) else read_toml(Path(request), "request")
    return parse_request(keys)


def _checked_id(request: str) -> str:
    if not _ID.fullmatch(request):
        raise InputError("That is not a request's ID. Give the one that submit printed.")
    return request


def _write(folder: Path, texts: Mapping[str, str]) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"Cannot create the folder {str(folder)!r}: {error.strerror}. Write elsewhere."
        ) from None
    files = [Output(folder / name, text.encode()) for name, text in texts.items()]
    check_outputs(file.path for file in files)
    write_outputs(files)


def _not_a_site() -> InputError:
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
