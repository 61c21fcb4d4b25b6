"""Render the site's HTML templates. A researcher's client needs this too, and has no server."""

from functools import cache
from typing import Any

import tomli_w

from sosie.report.pages import render
from sosie.site.analysis.results import result_notes, result_table
from sosie.terminal import printable


def view(name: str, **values: object) -> str:
    tools = {
        "result_table": result_table,
        "result_notes": result_notes,
        "printable": printable,
        "toml": _toml,
        "moment": _moment,
        "kept_script": kept_script,
    }
    return render(f"site/{name}.html", **tools, **values)


@cache
def kept_script() -> str:
    return render("site/kept.js")


def _toml(request: dict[str, Any]) -> str:
    return "\n".join(map(printable, tomli_w.dumps(request).strip().split("\n")))


def _moment(utc: str) -> str:
    """
    >>> _moment("2030-01-31T09:15:59Z")
    '2030-01-31 09:15 UTC'
    """
    return f"{utc[:16].replace('T', ' ')} UTC"


def certificate_page(certificate: dict[str, Any], result: dict[str, Any], back: str = "") -> str:
    """A certificate and its result on one page, to attach to a paper. It links `back`, if given."""
    return view("certificate", certificate=certificate, result=result, back=back)
