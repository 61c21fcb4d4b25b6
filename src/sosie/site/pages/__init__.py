"""The web pages of the researcher and the steward, and the page of a certificate."""

from typing import TYPE_CHECKING

from sosie.site.pages.certificate import certificate_page

if TYPE_CHECKING:
    from fastapi import FastAPI

    from sosie.site.service import Site

__all__ = ["add_pages", "certificate_page"]


def add_pages(app: "FastAPI", site: "Site") -> None:
    # Imported late, because a researcher who fetches a certificate need not have FastAPI.
    from sosie.site.pages.researcher import ResearcherPages
    from sosie.site.pages.steward import StewardPages

    ResearcherPages(site).add_to(app)
    StewardPages(site).add_to(app)
