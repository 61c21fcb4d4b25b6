"""Render the site's HTML templates. A researcher's client needs this too, and has no server."""

import json
from functools import cache
from typing import Any

import tomli_w

from sosie.report.pages import render
from sosie.site.analysis.results import result_csv, result_notes, result_table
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


RESULT_FILES = ("result.json", "certificate.json", "result.csv", "certificate.html")


def result_files(result: bytes, certificate: bytes, back: str = "") -> dict[str, bytes]:
    """By name: the two signed files, the figures for a spreadsheet, and a page to attach to a
    paper. That page links `back`, if given."""
    figures = json.loads(result)
    page = view("certificate", certificate=json.loads(certificate), result=figures, back=back)
    contents = result, certificate, result_csv(figures), page.encode()
    return dict(zip(RESULT_FILES, contents, strict=True))
