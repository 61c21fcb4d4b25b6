"""Who is signed in, and which forms are theirs. Kept in memory: a restart signs everyone out."""

import hmac
import secrets
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

LIFETIME_SECONDS = 2 * 3600
PER_TOKEN = 8


@dataclass(frozen=True)
class _Login:
    token: str
    ends: float


def new_cookie() -> str:
    return secrets.token_urlsafe(32)


class Logins:
    """A cookie stands for a token, which the caller checks with the site at every request."""

    def __init__(self, clock: Callable[[], float] = time.time) -> None:
        self._clock = clock
        self._key = secrets.token_bytes(32)
        self._open: dict[str, _Login] = {}
        self._lock = threading.Lock()

    def open(self, token: str) -> str:
        """Always a new cookie, so that one planted before the login is worth nothing after it."""
        cookie, now = new_cookie(), self._clock()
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

    def stamp(self, cookie: str) -> str:
        """The CSRF token of the forms that are sent to the holder of this cookie."""
        return hmac.new(self._key, cookie.encode(), "sha256").hexdigest()

    def stamped(self, cookie: str, stamp: str) -> bool:
        return bool(cookie) and hmac.compare_digest(self.stamp(cookie).encode(), stamp.encode())
