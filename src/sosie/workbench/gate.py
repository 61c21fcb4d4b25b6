"""Let in only the browser that has the secret address, and only from the workbench's own pages."""

import secrets

from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from sosie.web.middleware import with_security_headers


class Gate:
    """The secret is the first part of every path, and the application gets the path without it.

    A cookie would not do, since browsers send those to every port of this machine. The browser
    is started with the path `entrance`, which works once, since other users can read its arguments.
    """

    def __init__(self, app: ASGIApp, port: int, secret: str) -> None:
        self._app, self._secret = app, secret
        self._hosts = {f"{name}:{port}".removesuffix(":80") for name in ("127.0.0.1", "localhost")}
        self.entrance: str | None = secrets.token_urlsafe(24)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        key, _, path = scope["path"].removeprefix("/").partition("/")
        app = self._turn_away(key, scope["method"], Headers(scope=scope)) or self._app
        await app({**scope, "path": f"/{path}"}, receive, with_security_headers(send))

    def _turn_away(self, key: str, method: str, headers: Headers) -> Response | None:
        host, origin = headers.get("host"), headers.get("origin")
        if host not in self._hosts:
            return _refusal("The workbench answers only at 127.0.0.1 and localhost.")
        if origin != f"http://{host}" and (origin is not None or method != "GET"):
            return _refusal("The workbench answers only its own pages.")
        if _is_same(key, self._secret):
            return None
        if self.entrance and _is_same(key, self.entrance):
            self.entrance = None
            return RedirectResponse(f"/{self._secret}/", 303)
        return _refusal("Open the whole address that sosie workbench printed when it started.")


def _is_same(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), secret.encode())


def _refusal(why: str) -> Response:
    return PlainTextResponse(why, 403, {"connection": "close"})
