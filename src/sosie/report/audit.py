"""The report of an audit."""

from sosie.fidelity.chart_data import ChartData
from sosie.release.results import Audit, Provenance
from sosie.report.pages import render
from sosie.uniqueness.assessment import Exposure


def audit_page(
    audit: Audit, chart_data: ChartData, provenance: Provenance, exposure: Exposure | None = None
) -> str:
    return render(
        "audit.html", audit=audit, chart_data=chart_data, provenance=provenance, exposure=exposure
    )
