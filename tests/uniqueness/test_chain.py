import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from made_up import people
from sklearn.metrics import roc_auc_score

from sosie.stats.levels import holders, row_keys
from sosie.table import ReadOptions, Table
from sosie.table.files.read import read_input
from sosie.uniqueness.chain import fit_chain


def as_table(source):
    readings = read_input(source, ReadOptions()).readings
    return Table(tuple(r.column for r in readings), np.stack([r.values for r in readings]))


def known(table, names):
    return table.select([table.names.index(name) for name in names.split(",")])


@pytest.fixture(scope="module")
def town():
    rng, frame = np.random.default_rng(1), people(30_000)
    sizes = rng.lognormal(0, 1, 3000)
    postcode = rng.choice(3000, len(frame), p=sizes / sizes.sum())
    return as_table(
        frame.with_columns(
            birth=(18_000 - 365 * frame["age"] - rng.integers(365, size=len(frame))).cast(pl.Date),
            postcode=pl.Series([f"P{code}" for code in postcode]),
            region=pl.Series([f"R{code % 9}" for code in postcode]),
        )
    )


@pytest.fixture(scope="module")
def adult(reference):
    return as_table(reference / "adult.csv")


def coverage(population, sets, rows, repeats):
    rng, covered = np.random.default_rng(0), []
    for table in (known(population, names) for names in sets):
        truth = np.mean(holders(row_keys(table.values)) == 1)
        for _ in range(repeats):
            sample = table.take(rng.choice(table.rows, rows, replace=False))
            found = fit_chain(sample, rng, quick=True).scores(table.rows).population
            covered.append(found.low <= truth <= found.high)
    return np.mean(covered)


@pytest.mark.parametrize("rows", [300, 1500])
def test_intervals_cover_in_a_made_up_town(town, rows):
    ordinary = ["age,sex,job", "age,sex,job,height", "age,height,pressure,smoker"]
    assert coverage(town, ordinary, rows, 12) >= 0.92
    assert coverage(town, ["birth,sex", "postcode,age,sex", "income,sex"], rows, 12) >= 0.92


def test_intervals_cover_in_small_samples_of_the_census(adult):
    sets = ["age,sex,race,education", "age,education,occupation,hours_per_week"]
    sets += ["age,sex,race,marital_status,education,occupation,workclass,native_country"]
    assert coverage(adult, sets, 400, 20) >= 0.92
    assert coverage(adult, ["fnlwgt,age", "fnlwgt,sex"], 500, 20) >= 0.92


def test_scores_rank_people_and_are_calibrated(adult):
    table, rng = known(adult, "age,education,occupation,hours_per_week"), np.random.default_rng(0)
    rows = rng.choice(table.rows, 2400, replace=False)
    sizes = holders(row_keys(table.values))[rows]
    scores = fit_chain(table.take(rows), rng).scores(table.rows)
    assert roc_auc_score(sizes == 1, scores.uniqueness) > 0.93
    assert scores.uniqueness.mean() == pytest.approx(np.mean(sizes == 1), abs=0.03)
    assert scores.correctness.mean() == pytest.approx(np.mean(1 / sizes), abs=0.03)


def test_a_column_that_another_determines_adds_no_risk(town):
    sample = town.take(np.arange(1500))
    plain, wider = (
        fit_chain(known(sample, names), np.random.default_rng(0)).scores(town.rows).population.value
        for names in ("postcode,age", "postcode,age,region")
    )
    assert wider == pytest.approx(plain, abs=0.02)


@settings(max_examples=40)
@given(
    st.integers(0, 999),
    st.integers(20, 200),
    st.lists(st.sampled_from([1, 2, 9, 60, 10**6]), min_size=1, max_size=3),
)
def test_scores_are_exact_for_everyone_and_fall_as_the_population_grows(seed, rows, widths):
    rng = np.random.default_rng(seed)
    columns = [pl.Series(f"c{i}", rng.integers(n, size=rows)) for i, n in enumerate(widths)]
    columns[0] = columns[0].scatter(range(rng.choice([0, 3, rows])), None)
    columns[-1] = "x" + columns[-1].cast(str) if seed % 2 else columns[-1]
    table = as_table(pl.DataFrame([c.alias(f"c{i}") for i, c in enumerate(columns)]))
    fitted, sizes = fit_chain(table, rng, quick=True), holders(row_keys(table.values))
    whole, town, country = (fitted.scores(n) for n in (rows, 10 * rows, 10**8))
    assert np.array_equal(whole.uniqueness, sizes == 1)
    assert np.array_equal(whole.correctness, 1 / sizes)
    assert whole.population.low == whole.population.high == np.mean(sizes == 1)
    for smaller, larger in ((whole, town), (town, country)):
        assert (larger.uniqueness <= smaller.uniqueness + 1e-9).all()
        assert (larger.uniqueness <= larger.correctness + 0.01).all()
        assert 0 <= larger.population.low <= larger.population.value <= larger.population.high <= 1
