"""Send a page or a file to a browser."""

from starlette.responses import HTMLResponse, RedirectResponse, Response

from sosie.web.policy import source_hash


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
