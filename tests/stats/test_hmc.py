import numpy as np
import pytest
from scipy import stats

import sosie
from sosie.stats.hmc.pairs import NotMetError, Schedule, advance, run_pairs
from sosie.stats.hmc.target import Target

NORMAL = Target(lambda x: -(x**2).sum(axis=1) / 2, lambda x: -x)
LOG_GAMMA = Target(lambda x: (3 * x - np.exp(x)).sum(axis=1), lambda x: 3 - np.exp(x))


def test_the_correction_removes_the_bias_of_a_bad_start():
    rng = np.random.default_rng(0)
    runs = run_pairs(NORMAL, 5, rng.normal(3, 1, (2, 400, 3)), Schedule(0, 5, 1000), rng)

    def errors(means):
        return np.abs(means.mean(axis=0)) / stats.sem(means)

    assert errors(runs.means()).max() < 3
    # The first points are those of the ordinary average, six for each pair.
    assert errors(runs.points[: 6 * 400].reshape(6, 400, 3).mean(axis=0)).min() > 10


@pytest.mark.parametrize(("burn_in", "length"), [(0, 0), (2, 3), (1, 8)])
def test_second_moments_are_unbiased_on_any_schedule(burn_in, length):
    rng = np.random.default_rng(1)
    starts = rng.normal(2, 1, (2, 20_000, 1))
    runs = run_pairs(NORMAL, 5, starts, Schedule(burn_in, length, 1000), rng)
    squares = np.bincount(runs.pair, runs.weights * runs.points[:, 0] ** 2)
    assert abs(squares.mean() - 1) < 3 * stats.sem(squares)


def test_once_met_two_chains_stay_equal():
    rng = np.random.default_rng(0)
    (x, y), met = rng.normal(size=(2, 100, 4)), np.zeros(100, bool)
    for _ in range(100):
        x, y = advance(LOG_GAMMA, 5, x, y, rng)
        equal = (x == y).all(axis=1)
        assert equal[met].all()
        met = equal
    assert met.all()


def test_each_chain_leaves_its_target_invariant():
    rng = np.random.default_rng(0)
    x, y = np.log(rng.gamma(3, size=(2, 20_000, 1)))
    first = x
    for _ in range(10):
        x, y = advance(LOG_GAMMA, 3, x, y, rng)
        assert all(stats.kstest(np.exp(c[:, 0]), stats.gamma(3).cdf).pvalue > 1e-3 for c in (x, y))
    assert abs(np.corrcoef(first[:, 0], x[:, 0])[0, 1]) < 0.1


def test_a_badly_scaled_correlated_normal_needs_no_tuning():
    mean, sd = np.array([5000, -0.002]), np.array([300, 1e-4])
    precision = np.linalg.inv(np.outer(sd, sd) * [[1, 0.95], [0.95, 1]])
    result = sosie.unbiased_hmc(
        lambda x: -(x - mean) @ precision @ (x - mean) / 2,
        lambda x: precision @ (mean - x),
        [0, 0],
        seed=0,
    )
    for found, centre, spread in zip(result.findings.parameters, mean, sd, strict=True):
        assert abs(found.value - centre) < 3 * found.monte_carlo_se
        assert found.se == pytest.approx(spread, rel=0.04)
        assert found.high - centre == pytest.approx(1.96 * spread, rel=0.06)
    assert "meeting times" in result.to_html()


def test_monte_carlo_errors_cover_and_workers_change_nothing():
    def run(seed, workers=1):
        functions = LOG_GAMMA.log_density, LOG_GAMMA.gradient
        return sosie.unbiased_hmc(
            *functions, 0, vectorised=True, pairs=50, workers=workers, seed=seed
        )

    assert run(0).to_dict() == run(0, workers=3).to_dict()
    found = [run(seed).findings.parameters[0] for seed in range(60)]
    truth = stats.loggamma(3).mean()
    assert np.mean([abs(b.value - truth) < 2 * b.monte_carlo_se for b in found]) >= 0.88


def test_a_pair_that_does_not_meet_is_an_error():
    peaks = Target(
        lambda x: -((np.abs(x) - 20) ** 2).sum(axis=1), lambda x: 2 * (20 * np.sign(x) - x)
    )
    starts = np.array([[[20.0], [20.0]], [[20.5], [-20.0]]])
    with pytest.raises(NotMetError, match="Check the gradient"):
        run_pairs(peaks, 5, starts, Schedule(0, 5, 100), np.random.default_rng(0))


@pytest.mark.parametrize("density", [lambda x: np.nan, lambda x: x[0], lambda x: x])
def test_a_density_that_cannot_be_sampled_is_refused(density):
    with pytest.raises(sosie.InputError):
        sosie.unbiased_hmc(density, lambda x: np.array([1.0, 0.0]), [0, 0])
