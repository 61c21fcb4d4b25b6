"""The steward's page: the queue, and a decision on each request."""

from starlette.applications import Starlette
from starlette.responses import Response

from sosie.site.pages.browser import go_to
from sosie.site.pages.logins import Door, Visit
from sosie.site.refusals import NotAdmittedError, RefusedError
from sosie.site.service import Site

_HOME = "/steward"


class StewardPages:
    def __init__(self, site: Site) -> None:
        self._site = site

    def add_to(self, app: Starlette) -> None:
        door = Door(app, "steward", _HOME, self._identify)
        door.add("GET", "", self._queue)
        door.add("POST", "/requests/{id}/approve", self._approve)
        door.add("POST", "/requests/{id}/reject", self._reject)

    def _identify(self, secret: str) -> None:
        if not self._site.access.is_steward(secret):
            raise NotAdmittedError

    def _queue(self, visit: Visit[None], refused: RefusedError | None = None) -> Response:
        return visit.show(
            "queue",
            refused.status if refused else 200,
            entries=self._site.review.queue(wait=False),
            problem=str(refused or "").replace(" (--why)", ""),
            decided=visit.fields.one("decided"),
        )

    def _approve(self, visit: Visit[None]) -> Response:
        why, seen = visit.fields.one("why"), visit.fields.one("seen")
        try:
            # A missing `seen` is an empty text, which matches no result.
            self._site.review.approve(visit.path["id"], why, seen=seen)
        except RefusedError as error:
            return self._queue(visit, error)
        return go_to(f"{_HOME}?decided=approved")

    def _reject(self, visit: Visit[None]) -> Response:
        try:
            self._site.review.reject(visit.path["id"], visit.fields.one("why"))
        except RefusedError as error:
            return self._queue(visit, error)
        return go_to(f"{_HOME}?decided=rejected")
