"""Ask a site for an analysis from Python: what `sosie request` does."""

import json
import os
import re
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sosie.documents import read_toml
from sosie.errors import InputError, require_extra
from sosie.outputs import Output, check_outputs, write_outputs
from sosie.site.analysis import (
    Analysis,
    Request,
    analyse,
    check_request,
    parse_request,
    read_thresholds,
)
from sosie.site.client import Client, not_a_site
from sosie.site.wording import check_name
from sosie.table import ReadOptions, check_writable, encode, load, to_frame
from sosie.table.columns.choices import SchemaInput, read_choices

File = str | os.PathLike[str]
Asking = File | Mapping[str, Any]
_ID = re.compile(r"[0-9a-f]{16}")


@dataclass(frozen=True)
class Connection:
    """A site, for one researcher."""

    _client: Client

    def standin(self, name: str, output: File | None = None) -> Any:
        """The synthetic stand-in as a polars table. It is also written to `output`, if given."""
        target = None if output is None else Path(output)
        if target:
            check_outputs([target])
            check_writable(target)
        csv = self._client.send("GET", f"tables/{check_name(name, 'table')}/standin")
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder, "standin.csv")).write_bytes(csv)
            source = load(path)
        if target:
            is_csv = target.suffix.lower() == ".csv"
            content = csv if is_csv else encode(source.table, source.form, target)
            write_outputs([Output(target, content)])
        return to_frame(source.table, source.form)

    def submit(self, request: Asking) -> str:
        """The ID of a request, given as a TOML file or a dictionary."""
        match self._client.ask("POST", "requests", _read(request).to_dict()):
            case {"id": str(name)} if _ID.fullmatch(name):
                return name
        raise not_a_site()

    def requests(self) -> list[dict[str, str]]:
        """Yours, oldest first: `id`, `status`, `description`, and `why` if rejected."""
        listed, keys = self._client.ask("GET", "requests"), ("id", "status", "description", "why")
        try:
            return [{key: str(each[key]) for key in keys} for each in listed]
        except (LookupError, TypeError):
            raise not_a_site() from None

    def fetch(self, request: str, output: File | None = None) -> dict[str, Any]:
        """The result. Raises `WithheldError` until it is approved.

        The folder `output` gets result.json, certificate.json and certificate.html.
        """
        if not _ID.fullmatch(request):
            raise InputError("That is not a request's ID. Give the one that submit printed.")
        answer = self._client.ask("GET", f"requests/{request}")
        try:
            texts = {f"{name}.json": answer[name] for name in ("certificate", "result")}
            certificate, result = map(json.loads, texts.values())
        except (LookupError, TypeError, ValueError):
            raise not_a_site() from None
        if output is not None:
            from sosie.site.pages import certificate_page

            _write(
                Path(output), texts | {"certificate.html": certificate_page(certificate, result)}
            )
        return result


def connect(site: str, token: str | None = None) -> Connection:
    """Use the site at this URL. By default the token comes from SOSIE_TOKEN."""
    given = os.environ.get("SOSIE_TOKEN", "") if token is None else token
    return Connection(Client(site, given.strip()))


def rehearse(
    request: Asking, table: object, *, schema: SchemaInput = None, read: ReadOptions | None = None
) -> Analysis:
    """Run a request on a stand-in with the site's own code, under the default checks."""
    asked = _read(request)
    standin = load(table, read or ReadOptions(), read_choices(schema)).table
    check_request(asked, standin)
    return analyse(asked, standin, read_thresholds({}))


def verify_result(folder: File, key: File) -> dict[str, Any]:
    """The certificate of a fetched result. Raises `WithheldError` if a byte was changed."""
    require_extra("servers", "Verifying a result")
    from sosie.site import certificates, signing

    public = signing.read_public_key(Path(key))
    files = certificates.RESULT_FILE, certificates.CERTIFICATE_FILE
    contents = (certificates.read_fetched(Path(folder, name)) for name in files)
    return certificates.verify(certificates.Certified(*contents), public)


def _read(request: Asking) -> Request:
    if isinstance(request, Mapping):
        return parse_request(request)
    return parse_request(read_toml(Path(request), "request"))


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
