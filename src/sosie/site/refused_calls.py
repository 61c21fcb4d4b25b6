"""Write every call that the server refuses into the site's log."""

import time
from collections import Counter
from contextlib import suppress
from http import HTTPStatus

from starlette.concurrency import run_in_threadpool
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from sosie.errors import SosieError
from sosie.site.folder import Folder
from sosie.web.middleware import RateLimit

PER_MINUTE = 30
"""A judgement: every slip of an honest caller is logged, while a flood hardly grows the log."""


class RefusalLog:
    """The application names a caller whom it knows in `request.state.caller`.

    A flood must not fill the disk, so each caller, and all strangers together, get `PER_MINUTE`
    entries a minute. The next entry says how many were `skipped`.
    """

    def __init__(self, app: ASGIApp, folder: Folder) -> None:
        self._app, self._folder = app, folder
        self._rate = RateLimit(PER_MINUTE, 60)
        self._skipped: Counter[str] = Counter()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_logged(message: Message) -> None:
            status = message.get("status", 0)
            # To ask for a result that is not released yet is no offence.
            if 400 <= status < 500 and status != HTTPStatus.CONFLICT:
                await self._note(scope, status)
            await send(message)

        scope.setdefault("state", {})
        await self._app(scope, receive, send_logged)

    async def _note(self, scope: Scope, status: int) -> None:
        caller = scope["state"].get("caller", "")
        if not self._rate.admits(caller, time.monotonic()):
            self._skipped[caller] += 1
            return
        call, skipped = f"{scope['method']} {scope['path']}"[:100], self._skipped.pop(caller, 0)
        details = {"caller": caller, "call": call, "status": status, "skipped": skipped}
        # A broken folder is reported by the calls that need it.
        with suppress(SosieError):
            await run_in_threadpool(self._folder.record, "refuse", **details)
