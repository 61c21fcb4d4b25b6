"""Protect a server: limit the rate and size of calls, and add security headers to replies."""

import asyncio
import base64
import hashlib
import secrets
import time
from collections import Counter
from dataclasses import dataclass

from fastapi import FastAPI
from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Lifespan, Message, Receive, Scope, Send


@dataclass(frozen=True)
class CallLimits:
    """One address may make `requests` in each window of `seconds`."""

    body_bytes: int
    requests: int
    seconds: int
    body_seconds: float = 30


def refusal(status: int, why: str, headers: dict[str, str] | None = None) -> JSONResponse:
    return JSONResponse({"error": why}, status, headers)


def with_security_headers(send: Send) -> Send:
    """Adds the security headers that a reply has not set for itself."""

    async def send_secured(message: Message) -> None:
        if message["type"] == "http.response.start":
            headers = MutableHeaders(scope=message)
            for name, value in HEADERS.items():
                headers.setdefault(name, value)
        await send(message)

    return send_secured


class CallLimiter:
    """Middleware. The application behind it is not told the client's address."""

    def __init__(self, app: ASGIApp, limits: CallLimits) -> None:
        self._app, self._limits = app, limits
        self._rate = RateLimit(limits.requests, limits.seconds)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return

        send_secured = with_security_headers(send)
        try:
            body = await self._admit(Request(scope, receive))
        except ClientDisconnect:
            return
        if isinstance(body, JSONResponse):
            body.headers["connection"] = "close"
            await body(scope, receive, send_secured)
            return
        unread: list[Message] = [{"type": "http.request", "body": body}]

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        await self._app({**scope, "client": None}, replay, send_secured)

    async def _admit(self, request: Request) -> bytes | JSONResponse:
        limits, body = self._limits, bytearray()
        if not self._rate.admits(request.client.host if request.client else "", time.monotonic()):
            why = f"The limit is {limits.requests:,} requests in {limits.seconds} seconds."
            return refusal(429, why, {"retry-after": str(limits.seconds)})
        try:
            async with asyncio.timeout(limits.body_seconds):
                async for chunk in request.stream():
                    body += chunk
                    if len(body) > limits.body_bytes:
                        return refusal(413, f"The limit is {limits.body_bytes:,} bytes.")
        except TimeoutError:
            return refusal(408, f"The body must arrive within {limits.body_seconds:g} seconds.")
        return bytes(body)


class RateLimit:
    """Counts under a 16-bit keyed hash. The key and the counts are dropped with each window."""

    def __init__(self, requests: int, seconds: int) -> None:
        self._requests, self._seconds = requests, seconds
        self._window: float | None = None
        self._key = b""
        self._counts: Counter[bytes] = Counter()

    def admits(self, address: str, now: float) -> bool:
        if (window := now // self._seconds) != self._window:
            self._window, self._key, self._counts = window, secrets.token_bytes(16), Counter()
        slot = hashlib.blake2s(address.encode(), key=self._key, digest_size=2).digest()
        self._counts[slot] += 1
        return self._counts[slot] <= self._requests


_CLOSED = "default-src 'none'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
HEADERS = {
    "content-security-policy": _CLOSED,
    "cache-control": "no-store",
    "referrer-policy": "no-referrer",
    "x-content-type-options": "nosniff",
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
}


def source_hash(source: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()


def page_policy(script: str, style: str) -> str:
    """Allow this inline script and this inline style, which may talk to their own server only."""
    return (
        f"{_CLOSED}; script-src '{source_hash(script)}'; style-src '{source_hash(style)}'; "
        "connect-src 'self'; img-src data:"
    )


def quiet_application(lifespan: Lifespan[FastAPI] | None = None) -> FastAPI:
    return FastAPI(
        lifespan=lifespan,
        # The generated documentation loads scripts from other sites.
        openapi_url=None,
        redirect_slashes=False,
        # Otherwise a host set up for OpenTelemetry would record the time of every request.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
