"""What `compliance` returns for a survey."""

from dataclasses import asdict, dataclass
from typing import Any

from sosie.report.result import Result
from sosie.report.survey_wording import COMPLIANCE_FIGURES, compliance_verdict, shares
from sosie.survey.compliance import Compliance
from sosie.survey.questions import Question


@dataclass(frozen=True, repr=False)
class ComplianceResult(Result):
    question: Question
    findings: Compliance
    notes: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        return {"question": self.question.name} | compliance_figures(self.findings)

    def to_html(self) -> str:
        from sosie.report.survey import compliance_page

        return compliance_page(self.question, self.findings, self.notes)

    def summary(self) -> str:
        figures = (
            (label, getattr(self.findings, key)) for key, label in COMPLIANCE_FIGURES.items()
        )
        lines = (f"  {label}: {found.value:.1%} ({shares(found)})" for label, found in figures)
        return "\n".join([f"{self.question.name}: {compliance_verdict(self.findings)}", *lines])


def compliance_figures(found: Compliance) -> dict[str, Any]:
    figures = {key: asdict(getattr(found, key)) for key in COMPLIANCE_FIGURES}
    test = {"weight_median": found.mixture.weight.value, "p_value": found.p_value}
    return figures | test | {"rejects": found.rejects}
