"""The researcher's pages. They read the stand-in and released results, never the real rows."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from starlette.applications import Starlette
from starlette.responses import Response

from sosie.errors import InputError
from sosie.site.access import Researcher
from sosie.site.analysis import Asked, analyse, check_request, describe_costs, parse_request
from sosie.site.pages.browser import download, go_to, page
from sosie.site.pages.logins import RoleRoutes, Visit
from sosie.site.pages.rendering import RESULT_FILES, result_files
from sosie.site.pages.request_form import ANALYSES, form_address, form_choices, read_form
from sosie.site.refusals import NotAdmittedError, NotFoundError, RefusedError, TooManyError
from sosie.site.service import Site
from sosie.site.submissions import Status
from sosie.table import Table

_REHEARSALS = 3
"""Of one researcher at once: one that runs, and the two clicks of a double one that wait."""


class ResearcherPages:
    """Every POST is answered with an address, so that Back and reload repeat nothing."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self._rehearsals: dict[str, tuple[threading.Semaphore, threading.Lock]] = {}

    def add_to(self, app: Starlette) -> None:
        routes = RoleRoutes(app, self._site.folder, "researcher", "", self._identify)
        routes.add("GET", "", self._home)
        routes.add("GET", "/tables/{table}", self._form)
        routes.add("POST", "/tables/{table}", self._ask)
        routes.add("GET", "/tables/{table}/standin.csv", self._download, form="/tables/{table}")
        routes.add("GET", "/requests/{id}", self._request)
        routes.add("POST", "/requests/{id}/withdraw", self._withdraw, form="/requests/{id}")
        routes.add("GET", "/requests/{id}/{file}", self._file, form="/requests/{id}")

    def _identify(self, token: str) -> tuple[Researcher, str]:
        who = self._site.access.researcher(token)
        return who, who.name

    def _home(self, visit: Visit[Researcher]) -> Response:
        tables, own = self._site.tables, self._site.submissions.submissions(visit.who)
        versions = map(tables.version, visit.who.tables)
        offers = [each.to_dict() | {"columns": tables.standin(each).columns} for each in versions]
        return visit.show("home", offers=offers, submissions=own[::-1])

    def _form(self, visit: Visit[Researcher]) -> Response:
        standin, show = self._standin(visit), visit.fields.one("show")
        if not show:
            return self._filled(visit)
        try:
            request = parse_request(read_form(visit.fields, visit.path["table"], standin.columns))
            with self._turn(visit.who.name):
                check_request(request, standin)
                if show != "rehearsal":
                    self._site.submissions.require_room(visit.who)
                    return self._filled(visit)
                asked = Asked.on_standin(request, standin, self._site.folder.thresholds())
                found = analyse(asked)
                costs = describe_costs(found.costs, asked.thresholds.budget)
                return self._filled(visit, request=request, rehearsal=found, costs=costs)
        except InputError as error:
            status = error.status if isinstance(error, RefusedError) else 400
            problem = "Nothing was submitted. " * (show != "rehearsal")
            problem += error.on_page or str(error)
            return self._filled(visit, status, problem=problem)

    def _filled(self, visit: Visit[Researcher], status: int = 200, **outcome: object) -> Response:
        choices = form_choices(self._standin(visit), visit.fields)
        return visit.show("table", status, table=visit.path["table"], **choices, **outcome)

    def _ask(self, visit: Visit[Researcher]) -> Response:
        standin, fields, do = self._standin(visit), visit.fields, visit.fields.one("do")
        path = f"/tables/{visit.path['table']}"
        if do in ANALYSES:
            return go_to(fields.address(path, analysis=do))
        if do != "submit":
            return go_to(fields.address(path, show="rehearsal"))
        try:
            content = read_form(fields, visit.path["table"], standin.columns)
            name = self._site.submissions.submit(visit.who, content, once=True)
        except NotAdmittedError:
            raise
        except InputError:
            return go_to(fields.address(path, show="refusal"))
        return go_to(f"/requests/{name}")

    def _withdraw(self, visit: Visit[Researcher]) -> Response:
        name = self._site.submissions.submission(visit.who, visit.path["id"]).id
        # If the steward came first, the page says so.
        with suppress(RefusedError):
            self._site.submissions.withdraw(visit.who, name)
        return go_to(f"/requests/{name}")

    def _download(self, visit: Visit[Researcher]) -> Response:
        name = visit.path["table"]
        return download(self._site.tables.download(visit.who, name), f"{name}-standin.csv")

    def _request(self, visit: Visit[Researcher]) -> Response:
        submission, result = self._site.submissions.submission(visit.who, visit.path["id"]), None
        if submission.status is Status.APPROVED:
            result = json.loads(self._site.submissions.fetch(visit.who, submission.id).result)
        standin = self._site.tables.standin(self._site.tables.version(submission.request.table))
        form = form_address(submission.request, standin.names)
        return visit.show("request", submission=submission, result=result, form=form)

    def _file(self, visit: Visit[Researcher]) -> Response:
        request, name = visit.path["id"], visit.path["file"]
        if name not in RESULT_FILES:
            raise NotFoundError("A request has no such file. See its page.")
        signed = self._site.submissions.fetch(visit.who, request)
        files = result_files(signed.result, signed.certificate, f"/requests/{request}")
        return page(files[name].decode()) if name.endswith(".html") else download(files[name], name)

    def _standin(self, visit: Visit[Researcher]) -> Table:
        visit.who.require_table(visit.path["table"])
        return self._site.tables.standin(self._site.tables.version(visit.path["table"]))

    @contextmanager
    def _turn(self, researcher: str) -> Iterator[None]:
        """One rehearsal at a time, so that nobody takes all the server's threads."""
        fresh = threading.Semaphore(_REHEARSALS), threading.Lock()
        places, turn = self._rehearsals.setdefault(researcher, fresh)
        if not places.acquire(blocking=False):
            raise TooManyError("Your last rehearsal is still running. Try again shortly.")
        try:
            with turn:
                yield
        finally:
            places.release()
