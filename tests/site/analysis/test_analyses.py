from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.api as sm
from asking import asked, request, where
from hypothesis import given
from hypothesis import strategies as st
from made_up import people
from scipy.optimize import linprog

from sosie import InputError
from sosie.disclosure.noise import Noise
from sosie.disclosure.sums import FINE_SHARE
from sosie.disclosure.suppression import protect
from sosie.site.analysis import (
    analyse,
    check_request,
    parse_request,
    read_thresholds,
)
from sosie.site.analysis.model_checks import why_disclosive
from sosie.site.analysis.models import prepare
from sosie.site.analysis.results import has_figures, result_csv, result_lines
from sosie.stats.regression import fit_sample
from sosie.table import load

REAL = people(1000).with_columns(
    pl.Series("lone", [1] + [0] * 999),
    pl.Series("patient_id", [f"P{i}" for i in range(1000)]),
)
REAL[0, "age"] = 104
LINEAR = {"analysis": "linear", "outcome": "pressure", "predictors": ["age", "sex"]}


def run(frame=REAL, **keys):
    return analyse(asked(frame, **keys))


def test_counts_and_summaries_are_those_of_plain_code_but_for_noise():
    found = run(
        analysis="summary",
        of="weight",
        by=["sex", "age"],
        cuts={"age": [40, 60]},
        where=where("smoker", "==", "NO"),
    )
    assert found.flags == ()
    own = REAL.filter(pl.col("age").is_between(40, 59), sex="M", smoker="no")["weight"]
    cell = found.result["cells"][4]
    assert cell["levels"] == ["M", "40 to under 60"]
    assert cell["people"] == pytest.approx(len(own), abs=3 * len(own) ** 0.5)
    assert [cell[k] for k in ("mean", "sd", "median")] == pytest.approx(
        [own.mean(), own.std(), own.median()], abs=6 * own.std() / len(own) ** 0.5
    )
    assert cell["noise"] < 0.8 * cell["se"]
    assert not {"min", "max"} & cell.keys()


def test_a_filter_on_a_column_of_the_table_suppresses_nothing():
    found = run(by=["job", "sex"], where=where("job", "in", ["nurse", "clerk"]))
    assert (found.flags, len(found.result["cells"])) == ((), 4)


@pytest.mark.parametrize("keys", [{}, {"analysis": "summary", "of": "income"}, LINEAR])
def test_a_one_person_filter_is_flagged_and_shows_nothing(keys):
    found = run(**keys, where=where("age", ">", 100))
    assert "select too few" in found.flags[0]
    assert "withheld" in found.result or found.result["cells"][0]["people"] is None
    assert "leaves out few" in run(**keys, where=where("age", "<", 100)).flags[0]
    assert run(**keys, where=where("age", ">", 50)).flags == ()


def test_a_rare_label_is_never_named():
    rare = REAL.with_columns(REAL["job"].clone().scatter([1, 2], "bishop"))
    for found in (run(rare, by="job"), run(rare, **LINEAR | {"predictors": ["job"]})):
        assert has_figures(found.result)
        assert "bishop" not in str(found)


def test_two_huge_amounts_that_the_standin_lacks_change_hardly_a_figure():
    planted = REAL.with_columns(REAL["income"].clone().scatter([0, 1], [6e8, 6e8]))
    clean, cell = (
        run(each, standin=REAL, analysis="summary", of="income").result["cells"][0]
        for each in (REAL, planted)
    )
    assert cell["mean"] == pytest.approx(clean["mean"], abs=clean["noise"])
    assert (cell["sd"], cell["noise"]) == pytest.approx((clean["sd"], clean["noise"]), rel=0.1)


@pytest.mark.parametrize(("ill", "is_shown"), [(0, False), (1, False), (300, True), (1000, False)])
def test_a_share_is_suppressed_if_nearly_everybody_has_one_value(ill, is_shown):
    real, standin = (with_column("ill", np.arange(1000) < count) for count in (ill, 30))
    question = asked(standin, analysis="summary", of="ill")
    table = replace(question.table, values=question.table.values.copy())
    table.values[table.names.index("ill")] = real["ill"]
    noises = (Noise(bytes([secret])) for secret in range(40))
    shown = [has_figures(analyse(replace(question, table=table, noise=n)).result) for n in noises]
    assert np.mean(shown) == pytest.approx(int(is_shown), abs=0.2)


@pytest.mark.parametrize(
    ("values", "limits", "cause"),
    [
        ([6e8, 6e8, *range(50)], {}, "two people hold"),
        ([1, *[0] * 50], {}, "same value"),
        ([9e8, *range(50)], {"max_two_largest": 1}, "estimated within 10%"),
        ([0] * 50 + [1] * 47 + [2] * 3, {}, "three values"),
        ([5e3, *range(1000, 1050)], {}, "variance"),
    ],
)
def test_a_group_that_gives_an_amount_away_is_found(values, limits, cause):
    assert cause in why_disclosive(np.array(values, float), read_thresholds(limits))
    assert why_disclosive(np.arange(50.0), read_thresholds(limits)) is None


