"""A survey's plan, estimates, regression and test of compliance, as JSON, text and HTML."""

import math
from dataclasses import dataclass
from statistics import median
from typing import Any

from sosie.disclosure.floors import FLOORS
from sosie.report import survey_wording as words
from sosie.report.pages import render
from sosie.report.result import Result, plain
from sosie.report.stamp import Stamp
from sosie.report.wording import MOST_LINES
from sosie.stats.formulas import Formula
from sosie.survey.compliance import Compliance
from sosie.survey.estimates import Estimates, QuestionEstimate, reported_ranges
from sosie.survey.explanations import explain, gives_away
from sosie.survey.planning import SurveyPlan
from sosie.survey.questions import Question, Survey
from sosie.survey.regression import BayesianRegression, Regression
from sosie.terminal import aligned


class SurveyResult(Result):
    """Its page puts figures into the same words as its text does."""

    def to_html(self) -> str:
        helpers = {f.__name__: f for f in (explain, gives_away, reported_ranges)}
        return render(self.template, result=self, words=words, **helpers, **vars(self))


@dataclass(frozen=True, repr=False)
class PlanResult(SurveyResult):
    template = "survey/plan.html"
    survey: Survey
    findings: SurveyPlan
    stamp: Stamp

    def to_dict(self) -> dict[str, Any]:
        questions = {
            q.name: {"kind": q.kind}
            | _protection(q.design.epsilon)
            | {"explanation": explain(q, "en"), "gives_away": gives_away(q, "en") or None}
            | plain(self.findings.questions[q.name])
            for q in self.survey.questions
        }
        return (
            {"title": self.survey.title}
            | _protection(self.survey.epsilon)
            | {"people": self.findings.people, "precision": self.findings.precision}
            | {"needed": self.findings.needed}
            | {"questions": questions, "warnings": words.plan_warnings(self.survey)}
            | {"correlations": plain(self.findings.correlations)}
        )

    def summary(self) -> str:
        plan, lines = self.findings, [self.survey.title, words.people_needed(self.findings)]
        for q in self.survey.questions:
            told = " ".join(filter(None, (explain(q, "en"), gives_away(q, "en"))))
            lines += ["", f"{q.name}: {q.text}", f"  The respondent reads: {told}"]
            lines.append(f"  {words.protection(q.design.epsilon)}")
            lines.append(f"  {words.margins(q, plan.questions[q.name], plan.people)}")
        everything = words.protection(self.survey.epsilon)
        lines += ["", "A person who answers everything", f"  {everything}"]
        if plan.correlations:
            lines += ["", f"Correlations with {plan.people:,} people"]
            lines += [
                f"  {c.a}, {c.b}: ±{c.margin:.2f}; for ±{plan.precision:g}, {c.needed:,} people"
                for c in plan.correlations[:MOST_LINES]
            ]
        if len(plan.correlations) > MOST_LINES:
            lines.append(f"  The JSON has all {len(plan.correlations):,} pairs.")
        return "\n".join([*lines, "", *words.plan_warnings(self.survey)])


def _protection(epsilon: float) -> dict[str, Any]:
    """JSON has no infinity."""
    bounded = math.isfinite(epsilon)
    said = words.protection(epsilon)
    return {"epsilon": epsilon if bounded else None, "bounded": bounded, "protection": said}


@dataclass(frozen=True, repr=False)
class EstimatesResult(SurveyResult):
    """`groups` holds the estimates for each value of the plain column `by`."""

    template = "survey/estimates.html"
    survey: Survey
    findings: Estimates
    liars: float
    by: str | None
    groups: dict[str, Estimates]
    notes: tuple[str, ...]
    stamp: Stamp

    def to_dict(self) -> dict[str, Any]:
        figures = {"title": self.survey.title, "liars": self.liars} | self._figures(self.findings)
        groups = {label: self._figures(found) for label, found in self.groups.items()}
        return figures if self.by is None else figures | {"by": self.by, "groups": groups}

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
            "correlations": [{"a": c.a, "b": c.b} | plain(c.estimate) for c in found.correlations],
        }

    def _lines(self, found: Estimates) -> list[str]:
        lines = []
        for question in self.survey.questions:
            own, whole = (part.questions[question.name] for part in (found, self.findings))
            lines += _question_lines(question, own, whole, self.liars)
        if found.correlations:
            lines.append("Correlations")
        for pair in found.correlations:
            figure, interval = words.correlation(pair.estimate)
            lines.append(f"  {pair.a}, {pair.b}: {figure} ({interval})")
        return lines


