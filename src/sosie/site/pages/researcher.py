"""The researcher's pages. They read the stand-in and released results, never the real rows."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from starlette.applications import Starlette
from starlette.responses import Response

from sosie.errors import InputError
from sosie.site.access import Researcher
from sosie.site.analysis import Request, analyse, check_request, parse_request
from sosie.site.analysis.requests import MAX_BY, MAX_FILTERS
from sosie.site.certificates import CERTIFICATE_FILE, PAGE_FILE, RESULT_FILE
from sosie.site.pages.browser import download, go_to, page
from sosie.site.pages.logins import Door, Visit
from sosie.site.pages.request_form import ANALYSES, NUMERIC, OPERATORS, read_form
from sosie.site.pages.views import certificate_page
from sosie.site.refusals import NotAdmittedError, NotFoundError, RefusedError, TooManyError
from sosie.site.service import Site
from sosie.site.submissions import Status
from sosie.table import Table


class ResearcherPages:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._rehearsing: set[str] = set()
        self._lock = threading.Lock()

    def add_to(self, app: Starlette) -> None:
        door = Door(app, "researcher", "", self._site.access.researcher)
        door.add("GET", "", self._home)
        door.add("GET", "/tables/{table}", self._form)
        door.add("POST", "/tables/{table}", self._ask)
        door.add("GET", "/tables/{table}/standin.csv", self._download)
        door.add("GET", "/requests/{id}", self._request)
        door.add("GET", "/requests/{id}/{file}", self._file)

    def _home(self, visit: Visit[Researcher]) -> Response:
        return visit.show(
            "home",
            offers=self._site.tables.offered(visit.who),
            submissions=self._site.submissions.submissions(visit.who)[::-1],
        )

    def _form(self, visit: Visit[Researcher], status: int = 200, **outcome: object) -> Response:
        columns, analysis = self._standin(visit).columns, visit.fields.one("analysis")
        return visit.show(
            "table",
            status,
            table=visit.path["table"],
            columns=columns,
            numbers=[column for column in columns if column.kind in NUMERIC],
            analysis=analysis if analysis in ANALYSES else "table",
            fields=visit.fields,
            ANALYSES=ANALYSES,
            OPERATORS=OPERATORS,
            MAX_BY=MAX_BY,
            MAX_FILTERS=MAX_FILTERS,
            **outcome,
        )

    def _ask(self, visit: Visit[Researcher]) -> Response:
        standin = self._standin(visit)
        try:
            content = read_form(visit.fields, visit.path["table"], standin.columns)
            if visit.fields.one("do") == "submit":
                return go_to(f"/requests/{self._site.submissions.submit(visit.who, content)}")
            return self._rehearse(visit, parse_request(content), standin)
        except NotAdmittedError:
            raise
        except InputError as error:
            status = error.status if isinstance(error, RefusedError) else 400
            return self._form(visit, status, problem=str(error))

    def _rehearse(self, visit: Visit[Researcher], request: Request, standin: Table) -> Response:
        with self._turn(visit.who.name):
            check_request(request, standin)
            rehearsal = analyse(request, standin, self._site.folder.thresholds())
        return self._form(visit, request=request, rehearsal=rehearsal)

    def _download(self, visit: Visit[Researcher]) -> Response:
        name = visit.path["table"]
        content = self._site.tables.download(visit.who, name)
        return download(content, f"{name}-standin.csv", "text/csv")

    def _request(self, visit: Visit[Researcher]) -> Response:
        submission, result = self._site.submissions.submission(visit.who, visit.path["id"]), None
        if submission.status is Status.APPROVED:
            result = json.loads(self._site.submissions.fetch(visit.who, submission.id).result)
        return visit.show("request", submission=submission, result=result)

    def _file(self, visit: Visit[Researcher]) -> Response:
        if (name := visit.path["file"]) not in (RESULT_FILE, CERTIFICATE_FILE, PAGE_FILE):
            raise NotFoundError("A request has no such file. See its page.")
        signed = self._site.submissions.fetch(visit.who, visit.path["id"])
        if name == PAGE_FILE:
            return page(certificate_page(json.loads(signed.certificate), json.loads(signed.result)))
        content = signed.result if name == RESULT_FILE else signed.certificate
        return download(content, name, "application/json")

    def _standin(self, visit: Visit[Researcher]) -> Table:
        visit.who.require_table(visit.path["table"])
        return self._site.tables.standin(self._site.tables.version(visit.path["table"]))

    @contextmanager
    def _turn(self, researcher: str) -> Iterator[None]:
        """One rehearsal at a time, so that nobody takes all the server's threads."""
        with self._lock:
            if researcher in self._rehearsing:
                raise TooManyError("Your last rehearsal is still running. Try again shortly.")
            self._rehearsing.add(researcher)
        try:
            yield
        finally:
            self._rehearsing.remove(researcher)
