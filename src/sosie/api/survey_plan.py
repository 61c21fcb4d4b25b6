"""What `plan` returns for a survey."""

import math
from dataclasses import asdict, dataclass
from typing import Any

from sosie.report import survey_wording as wording
from sosie.report.result import Result
from sosie.survey.explanations import explain, gives_away
from sosie.survey.planning import Plan
from sosie.survey.questions import Survey

SHOWN_PAIRS = 15


@dataclass(frozen=True, repr=False)
class PlanResult(Result):
    survey: Survey
    findings: Plan

    def to_dict(self) -> dict[str, Any]:
        questions = {
            q.name: {"kind": q.kind}
            | _protection(q.design.epsilon)
            | {"explanation": explain(q, "en"), "gives_away": gives_away(q, "en") or None}
            | asdict(self.findings.questions[q.name])
            for q in self.survey.questions
        }
        return (
            {"title": self.survey.title}
            | _protection(self.survey.epsilon)
            | {"people": self.findings.people, "precision": self.findings.precision}
            | {"questions": questions, "warnings": wording.plan_warnings(self.survey)}
            | {"correlations": [asdict(pair) for pair in self.findings.correlations]}
        )

    def to_html(self) -> str:
        from sosie.report.survey import plan_page

        return plan_page(self.survey, self.findings)

    def summary(self) -> str:
        plan, lines = self.findings, [self.survey.title]
        for q in self.survey.questions:
            told = " ".join(filter(None, (explain(q, "en"), gives_away(q, "en"))))
            lines += ["", f"{q.name}: {q.text}", f"  The respondent reads: {told}"]
            lines.append(f"  {wording.protection(q.design.epsilon)}")
            lines.append(f"  {wording.margins(q, plan.questions[q.name], plan.people)}")
        lines += [
            "",
            "A person who answers everything",
            f"  {wording.protection(self.survey.epsilon)}",
        ]
        if plan.correlations:
            lines += ["", f"Correlations with {plan.people:,} people"]
            lines += [
                f"  {c.a}, {c.b}: ±{c.margin:.2f}; for ±{plan.precision:g}, {c.needed:,} people"
                for c in plan.correlations[:SHOWN_PAIRS]
            ]
        if len(plan.correlations) > SHOWN_PAIRS:
            lines.append(f"  The JSON has all {len(plan.correlations):,} pairs.")
        return "\n".join([*lines, "", *wording.plan_warnings(self.survey)])


def _protection(epsilon: float) -> dict[str, Any]:
    """JSON has no infinity."""
    bounded = math.isfinite(epsilon)
    words = wording.protection(epsilon)
    return {"epsilon": epsilon if bounded else None, "bounded": bounded, "protection": words}
