"""What passes to and from a browser: the fields of a form, and pages and files in reply."""

from urllib.parse import parse_qs

from starlette.responses import HTMLResponse, RedirectResponse, Response

from sosie.site.refusals import RefusedError
from sosie.web.guard import source_hash

MAX_FIELDS = 200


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


def page(html: str, status: int = 200) -> Response:
    """No script runs, no style but the page's own applies, and forms go to this server only."""
    style = html.partition("<style>")[2].partition("</style>")[0]
    policy = (
        f"default-src 'none'; style-src '{source_hash(style)}'; img-src data:; base-uri 'none'; "
        "form-action 'self'; frame-ancestors 'none'"
    )
    return HTMLResponse(html, status, {"content-security-policy": policy})


def download(content: bytes, name: str, media_type: str) -> Response:
    headers = {"content-disposition": f'attachment; filename="{name}"'}
    return Response(content, headers=headers, media_type=media_type)


def go_to(path: str) -> Response:
    return RedirectResponse(path, 303)
