"""How a survey's protection and figures are put, in text and in reports."""

import math

from sosie.stats.intervals import Estimate, Measured
from sosie.survey.designs import Subset
from sosie.survey.planning import Precision
from sosie.survey.questions import Question, Survey

_WEAK_EPSILON = math.log(99)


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
    return f"With {people:,} people, {known}. For {wanted}, ask {found.needed:,}."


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
