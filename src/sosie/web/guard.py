"""Put limits in front of an application, and security headers on all that it sends."""

import asyncio
import time
from dataclasses import dataclass

from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from sosie.web.policy import HEADERS
from sosie.web.rate import RateLimit


@dataclass(frozen=True)
class Limits:
    """One address may make `requests` in each window of `seconds`."""

    body_bytes: int
    requests: int
    seconds: int
    body_seconds: float = 30


def refusal(status: int, why: str, headers: dict[str, str] | None = None) -> JSONResponse:
    return JSONResponse({"error": why}, status, headers)


class Guard:
    """The application behind it is not told the client's address."""

    def __init__(self, app: ASGIApp, limits: Limits) -> None:
        self._app, self._limits = app, limits
        self._rate = RateLimit(limits.requests, limits.seconds)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return

        async def send_confined(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        try:
            body = await self._admit(Request(scope, receive))
        except ClientDisconnect:
            return
        if isinstance(body, JSONResponse):
            body.headers["connection"] = "close"
            await body(scope, receive, send_confined)
            return
        unread: list[Message] = [{"type": "http.request", "body": body}]

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        await self._app({**scope, "client": None}, replay, send_confined)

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
