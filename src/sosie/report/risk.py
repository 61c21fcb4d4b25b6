"""The report of how many people can be re-identified."""

from sosie.report.pages import render
from sosie.uniqueness.assessment import Assessment


def risk_page(found: Assessment, notes: tuple[str, ...]) -> str:
    return render("risk.html", found=found, exposure=found.exposure, notes=notes)
