"""A certificate and its result on one page, to attach to a paper."""

from typing import Any

from sosie.site.pages.views import view


def certificate_page(certificate: dict[str, Any], result: dict[str, Any]) -> str:
    return view("certificate", certificate=certificate, result=result)
