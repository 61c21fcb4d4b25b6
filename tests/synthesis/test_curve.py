import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from sosie.synthesis.curve import fit_curve
from sosie.table import Column, Kind


@given(st.lists(st.integers(-30, 30) | st.integers(0, 2), min_size=20), st.integers(2, 25))
def test_the_curve_keeps_common_values_and_hides_lone_extremes(numbers, k):
    values, rng = np.array(numbers, float), np.random.default_rng(0)
    shown = fit_curve(Column("x", Kind.WHOLE), values, k, rng).read(np.arange(len(values)), rng)
    held = np.array([numbers.count(n) for n in numbers])
    common = held >= min(k, 10) + 4
    assert (shown[common] == values[common]).all()
    assert values.min() <= shown.min() <= shown.max() <= values.max()
    lone = values[(held == 1) & ((values == values.min()) | (values == values.max()))]
    assert not np.isin(shown, lone).any()
