import numpy as np
import polars as pl
import pytest
from scipy.optimize import minimize
from scipy.special import expit
from students import survey_of

import sosie

YES_NO = {"kind": "yes_no", "epsilon": 2}
ARMS = [{"design": "coin"}, {"design": "mirrored", "truth": 0.1}]
TRUE = {"intercept": -2, "income": 4e-5, "area[town]": -0.7}


def simulate(keys, people, seed=0):
    rng = np.random.default_rng(seed)
    income, town = rng.normal(50_000, 20_000, people).round(), rng.random(people) < 0.4
    truth = rng.random(people) < expit(-2 + 4e-5 * income - 0.7 * town)
    survey = survey_of(q=keys)
    table = survey.randomise(pl.DataFrame({"q": truth}), seed=seed + 1).table
    return survey, table.with_columns(income=income, area=np.where(town, "town", "farm"))


@pytest.mark.parametrize("keys", [YES_NO, {"kind": "yes_no", "arms": ARMS}])
def test_coefficients_come_back_in_their_own_units(keys):
    survey, table = simulate(keys, 20_000)
    found = survey.regress(table, "Q ~ income + area").findings.coefficients
    assert list(found) == list(TRUE)
    assert all(abs(b.value - TRUE[k]) < 3 * b.se < abs(TRUE[k]) / 3 for k, b in found.items())


def test_the_fit_and_its_errors_match_a_plain_optimiser():
    survey, table = simulate({"kind": "yes_no", "arms": ARMS}, 2_000)
    x, first = table["income"].to_numpy() / 1e4, table["q.arm"].to_numpy() == 1

    def loss(b):
        share = expit(b[0] + b[1] * x)
        yes = np.where(first, 0.5 + share / 2, 0.9 - 0.8 * share)
        return -np.log(np.where(table["q"] == "yes", yes, 1 - yes)).sum()

    best, found = minimize(loss, [0, 0]), survey.regress(table, "q ~ income").findings
    assert found.log_likelihood == pytest.approx(-best.fun, abs=1e-6)
    values, errors = np.array([(b.value, b.se) for b in found.coefficients.values()]).T * [1, 1e4]
    assert values == pytest.approx(best.x, abs=1e-4)
    steps = np.eye(2) * 1e-3
    bend = [
        [sum(i * j * loss(best.x + i * a + j * b) for i in (1, -1) for j in (1, -1)) for a in steps]
        for b in steps
    ]
    assert errors == pytest.approx(np.diag(np.linalg.inv(np.divide(bend, 4e-6))) ** 0.5, rel=1e-3)


def test_incomplete_rows_and_rare_labels_are_left_out():
    survey, table = simulate(YES_NO, 1_000)
    odd = table.head(3).with_columns(
        q=pl.Series([None, "no", "no"]),
        income=pl.Series([1.0, None, 1.0]),
        area=pl.Series(["town", "town", "lighthouse"]),
    )
    with_odd, without = (survey.regress(t, "q ~ income + area") for t in (table.vstack(odd), table))
    assert with_odd.to_dict() == without.to_dict()
    assert with_odd.notes and not without.notes


@pytest.mark.parametrize("yeses", [0, 5, 95, 100])
def test_reports_beyond_what_any_share_gives_have_no_fit(yeses):
    said = np.r_[np.arange(100) < yeses, np.arange(100) < 50]
    table = pl.DataFrame({"q": said, "group": np.repeat([0, 1], 100)})
    with pytest.raises(sosie.InputError, match="no finite best fit"):
        survey_of(q=YES_NO).regress(table, "q ~ group")


@pytest.mark.parametrize(
    "formula, cause",
    [
        ("q ~ other", "randomised question 'other'"),
        ("q ~ income:other", "randomised question 'other'"),
        ("other ~ income", "not a yes/no"),
        ("income ~ area", "no question 'income'"),
        ("q ~ income + twice", "follows from the others"),
        ("q ~ few", "alike for nearly everybody"),
        ("q ~ intercept", "one name"),
        ("q", "no ~"),
    ],
)
def test_refusals(formula, cause):
    row, income = pl.int_range(pl.len()), pl.col("income")
    table = simulate(YES_NO, 300)[1].with_columns(
        other=row % 3, twice=2 * income, few=(row < 4) * 1, intercept=income
    )
    survey = survey_of(q=YES_NO, other={"kind": "count", "low": 0, "high": 2})
    with pytest.raises(sosie.InputError, match=cause):
        survey.regress(table, formula)
