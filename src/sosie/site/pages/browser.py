"""What passes to and from a browser: the fields of a form, and pages and files in reply."""

from urllib.parse import parse_qs, urlencode

from starlette.responses import HTMLResponse, RedirectResponse, Response

from sosie.site.pages.rendering import kept_script, view
from sosie.site.refusals import RefusedError
from sosie.web.middleware import source_hash

MAX_FIELDS = 2000
"""The request form has up to two fields for each column, so this serves tables of nearly 1,000."""
_ONE_TIME = ("csrf", "do", "seen", "token", "next")


class Fields:
    """
    >>> fields = Fields(b"by=sex&by=age")
    >>> fields.one("by"), fields.every("by"), fields.one("of")
    ('sex', ['sex', 'age'], '')
    """

    def __init__(self, encoded: bytes) -> None:
        try:
            self._values = parse_qs(encoded.decode(), errors="strict", max_num_fields=MAX_FIELDS)
        except ValueError:
            raise RefusedError("The form cannot be read. Load the page again.") from None

    def one(self, name: str) -> str:
        return self._values.get(name, [""])[0]

    def every(self, name: str) -> list[str]:
        return self._values.get(name, [])

    def typed(self) -> list[tuple[str, str]]:
        """What the person filled in, without what only this sending of the form needs."""
        kept = ((name, values) for name, values in self._values.items() if name not in _ONE_TIME)
        return [(name, value) for name, values in kept for value in values]

    def address(self, path: str, **changes: str) -> str:
        """The address of a page that shows this form again. Back and reload can repeat it."""
        pairs = [(name, value) for name, value in self.typed() if name not in changes]
        query = urlencode(pairs + [(name, value) for name, value in changes.items() if value])
        return f"{path}?{query}" if query else path


def page(html: str, status: int = 200) -> Response:
    """Only the page's own style and `kept.js` apply, and forms go to this server only."""
    style = html.partition("<style>")[2].partition("</style>")[0]
    policy = (
        f"default-src 'none'; style-src '{source_hash(style)}'; img-src data:; base-uri 'none'; "
        f"script-src '{source_hash(kept_script())}'; form-action 'self'; frame-ancestors 'none'"
    )
    return HTMLResponse(html, status, {"content-security-policy": policy})


def download(content: bytes, name: str) -> Response:
    media_type = "text/csv" if name.endswith(".csv") else "application/json"
    headers = {"content-disposition": f'attachment; filename="{name}"'}
    return Response(content, headers=headers, media_type=media_type)


def go_to(path: str) -> Response:
    return RedirectResponse(path, 303)


def unrouted(path: str, status: int) -> Response:
    """The answer to an address that no page has."""
    home = "/steward" if path.startswith("/steward") else "/"
    if path.rstrip("/") in ("/steward", "/sign-in", "/steward/sign-in"):
        return go_to(home)
    return page(view("refusal", why="There is no page at this address.", home=home), status)
