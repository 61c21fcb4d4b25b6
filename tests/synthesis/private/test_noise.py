"""The samplers against their exact distributions, and the conversion of epsilon and delta."""

import math
from fractions import Fraction
from random import Random

import numpy as np
import pytest
from scipy import stats

from sosie.synthesis.private.budget import Budget, largest_rho
from sosie.synthesis.private.noise import discrete_gaussian, exp_coin, exponential_choice

DRAWS = 12_000


def fit(positions, weights):
    """The p-value of a chi-square test, with neighbours joined until each has about 2%."""
    chances = weights / weights.sum()
    middles = (np.cumsum(chances) - chances / 2).clip(max=0.97)
    joined = np.unique(middles // 0.02, return_inverse=True)[1]
    seen = np.bincount(joined[positions], minlength=joined.max() + 1)
    return stats.chisquare(seen, len(positions) * np.bincount(joined, chances)).pvalue


@pytest.mark.parametrize("variance", [Fraction(1, 3), Fraction(7, 2), Fraction(10**9 + 7, 500_000)])
def test_the_discrete_gaussian_is_exact_and_less_noise_is_noticed(variance):
    random, values = Random(0), np.arange(-500, 501)
    draws = np.array([discrete_gaussian(variance, random) for _ in range(DRAWS)]) + 500
    assert fit(draws, np.exp(-(values**2) / float(2 * variance))) > 1e-4
    assert fit(draws, np.exp(-(values**2) / float(2.4 * variance))) < 1e-4


@pytest.mark.parametrize(
    ("scores", "rate"),
    [
        ([0, 1, 2, 5, 5, -3], Fraction(1, 2)),
        ([900, *[250] * 300, *[480] * 20, -(10**9)], Fraction(9_999, 2**20)),
    ],
)
def test_the_choice_is_exact_and_a_sharper_one_is_noticed(scores, rate):
    random, scores = Random(0), np.array(scores)
    draws = np.array([exponential_choice(scores, rate, random) for _ in range(DRAWS)])
    assert fit(draws, np.exp(float(rate) * (scores - scores.max()))) > 1e-4
    assert fit(draws, np.exp(0.9 * float(rate) * (scores - scores.max()))) < 1e-4


@pytest.mark.parametrize(("top", "bottom"), [(0, 5), (1, 3), (1, 1), (17, 5)])
def test_the_coin_has_its_chance(top, bottom):
    random = Random(0)
    heads = sum(exp_coin(top, bottom, random) for _ in range(DRAWS))
    assert stats.binomtest(heads, DRAWS, math.exp(-top / bottom)).pvalue > 1e-4


# From Google's dp-accounting 0.7.0, whose pins conflict with ours: the rho at which an
# RdpAccountant with the orders 1 + geomspace(0.02, 1e5, 6000), given ZCDpEvent(rho), gives epsilon.
@pytest.mark.parametrize(
    ("epsilon", "delta", "rho"),
    [
        (0.01, 1e-7, 3.227023e-06),
        (0.1, 1e-9, 0.0001771382),
        (1, 1e-5, 0.03055659),
        (1, 1e-7, 0.02018713),
        (3, 1e-12, 0.08902125),
        (10, 1e-5, 1.782695),
        (100, 1e-3, 61.14704),
    ],
)
def test_rho_is_that_of_an_independent_library(epsilon, delta, rho):
    assert float(largest_rho(epsilon, delta)) == pytest.approx(rho, rel=2e-5)
    budget = Budget(epsilon, delta)
    assert budget.rho == largest_rho(epsilon, 0.9 * delta) < rho
    assert budget.rare_value_delta == pytest.approx(0.1 * delta)
    # Nor may a plain Gaussian of that cost exceed delta, by its exact curve (Balle and Wang 2018).
    mu = math.sqrt(2 * budget.rho)
    above, below = stats.norm.cdf([mu / 2 - epsilon / mu, -mu / 2 - epsilon / mu])
    assert above - math.exp(epsilon) * below < 0.9 * delta