def _question_figures(question: Question, found: QuestionEstimate) -> dict[str, Any]:
    figures: dict[str, Any] = {
        "kind": question.kind,
        "answers": found.answers if found.answers >= FLOORS.show else None,
        "shares": plain(found.shares),
        "assumed": found.assumed,
    }
    if question.grid:
        figures["mean"] = plain(found.mean)
        figures["reported_ranges"] = plain(reported_ranges(question, found))
    else:
        figures["reported"] = found.reported
    if question.binaries:
        figures["if_lying"] = plain(found.if_lying)
    if found.compliance:
        figures["compliance"] = _compliance_figures(found.compliance)
    return figures


def _question_lines(
    question: Question, found: QuestionEstimate, whole: QuestionEstimate, liars: float
) -> list[str]:
    if not found.shares:
        return [f"{question.name}: too few answers to show"]
    lines = [
        "{}: {} ({})".format(k, *words.quoted(found, k, whole)) for k in words.labels(question)
    ]
    is_corrected = found.is_refuted or whole.is_refuted
    if found.if_lying and liars and not is_corrected:
        lines.append(f"if up to {100 * liars:g}% always say no: {words.shares(found.if_lying)}")
    if found.compliance and found.is_refuted == is_corrected:
        lines.append(words.compliance_verdict(found.compliance))
    if found.assumed:
        unused = ", but not in the corrected range" * is_corrected
        lines.append(f"assumed, not measured{unused}: {found.assumed}")
    return [f"{question.name}: {found.answers:,} answers", *(f"  {line}" for line in lines)]


@dataclass(frozen=True, repr=False)
class RegressionResult(SurveyResult):
    template = "survey/regression.html"
    question: Question
    model: Formula
    findings: Regression
    notes: tuple[str, ...]
    stamp: Stamp

    @property
    def has_interactions(self) -> bool:
        return any(len(term) > 1 for term in self.model.terms)

    def to_dict(self) -> dict[str, Any]:
        figures: dict[str, Any] = {"formula": self.model.text} | plain(self.findings)
        chains = figures.pop("chains", {})
        return figures | {key: value for key, value in chains.items() if key != "parameters"}

    def summary(self) -> str:
        found = self.findings
        rows: list[tuple[str, ...]] = [("", "log odds", "SE", "95% interval")]
        rows += [
            (name, words.amount(b.value, b.se), words.amount(b.se, b.se), words.amounts(b))
            for name, b in found.coefficients.items()
        ]
        closing = f"{found.people:,} complete rows; log-likelihood {found.log_likelihood:.2f}."
        if isinstance(found, BayesianRegression):
            times = found.chains.meeting_times
            errors = [b.monte_carlo_se for b in found.chains.parameters]
            added = ["Monte Carlo error", *(words.amount(error, error) for error in errors)]
            rows = [(*row, cell) for row, cell in zip(rows, added, strict=True)]
            closing = (
                f"Posterior means and SDs from {found.people:,} complete rows. All {len(times)} "
                f"pairs of chains met, half by step {median(times):g} and all by {max(times)}."
            )
        if references := ", ".join(dict.fromkeys(found.references.values())):
            closing += f"\nLabels are compared with {references}."
        return "\n".join([self.model.text, *aligned(rows, left=1), closing])


@dataclass(frozen=True, repr=False)
class ComplianceResult(SurveyResult):
    template = "survey/compliance.html"
    question: Question
    findings: Compliance
    notes: tuple[str, ...]
    stamp: Stamp

    def to_dict(self) -> dict[str, Any]:
        return {"question": self.question.name} | _compliance_figures(self.findings)

    def summary(self) -> str:
        lines = [f"{self.question.name}: {words.compliance_verdict(self.findings)}"]
        for key, label in words.COMPLIANCE_FIGURES.items():
            found = getattr(self.findings, key)
            lines.append(f"  {label}: {found.value:.1%} ({words.shares(found)})")
        return "\n".join(lines)


def _compliance_figures(found: Compliance) -> dict[str, Any]:
    figures = {key: plain(getattr(found, key)) for key in words.COMPLIANCE_FIGURES}
    test = {"weight_median": found.mixture.weight.value, "p_value": found.p_value}
    return figures | test | {"rejects": found.rejects}
