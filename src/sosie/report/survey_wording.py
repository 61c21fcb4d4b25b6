"""How a survey's protection and figures are put, in text and in reports."""

import math

from sosie.report.wording import decimals_for
from sosie.stats.intervals import Estimate, Measured
from sosie.survey.compliance import PLANNED_REFUSERS, PLANNED_SHARE, Compliance
from sosie.survey.designs import Subset
from sosie.survey.estimates import Estimates, QuestionEstimate
from sosie.survey.planning import Precision, SurveyPlan
from sosie.survey.questions import Question, Survey
from sosie.survey.regression import Regression

WIDEST_CORRELATION = 1
"""An interval wider than half the scale says too little for its estimate to be shown."""
COMPLIANCE_FIGURES = {
    "followers": "Follow the instructions",
    "share": "Yes, among those who follow",
    "share_at_least": "Yes among everybody, at least",
    "share_at_most": "Yes among everybody, at most",
    "honest_among_yes": "Follow the instructions among true yeses, at least",
}


def amount(value: float, error: float) -> str:
    """With the decimals that two digits of `error` take.

    >>> amount(41.237, 0.52), amount(52310.7, 840), amount(-0.00001, 0.02)
    ('41.24', '52,311', '0.000')
    """
    return f"{value:z,.{decimals_for(error) if error > 0 else 2}f}"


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
    sure = math.ceil(100 / (1 + math.exp(-epsilon)) - 1e-9)
    if sure > 99:
        return f"{shown}: someone who was 50% sure of something could become over 99% sure."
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


def people_needed(plan: SurveyPlan) -> str:
    return (
        f"Ask {plan.needed:,} people, to know each share and mean to "
        f"±{100 * plan.precision:g}% of its scale."
    )


def compliance_verdict(found: Compliance) -> str:
    if not found.rejects:
        return f"No sign that anybody ignored the instructions (p = {found.p_value:.3f})."
    return (
        f"About {1 - found.followers.value:.0%} did not follow the instructions "
        f"(p = {found.p_value:.3f})."
    )


def corrected(found: Compliance) -> tuple[str, str]:
    """Everybody's share of yes, if none and if all of those who always say no are yes."""
    least, most = found.share_at_least, found.share_at_most
    return f"{least.value:.1%} to {most.value:.1%}", f"{least.low:.1%} to {most.high:.1%}"


def labels(question: Question) -> tuple[str, ...]:
    """What is estimated."""
    return ("mean",) if question.grid else ("yes",) if question.binaries else question.answers


def quoted(found: QuestionEstimate, label: str, whole: QuestionEstimate) -> tuple[str, str]:
    """The figure to quote for a group, and its interval or the reason why there is none.

    Once the `whole` survey shows that people disobeyed, every group is corrected: a small one
    seldom has the power to show it again.
    """
    needs_correction = found.is_refuted or whole.is_refuted
    if needs_correction and found.compliance:
        figure, interval = corrected(found.compliance)
        return figure, f"corrected; {interval} with chance"
    if needs_correction or not found.shares:
        return "–", "too few answers"
    if found.mean:
        return amount(found.mean.value, found.mean.se), amounts(found.mean)
    return f"{found.shares[label].value:.1%}", shares(found.shares[label])


def leading(question: Question, found: QuestionEstimate) -> str:
    """The one of `labels` that sums a question up."""
    if question.grid or question.binaries or not found.shares:
        return labels(question)[0]
    return max(found.shares, key=lambda label: found.shares[label].value)


def correlation(found: Estimate) -> tuple[str, str]:
    """
    >>> correlation(Estimate(1, -1, 1)), correlation(Estimate(0.2, 0.1, 0.3))
    (('cannot tell', '-1.00 to 1.00'), ('0.20', '0.10 to 0.30'))
    """
    is_vague = found.high - found.low > WIDEST_CORRELATION
    figure = "cannot tell" if is_vague else f"{found.value:z.2f}"
    return figure, f"{found.low:z.2f} to {found.high:z.2f}"


def correlations(parts: list[Estimates]) -> dict[str, list[tuple[str, str]]]:
    """Each pair of the first part, in all the parts."""
    found = [{f"{c.a}, {c.b}": correlation(c.estimate) for c in p.correlations} for p in parts]
    return {pair: [own.get(pair, ("–", "")) for own in found] for pair in found[0]}


def odds_ratio(found: Measured) -> tuple[str, str]:
    """
    >>> odds_ratio(Measured(0.5, 0.1, 0.9, 0.2)), odds_ratio(Measured(2, -20, 900, 200))
    (('1.65', '1.11 to 2.46'), ('7.39', 'under 0.001 to over 1,000'))
    """

    def ratio(log_odds: float) -> str:
        if abs(log_odds) > math.log(1000):
            return "over 1,000" if log_odds > 0 else "under 0.001"
        return amount(math.exp(log_odds), math.exp(log_odds) * min(found.se, 0.1))

    return ratio(found.value), f"{ratio(found.low)} to {ratio(found.high)}"


def clear_effects(found: Regression) -> list[str]:
    """A sentence for each term whose interval leaves out no effect."""
    sentences = []
    for name, b in list(found.coefficients.items())[1:]:
        if b.low > 0 or b.high < 0:
            ratio, interval = odds_ratio(b)
            sentences.append(
                f"{name}: {'higher' if b.low > 0 else 'lower'} odds of yes, {basis(found, name)}. "
                f"The odds ratio is {ratio} ({interval})."
            )
    return sentences


def basis(found: Regression, name: str) -> str:
    """What a coefficient other than the intercept measures."""
    if name not in found.references:
        return "per unit"
    return f"compared with {found.references[name]}"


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