@given(st.integers(0, 9999), st.lists(st.integers(2, 4), min_size=1, max_size=3))
def test_no_unsafe_cell_follows_from_the_totals(seed, shape):
    rng = np.random.default_rng(seed)
    counts = rng.integers(1, 60, shape)
    counts.flat[rng.integers(counts.size)] = 0
    hidden, index = protect(counts, counts < 10, 10).ravel(), np.arange(counts.size).reshape(shape)
    lines = [
        line
        for axis in range(len(shape))
        for line in np.moveaxis(index, axis, -1).reshape(-1, shape[axis])
    ]
    totals = np.array([np.isin(index.ravel(), line) for line in lines]) * 1.0
    bounds = [(0, None) if h else (n, n) for h, n in zip(hidden, counts.ravel(), strict=True)]
    for aim in np.eye(counts.size)[counts.ravel() < 10][:3]:
        low, high = (
            s * linprog(s * aim, A_eq=totals, b_eq=totals @ counts.ravel(), bounds=bounds).fun
            for s in (1, -1)
        )
        assert high - low >= 1 - 1e-9


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"predictors": ["age", "lone"]}, "where lone is a rare value"),
        ({"predictors": ["far"]}, "leverage"),
        ({"predictors": ["few"]}, "rests on fewer"),
        (
            {"predictors": ["age", "height", "weight"], "where": where("age", "==", 40)},
            "freedom|fitted",
        ),
        ({"analysis": "logistic", "outcome": "old", "predictors": ["age"]}, "separate"),
    ],
)
def test_a_model_that_rests_on_few_people_gives_no_coefficient(keys, cause):
    frame = REAL.with_columns(
        far=REAL["weight"].clone().scatter(5, 900),
        few=pl.Series([1.5, 2, 1.7, 1.9, 1.6] + [0] * 995),
        old=pl.col("age") > 60,
    )
    found = run(frame, **LINEAR | keys)
    assert any(word in flag for flag in found.flags for word in cause.split("|"))
    assert "coefficients" not in found.result


def test_models_agree_with_statsmodels_on_the_trial(reference):
    table, trial = (
        load(reference / "actg175.csv"),
        pd.read_csv(reference / "actg175.csv", sep=";"),
    )
    x, arms = (
        sm.add_constant(trial[["age", "cd40"]]),
        np.column_stack([trial.arms == a for a in (1, 2, 3)]) * 1.0,
    )
    # A stand-in whose own fit is off by a standard error or so.
    halved = load(trial.sample(frac=0.5, random_state=0))
    references = [
        ({"analysis": "linear", "outcome": "cd420"}, sm.OLS(trial.cd420, x).fit()),
        ({"analysis": "logistic", "outcome": "cens"}, sm.Logit(trial.cens, x).fit(disp=0)),
        (
            {"analysis": "survival", "outcome": "days", "event": "cens", "predictors": ["C(arms)"]},
            sm.PHReg(trial.days, arms, trial.cens, ties="efron").fit(),
        ),
    ]
    for keys, theirs in references:
        model = asked(table, standin=halved, **{"predictors": ["age", "cd40"]} | keys)
        ours, found = fit_sample(prepare(model).sample), analyse(replace(model, share=FINE_SHARE))
        assert np.allclose(
            [ours.coefficients, ours.errors], [theirs.params, theirs.bse], rtol=0, atol=1e-6
        )
        assert found.flags == ()
        given = pl.DataFrame(list(found.result["coefficients"].values()))
        noise = given["noise"].to_numpy()
        assert (abs(given["value"].to_numpy() - theirs.params) < theirs.bse).all()
        assert (noise < 0.5 * theirs.bse).all()
        assert np.allclose(given["se"], theirs.bse, rtol=0.2)
    assert np.exp(ours.coefficients).round(3).tolist() == [0.492, 0.525, 0.586]


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"analysis": "python"}, "'analysis'"),
        ({"code": "1"}, "'code'"),
        ({"by": "patient_id"}, "no column 'patient_id'"),
        ({"where": where("age", ">", 1) * 11}, "at most 10"),
        ({"where": where("age", "like", 1)}, "'op'"),
        ({"where": where("age", ">", "old")}, "a number"),
        ({"where": where("age", ">", 10**400)}, "10\\^18"),
        ({"where": where("job", ">", "a")}, "labels"),
        ({"where": where("job", "!=", "nurse, clerk")}, "no label 'nurse, clerk'"),
        ({"where": where("job", "not in", ["nurse", "clerc"])}, "Did you mean 'clerk'"),
        ({"where": where("job", "not in", [])}, "no value"),
        ({"by": "income"}, "Cut it into bands"),
        (LINEAR | {"reference": {"sex": "X"}}, "no label 'X'"),
        (LINEAR | {"reference": {"job": "nurse"}}, "no predictor"),
        (LINEAR | {"predictors": ["pressure"]}, "Take it out of the predictors"),
        (LINEAR | {"analysis": "logistic", "event_value": 120}, "different numbers"),
        (LINEAR | {"analysis": "survival", "event": "job"}, "which value of 'job'"),
        ({"analysis": "summary", "of": "job"}, "needs numbers"),
        (LINEAR | {"predictors": ["__import__('os')"]}, "cannot be fitted"),
        (LINEAR | {"analysis": "logistic"}, "two values"),
        (LINEAR | {"analysis": "survival"}, "'event'"),
    ],
)
def test_a_wrong_request_is_refused(keys, cause):
    with pytest.raises(InputError, match=cause):
        check_request(request(**keys), load(REAL).table)


