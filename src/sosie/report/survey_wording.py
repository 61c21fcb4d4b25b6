"""How a survey's protection and figures are put, in text and in reports."""

import math

from sosie.stats.intervals import Estimate, Measured
from sosie.survey.compliance import PLANNED_REFUSERS, PLANNED_SHARE, Compliance
from sosie.survey.designs import Subset
from sosie.survey.planning import Precision
from sosie.survey.questions import Question, Survey

_WEAK_EPSILON = math.log(99)
COMPLIANCE_FIGURES = {
    "followers": "Follow the instructions",
    "share": "Yes, among those who follow",
    "share_at_least": "Yes among everybody, at least",
    "share_at_most": "Yes among everybody, at most",
    "honest_among_yes": "Of true yeses, at least so many follow",
}


def amount(value: float, error: float) -> str:
    """With the decimals that two digits of `error` take.

    >>> amount(41.237, 0.52), amount(52310.7, 840), amount(-0.00001, 0.02)
    ('41.24', '52,311', '0.000')
    """
    decimals = max(0, 1 - math.floor(math.log10(error))) if error > 0 else 2
    return f"{value:z,.{decimals}f}"


def amounts(found: Measured) -> str:
    return f"{amount(found.low, found.se)} to {amount(found.high, found.se)}"


def shares(found: Estimate) -> str:
    return f"{found.low:.1%} to {found.high:.1%}"


def protection(epsilon: float) -> str:
    """Figures are rounded up, so that they never promise too much.

    >>> protection(1.5)
    'Epsilon 1.5: someone who was 50% sure of an answer can become at most 82% sure.'
    """
    if math.isinf(epsilon):
        return "Epsilon is infinite: some reports rule answers out, or give the truth away."
    shown = f"Epsilon {math.ceil(epsilon * 100 - 1e-9) / 100:g}"
    if epsilon > _WEAK_EPSILON:
        return f"{shown}: someone who was 50% sure of something could become over 99% sure."
    sure = math.ceil(100 / (1 + math.exp(-epsilon)) - 1e-9)
    return f"{shown}: someone who was 50% sure of an answer can become at most {sure}% sure."


def margins(question: Question, found: Precision, people: int) -> str:
    figures = (found.margin, found.at_worst, found.wanted)
    if question.grid:
        margin, worst, wanted = (f"±{amount(x, x)}" for x in figures)
        known = f"the mean is known to {margin} ({worst} if answers lie at both ends)"
    else:
        margin, _, wanted = (f"±{amount(100 * x, 100 * x)} points" for x in figures)
        known = f"{'the share of yes' if question.binaries else 'each share'} is known to {margin}"
    text = f"With {people:,} people, {known}. For {wanted}, ask {found.needed:,}."
    if found.power is not None:
        text += (
            f" If {PLANNED_REFUSERS:.0%} always say no and {PLANNED_SHARE:.0%} of the others are "
            f"yes, the compliance test notices it in {min(found.power, 0.99):.0%} of such surveys."
        )
    elif len(question.binaries) == 2:
        text += " Its two arms cannot tell compliance from prevalence."
    return text


def compliance_verdict(found: Compliance) -> str:
    if not found.rejects:
        return f"No sign that anybody ignored the instructions (p = {found.p_value:.3f})."
    least, most = found.share_at_least, found.share_at_most
    return (
        f"About {1 - found.followers.value:.0%} did not follow the instructions "
        f"(p = {found.p_value:.3f}), so the plain estimate is too low. Everybody's share of yes is "
        f"{least.value:.1%} to {most.value:.1%} ({least.low:.1%} to {most.high:.1%} with chance)."
    )


def plan_warnings(survey: Survey) -> list[str]:
    paired = [q for q in survey.questions if not isinstance(q.design, Subset)]
    lines = ["Margins are half a 95% interval, for a random sample that answers honestly."]
    if any(q.grid for q in paired):
        lines.append("Those of means assume answers spread evenly over the range.")
    if len(paired) > 1:
        lines.append(
            "Those of correlations assume that half say yes and that numbers peak mid-range; "
            "rare or closely bunched answers can make them several times wider."
        )
        if any(q.grid for q in paired):
            lines.append("A correlation with a count or number needs many thousands of people.")
    return lines
