from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from made_up import people

import sosie
from sosie.disclosure.small_counts import public_count
from sosie.options import Model
from sosie.table import Column, Kind, load
from sosie.uniqueness.copula import fit_copula
from sosie.uniqueness.population_sample import PopulationSample
from sosie.uniqueness.quasi_identifiers import could_be_known
from sosie.uniqueness.scores import exact_scores
from sosie.uniqueness.self_check import check_model


@pytest.fixture(scope="module")
def town():
    return load(people(4000).select("age", "sex", "height", "job")).table


def test_the_copula_is_near_the_truth_and_exact_on_everybody(town):
    sample = town.take(np.arange(800))
    fitted = fit_copula(sample, np.random.default_rng(0))
    truth = exact_scores(town).population.value
    assert fitted.scores(4000).population.value == pytest.approx(truth, abs=0.1)
    assert fitted.scores(800).population == exact_scores(sample).population
    assert np.array_equal(fitted.scores(800).correctness, exact_scores(sample).correctness)


def test_the_self_check_recovers_the_tables_own_share(town):
    check = check_model(PopulationSample(Model.CHAIN, town, 20_000), np.random.default_rng(0))
    assert check.fraction == 0.2
    assert check.estimated_share == pytest.approx(check.true_share, abs=0.1)
    assert check.calibration[0].observed < check.calibration[-1].observed


def test_coarsened_dates_and_codes_are_counted_right():
    rng = np.random.default_rng(0)
    born = [date(1965, 1, 1) + timedelta(int(day)) for day in rng.integers(3000, size=400)]
    codes = [f"{code:05}" for code in rng.integers(1000, 4000, 400)]
    table = pl.DataFrame({"born": born, "zip": codes, "x": rng.integers(2, size=400)})
    result = sosie.risk(table, population=400, person={"born": born[0], "zip": codes[0]}, seed=0)
    found = {change.how: change.uniqueness for change in result.findings.scenarios.coarsened}
    by_year = table.select(pl.col("born").dt.year(), "zip")
    cut = table.select("born", pl.col("zip").str.head(3))
    assert found["to the year"] == public_count(by_year.is_unique().sum(), 400) / 400
    assert found["cut to 3 characters"] == public_count(cut.is_unique().sum(), 400) / 400


@pytest.mark.parametrize(
    ("name", "labels", "expected"),
    [
        ("Code postal", (), True),
        ("Geburtsdatum", (), True),
        ("estado_civil", (), True),
        ("v3", ("Femme", "Homme"), True),
        ("v4", ("no", "yes"), False),
        ("birth_weight", (), False),
        ("dosage", (), False),
        ("racegrp", (), True),
        ("agecat", (), True),
        ("pcs", (), False),
        ("dosagecat", (), False),
    ],
)
def test_what_an_outsider_could_know(name, labels, expected):
    assert could_be_known(Column(name, Kind.LABEL, labels=labels)) is expected


def test_of_numbers_with_fractions_only_an_age_is_known():
    names = ("age", "job_strain", "educ_index", "country_gdp")
    found = [n for n in names if could_be_known(Column(n, Kind.NUMBER, step=0.1, decimals=1))]
    assert found == ["age"]
