"""The steward's pages: the queue, the history, the budget, and each request with its decision."""

from starlette.applications import Starlette
from starlette.responses import Response

from sosie.site.history import find_record, researchers, search_downloads, search_history
from sosie.site.pages.browser import go_to
from sosie.site.pages.logins import RoleRoutes, Visit
from sosie.site.refusals import MAX_PROSE, NotAdmittedError, RefusedError
from sosie.site.review import FlaggedError
from sosie.site.service import Site
from sosie.site.submissions import Status

PER_PAGE = 25
"""Requests in a list. A judgement: few enough to price without a noticeable wait."""
_HOME = "/steward"
_PROBLEMS = {
    "approve": "A flagged result needs a reason to approve.",
    "reject": f"Give a reason to reject, of up to {MAX_PROSE:,} characters.",
    "changed": "The result, its flags or the researcher's access have changed. Look at it again.",
}


class StewardPages:
    """Every POST is answered with an address, so that Back and reload repeat nothing."""

    def __init__(self, site: Site) -> None:
        self._site = site

    def add_to(self, app: Starlette) -> None:
        routes = RoleRoutes(app, self._site.folder, "steward", _HOME, self._identify)
        routes.add("GET", "", self._queue)
        routes.add("GET", "/history", self._history)
        routes.add("GET", "/budget", self._budget)
        routes.add("GET", "/requests/{id}", self._request)
        routes.add("POST", "/requests/{id}/approve", self._approve, form="/requests/{id}")
        routes.add("POST", "/requests/{id}/reject", self._reject, form="/requests/{id}")

    def _identify(self, secret: str) -> tuple[None, str]:
        if not self._site.access.is_steward(secret):
            raise NotAdmittedError
        # No researcher's name has a space.
        return None, "the steward"

    def _queue(self, visit: Visit[None]) -> Response:
        total = len(self._site.review.waiting())
        part = _part(visit, total)
        entries = self._site.review.queue(wait=False, part=part)
        return visit.show("queue", entries=entries, part=part, total=total, fields=visit.fields)

    def _history(self, visit: Visit[None]) -> Response:
        folder = self._site.folder
        filters = [visit.fields.one(name) for name in ("search", "researcher", "status")]
        records = search_history(folder, *filters)
        part = _part(visit, len(records))
        return visit.show(
            "history",
            records=records[part],
            downloads=search_downloads(folder, *filters),
            choices={"researcher": researchers(folder), "status": [*Status]},
            part=part,
            total=len(records),
            fields=visit.fields,
        )

    def _budget(self, visit: Visit[None]) -> Response:
        return visit.show("budget", statements=self._site.review.budget().statements())

    def _request(self, visit: Visit[None]) -> Response:
        record, result = find_record(self._site.folder, visit.path["id"])
        is_waiting = record.submission.status is Status.WAITING
        entry = self._site.review.entry(record.submission) if is_waiting else None
        others = [each for each in self._site.review.waiting() if each.id != visit.path["id"]]
        return visit.show(
            "decision",
            record=record,
            entry=entry,
            result=entry.result if entry else result,
            others=others,
            fields=visit.fields,
            problem=_PROBLEMS.get(visit.fields.one("problem"), ""),
        )

    def _approve(self, visit: Visit[None]) -> Response:
        why, seen = visit.fields.one("approval"), visit.fields.one("seen")
        try:
            # A missing `seen` is an empty text, which matches no result.
            self._site.review.approve(visit.path["id"], why, seen=seen)
        except RefusedError as error:
            problem = "approve" if isinstance(error, FlaggedError) else "changed"
            return self._after(visit, Status.APPROVED, problem)
        return self._after(visit, Status.APPROVED)

    def _reject(self, visit: Visit[None]) -> Response:
        try:
            self._site.review.reject(visit.path["id"], visit.fields.one("rejection"))
        except RefusedError:
            return self._after(visit, Status.REJECTED, "reject")
        return self._after(visit, Status.REJECTED)

    def _after(self, visit: Visit[None], meant: Status, problem: str = "") -> Response:
        """The second click of a double one is refused, but what it meant has happened."""
        submission = find_record(self._site.folder, visit.path["id"])[0].submission
        path = f"{_HOME}/requests/{submission.id}"
        is_done = submission.status is meant
        return go_to(path if is_done else visit.fields.address(path, problem=problem))


def _part(visit: Visit[None], total: int) -> slice:
    typed = visit.fields.one("start")[:9]
    last = max(total - 1, 0) // PER_PAGE * PER_PAGE
    start = min(int(typed) if typed.isdecimal() else 0, last)
    return slice(start, start + PER_PAGE)
