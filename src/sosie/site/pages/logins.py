"""Who is signed in, and the one way in to a role's pages, which checks login and CSRF token.

Logins are kept in memory, so a restart signs everyone out.
"""

import hmac
import re
import secrets
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response

from sosie.errors import SosieError
from sosie.site.folder import Folder
from sosie.site.pages.browser import Fields, go_to, page
from sosie.site.pages.rendering import view
from sosie.site.refusals import NotAdmittedError, told_to_caller

LIFETIME_SECONDS = 2 * 3600
"""A judgement: one sitting, after which a browser that was left open gives no access."""
PER_TOKEN = 8
"""The logins kept for one token. A judgement: all of a person's browsers, and bounded memory."""
_OWN_PAGE = re.compile(r"/(?!/)[\w.@/-]*(\?[\w.~%+=&*-]*)?", re.ASCII)
_NOT_ADMITTED = "That access is wrong, has expired or was revoked."
_FORGED = "The form is out of date, or not from this site. Nothing was sent."
_NOT_SENT = "Your login had ended, so nothing was sent. Sign in, and what you typed comes back."
_NOT_FETCHED = "Your login had ended. Sign in, and choose the file again on the page that opens."


@dataclass(frozen=True)
class _Login:
    token: str
    ends: float


class Logins:
    """A cookie stands for a token, which the caller checks with the site at every request."""

    def __init__(self, clock: Callable[[], float] = time.time) -> None:
        self._clock = clock
        self._key = secrets.token_bytes(32)
        self._open: dict[str, _Login] = {}
        self._lock = threading.Lock()

    def open(self, token: str) -> str:
        """Always a new cookie, so that one planted before the login is worth nothing after it."""
        cookie, now = secrets.token_urlsafe(32), self._clock()
        with self._lock:
            self._open = {name: one for name, one in self._open.items() if one.ends > now}
            self._open[cookie] = _Login(token, now + LIFETIME_SECONDS)
            own = [name for name, one in self._open.items() if one.token == token]
            for name in own[:-PER_TOKEN]:
                del self._open[name]
        return cookie

    def close(self, cookie: str) -> None:
        with self._lock:
            self._open.pop(cookie, None)

    def token(self, cookie: str) -> str | None:
        login = self._open.get(cookie)
        return login.token if login and login.ends > self._clock() else None

    def csrf_token(self, cookie: str) -> str:
        """That of the forms that are sent to the holder of this cookie."""
        return hmac.new(self._key, cookie.encode(), "sha256").hexdigest()


Who = TypeVar("Who")
_Answer = Callable[[Request, Fields], Response]


@dataclass(frozen=True)
class Visit(Generic[Who]):
    """A request by someone who is admitted at this moment."""

    who: Who
    path: Mapping[str, str]
    fields: Fields
    csrf: str = field(repr=False)

    def show(self, name: str, status: int = 200, **values: object) -> Response:
        return page(view(name, who=self.who, csrf=self.csrf, **values), status)