def test_a_request_reads_back_from_its_own_keys():
    banded = request(
        by=["age"],
        cuts={"age": [40]},
        where=[{"column": "job", "op": "is missing"}, *where("age", "in", [0, 2])],
    )
    model = request(**LINEAR | {"analysis": "logistic"}, event_value=0, reference={"sex": "M"})
    for each in (banded, model):
        assert parse_request(each.to_dict()) == each


def test_the_list_of_bands_does_not_locate_the_oldest_person():
    found = run(by="age", cuts={"age": list(range(95, 110))}, where=where("age", ">=", 30))
    assert [cell["levels"] for cell in found.result["cells"]] == [["under 95"]]


def with_column(name, values):
    return REAL.with_columns(pl.Series(name, values, dtype=pl.Float64))


def test_a_cox_coefficient_rests_on_few_people_wherever_its_zero_is():
    frame = with_column("year", [2018, 2019, 2018, 2019, 2019] + [2020] * 995)
    frame = frame.with_columns(died=pl.lit(1) - (pl.int_range(1000) % 7 == 6))
    cox = {"analysis": "survival", "outcome": "weight", "event": "died"}
    assert "withheld" in run(frame, **cox, predictors=["year"]).result
    assert run(frame, **cox, predictors=["height"]).flags == ()


def test_no_sum_of_coefficients_rests_on_few_people():
    # With three doses, two terms and an intercept give the mean at each, also at the rare one.
    frame = with_column("dose", np.r_[[1.0] * 6, [8.0] * 12, [9.0] * 982])
    assert "withheld" in run(frame, **LINEAR | {"predictors": ["dose", "log(dose)"]}).result


def test_a_flag_on_a_model_names_the_category():
    alike = REAL.with_columns(pressure=pl.when(sex="M").then(120).otherwise("pressure"))
    assert "In the category where sex is M, all" in run(alike, **LINEAR).flags[0]


def test_a_model_says_what_it_models_and_the_researcher_can_choose():
    frame = REAL.with_columns(end=pl.Series(["died", "survived", "survived"] * 333 + ["died"]))
    model = {"analysis": "logistic", "outcome": "end", "predictors": ["sex"]}
    usual, chosen = (
        run(frame, **model | keys).result
        for keys in ({}, {"event_value": "died", "reference": {"sex": "M"}})
    )
    assert (usual["event_value"], usual["reference"]) == ("survived", {"sex": "F"})
    assert (chosen["event_value"], chosen["reference"]) == ("died", {"sex": "M"})
    # Two changes of sign.
    one, other = usual["coefficients"]["sex[M]"], chosen["coefficients"]["sex[F]"]
    assert one["value"] == pytest.approx(other["value"], abs=6 * one["noise"])
    assert "It models the odds that end is died." in result_lines(chosen)
    cox = model | {"analysis": "survival", "outcome": "weight", "event": "end"}
    lines = result_lines(run(frame, **cox, event_value="died").result)
    assert "It models weight until end is died." in lines


def test_the_csv_has_every_figure_and_no_formula():
    frame = REAL.with_columns(pl.col("sex").replace("F", "=1+1"), loss=-pl.col("weight"))
    result = run(frame, analysis="summary", of="loss", by="sex").result
    rows = pl.read_csv(result_csv(result))
    assert rows["sex"].to_list() == ["'=1+1", "M"]
    assert rows.drop("sex").to_dicts() == [
        {key: cell[key] for key in cell if key != "levels"} for cell in result["cells"]
    ]
    assert pl.read_csv(result_csv(run(**LINEAR).result))["term"][-1] == "sex[M]"
