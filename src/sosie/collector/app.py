"""The survey's server: it gives every respondent one page, and takes their randomised answers."""

import asyncio
import math
import sqlite3
import sys
import tomllib
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from decimal import Decimal
from importlib.resources import files
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.responses import HTMLResponse, PlainTextResponse
from jinja2 import Environment, StrictUndefined

from sosie.collector.reports import OtherSurveyError, read_submission, rule
from sosie.collector.store import Store, Writer, open_store
from sosie.errors import InputError
from sosie.survey.definition import LANGUAGES
from sosie.survey.explanations import explain, gives_away
from sosie.survey.questions import Survey
from sosie.web.listening import listen, run
from sosie.web.middleware import (
    CallLimiter,
    CallLimits,
    page_policy,
    quiet_application,
    refusal,
    source_hash,
)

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


def build_app(survey: Survey, store: Store) -> CallLimiter:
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

    return CallLimiter(app, LIMITS)


@dataclass(frozen=True)
class Page:
    html: str
    script: str
    policy: str


def build_page(survey: Survey, collection: str) -> Page:
    script, style = _asset("survey.js"), _asset("survey.css")
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    questions = [
        {
            "name": q.name,
            "whole": q.kind == "count",
            "decimals": q.grid.decimals if q.grid else 0,
            **rule(q),
        }
        for q in survey.questions
    ]
    html = environment.from_string(_asset("page.html")).render(
        survey=survey,
        data={"collection": collection, "language": survey.language, "questions": questions},
        languages=LANGUAGES,
        words=tomllib.loads(_asset("words.toml")),
        phrase=_phrase,
        explain=explain,
        gives_away=gives_away,
        is_warned=any(gives_away(q, "en") for q in survey.questions),
        epsilon=math.ceil(100 * survey.epsilon) / 100 if math.isfinite(survey.epsilon) else None,
        script=script,
        script_hash=source_hash(script),
        style=style,
    )
    return Page(html, script, page_policy(script, style))


def _asset(name: str) -> str:
    return (files("sosie.collector") / "assets" / name).read_text(encoding="utf-8")


def _phrase(wording: str, language: str, numbers: dict[str, str]) -> str:
    return wording.format_map({key: _spelt(n, language) for key, n in numbers.items()})


def _spelt(number: str, language: str) -> str:
    """As people write it, and may type it. Four digits stay together, since they may be a year.

    >>> [_spelt(n, "en") for n in ("200000", "12.0", "1940", "0.50")], _spelt("2.5", "fr")
    (['200,000', '12', '1940', '0.5'], '2,5')
    """
    value = Decimal(number).normalize()
    text = f"{value:,f}" if abs(value) >= 10_000 else f"{value:f}"
    return text.replace(",", "\u202f").replace(".", ",") if language == "fr" else text
