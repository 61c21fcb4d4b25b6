"""What `estimate` returns for a survey."""

from dataclasses import asdict, dataclass
from typing import Any

from sosie.api.survey_compliance import compliance_figures
from sosie.disclosure.floors import FEW_PEOPLE
from sosie.report.result import Result
from sosie.report.survey_wording import amount, amounts, compliance_verdict, shares
from sosie.survey.estimates import Estimates, QuestionEstimate
from sosie.survey.histograms import reported_ranges
from sosie.survey.questions import Question, Survey


@dataclass(frozen=True, repr=False)
class EstimatesResult(Result):
    """`groups` holds the estimates for each value of the plain column `by`."""

    survey: Survey
    findings: Estimates
    liars: float
    by: str | None
    groups: dict[str, Estimates]
    notes: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        figures = {"title": self.survey.title, "liars": self.liars} | self._figures(self.findings)
        groups = {label: self._figures(found) for label, found in self.groups.items()}
        return figures if self.by is None else figures | {"by": self.by, "groups": groups}

    def to_html(self) -> str:
        from sosie.report.survey import estimates_page

        return estimates_page(
            self.survey, self.findings, self.liars, self.by, self.groups, self.notes
        )

    def summary(self) -> str:
        heading = f"{self.survey.title}: {self.findings.people:,} people, with 95% intervals."
        lines = [heading, *self._lines(self.findings)]
        for label, found in self.groups.items():
            lines += ["", f"{self.by} = {label}: {found.people:,} people.", *self._lines(found)]
        return "\n".join(lines)

    def _figures(self, found: Estimates) -> dict[str, Any]:
        return {
            "people": found.people,
            "questions": {
                q.name: _question_figures(q, found.questions[q.name]) for q in self.survey.questions
            },
            "correlations": [{"a": c.a, "b": c.b} | asdict(c.estimate) for c in found.correlations],
        }

    def _lines(self, found: Estimates) -> list[str]:
        lines = []
        for question in self.survey.questions:
            lines += _question_lines(question, found.questions[question.name], self.liars)
        if found.correlations:
            lines += [
                "Correlations",
                *(f"  {c.a}, {c.b}: {c.estimate}" for c in found.correlations),
            ]
        return lines


def _question_figures(question: Question, found: QuestionEstimate) -> dict[str, Any]:
    figures: dict[str, Any] = {
        "kind": question.kind,
        "answers": found.answers if found.answers >= FEW_PEOPLE else None,
        "shares": {label: asdict(share) for label, share in found.shares.items()},
        "assumed": found.assumed,
    }
    if question.grid:
        figures["mean"] = asdict(found.mean) if found.mean else None
        figures["reported_ranges"] = [asdict(r) for r in reported_ranges(question, found)]
    else:
        figures["reported"] = found.reported
    if question.binaries:
        figures["if_lying"] = asdict(found.if_lying) if found.if_lying else None
    if found.compliance:
        figures["compliance"] = compliance_figures(found.compliance)
    return figures


def _question_lines(question: Question, found: QuestionEstimate, liars: float) -> list[str]:
    if not found.shares:
        return [f"{question.name}: too few answers to show"]
    if found.mean:
        lines = [f"mean: {amount(found.mean.value, found.mean.se)} ({amounts(found.mean)})"]
    else:
        labels = ("yes",) if question.binaries else question.answers
        lines = [f"{k}: {found.shares[k].value:.1%} ({shares(found.shares[k])})" for k in labels]
    if found.if_lying and liars:
        lines.append(f"if up to {100 * liars:g}% always say no: {shares(found.if_lying)}")
    if found.compliance:
        lines.append(compliance_verdict(found.compliance))
    if found.assumed:
        lines.append(f"assumed, not measured: {found.assumed}")
    return [f"{question.name}: {found.answers:,} answers", *(f"  {line}" for line in lines)]
