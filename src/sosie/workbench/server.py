"""Start the workbench on this machine, and leave nothing behind when it stops."""

import secrets
import threading
import webbrowser
from contextlib import ExitStack, suppress

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp

from sosie.errors import InputError
from sosie.options import whole_number
from sosie.system.stopping import Stopped, cleaning_up
from sosie.system.temporary import temporary_folder
from sosie.web.listening import listen, run
from sosie.web.middleware import CallLimiter, CallLimits, quiet_application, refusal
from sosie.workbench.actions import Actions
from sosie.workbench.gate import Gate
from sosie.workbench.pages import Pages
from sosie.workbench.session import Session
from sosie.workbench.tasks import Workers
from sosie.workbench.uploads import TooLargeError

LIMITS = CallLimits(body_bytes=1_000_000, requests=6_000, seconds=60)
"""For all but uploads."""


def serve(port: int, seed: int | None, *, opens_browser: bool) -> None:
    whole_number("seed", seed, 0)
    secret = secrets.token_urlsafe(24)
    with (
        suppress(KeyboardInterrupt, Stopped),
        listen("127.0.0.1", port, None, None) as listener,
        ExitStack() as stack,
    ):
        try:
            home = stack.enter_context(temporary_folder("workbench"))
            workers = Workers(home, seed)
        except OSError as error:
            raise InputError(_no_room(error)) from None
        stack.enter_context(cleaning_up(workers.close))
        app = build_app(Session(home, workers), f"/{secret}")
        gate = Gate(app, listener.bound.getsockname()[1], secret)
        print(
            f"The workbench is at {listener.url}{secret}/\n"
            "Keep this address to yourself. Ctrl+C stops it, and deletes all that you gave it.",
            flush=True,
        )
        if opens_browser:
            address = f"{listener.url}{gate.entrance}"
            # Some browsers return only when they are closed.
            threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
        run(gate, listener)


def build_app(session: Session, root: str) -> ASGIApp:
    """Uploads go to disk as they arrive. Everything else is small, and passes the usual guard."""
    pages, inner, outer = Pages(session, root), quiet_application(), quiet_application()

    async def not_found(request: Request, _: Exception) -> Response:
        if request.method == "GET":
            return pages.page("missing", 404)
        return refusal(404, "That is no longer there. Load the page again.")

    @outer.put("/uploads")
    async def upload(request: Request) -> Response:
        name, size = request.query_params.get("name", ""), request.headers.get("content-length", 0)
        return Response(await session.uploads.receive(name, int(size), request.stream()))

    for app in (inner, outer):
        for error in (InputError, OSError, ClientDisconnect):
            app.add_exception_handler(error, _refuse)
        for unknown in (HTTPException, RequestValidationError):
            app.add_exception_handler(unknown, not_found)
    inner.include_router(pages.router)
    inner.include_router(Actions(session).router)
    outer.mount("", CallLimiter(inner, LIMITS))
    return outer


async def _refuse(_: Request, error: Exception) -> Response:
    why = _no_room(error) if isinstance(error, OSError) else str(error)
    # Closing the connection spares us the rest of a refused upload.
    return refusal(413 if isinstance(error, TooLargeError) else 400, why, {"connection": "close"})


def _no_room(error: OSError) -> str:
    return (
        f"Cannot write to the temporary folder: {error.strerror}. "
        "Make room, or start again with TMPDIR set to another folder."
    )
