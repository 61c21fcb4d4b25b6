"""For each report, numbers whose expectations are the true answer and its square.

Means and correlations of the true answers follow from them.
"""

import numpy as np

from sosie.arrays import Floats, Ints
from sosie.disclosure.floors import FLOORS
from sosie.stats.intervals import Z95, Estimate
from sosie.survey.designs import Wave
from sosie.survey.questions import NO_ANSWER, Question


def unbiased_scores(question: Question, reports: Ints) -> Floats:
    """Everybody's two scores, as two rows with NaN for no answer. A choice has none."""
    return np.where(reports == NO_ANSWER, np.nan, np.stack(report_scores(question))[:, reports])


def report_scores(question: Question) -> tuple[Floats, Floats]:
    """The two scores of each possible report, in positions on the question's grid."""
    design = question.design
    if not isinstance(design, Wave):
        # Each arm is weighed by its slope, so that a weak one does not drown the other in noise.
        scale = np.mean([arm.slope**2 for arm in question.binaries])
        by_arm = [(np.arange(2) - arm.floor) * arm.slope / scale for arm in question.binaries]
        return np.concatenate(by_arm), np.concatenate(by_arm)
    # A report is uniform over the window with this chance, and over all reports otherwise.
    signal = design.window * (design.inside - design.outside) / design.total
    y = np.arange(design.reports, dtype=np.float64) - design.reach
    first, second = ((power - (1 - signal) * power.mean()) / signal for power in (y, y**2))
    return first, second - design.reach * (design.reach + 1) / 3


def correlate(one: Floats, other: Floats, spreads: tuple[float, float]) -> Estimate | None:
    """Pearson's r of the true answers, from their `unbiased_scores` and standard deviations.

    Noise is independent between questions, so the scores' covariance is right as it is.
    """
    both = ~np.isnan(one[0] + other[0])
    if both.sum() < FLOORS.show:
        return None
    if not min(spreads) > 0:
        return Estimate(0.0, -1.0, 1.0)
    one, other = one[:, both], other[:, both]
    a, b = (first - first.mean() for first, _ in (one, other))
    products = a * b / (spreads[0] * spreads[1])
    r = float(products.mean())
    pulls, noise = products, 1.0
    for (first, second), spread in zip((one, other), spreads, strict=True):
        squares = second - 2 * first.mean() * first
        pulls = pulls - np.clip(r, -1, 1) * squares / (2 * spread**2)
        noise *= max(float(np.mean(first**2 - second)), 0) / spread**2
    # A few reports can agree by chance and show no spread, but the designs' noise is always there.
    margin = Z95 * np.sqrt(max(pulls.var(ddof=1), noise) / both.sum())
    value = float(np.clip(r, -1, 1))
    return Estimate(value, max(min(r, value) - margin, -1.0), min(max(r, value) + margin, 1.0))
