"""The site's server: the researchers' API, and the web pages."""

import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Depends, FastAPI, Request, Response
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp

from sosie.errors import SosieError
from sosie.site.access import Researcher
from sosie.site.background import computing
from sosie.site.pages.browser import unrouted
from sosie.site.pages.researcher import ResearcherPages
from sosie.site.pages.steward import StewardPages
from sosie.site.refusals import RefusedError, told_to_caller
from sosie.site.refused_calls import RefusalLog
from sosie.site.service import Site
from sosie.web.listening import listen, run
from sosie.web.middleware import CallLimiter, CallLimits, quiet_application, refusal

LIMITS = CallLimits(body_bytes=65_536, requests=1200, seconds=60)
"""Judgements: room for any likely request, and for twenty calls a second from one institute."""


def serve(site: Site, host: str, port: int, certificate: Path | None, key: Path | None) -> None:
    site.folder.thresholds()
    with listen(host, port, certificate, key, confidential=True) as listener:
        app = build_app(site)
        print(f"Serving {listener.url}\nStop with Ctrl+C.", flush=True)
        run(app, listener)


def build_app(site: Site) -> ASGIApp:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        with computing(site):
            yield

    app = quiet_application(lifespan)
    app.add_exception_handler(SosieError, _refuse)
    app.add_exception_handler(HTTPException, _no_route)
    app.include_router(_api(site))
    ResearcherPages(site).add_to(app)
    StewardPages(site).add_to(app)
    return RefusalLog(CallLimiter(app, LIMITS), site.folder)


def _api(site: Site) -> APIRouter:
    """It has no route for the steward, and takes no cookie."""
    router = APIRouter(prefix="/api/v1")

    def bearer(request: Request) -> Researcher:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        who = site.access.researcher(token if scheme.lower() == "bearer" else "")
        request.state.caller = who.name
        return who

    Admitted = Annotated[Researcher, Depends(bearer)]

    @router.get("/tables/{name}/standin")
    def standin(name: str, who: Admitted) -> Response:
        return Response(site.tables.download(who, name), media_type="text/csv")

    @router.post("/requests", status_code=202)
    def submit(who: Admitted, content: Annotated[Any, Depends(_json_object)]) -> dict[str, str]:
        return {"id": site.submissions.submit(who, content), "status": "waiting"}

    @router.get("/requests")
    def submissions(who: Admitted) -> list[dict[str, str]]:
        return [
            {"id": s.id, "status": s.status, "description": s.request.describe(), "why": s.why}
            for s in site.submissions.submissions(who)
        ]

    @router.get("/requests/{name}")
    def fetch(name: str, who: Admitted) -> dict[str, str]:
        certified = site.submissions.fetch(who, name)
        # As texts, because their exact bytes are signed.
        return {"result": certified.result.decode(), "certificate": certified.certificate.decode()}

    @router.post("/requests/{name}/withdraw")
    def withdraw(name: str, who: Admitted) -> dict[str, str]:
        site.submissions.withdraw(who, name)
        return {"id": name, "status": "withdrawn"}

    return router


async def _json_object(request: Request) -> dict[str, Any]:
    try:
        content = json.loads(await request.body())
        # Refuses NaN and half characters, which could be neither signed nor shown.
        json.dumps(content, allow_nan=False, ensure_ascii=False).encode()
    except (ValueError, RecursionError):
        content = None
    if not isinstance(content, dict):
        raise RefusedError("The body is not a request. Send one JSON object.")
    return content


def _no_route(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    if request.url.path.startswith("/api/"):
        return refusal(error.status_code, "The API has no such call. See the manual.")
    return unrouted(request.url.path, error.status_code)


def _refuse(_: Request, error: Exception) -> Response:
    status, why = told_to_caller(error)
    return refusal(status, why, {"www-authenticate": "Bearer"} if status == 401 else None)
