import json
from dataclasses import replace

import numpy as np
import pytest
from students import EXAMPLE, survey_of

import sosie
from sosie.stats.intervals import Z95
from sosie.survey.estimates import estimate_survey
from sosie.survey.planning import plan_survey
from sosie.survey.questions import Answers, randomise
from sosie.survey.scores import unbiased_scores

SURVEY = sosie.read_survey(EXAMPLE).survey
NOISE = {"kind": "number", "low": 0, "high": 200, "step": 5, "design": "uniform", "width": 50}
CLASSIC = survey_of(coin={"kind": "yes_no", "design": "coin"}, noise=NOISE).survey
RUNS = 1_500


def simulated(question, shares, people, rng):
    """Unbiased scores, one row for each survey."""
    truths = rng.choice(len(shares), RUNS * people, p=np.divide(shares, np.sum(shares)))
    return unbiased_scores(question, question.design.draw(truths, rng))[0].reshape(RUNS, -1)


@pytest.mark.parametrize("question", [*SURVEY.questions[3:], CLASSIC.questions[1]])
def test_the_needed_people_give_the_wanted_margin_of_a_mean(question):
    survey = SURVEY if question in SURVEY.questions else CLASSIC
    plan, rng = plan_survey(survey, 100, 0.1).questions[question.name], np.random.default_rng(0)
    even, scale = np.ones(len(question.answers)), Z95 * float(question.grid.step)
    ends = np.r_[1, 0 * even[2:], 1]
    cases = ((even, 100, plan.margin), (ends, 100, plan.at_worst), (even, plan.needed, plan.wanted))
    for shares, people, margin in cases:
        means = simulated(question, shares, people, rng).mean(axis=1)
        assert scale * means.std() == pytest.approx(margin, rel=0.06)


@pytest.mark.parametrize(
    "survey, name", [(SURVEY, "cheated"), (SURVEY, "drugs"), (CLASSIC, "coin")]
)
def test_the_margin_of_a_share_is_that_of_the_hardest_share(survey, name):
    rng, people = np.random.default_rng(0), 40_000
    alone = replace(survey, questions=(survey.question(name),))

    def margin_at(share):
        reports = randomise(alone, Answers({name: (rng.random(people) < share) * 1}), rng)
        found = estimate_survey(alone, reports, rng).questions[name].shares["yes"]
        return (found.high - found.low) / 2

    planned = plan_survey(survey, people, 0.05).questions[name].margin
    assert max(map(margin_at, np.linspace(0, 1, 11))) == pytest.approx(planned, rel=0.02)


def test_the_margin_of_a_choice_is_that_of_the_hardest_share():
    rng, design = np.random.default_rng(0), SURVEY.question("worry").design
    listed = (design.draw((rng.random(RUNS * 200) > 0.92) * 1, rng) == 0).any(axis=1)
    spread = listed.reshape(RUNS, -1).mean(axis=1).std() / design.slope
    margin = plan_survey(SURVEY, 200, 0.05).questions["worry"].margin
    assert Z95 * spread == pytest.approx(margin, rel=0.06)


def test_correlations_have_the_planned_intervals():
    rng, people = np.random.default_rng(0), 40_000
    sizes = {q.name: len(q.answers) for q in SURVEY.questions}
    peaked = {
        name: rng.integers((n + 1) // 2, size=people) + rng.integers(n // 2 + 1, size=people)
        for name, n in sizes.items()
    }
    found = estimate_survey(SURVEY, randomise(SURVEY, Answers(peaked), rng), rng).correlations
    margins = [(pair.estimate.high - pair.estimate.low) / 2 for pair in found]
    planned = [pair.margin for pair in plan_survey(SURVEY, people, 0.05).correlations]
    assert margins == pytest.approx(planned, rel=0.1)


def test_a_classic_design_says_what_it_gives_away_and_has_no_epsilon():
    plan = survey_of(coin={"kind": "yes_no", "design": "coin"}, safe={"kind": "yes_no"}).plan()
    figures = json.loads(plan.to_json())
    coin, safe = figures["questions"].values()
    assert (figures["epsilon"], coin["epsilon"], coin["bounded"]) == (None, None, False)
    assert safe["epsilon"] == pytest.approx(1.5) and safe["gives_away"] is None
    assert all(coin["gives_away"] in text for text in (plan.summary(), plan.to_html()))
