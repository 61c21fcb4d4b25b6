import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sosie.synthesis.marginals.curve import fit_curve
from sosie.synthesis.marginals.pooling import guard
from sosie.synthesis.totals import TableTotals, count_levels
from sosie.table import Column, Kind, Table


@given(st.lists(st.integers(-30, 30) | st.integers(0, 2), min_size=20), st.integers(2, 25))
def test_the_curve_keeps_common_values_and_hides_lone_extremes(numbers, k):
    values, rng = np.array(numbers, float), np.random.default_rng(0)
    shown = fit_curve(Column("x", Kind.WHOLE), values, k, rng).read(np.arange(len(values)), rng)
    held = np.array([numbers.count(n) for n in numbers])
    beside = np.array([sum(0 < abs(n - other) <= 2 for other in numbers) / 4 for n in numbers])
    common = (held >= min(k, 10) + 4) & (held >= 2 * np.minimum(k, beside))
    assert (shown[common] == values[common]).all()
    assert values.min() <= shown.min() <= shown.max() <= values.max()
    lone = values[(held == 1) & ((values == values.min()) | (values == values.max()))]
    assert not np.isin(shown, lone).any()


def test_an_ordinary_age_keeps_about_its_share_but_not_its_exact_count():
    rng = np.random.default_rng(0)
    ages = rng.integers(20, 80, 1000).astype(float)
    real, ratios = np.bincount(ages.astype(int)), []
    for _ in range(20):
        curve = fit_curve(Column("x", Kind.WHOLE), ages, 20, rng)
        made = curve.read(np.arange(1000), rng, evenly=True)
        ratios.append(np.bincount(made.astype(int), minlength=80)[real >= 15] / real[real >= 15])
    assert 0.5 < np.min(ratios, axis=1).mean() < np.max(ratios, axis=1).mean() < 1.5
    assert np.mean(np.equal(ratios, 1)) < 0.5


def test_a_high_k_keeps_the_last_common_value_before_a_steep_tail():
    counts = [30, 90, 160, 140, 80, 55, 37, 9, 8, 2, 2, 2, 1, 1]
    values, rng = np.repeat(np.arange(14.0), counts), np.random.default_rng()
    shown = fit_curve(Column("x", Kind.WHOLE), values, 160, rng).read(np.arange(len(values)), rng)
    assert (shown[values == 6] == 6).all()


@pytest.mark.parametrize("apart", [5, 30])
def test_a_void_stays_empty_unless_too_few_people_lie_beyond_it(apart):
    rng = np.random.default_rng(0)
    values = np.r_[rng.uniform(0, 50, 300), rng.uniform(200, 230, apart)].round(2)
    curve = fit_curve(Column("x", Kind.NUMBER, step=0.01, decimals=2), values, 20, rng)
    shown = curve.read(np.arange(len(values)).repeat(10), rng)
    assert len(curve.starts) == (3 if apart > 10 else 2)
    assert apart < 10 or not ((shown > 60) & (shown < 190)).any()


def test_rounding_the_few_finer_values_of_a_scale_invents_no_level():
    years = np.repeat([0.125, 0.417, 0.75, 1.5, 4, 7, 10, 15], [30, 10, 30, 90, 100, 80, 70, 200])
    table = Table((Column("years", Kind.NUMBER, step=0.001, decimals=3),), years[None])
    rng = np.random.default_rng()
    found = [guard(table, 20, TableTotals(count_levels(table), seed), rng) for seed in range(20)]
    assert any(each.notes for each in found)
    assert all(set(each.table.values[0]) <= set(years) for each in found)
