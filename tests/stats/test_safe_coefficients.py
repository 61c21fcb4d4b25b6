from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit

from sosie.errors import InputError
from sosie.stats.named_models import read_models
from sosie.stats.safe_coefficients import fit_safely
from sosie.table.columns.schema import Column, Kind, Table
from sosie.table.linked.profiles import make_profiles
from sosie.table.linked.study import Level, Study


def table_of(**values):
    columns = (Column(name, Kind.NUMBER, step=0, is_survey_weight=name == "w") for name in values)
    return Table(tuple(columns), np.array(list(values.values()), float))


def outcomes(risk, rng):
    time = np.ceil(10 * rng.exponential(np.exp(-risk)))
    return {
        "y": risk + rng.uniform(-2, 2, len(risk)),
        "ill": rng.random(len(risk)) < expit(risk),
        "falls": rng.poisson(np.exp(risk)),
        "time": np.minimum(time, 15),
        "died": time <= 15,
    }


def patients(people, effect, rng):
    x, arm = rng.uniform(-2, 2, people), rng.integers(2, size=people)
    known = np.where(rng.random(people) < 0.05, np.nan, x)
    return table_of(x=known, arm=arm, **outcomes(effect * (x + arm), rng))


def surveyed(people, effect, rng):
    """Half of the population, in whom x has no effect, make up a fifth of the sample."""
    x, arm, is_rare = rng.uniform(-2, 2, people), rng.integers(2, size=people), rng.random(people)
    risk = effect * (2 * x * (is_rare > 0.2) + arm)
    return table_of(x=x, arm=arm, w=np.where(is_rare > 0.2, 100, 400), **outcomes(risk, rng))


def pupils(people, effect, rng, schools=100, weighted=False):
    """The schools' effects have a standard deviation of `effect` too."""
    x, school = rng.uniform(-2, 2, people), rng.integers(schools, size=people)
    arm, weights = (
        rng.integers(2, size=people),
        {"w": rng.choice([1, 3], people)} if weighted else {},
    )
    risk = effect * (x + arm + rng.standard_normal(schools)[school])
    return table_of(x=x, arm=arm, school=school, **weights, **outcomes(risk, rng))


def surveyed_pupils(people, effect, rng):
    return pupils(people, effect, rng, weighted=True)


def visits(people, effect, rng, frailty=1):
    """One to five rows a person, each of which covers an interval of time."""
    person = np.repeat(np.arange(people), rng.integers(1, 6, people))
    x, arm = rng.uniform(-2, 2, len(person)), rng.integers(2, size=people)
    own = outcomes(effect * (x + (arm + frailty * rng.standard_normal(people))[person]), rng)
    start = 15.0 * (np.arange(len(person)) - np.searchsorted(person, person))
    top = Level("people", table_of(arm=arm), 0, np.arange(people), keys=("id",))
    rows = table_of(x=x, start=start, stop=start + own["time"], **own)
    return make_profiles(Study((top, Level("visits", rows, 0, person))), ())


def fitted(text, table):
    return fit_safely(*read_models(text, table), table)


