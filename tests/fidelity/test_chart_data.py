import json
from dataclasses import asdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_up import people
from scipy.special import ndtri

from sosie.fidelity.chart_data import make_chart_data
from sosie.fidelity.display_bins import bin_for_display
from sosie.table import Column, Kind, Table, load
from sosie.table.columns.schema import DAY

NUMBER = Column("x", Kind.NUMBER, step=0)
LABEL = Column("job", Kind.LABEL, labels=("clerk", "nurse", "Saddler", "nobody"))


def draw(column, real, synthetic=None):
    """By default the synthetic table is a copy, which is the worst case."""
    tables = [
        np.atleast_2d(v).astype(float) for v in (real, real if synthetic is None else synthetic)
    ]
    columns = (column,) * len(tables[0])
    return make_chart_data(*(Table(columns, v) for v in tables), np.random.default_rng(0))


def bars(chart_data):
    return {bar.label: (bar.real, bar.synthetic) for bar in chart_data.distributions[0].bars}


def normal(*shape):
    return np.random.default_rng(0).normal(size=shape)


def test_nine_people_leave_no_trace_and_ten_are_named():
    assert draw(LABEL, np.repeat([0, 1, 2], [60, 31, 9])) == draw(
        LABEL, np.repeat([0, 1], [69, 31])
    )
    assert bars(draw(LABEL, np.repeat([0, 2], [90, 10])))["Saddler"] == (0.1, 0.1)


def test_a_rare_label_stays_unnamed_however_often_it_is_released():
    chart_data = draw(LABEL, np.repeat([0, 1, 2], [66, 33, 1]), np.repeat([0, 1, 2], [47, 3, 50]))
    assert bars(chart_data) == {
        "clerk": (0.7, 0.5),
        "nurse": (0.3, None),
        "(other values)": (None, 0.5),
    }


def test_a_label_that_the_synthesis_hid_stays_hidden():
    assert "Saddler" not in bars(draw(LABEL, np.repeat([0, 2], [88, 12]), np.zeros(100)))


@given(
    st.lists(st.none() | st.integers(-99, 99) | st.integers(0, 3), min_size=10), st.integers(1, 9)
)
def test_no_cell_holds_a_few_people(values, repeats):
    real = np.array(values * repeats, float)
    counts = np.bincount(bin_for_display(NUMBER, real, real).real)
    assert counts[counts > 0].min() >= 10


@pytest.mark.parametrize("outliers", [1, 2, 5, 9])
def test_the_size_of_outliers_changes_nothing(outliers):
    one, other = (np.append(normal(500), [size] * outliers) for size in (7e6, 9e8))
    assert draw(NUMBER, one) == draw(NUMBER, other)


def test_a_repeated_outlier_does_not_show_in_the_synthetic_mean():
    real, made = (np.append(normal(500), [7e6] * n) for n in (1, 40))
    assert draw(NUMBER, real, made).distributions[0].synthetic is None


def test_means_and_spreads_are_right_but_rounded():
    summary = draw(NUMBER, 49.6 + 9.87 * ndtri((np.arange(400) + 0.5) / 400)).distributions[0].real
    assert (summary.mean, summary.spread) == ("49.5", "9.8")


def test_dates_are_shown_as_dates():
    chart_data = draw(Column("seen", Kind.DATE, step=DAY), np.arange(18_262, 19_262) * DAY)
    assert "2020-04-01 until 2020-07-01" in bars(chart_data)
    assert chart_data.distributions[0].real.mean.startswith("2021-05-")


@pytest.mark.parametrize(("both", "tie"), [(0, 0), (3, 0), (9, 0), (12, 1)])
def test_associations_do_not_count_a_few_people(both, tie):
    values = np.zeros((2, 2000))
    values[0, :12] = values[1, 12 - both : 24 - both] = 1
    assert draw(LABEL, values).associations.real[1][0] == pytest.approx(tie, abs=0.02)


@pytest.mark.parametrize(("apart", "copies", "rings"), [(9, 1, 1), (1, 60, 1), (60, 1, 2)])
def test_only_a_crowd_gets_a_contour(apart, copies, rings):
    real, island = normal(2, 900).clip(-1, 1), 1.45 + normal(2, apart) / 100
    real[1] = (real[0] + real[1]) / 2
    island[1] = -0.1 + island[1] / 10
    made = np.hstack([real[:, :900] / 4, np.repeat(island - 0.45, copies, axis=1)])
    assert len(draw(NUMBER, real, made).contours.synthetic[0]) == rings


def test_clean_data_is_drawn_in_full():
    table = load(people(2000)).table
    halves = (table.take(rows) for rows in np.split(np.arange(2000), 2))
    chart_data = make_chart_data(*halves, np.random.default_rng(0))
    for column in chart_data.distributions:
        assert sum(bar.real for bar in column.bars) == pytest.approx(1, abs=0.04)
    assert chart_data.associations.real[2][1] > 0.5
    assert min(len(chart_data.contours.real), len(chart_data.contours.synthetic)) >= 3


@pytest.mark.parametrize(("rows", "made"), [(200, 200), (200, 1), (2, 200), (1, 1)])
@pytest.mark.parametrize("picked", [[0], [1], [2], [0, 1], [0, 1, 2, 3], [2, 3] * 150])
def test_odd_tables_are_drawn(picked, rows, made):
    values = np.vstack([np.ones(400), np.full(400, np.nan), normal(2, 400)])
    values[3, ::3] = np.nan
    chart_data = draw(NUMBER, values[picked, :rows], values[picked, -made:])
    json.dumps(asdict(chart_data), allow_nan=False)
