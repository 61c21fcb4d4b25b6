import re

import numpy as np
import polars as pl
import pytest
from scipy import stats

import sosie
from sosie.survey.compliance import measure_compliance, power

ONE_SIDED = [{"design": "forced", "truth": p, "yes": 1 - p, "no": 0} for p in (0.75, 0.25)]
TWO_SIDED = [
    {"design": "forced", "truth": t, "yes": y, "no": 0.1} for t, y in ((0.8, 0.1), (0.4, 0.5))
]


def survey(**keys):
    return sosie.read_survey(
        {"title": "t", "question": [{"name": "q", "text": "?", "kind": "yes_no", **keys}]}
    )


def simulated(arms, followers, surveys):
    question, rng = survey(arms=arms).survey.questions[0], np.random.default_rng(0)
    rates = [followers * (arm.floor + 0.2 * arm.slope) for arm in question.binaries]
    # Evenly spread quantiles, not draws: a few hundred draws would pass or fail by their seed.
    steps = np.arange(surveys) + 0.5
    quantiles = np.column_stack([steps / surveys, steps * (np.sqrt(5) - 1) / 2 % 1])
    yeses = stats.binom.ppf(quantiles, 500, rates).astype(int)
    return [measure_compliance(question, np.column_stack([500 - yes, yes]), rng) for yes in yeses]


def test_the_test_has_its_size():
    assert 0.03 <= np.mean([found.rejects for found in simulated(ONE_SIDED, 1, 233)]) <= 0.07


def test_the_corrected_share_is_unbiased_and_covers():
    shares = [found.share for found in simulated(ONE_SIDED, 0.85, 89)]
    assert np.mean([e.value for e in shares]) == pytest.approx(0.2, abs=0.008)
    assert np.mean([e.low <= 0.2 <= e.high for e in shares]) >= 0.9


def test_the_planned_power_is_the_real_one():
    planned = survey(arms=TWO_SIDED).plan(people=1000).to_dict()["questions"]["q"]["power"]
    assert np.mean([f.rejects for f in simulated(TWO_SIDED, 0.85, 89)]) == pytest.approx(
        planned, abs=0.06
    )
    assert power(survey(arms=ONE_SIDED).survey.questions[0], 1000) > 0.99


@pytest.mark.parametrize(("yeses", "rejects"), [((680, 1360), True), ((800, 1600), False)])
def test_estimate_runs_the_test_and_corrects_when_it_rejects(yeses, rejects):
    answers = [a for yes in yeses for a in ["yes"] * yes + ["no"] * (2000 - yes)]
    reports = pl.DataFrame({"q": answers, "q.arm": [1] * 2000 + [2] * 2000})
    result = survey(arms=ONE_SIDED).estimate(reports, seed=0)
    assert result.to_dict()["questions"]["q"]["compliance"]["rejects"] is rejects
    for text in (
        result.summary(),
        result.to_html(),
        survey(arms=ONE_SIDED).compliance(reports, "q").to_html(),
    ):
        assert ("17.0% to 32.0%" in text) is rejects


def test_no_uncorrected_share_stands_beside_a_corrected_one():
    """The group `few` has the same rates, but too few people to reject on its own."""
    arms = (("many", 1, 136, 400), ("many", 2, 272, 400), ("few", 1, 4, 12), ("few", 2, 8, 12))
    rows = [(g, arm, "yes" if i < yes else "no") for g, arm, yes, n in arms for i in range(n)]
    reports = pl.DataFrame(rows, schema=["group", "q.arm", "q"], orient="row")
    result = survey(arms=ONE_SIDED).estimate(reports, by="group", seed=0)
    parts = [part.questions["q"] for part in (result.findings, *result.groups.values())]
    assert [part.is_refuted for part in parts] == [True, False, True]
    for text in (result.summary(), result.to_html()):
        assert "No sign" not in text
        shown = re.findall(r"[\d.]+%", text)
        for part in parts:
            assert f"{part.compliance.share_at_most.value:.1%}" in shown
            assert f"{part.shares['yes'].value:.1%}" not in shown
            assert f"{part.if_lying.high:.1%}" not in shown


@pytest.mark.parametrize(
    ("keys", "cause"), [({}, "one arm"), ({"arms": [{"design": "coin"}] * 2}, "from prevalence")]
)
def test_arms_that_cannot_tell_are_refused(keys, cause):
    with pytest.raises(sosie.InputError, match=cause):
        survey(**keys).compliance("never read.csv", "q")


def test_a_small_survey_of_a_rare_trait_gives_sensible_intervals():
    asked, refused = survey(epsilon=1), 0
    for seed in range(6):
        rng = np.random.default_rng(seed)
        reports = asked.randomise(pl.DataFrame({"q": rng.random(150) < 0.05}), seed=seed + 99).table
        reports = reports.with_columns(x=rng.normal(size=150).round(2))
        found = asked.regress(reports, "q ~ x", bayes=True, seed=0).findings.coefficients
        assert -9 < found["intercept"].low < np.log(0.05 / 0.95) < found["intercept"].high < 0
        assert -6 < found["x"].low < 0 < found["x"].high < 6
        try:
            asked.regress(reports, "q ~ x")
        except sosie.InputError as error:
            refused += "--bayes" in str(error)
    assert refused


def test_all_pairs_meet_soon_on_the_nigeria_survey(reference):
    folder = reference / "surveys"
    formula = "contact ~ assets + married + age10 + age10_sq + education + female"
    result = sosie.read_survey(folder / "nigeria.toml").regress(
        folder / "nigeria.csv", formula, bayes=True, seed=0
    )
    figures = result.to_dict()
    assert len(figures["meeting_times"]) == 200
    assert np.median(figures["meeting_times"]) <= 25
    assert figures["coefficients"]["female"]["value"] == pytest.approx(-0.56991, abs=0.008)
    assert "Histogram of meeting times" in result.to_html()
