import json
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from made_up import people
from statsmodels.formula.api import ols, wls

import sosie
from sosie.stats.named_models import read_models
from sosie.stats.safe_coefficients import fit_safely
from sosie.table import ReadOptions
from sosie.table.columns.choices import Choices
from sosie.table.linked.source import load_people

RNG, ROW = np.random.default_rng(0), np.arange(600)
PEOPLE = people(600)
WHO = RNG.integers(600, size=2000)
KEYS = np.array([f"P{n:05d}" for n in ROW])
STUDY = {
    "patients": PEOPLE.select("age", "sex", patient_id=KEYS),
    "visits": pl.DataFrame(
        {
            "patient_id": KEYS[WHO],
            "pulse": (RNG.normal(70, 8, 600)[WHO] + RNG.normal(0, 5, 2000)).round(),
            "value": RNG.integers(50, size=2000),
        }
    ),
    "tests": pl.DataFrame(
        {
            "patient_id": KEYS[WHO[:1500]],
            **{n: RNG.integers(50, size=1500) for n in ("value", "hb")},
        }
    ),
}


@pytest.fixture(scope="module")
def study():
    return load_people(STUDY, ReadOptions(), Choices()).table


def said(release):
    return " ".join(note for note in release.notes if note.code.startswith(("model", "term")))


def test_a_dot_stands_for_every_other_column_in_one_table():
    table = PEOPLE.with_columns(
        patient_id=KEYS,
        job=np.where(ROW < 6, "abbot", PEOPLE["job"].to_numpy()),
        seen=pl.Series([date(2020, 1, 1) + timedelta(int(d)) for d in RNG.integers(300, size=600)]),
        rare=(ROW < 4) * 1,
    )
    release = sosie.synthesize(table, check=". ~ sex", audit=False, seed=0)
    (model,) = release.usefulness.checked
    kinds = {term.name.removesuffix(" ~ sex[M]"): term.kind for term in model.terms}
    jobs = [f"job[{job}]" for job in PEOPLE["job"].unique()]
    numbers = ["age", "height", "weight", "income", "pressure", "seen"]
    assert kinds == dict.fromkeys(numbers, "linear") | dict.fromkeys(
        [*jobs, "smoker[yes]"], "logistic"
    )
    assert "passes over patient_id, some labels of job and rare" in said(release)
    assert "abbot" not in json.dumps(release.to_dict()) + said(release)


@pytest.mark.parametrize(("holders", "is_named"), [(7, True), (80, False)])
def test_a_term_that_rests_on_few_people_is_named_without_an_audit(holders, is_named):
    table = PEOPLE.with_columns(flag=(holders > ROW) * 1)
    release = sosie.synthesize(table, keep="pressure ~ age + flag", audit=False, seed=0)
    assert ("'flag', so that is not kept" in said(release)) == is_named
    assert release.usefulness.kept[0].left_out == (("flag",) if is_named else ())


def test_both_sides_are_weighted_and_the_report_says_so():
    table = PEOPLE.with_columns(w=RNG.uniform(20, 500, 600).round(1))
    schema, text = {"columns": {"w": {"role": "survey weight"}}}, "pressure ~ age"
    release = sosie.synthesize(table, schema=schema, check=text, audit=False, seed=0)
    made = release.table.to_pandas()
    theirs, slope = wls(text, made, weights=made.w).fit(cov_type="HC0"), 1
    ours = release.usefulness.checked[0].terms[slope].synthetic
    assert ours.value == pytest.approx(theirs.params["age"])
    assert ours.high - ours.value == pytest.approx(1.96 * theirs.bse["age"], rel=0.01)
    assert "pressure ~ age, weighted by w" in release.summary()
    assert "weighted by 'w'" in said(release)


def test_a_model_of_visits_takes_their_patients_columns_and_is_clustered(study):
    model = fit_safely(*read_models("pulse ~ age", study), study)
    rows = STUDY["visits"].join(STUDY["patients"], on="patient_id").to_pandas()
    clusters = {"groups": rows.patient_id.factorize()[0]}
    theirs = ols("pulse ~ age", rows).fit(cov_type="cluster", cov_kwds=clusters)
    assert model.fit.errors == pytest.approx(theirs.bse.to_numpy(), rel=0.03)
    assert (np.abs(model.fit.coefficients - theirs.params) < 0.2 * theirs.bse).all()
    assert model.influence.shape == (600, 2)


def test_a_dot_models_each_column_on_its_own_rows(study):
    names = [level.name for level in study.study.levels]
    found = {(names[m.level], m.outcome.column) for m in read_models(". ~ sex", study)}
    rows = {("visits", "pulse"), ("visits", "value"), ("tests", "value"), ("tests", "hb")}
    assert found == {("patients", "age"), *rows}
    assert read_models(". ~ pulse", study)[0].part_of.passed_over == ("value", "hb")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("pulse ~ hb", "no row has together"),
        ("age ~ sex + (1 | nothing)", "not a column"),
        ("value ~ age", "Rename a column"),
        ("pulse ~ patient_id", r"\(1 \| patient_id\)"),
        ("pulze ~ age", "Did you mean 'pulse'"),
    ],
)
def test_what_fits_no_table_or_two_is_refused(study, text, cause):
    with pytest.raises(sosie.InputError, match=cause):
        read_models(text, study)
