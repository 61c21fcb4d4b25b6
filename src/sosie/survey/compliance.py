"""How many respondents follow the instructions, from a question asked in two arms.

The others are taken to say no always, and to be as many in both arms.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, ndtri, xlogy

from sosie.arrays import Floats, Ints
from sosie.disclosure.floors import FLOORS
from sosie.errors import InputError
from sosie.stats.intervals import Estimate
from sosie.stats.mixture import Candidate, MixtureFit, fit_mixture, grid_points
from sosie.survey.questions import Question

LEVEL = 0.05
"""Of the test, to match the 95% intervals."""
PLANNED_REFUSERS, PLANNED_SHARE = 0.15, 0.2
"""The case for which `power` is given: an example, which the plan states beside the figure."""


@dataclass(frozen=True)
class Compliance:
    """Values are maximum-likelihood estimates. `share` is among followers; for everybody, it
    lies from `share_at_least` to `share_at_most`. `p_value` is that of "everybody follows"."""

    followers: Estimate
    share: Estimate
    share_at_least: Estimate
    share_at_most: Estimate
    honest_among_yes: Estimate
    mixture: MixtureFit

    @property
    def p_value(self) -> float:
        return self.mixture.under_first.p_value

    @property
    def rejects(self) -> bool:
        return self.p_value <= LEVEL


def why_untestable(question: Question) -> str | None:
    if len(question.binaries) != 2:
        return (
            f"Question {question.name!r} has one arm, which cannot tell people who always say no "
            "from a rare trait. Ask it with two `arms`."
        )
    (a, b), (c, d) = (arm.yes for arm in question.binaries)
    if a * d == b * c:
        return (
            f"The arms of {question.name!r} cannot tell compliance from prevalence: both have the "
            "same ratio of P(yes | no) to P(yes | yes). Vary their chances of a forced yes."
        )
    return None


def measure_compliance(question: Question, counts: Ints, rng: np.random.Generator) -> Compliance:
    """`counts[arm]` holds the reports of no and of yes."""
    if reason := why_untestable(question):
        raise InputError(reason)
    people, arms = counts.sum(axis=1), _arms(question)
    if people.min() < FLOORS.show:
        raise InputError(f"An arm of {question.name!r} has under ten answers. Collect more.")
    points = grid_points(int(people.sum()))
    shares = (np.arange(points)[:, None] + 0.5) / points
    fit = fit_mixture(_reports(counts), _models(arms, people), shares, rng)
    best = _figures(*_most_likely(arms, counts))
    estimates = []
    for value, grid in zip(best, _figures(fit.weights[:, None], shares.T), strict=True):
        values = np.broadcast_to(grid, fit.joint.shape)
        low, high = np.quantile(values, [0.025, 0.975], weights=fit.joint, method="inverted_cdf")
        estimates.append(Estimate(float(value), float(min(low, value)), float(max(high, value))))
    followers, share, at_least, at_most, honest = estimates
    if fit.under_first.p_value > LEVEL:
        # A central interval never reaches 1, though the test cannot rule it out.
        followers = Estimate(followers.value, followers.low, 1.0)
        honest = Estimate(honest.value, honest.low, 1.0)
    return Compliance(followers, share, at_least, at_most, honest, fit)


def power(question: Question, people: int) -> float:
    """The chance that the test rejects in the planned case, by the normal approximation."""
    arms, follow = _arms(question), 1 - PLANNED_REFUSERS
    rates, pulls = follow * arms @ [1, PLANNED_SHARE], np.linalg.inv(arms)[0]
    # Under the test's hypothesis the same reports are put down to a lower share.
    fitted = arms @ [1, np.clip((rates - arms[:, 0]) @ arms[:, 1] / np.sum(arms[:, 1] ** 2), 0, 1)]
    true, null = (np.sqrt(pulls**2 @ (r * (1 - r)) * 2 / people) for r in (rates, fitted))
    return float(ndtr((PLANNED_REFUSERS + ndtri(LEVEL) * null) / true))


def _arms(question: Question) -> Floats:
    """The rates of yes are `_arms @ [followers, followers * share]`."""
    return np.array([(arm.floor, arm.slope) for arm in question.binaries])


def _reports(counts: Ints) -> NDArray[np.int8]:
    return np.arange(4, dtype=np.int8).repeat(counts.ravel())


def _models(arms: Floats, people: Ints) -> tuple[Candidate, Candidate]:
    def model(follows: bool) -> Candidate:
        def log_likelihood(reports: Ints, shares: Floats) -> Floats:
            yes = follows * (arms[reports // 2, 0] + shares * arms[reports // 2, 1])
            return np.log(np.where(reports % 2, yes, 1 - yes))

        def simulate(share: Floats, rng: np.random.Generator) -> NDArray[np.int8]:
            rates = follows * (arms[:, 0] + share * arms[:, 1])
            yeses = map(rng.binomial, people, rates)
            return _reports(
                np.array([(n - yes, yes) for n, yes in zip(people, yeses, strict=True)])
            )

        return Candidate(log_likelihood, simulate)

    return model(True), model(False)


def _most_likely(arms: Floats, counts: Ints) -> tuple[Floats, Floats]:
    """Followers and their share: the exact fit if it is possible, else the best on an edge."""
    followers, both = np.linalg.solve(arms, counts[:, 1] / counts.sum(axis=1))
    if 0 <= both <= followers <= 1 and followers > 0:
        return followers, both / followers
    along = np.linspace(0, 1, 20_001)
    alphas, shares = (
        np.r_[np.ones_like(along), along, along],
        np.r_[along, 0 * along, 1 + 0 * along],
    )
    yes = (arms @ [alphas, alphas * shares]).clip(0, 1)
    best = np.argmax((xlogy(counts[:, 1:], yes) + xlogy(counts[:, :1], 1 - yes)).sum(axis=0))
    return alphas[best], shares[best]


def _figures(followers: Floats, share: Floats) -> tuple[Floats, ...]:
    at_least = followers * share
    at_most = at_least + (1 - followers)
    honest = np.divide(at_least, at_most, out=np.ones(np.shape(at_most)), where=at_most > 0)
    return followers, share, at_least, at_most, honest
