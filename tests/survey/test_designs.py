import itertools
import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chisquare

from sosie.survey.definition import build_survey
from sosie.survey.designs import Subset


def design(**keys):
    return (
        build_survey({"title": "t", "question": [{"name": "q", "text": "?", **keys}]})
        .questions[0]
        .design
    )


def full_table(made):
    """P(report | truth), and each report's column."""
    if not isinstance(made, Subset):
        return made.table(), None
    sets = list(itertools.combinations(range(made.labels), made.size))
    weights = np.array(
        [
            [made.inside if truth in s else made.outside for s in sets]
            for truth in range(made.labels)
        ]
    )
    return weights / weights.sum(axis=1, keepdims=True), {s: i for i, s in enumerate(sets)}


def spent(table):
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.nanmax(np.log(table.max(axis=0) / table.min(axis=0)))


KINDS = st.one_of(
    st.just({"kind": "yes_no"}),
    st.integers(2, 11).map(lambda d: {"kind": "choice", "choices": list("abcdefghijk"[:d])}),
    st.integers(1, 300).map(lambda high: {"kind": "count", "low": 0, "high": high}),
)
TWELFTHS = st.integers(0, 12).map(lambda n: Fraction(n, 12))


@given(KINDS, st.floats(0.05, 10))
def test_a_default_design_spends_nearly_its_epsilon_and_never_more(kind, epsilon):
    made = design(**kind, epsilon=epsilon)
    table = full_table(made)[0]
    assert np.allclose(table.sum(axis=1), 1)
    assert epsilon - 1e-6 < spent(table) <= epsilon
    assert made.epsilon == pytest.approx(spent(table))


@given(TWELFTHS.filter(lambda p: 0 < p < 1), TWELFTHS, st.booleans())
def test_a_classic_design_states_the_epsilon_of_its_table(truth, share, two_arms):
    yes = (1 - truth) * share
    arms = [
        {"design": "forced", "truth": str(truth), "yes": str(yes), "no": str(1 - truth - yes)},
        {"design": "unrelated", "truth": "1/2", "unrelated_yes": str(share)},
    ]
    made = design(kind="yes_no", **({"arms": arms} if two_arms else arms[0]))
    assert made.epsilon == pytest.approx(spent(made.table()))


def test_the_coin_and_uniform_noise_have_no_bound():
    assert design(kind="yes_no", design="coin").epsilon == math.inf
    assert design(kind="count", low=0, high=50, design="uniform", width=20).epsilon == math.inf


@pytest.mark.parametrize(
    "keys",
    [
        {"kind": "yes_no"},
        {"kind": "yes_no", "arms": [{"design": "coin"}, {"design": "mirrored", "truth": 0.2}]},
        {"kind": "choice", "choices": list("abcdefg"), "epsilon": 0.4},
        {"kind": "choice", "choices": list("abc"), "epsilon": 3},
        {"kind": "count", "low": 0, "high": 9, "epsilon": 1},
        {"kind": "count", "low": 0, "high": 4, "design": "uniform", "width": 2},
    ],
)
def test_draws_follow_the_table(keys):
    made, rng = design(**keys), np.random.default_rng(0)
    table, columns = full_table(made)
    for truth, chances in enumerate(table):
        drawn = made.draw(np.full(20_000, truth), rng)
        assert made.can_produce(drawn).all()
        codes = [columns[tuple(row)] for row in drawn.tolist()] if columns else drawn
        counts = np.bincount(codes, minlength=len(chances))
        assert not counts[chances == 0].any()
        if np.sum(chances > 0) > 1:
            assert chisquare(counts[chances > 0], 20_000 * chances[chances > 0]).pvalue > 1e-4
