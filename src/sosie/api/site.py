"""Run a site as its steward, or ask one for an analysis as a researcher."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sosie.errors import InputError, require_extra
from sosie.options import Context, File, Progress, choose, silent
from sosie.site.analysis import Analysis, Asked, analyse, check_request, read_thresholds
from sosie.site.analysis.qualifiers import qualified_source
from sosie.site.client import Connection, RequestInput, read_request
from sosie.site.refusals import check_text
from sosie.table import ReadOptions, load
from sosie.table.columns.choices import SchemaInput, read_choices

if TYPE_CHECKING:
    from sosie.site.budget import Statement
    from sosie.site.history import Download, Record
    from sosie.site.reruns import Rerun
    from sosie.site.review import QueueEntry
    from sosie.site.service import Site
    from sosie.site.standins import Added


@dataclass(frozen=True, repr=False)
class Steward:
    """A site, for whoever can read its folder. It works with or without a running server."""

    _site: "Site"

    def add(
        self,
        name: str,
        table: object,
        *,
        context: str = Context.PARTNER,
        schema: SchemaInput = None,
        read: ReadOptions | None = None,
        progress: Progress = silent,
    ) -> "Added":
        """Store a table, or its next version. Raises `AuditFailedError` if its stand-in fails."""
        from sosie.site.standins import add_table

        audience = choose(Context, context)
        return add_table(self._site, name, table, audience, schema, read or ReadOptions(), progress)

    def admit(
        self, researcher: str, *, tables: str | Sequence[str], until: str | date, purpose: str
    ) -> str:
        """The token, valid through the day `until` in UTC. It replaces any earlier one."""
        names = [name.strip() for name in tables.split(",")] if isinstance(tables, str) else tables
        try:
            last = date.fromisoformat(until if isinstance(until, str) else f"{until:%Y-%m-%d}")
        except ValueError:
            raise InputError("The last day is not a date. Write it like 2030-01-31.") from None
        return self._site.access.admit(researcher, names, last, purpose)

    def revoke(self, researcher: str) -> None:
        self._site.access.revoke(researcher)

    def reset_secret(self) -> str:
        """A new secret for the steward's page. The old one stops working."""
        return self._site.access.reset_secret()

    def queue(self) -> list["QueueEntry"]:
        """The waiting requests, with results that are not released."""
        return self._site.review.queue()

    def history(self, search: str = "") -> list["Record"]:
        """The requests that mention every word of `search`, newest first, with their decisions.

        A word that is a researcher's name or a status finds exactly those requests.
        """
        from sosie.site.history import search_history

        return search_history(self._site.folder, search)

    def downloads(self, search: str = "") -> list["Download"]:
        """Who fetched which stand-in, searched in the same way."""
        from sosie.site.history import search_downloads

        return search_downloads(self._site.folder, search)

    def name(self, institution: str) -> None:
        """Say who runs the site. Certificates give this name from now on."""
        self._site.folder.record("name", institution=check_text(institution, "institution's name"))

    def approve(self, request: str, why: str = "") -> "Record":
        """A flagged result takes a reason, which is logged and not shown to the researcher.

        The record has a `warning` if the result overdrew the budget.
        """
        from sosie.site.history import find_record

        self._site.review.approve(request, why)
        return find_record(self._site.folder, request)[0]

    def budget(self) -> list["Statement"]:
        """For each table, what is left of each column's budget."""
        return self._site.review.budget().statements()

    def reject(self, request: str, why: str) -> None:
        """The researcher reads `why`."""
        self._site.review.reject(request, why)

    def rerun(self, certificate: File) -> "Rerun":
        """Recompute a certified result. Raises `WithheldError` if it comes out otherwise."""
        from sosie.site.reruns import rerun

        return rerun(self._site, Path(certificate))

    def check(self, certificates: Iterable[File] = ()) -> list[dict[str, Any]]:
        """The log's entries. Raises `WithheldError` if it, a table or a result was changed.

        The log must also hold the approval of each of `certificates`.
        """
        from sosie.site.integrity import check_site

        return check_site(self._site, map(Path, certificates))

    def serve(
        self,
        *,
        host: str = "127.0.0.1",
        port: int = 8000,
        certificate: File | None = None,
        key: File | None = None,
    ) -> None:
        """Print the address, then serve until interrupted. Off loopback it needs both PEM files."""
        from sosie.site.app import serve

        chain, private = (Path(file) if file else None for file in (certificate, key))
        serve(self._site, host, port, chain, private)


def create_site(folder: File) -> str:
    """Make a site in a new or empty folder, and return the steward's secret, which is not kept."""
    require_extra("servers", "A site")
    from sosie.site import service

    return service.create_site(Path(folder))


def open_site(folder: File) -> Steward:
    require_extra("servers", "A site")
    from sosie.site import service

    return Steward(service.open_site(Path(folder)))


def connect(site: str, token: str | None = None) -> Connection:
    """Use the site at this URL. By default the token comes from SOSIE_TOKEN."""
    given = os.environ.get("SOSIE_TOKEN", "") if token is None else token
    return Connection(site, given.strip())


def rehearse(
    request: RequestInput,
    table: object,
    *,
    schema: SchemaInput = None,
    read: ReadOptions | None = None,
) -> Analysis:
    """Run a request on a stand-in with the site's own code, under the default checks."""
    asked = read_request(request)
    source = load(table, read or ReadOptions(), read_choices(schema))
    standin = qualified_source(source, source.table, table, read or ReadOptions())
    check_request(asked, standin)
    return analyse(Asked.on_standin(asked, standin, read_thresholds({})))


def verify_result(folder: File, key: File) -> dict[str, Any]:
    """The certificate of a fetched result. Raises `WithheldError` if a byte was changed."""
    require_extra("servers", "Verifying a result")
    from sosie.site import certificates, signing

    public = signing.read_public_key(Path(key))
    files = certificates.RESULT_FILE, certificates.CERTIFICATE_FILE
    contents = (certificates.read_fetched(Path(folder, name)) for name in files)
    return certificates.verify(certificates.Certified(*contents), public)
