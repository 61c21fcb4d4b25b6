"""The report of an audit."""

from sosie.fidelity.portrait import Portrait
from sosie.release.results import Audit, Provenance
from sosie.report.pages import render
from sosie.uniqueness.assessment import Exposure


def audit_page(
    audit: Audit, portrait: Portrait, provenance: Provenance, exposure: Exposure | None = None
) -> str:
    return render(
        "audit.html", audit=audit, portrait=portrait, provenance=provenance, exposure=exposure
    )
