"""The collector's three routes: the page, its script to read, and the reports."""

import asyncio
import sqlite3
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.responses import HTMLResponse, PlainTextResponse

from sosie.collector.page import build_page
from sosie.collector.protocol import OtherSurveyError, read_submission
from sosie.collector.store import Store, open_store
from sosie.collector.writer import Writer
from sosie.errors import InputError
from sosie.survey.questions import Survey
from sosie.web.guard import CallLimits, Guard, quiet_application, refusal
from sosie.web.listening import listen, run

# The body fits the largest survey that a file may define, and the rate a campus on one address.
LIMITS = CallLimits(body_bytes=256 * 1024, requests=10_000, seconds=10)


def serve(
    survey: Survey, store: Path, host: str, port: int, certificate: Path | None, key: Path | None
) -> None:
    with listen(host, port, certificate, key) as listener, open_store(store, survey) as answers:
        app = build_app(survey, answers)
        if listener.exposed:
            print(
                "Warning: without HTTPS, anyone on the network can read the reports, or alter "
                "the page to take true answers. Give a certificate and its key.",
                file=sys.stderr,
            )
        print(f"Serving {listener.url}\nAnswers go to {store}. Stop with Ctrl+C.", flush=True)
        run(app, listener)


def build_app(survey: Survey, store: Store) -> Guard:
    page, faults = build_page(survey, store.collection), set[str]()

    @asynccontextmanager
    async def writing(_: FastAPI) -> AsyncIterator[dict[str, Writer]]:
        writer = Writer(store)
        try:
            yield {"writer": writer}
        finally:
            writer.close()

    app = quiet_application(writing)

    @app.api_route("/", methods=["GET", "HEAD"])
    async def show_page() -> Response:
        return HTMLResponse(page.html, headers={"content-security-policy": page.policy})

    @app.get("/survey.js")
    async def show_script() -> Response:
        return PlainTextResponse(page.script)

    @app.post("/reports")
    async def receive(request: Request) -> Response:
        # Another site's page cannot send this type without a permission that is never given.
        if request.headers.get("content-type", "").partition(";")[0] != "application/json":
            return refusal(415, "Send application/json.")
        try:
            submission = read_submission(await request.body(), survey, store.collection)
            await asyncio.wrap_future(request.state.writer.submit(submission))
        except InputError as error:
            return refusal(409 if isinstance(error, OtherSurveyError) else 422, str(error))
        except sqlite3.Error as error:
            # Said once, or the output would be a log of arrivals.
            if str(error) not in faults:
                faults.add(str(error))
                print(f"sosie: Cannot write the answers file: {error}.", file=sys.stderr)
            return refusal(503, "The reports could not be saved. Send them again later.")
        return Response(status_code=204)

    return Guard(app, LIMITS)
