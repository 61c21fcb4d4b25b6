import numpy as np
import polars as pl
import pytest

import sosie
from sosie.survey import estimates
from sosie.survey.definition import build_survey
from sosie.survey.estimates import estimate_survey
from sosie.survey.lying import read_assumptions
from sosie.survey.questions import Answers, randomise

YES_NO = {"kind": "yes_no"}
AGE = {"kind": "count", "low": 18, "high": 90, "epsilon": 2}
ARMS = [{"design": "forced", "truth": p, "yes": 1 - p, "no": 0} for p in (0.75, 0.25)]


def survey(**questions):
    tables = [{"name": name, "text": "?", **keys} for name, keys in questions.items()]
    return build_survey({"title": "t", "question": tables})


def run(made, truths, rng, *assumed):
    reports = randomise(made, Answers({n: t.astype(np.int64) for n, t in truths.items()}), rng)
    return estimate_survey(made, reports, rng, read_assumptions(made, assumed))


def ages(rng, people):
    return rng.binomial(72, rng.beta(2, 4, people))


def covered(found, truth):
    return np.mean([e.low <= truth <= e.high for e in found])


@pytest.mark.parametrize("share", [0.01, 0.3, 0.97])
@pytest.mark.parametrize("design", [{}, {"design": "coin"}, {"arms": ARMS}])
def test_intervals_of_a_share_cover(design, share):
    made, rng = survey(q=YES_NO | design), np.random.default_rng(0)
    found = [
        run(made, {"q": rng.random(1000) < share}, rng).questions["q"].shares["yes"]
        for _ in range(1200)
    ]
    assert 0.93 <= covered(found, share) <= 0.97
    assert min(e.high - e.low for e in found) > 0


def test_intervals_of_choices_cover_and_shares_add_up():
    made, rng = survey(q={"kind": "choice", "choices": list("abcdefgh")}), np.random.default_rng(0)
    shares = [0.01, 0.5, 0.2, 0.1, 0.1, 0.05, 0.04, 0]
    found = [
        run(made, {"q": rng.choice(8, 1000, p=shares)}, rng).questions["q"].shares
        for _ in range(1200)
    ]
    for label, share in zip("abcdefgh", shares, strict=True):
        assert 0.93 <= covered([each[label] for each in found], share) <= 0.97, label
    assert all(sum(e.value for e in each.values()) == pytest.approx(1) for each in found)


@pytest.mark.parametrize(
    "design", [AGE, {"kind": "count", "low": 18, "high": 90, "design": "uniform", "width": 20}]
)
def test_intervals_of_a_mean_cover(design, monkeypatch):
    # The mean does not use the distribution, which would take all the time.
    flat = np.full(73, 1 / 73), np.zeros(73)
    monkeypatch.setattr(estimates, "reconstruct", lambda *_: flat)
    made, rng = survey(q=design), np.random.default_rng(0)
    found = [run(made, {"q": ages(rng, 300)}, rng).questions["q"].mean for _ in range(1200)]
    assert 0.93 <= covered(found, 18 + 72 / 3) <= 0.97


def test_intervals_of_correlations_cover():
    made = survey(
        a={"kind": "count", "low": 0, "high": 9, "epsilon": 2}, b=YES_NO, c=YES_NO | {"arms": ARMS}
    )
    rng = np.random.default_rng(0)

    def truths(people):
        a = ages(rng, people) // 8
        b = rng.random(people) < a / 8
        return {"a": a, "b": b, "c": rng.random(people) < 0.1 + 0.6 * b}

    true = np.corrcoef(list(truths(10**6).values()))[[0, 0, 1], [1, 2, 2]]
    found = [run(made, truths(3000), rng).correlations for _ in range(500)]
    rates = [covered([each[pair].estimate for each in found], r) for pair, r in enumerate(true)]
    # They cover 94% of the time, which is three standard errors above either limit.
    assert np.mean(rates) >= 0.92 and min(rates) >= 0.9
    for pair, r in enumerate(true):
        assert np.mean([each[pair].estimate.value for each in found]) == pytest.approx(r, abs=0.04)


@pytest.mark.parametrize("step", [1, 50])
def test_a_distribution_is_reconstructed_on_a_coarse_or_a_fine_grid(step):
    made, rng = (
        survey(q={"kind": "count", "low": 0, "high": 72 * step, "epsilon": 2}),
        np.random.default_rng(0),
    )
    truths = ages(rng, 30_000) * step
    shares = [e.value for e in run(made, {"q": truths}, rng).questions["q"].shares.values()]
    true = np.bincount(truths, minlength=len(shares)) / len(truths)
    assert np.abs(np.cumsum(shares - true)).sum() / step < 0.7


def test_assumed_lies_are_undone():
    made, rng = survey(age=AGE, q=YES_NO), np.random.default_rng(0)
    true = ages(rng, 200_000).clip(2)
    stated = {"age": true - 2, "q": rng.random(len(true)) < 0.3 * 0.8}
    found = run(made, stated, rng, "age=-2", "q = -20%").questions
    assert found["age"].mean.value == pytest.approx(18 + true.mean(), abs=0.25)
    mean = sum(int(age) * share.value for age, share in found["age"].shares.items())
    assert mean == pytest.approx(18 + true.mean(), abs=0.25)
    assert found["q"].shares["yes"].value == pytest.approx(0.3, abs=0.01)
    assert "2 less" in found["age"].assumed


def test_the_range_holds_the_truth_if_a_tenth_always_say_no():
    made, rng = survey(q=YES_NO | {"design": "coin"}), np.random.default_rng(0)
    truths = (rng.random(100_000) < 0.3).astype(np.int64)
    reports = randomise(made, Answers({"q": truths}), rng)
    reports.codes["q"][np.flatnonzero(truths)[:10_000]] = 0
    found = estimate_survey(made, reports, rng).questions["q"]
    assert found.shares["yes"].high < 0.15
    assert found.if_lying.high == pytest.approx(0.3, abs=0.015)


def test_a_simulation_gives_the_same_figures_spelt_out_or_not():
    question = {"name": "q", "text": "?", "kind": "choice", "choices": list("abcdefghij")}
    asked = sosie.read_survey({"title": "t", "question": [question]})
    reports = asked.randomise(pl.DataFrame({"q": [*"aabcj", None] * 100}), seed=0)
    assert asked.estimate(reports).to_dict() == asked.estimate(reports.table).to_dict()


@pytest.mark.parametrize("truth", [0.25, 0.75])
@pytest.mark.parametrize("liars_are_yes", [False, True])
def test_the_range_for_liars_holds_the_truth_whichever_way_the_mirror_faces(truth, liars_are_yes):
    made, rng = survey(q=YES_NO | {"design": "mirrored", "truth": truth}), np.random.default_rng(0)
    truths = rng.random(200_000) < 0.3
    truths[:18_000] = liars_are_yes
    reports = randomise(made, Answers({"q": truths.astype(np.int64)}), rng)
    reports.codes["q"][:18_000] = 0
    found = estimate_survey(made, reports, rng).questions["q"].if_lying
    assert found.low <= truths.mean() <= found.high


def test_equal_reports_do_not_make_a_mean_certain():
    reports = Answers({"q": np.full(10, 50)})
    mean = estimate_survey(survey(q=AGE), reports, np.random.default_rng(0)).questions["q"].mean
    assert mean.high - mean.low > 1