def choose(model, pool, rng):
    """A third of the pool, whose mean influence is that of the real people."""
    gaps = (model.influence_on(pool) - model.influence.mean(axis=0)) / model.fit.errors
    luck, tilt = rng.logistic(size=pool.rows), np.zeros(gaps.shape[1])
    inverse = np.linalg.inv(np.cov(gaps.T))
    for step in range(300):
        chosen = np.argsort(luck + gaps @ tilt)[-pool.rows // 3 :]
        tilt -= inverse @ gaps[chosen].mean(axis=0) / (1 + step / 100)
    return pool.take(np.sort(chosen))


FAMILIES = ["y ~ x + arm{}", "ill ~ x + arm{}", "falls ~ x + arm{}, family = poisson"]
MODELS = [
    *((made, text.format("")) for made in (patients, surveyed, visits) for text in FAMILIES),
    *((made, "Surv(time, died) ~ x + arm") for made in (patients, surveyed)),
    (visits, "Surv(start, stop, died) ~ x + arm"),
    *((visits, text.format(" + (1 | id)")) for text in FAMILIES),
    *((pupils, text.format(" + (1 | school)")) for text in FAMILIES),
    (surveyed_pupils, "y ~ x + arm + (1 | school)"),
]


@pytest.mark.parametrize(("made", "text"), MODELS)
def test_people_with_the_real_mean_influence_give_the_real_estimates(made, text):
    rng, people = np.random.default_rng(0), 1500 if made is visits else 4000
    real, pool = made(people, 0.6, rng), made(3 * people, 0.45, rng)
    model = fitted(text, real)

    def distance(table):
        gaps = fitted(text, table).fit.coefficients - model.fit.coefficients
        return np.abs(gaps / model.fit.errors).max()

    assert model.sturdy.all()
    assert model.influence.shape == (people, len(model.fit.coefficients))
    before = distance(pool)
    assert before > 2
    # Only where people share a group is the score not a sum over people.
    assert distance(choose(model, pool, rng)) < (before / 3 if "school" in text else 0.8)


def test_schools_that_hardly_differ_in_the_pool_get_the_real_spread():
    rng = np.random.default_rng(0)
    model = fitted("y ~ (1 | school)", pupils(4000, 0.4, rng))
    made = fitted("y ~ (1 | school)", choose(model, pupils(12_000, 0.1, rng), rng))
    assert made.fit.coefficients[-1] == pytest.approx(model.fit.coefficients[-1], rel=0.25)


def without_frailty(people, effect, rng):
    return visits(people, effect, rng, frailty=0)


@pytest.mark.parametrize(
    ("made", "people", "text", "truth"),
    [
        (surveyed, 500, "y ~ x + arm", [0, 0.6, 0.6]),
        (visits, 150, "y ~ x + arm", [0, 0.6, 0.6]),
        (without_frailty, 150, "Surv(start, stop, died) ~ x + arm", [0.6, 0.6]),
        (visits, 150, "y ~ x + arm + (1 | id)", [0, 0.6, 0.6, 0.6]),
        (visits, 150, "falls ~ x + arm + (1 | id), poisson", [0, 0.6, 0.6, 0.6]),
        (pupils, 800, "y ~ x + arm + (1 | school)", [0, 0.6, 0.6, 0.6]),
        (pupils, 800, "ill ~ x + arm + (1 | school)", [0, 0.6, 0.6, 0.6]),
    ],
)
def test_intervals_cover_the_truth(made, people, text, truth):
    rng = np.random.default_rng(0)
    fits = [fitted(text, made(people, 0.6, rng)).fit for _ in range(100)]
    z = np.array([(fit.coefficients - truth) / fit.errors / fit.reach for fit in fits])
    assert (np.abs(z) < 1).mean() > 0.88
    assert z.std(axis=0).min() > 0.35


def with_column(table, name, values):
    """A column more in the visits."""
    level = table.study.levels[1]
    columns = (*level.table.columns, Column(name, Kind.NUMBER))
    rows = Table(columns, np.vstack([level.table.values, values]))
    return replace(table, study=table.study.with_level(1, replace(level, table=rows)))


@pytest.mark.parametrize(("holders", "is_shown"), [(9, False), (60, True)])
def test_floors_count_people_and_not_their_rows(holders, is_shown):
    real = visits(400, 0.5, np.random.default_rng(0))
    person = real.study.above(1)
    few = np.isin(person, np.flatnonzero(real.study.counts(1) == 5)[:holders])
    real = with_column(with_column(real, "flag", few), "ward", np.where(few, 2, person % 2))
    flagged, by_ward = fitted("y ~ x + flag", real), fitted("y ~ factor(ward)", real)
    assert flagged.sturdy[2] == ("ward[2]" in by_ward.coding.names) == is_shown
    assert (*flagged.left_out, *by_ward.left_out) == (() if is_shown else ("flag", "ward"))
    for text in () if is_shown else ("flag ~ x", "ward == 2 ~ x", "Surv(time, flag) ~ x"):
        with pytest.raises(InputError, match="10 people"):
            fitted(text, real)


def test_one_person_with_many_extreme_rows_does_not_show():
    real = visits(400, 0.5, np.random.default_rng(0))
    is_his = real.study.above(1) == real.study.counts(1).argmax()
    usual = np.random.default_rng(1).normal(size=len(is_his))
    tables = (with_column(real, "dose", np.where(is_his, top, usual)) for top in (4, 8))
    first, second = (fitted("dose ~ x", table).fit.coefficients for table in tables)
    np.testing.assert_array_equal(first, second)


def test_a_term_that_marks_single_groups_is_no_surer_with_weights():
    real = pupils(1000, 0.5, np.random.default_rng(0), schools=6, weighted=True)
    text = "y ~ factor(school) + (1 | school)"
    weighted, plain = (fitted(text + end, real).fit.errors for end in ("", ", weights = NULL"))
    assert (weighted > plain / 2).all()


def test_groups_that_do_not_differ_have_a_spread_near_zero():
    rng = np.random.default_rng(0)
    for text in ["y ~ x + (1 | school)", "ill ~ x + (1 | school)"] * 5:
        fit = fitted(text, pupils(2000, 0, rng)).fit
        assert 0 < fit.coefficients[-1] < 0.45
        assert np.isfinite(fit.errors).all()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("y ~ x + (1 | arm)", "fewer than 5 groups"),
        ("y ~ arm + (1 | x)", "too little within the groups"),
        ("Surv(time, died) ~ x + (1 | school)", "no random intercept"),
    ],
)
def test_a_random_intercept_that_cannot_be_had_is_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        fitted(text, pupils(500, 0.5, np.random.default_rng(0)))
