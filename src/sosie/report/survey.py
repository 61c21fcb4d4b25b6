"""The pages of a survey: its plan, its estimates, a regression and a test of compliance."""

from sosie.report import survey_wording
from sosie.report.pages import render
from sosie.survey.compliance import Compliance
from sosie.survey.estimates import Estimates
from sosie.survey.explanations import explain, gives_away
from sosie.survey.histograms import reported_ranges
from sosie.survey.planning import Plan
from sosie.survey.questions import Question, Survey
from sosie.survey.regression import Regression

_WORDS = {"words": survey_wording, "explain": explain, "gives_away": gives_away}


def plan_page(survey: Survey, plan: Plan) -> str:
    return render("survey/plan.html", survey=survey, plan=plan, **_WORDS)


def estimates_page(
    survey: Survey,
    overall: Estimates,
    liars: float,
    by: str | None,
    groups: dict[str, Estimates],
    notes: tuple[str, ...],
) -> str:
    ranges = {q.name: reported_ranges(q, overall.questions[q.name]) for q in survey.questions}
    shown = {"overall": overall, "ranges": ranges, "by": by, "groups": groups, "notes": notes}
    return render("survey/estimates.html", survey=survey, liars=liars, **shown, **_WORDS)


def regression_page(formula: str, found: Regression, notes: tuple[str, ...]) -> str:
    return render("survey/regression.html", formula=formula, found=found, notes=notes, **_WORDS)


def compliance_page(question: Question, found: Compliance, notes: tuple[str, ...]) -> str:
    return render("survey/compliance.html", question=question, found=found, notes=notes, **_WORDS)
