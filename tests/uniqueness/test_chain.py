import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from made_up import people
from scipy.stats import nbinom
from sklearn.metrics import roc_auc_score

from sosie.stats.levels import holders, row_keys
from sosie.table import ReadOptions, Table
from sosie.table.files.read import read_input
from sosie.uniqueness.chain import fit_chain
from sosie.uniqueness.copula import fit_copula
from sosie.uniqueness.overdispersion import _correctness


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


def coverage(population, sets, rows, repeats, fit=fit_chain):
    rng, covered = np.random.default_rng(0), []
    for table in (known(population, names) for names in sets):
        truth = np.mean(holders(row_keys(table.values)) == 1)
        for _ in range(repeats):
            sample = table.take(rng.choice(table.rows, rows, replace=False))
            found = fit(sample, rng, quick=True).scores(table.rows).population
            covered.append(found.low <= truth <= found.high)
    return np.mean(covered)


@pytest.mark.parametrize("rows", [300, 1500])
def test_intervals_cover_in_a_made_up_town(town, rows):
    ordinary = ["age,sex,job", "age,sex,job,height", "age,height,pressure,smoker"]
    assert coverage(town, ordinary, rows, 12) >= 0.92
    assert coverage(town, ["birth,sex", "postcode,age,sex", "income,sex"], rows, 12) >= 0.92


@pytest.mark.parametrize(
    "sizes",
    [
        np.random.default_rng(0).lognormal(0, 1.5, 2000),
        1 / np.arange(1, 3001),
        np.r_[np.full(300, 30.0), np.ones(2000)],
    ],
    ids=["lognormal", "Zipf", "town and country"],
)
def test_intervals_cover_where_the_rare_postcodes_are_hardly_sampled(sizes):
    codes = np.random.default_rng(0).choice(len(sizes), 30_000, p=sizes / sizes.sum())
    postcode = pl.format("P{}", pl.Series(codes))
    country = as_table(people(30_000).select("sex", postcode=postcode))
    assert coverage(country, ["postcode,sex"], 500, 16) >= 0.85


def test_heaped_incomes_do_not_hide_the_people_between_the_heaps():
    rng, frame = np.random.default_rng(0), people(30_000)
    exact = rng.lognormal(10, 0.5, 30_000).round()
    income = np.where(rng.random(30_000) < 0.8, exact.round(-2), exact)
    assert coverage(as_table(frame.select("sex", income=income)), ["income,sex"], 1500, 10) >= 0.9


@pytest.mark.parametrize(("share", "decimals", "rows"), [(0.05, 0, 500), (0.1, 2, 300)])
def test_the_few_who_have_an_amount_at_all_are_found_unique(share, decimals, rows):
    rng = np.random.default_rng(0)
    gain = rng.lognormal(9, 1, 30_000).round(decimals) * (rng.random(30_000) < share)
    table = as_table(people(30_000).select("sex", gain=gain))
    assert coverage(table, ["gain,sex"], rows, 80) >= 0.85


def test_intervals_are_narrow_and_centred(adult):
    table, rng = known(adult, "age,education,occupation,hours_per_week"), np.random.default_rng(0)
    samples = (table.take(rng.choice(table.rows, 500, replace=False)) for _ in range(10))
    found = [fit_chain(sample, rng, quick=True).scores(table.rows).population for sample in samples]
    truth = np.mean(holders(row_keys(table.values)) == 1)
    assert np.mean([e.value for e in found]) == pytest.approx(truth, abs=0.02)
    assert np.mean([e.high - e.low for e in found]) < 0.115


def test_the_copulas_intervals_cover(town):
    sets = ["age,sex,job,height", "postcode,sex", "birth,sex"]
    assert coverage(town, sets, 500, 6, fit_copula) >= 0.88


@pytest.mark.parametrize("shape", [0.2, 1.0, 3.0, 40.0])
def test_correctness_is_the_mean_inverse_size_of_the_cell(shape):
    sizes, unseen = np.array([1, 2, 3, 30]), np.arange(50_000)[:, None]
    for empty in (0.9, 0.05, 0.002):
        plain = (nbinom.pmf(unseen, shape + sizes - 1, empty) / (sizes + unseen)).sum(axis=0)
        found = _correctness(np.full(4, empty), np.full(4, shape), sizes)
        assert found == pytest.approx(plain, rel=0.01)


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
