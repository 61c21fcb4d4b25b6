import numpy as np
import pytest
from scipy import stats

import sosie

MEANS = np.geomspace(1, 12, 60)


def models(size):
    poisson = sosie.Candidate(stats.poisson.logpmf, lambda mean, rng: rng.poisson(mean, size))
    geometric = sosie.Candidate(
        lambda x, mean: stats.geom.logpmf(x + 1, 1 / (1 + mean)),
        lambda mean, rng: rng.geometric(1 / (1 + mean), size) - 1,
    )
    return poisson, geometric


def typical(size):
    """Even quantiles. One drawn sample in twenty would reject its own model."""
    return (np.arange(size) + 0.5) / size


def fit(truth, size, seed=0, **options):
    data = models(size)[truth].simulate(np.array([4.0]), np.random.default_rng(seed))
    return sosie.mixture_test(
        data, *models(size), MEANS, seed=seed, **{"simulations": 39} | options
    )


@pytest.mark.parametrize("truth", [0, 1])
def test_the_weight_moves_towards_the_true_model(truth):
    medians = [
        np.mean([fit(truth, n, s).findings.weight.value for s in range(5)]) for n in (10, 100, 1000)
    ]
    distances = np.abs(np.array(medians) - (1 - truth))
    assert distances[0] > distances[1] > distances[2]
    assert distances[2] < 0.05


@pytest.mark.parametrize("prior", [0.1, 0.5, 1])
@pytest.mark.parametrize("truth", [0, 1])
def test_the_conclusion_does_not_depend_on_the_prior(truth, prior):
    data = (stats.poisson(4), stats.geom(1 / 5, loc=-1))[truth].ppf(typical(300))
    found = sosie.mixture_test(
        data, *models(300), MEANS, prior=prior, simulations=99, seed=0
    ).findings
    p_values = found.under_first.p_value, found.under_second.p_value
    assert p_values[truth] > 0.05 > p_values[1 - truth]
    assert abs(found.weight.value - (1 - truth)) < 0.1


def test_a_true_mixture_of_continuous_data_rejects_both_models():
    first, second = (
        sosie.Candidate(
            lambda x, mean, sd=sd: stats.norm.logpdf(x, mean, sd),
            lambda mean, rng, sd=sd: rng.normal(mean, sd, 300),
        )
        for sd in (1, 4)
    )
    data = np.r_[stats.norm.ppf(typical(180)), 4 * stats.norm.ppf(typical(120))]
    result = sosie.mixture_test(data, first, second, np.linspace(-1, 1, 21), simulations=39, seed=0)
    found = result.findings
    assert found.weight.low < 0.6 < found.weight.high
    assert max(found.under_first.p_value, found.under_second.p_value) < 0.05
    assert "<svg" in result.to_html()
    assert "p_value" in result.to_json()