class RoleRoutes(Generic[Who]):
    """The routes of one role. Each role has its own logins, so no cookie serves the other.

    `identify` turns a token into its holder and their name, or raises `NotAdmittedError`.
    """

    def __init__(
        self,
        app: Starlette,
        folder: Folder,
        role: str,
        prefix: str,
        identify: Callable[[str], tuple[Who, str]],
    ) -> None:
        self._app, self._role, self._prefix, self._identify = app, role, prefix, identify
        self._folder, self._home, self._logins = folder, prefix or "/", Logins()
        self._route("POST", "/sign-in", self._sign_in)
        self._route("POST", "/sign-out", self._sign_out)

    def add(
        self, method: str, path: str, handler: Callable[[Visit[Who]], Response], form: str = ""
    ) -> None:
        """`form` is the page that a POST or a download comes from, if that has another path."""

        def answer(request: Request, fields: Fields) -> Response:
            cookie, is_post = self._cookie(request, "login"), request.method == "POST"
            own = fields.address((self._prefix + (form or path)).format(**request.path_params))
            if (token := self._logins.token(cookie)) is None:
                if request.url.path == self._home:
                    return self._ask(request, 200, "", own)
                problem = _NOT_SENT if is_post else _NOT_FETCHED * bool(form)
                return self._ask(request, 401, problem, own)
            try:
                who, request.state.caller = self._identify(token)
            except NotAdmittedError:
                return self._ask(request, 401, _NOT_ADMITTED + " Nothing was sent." * is_post, own)
            if is_post and self._is_forged(request, fields, cookie):
                return page(view("refusal", why=_FORGED, home=self._own(own)), 403)
            return handler(Visit(who, request.path_params, fields, self._logins.csrf_token(cookie)))

        self._route(method, path, answer)

    def _route(self, method: str, path: str, answer: _Answer) -> None:
        async def endpoint(request: Request) -> Response:
            encoded = await request.body() if method == "POST" else request.scope["query_string"]
            return await run_in_threadpool(self._explained, answer, request, encoded)

        self._app.add_route(self._prefix + path or "/", endpoint, [method])

    def _explained(self, answer: _Answer, request: Request, encoded: bytes) -> Response:
        try:
            return answer(request, Fields(encoded))
        except NotAdmittedError:
            return self._ask(request, 401, _NOT_ADMITTED)
        except SosieError as error:
            status, why = told_to_caller(error)
        return page(view("refusal", why=why, home=self._home), status)

    def _ask(self, request: Request, status: int, problem: str, then: str = "") -> Response:
        # A cookie apart: a link from elsewhere comes without cookies, and must not end a login.
        cookie = self._cookie(request, "form") or secrets.token_urlsafe(32)
        values = {"role": self._role, "prefix": self._prefix, "next": self._own(then)}
        html = view("sign_in", csrf=self._logins.csrf_token(cookie), problem=problem, **values)
        return self._set(request, page(html, status), "form", cookie)

    def _own(self, address: str) -> str:
        """Nobody is sent on to another site."""
        return address if _OWN_PAGE.fullmatch(address) else self._home

    def _sign_in(self, request: Request, fields: Fields) -> Response:
        token, then = fields.one("token").strip(), fields.one("next")
        if self._is_forged(request, fields, self._cookie(request, "form")):
            return self._ask(request, 403, "The page was out of date. Sign in again.", then)
        try:
            caller = self._identify(token)[1]
        except NotAdmittedError as error:
            return self._ask(request, error.status, _NOT_ADMITTED, then)
        self._folder.record("sign-in", role=self._role, caller=caller)
        self._logins.close(self._cookie(request, "login"))
        return self._set(request, go_to(self._own(then)), "login", self._logins.open(token))

    def _sign_out(self, request: Request, fields: Fields) -> Response:
        cookie = self._cookie(request, "login")
        if self._logins.token(cookie) is None:
            return go_to(self._home)
        if self._is_forged(request, fields, cookie):
            return page(view("refusal", why=_FORGED, home=self._home), 403)
        self._logins.close(cookie)
        return self._set(request, go_to(self._home), "login", "")

    def _is_forged(self, request: Request, fields: Fields, cookie: str) -> bool:
        # Another port of this host shares its cookies, but the browser tells it apart here.
        foreign = request.headers.get("sec-fetch-site", "same-origin") != "same-origin"
        expected, sent = self._logins.csrf_token(cookie).encode(), fields.one("csrf").encode()
        return foreign or not cookie or not hmac.compare_digest(expected, sent)

    def _name(self, request: Request, kind: str) -> str:
        # Browsers let no other host, and no page without TLS, set a cookie with this prefix.
        return f"{'__Host-' * request.url.is_secure}sosie-{self._role}-{kind}"

    def _cookie(self, request: Request, kind: str) -> str:
        value = request.cookies.get(self._name(request, kind), "")
        return value if value.isascii() else ""

    def _set(self, request: Request, reply: Response, kind: str, value: str) -> Response:
        reply.set_cookie(
            self._name(request, kind),
            value,
            max_age=LIFETIME_SECONDS if value else 0,
            secure=request.url.is_secure,
            httponly=True,
            samesite="strict",
        )
        return reply
