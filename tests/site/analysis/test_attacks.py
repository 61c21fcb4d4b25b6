"""Ways to learn one person's value from a site's answers, or from its flags."""

from dataclasses import replace

import numpy as np
import pytest
from asking import LIMITS, request, where

from sosie.disclosure.noise import Noise
from sosie.disclosure.sums import FINE_SHARE
from sosie.site.analysis import Asked, analyse, read_thresholds
from sosie.site.analysis.accounts import by_column
from sosie.site.analysis.results import has_figures
from sosie.table import Column, Kind, Table

NAMES = "ill", "pay", "days", "left", "team"
COLUMNS = tuple(Column(name, Kind.WHOLE) for name in NAMES)
ILL = {"where": where("ill", "==", 1)}
SUMMARY = {"analysis": "summary", "of": "pay", "by": "ill"}
LINEAR = {"analysis": "linear", "outcome": "pay", "predictors": ["ill"]}
LOGGED = LINEAR | {"outcome": "log(pay)"}
TEAMS = LINEAR | {"predictors": ["C(team)"], "where": where("team", "in", [0, 1])}
LOGISTIC = {"analysis": "logistic", "outcome": "ill", "predictors": ["pay"]}
COX = {"analysis": "survival", "outcome": "days", "event": "left", "predictors": ["ill", "pay"]}
FAR, FURTHER = 140_000, 400_000
"""Pay is about 100,000, with a spread of 10,000."""


def staff(people, seed, **first):
    """Every other person is ill. `first` gives other values for the first people."""
    rng, place = np.random.default_rng(seed), np.arange(people)
    pay, days = rng.normal(100_000, 10_000, people), rng.exponential(1000, people)
    values = np.array([place % 2, pay, days, rng.random(people) < 0.7, place // 2 % 4]).round()
    for name, own in first.items():
        values[NAMES.index(name), : np.size(own)] = own
    return Table(COLUMNS, values)


def answers(keys, real, runs, **more):
    asked = Asked.on_standin(request(**keys), staff(real.rows, 1), LIMITS)
    noises = (Noise(str(run).encode()) for run in range(runs))
    return [analyse(replace(asked, table=real, noise=noise, **more)) for noise in noises]


def told(keys, column, one, other):
    """The squared distance between the results on two tables, in SDs, over the column's cost.

    It is that of somebody who knows all else, and weighs every figure and every gap at their best.
    Both tables get the same draws, so that 150 of them show it to within a tenth or so.
    """
    found, seen = answers(keys, one, 150) + answers(keys, other, 150), []
    for result in (each.result for each in found):
        rows = enumerate(result.get("cells") or result.get("coefficients", {}).values())
        seen.append(
            {(i, k): x for i, row in rows for k, x in row.items() if type(x) in (int, float)}
        )
    names = list(dict.fromkeys(name for each in seen for name in each))
    figures = np.array([[each.get(name, np.nan) for name in names] for each in seen])
    figures = np.c_[np.nan_to_num(figures - np.nanmean(figures, axis=0)), np.isnan(figures)]
    first, second = np.split(figures / np.maximum(figures.std(axis=0), 1e-12), 2)
    moves, inverse = second - first, np.linalg.pinv(np.cov(first.T), 0.01)
    squared = moves[::2].mean(axis=0) @ inverse @ moves[1::2].mean(axis=0)
    return squared / by_column(found[0].costs)[column]


@pytest.mark.parametrize(
    ("keys", "people", "pay"),
    [
        ({"by": "ill"}, 200, FAR),
        (ILL, 32, FAR),
        ({"analysis": "summary", "of": "ill"}, 60, FAR),
        (SUMMARY, 50, FAR),
        (SUMMARY, 50, [FAR] * 4),
        (SUMMARY, 200, FURTHER),
        (SUMMARY | {"by": []} | ILL, 200, FAR),
        (LINEAR, 100, FURTHER),
        (LINEAR | {"predictors": ["days"]} | ILL, 200, FAR),
        (LOGISTIC, 200, FURTHER),
        (COX, 200, FAR),
        (COX, 200, 1e8),
    ],
)
def test_a_result_tells_no_more_about_a_diagnosis_than_it_costs(keys, people, pay):
    assert told(keys, "ill", *(staff(people, 0, ill=ill, pay=pay) for ill in (0, 1))) < 1.6


@pytest.mark.parametrize(
    ("keys", "pays"), [(SUMMARY, (1e5, 1.1e5)), (TEAMS, (1e5, 1.1e5)), (LOGGED, (0, 1e5))]
)
def test_a_result_tells_no_more_about_pay_than_it_costs_nor_that_somebody_has_0(keys, pays):
    assert told(keys, "pay", *(staff(200, 0, pay=pay) for pay in pays)) < 1.6


def test_the_attack_finds_somebody_far_out_who_is_not_pulled_in(monkeypatch):
    monkeypatch.setattr("sosie.disclosure.sums.within", lambda rows, _: rows)
    assert told(SUMMARY, "ill", *(staff(200, 0, ill=ill, pay=160_000) for ill in (0, 1))) > 3


def test_the_attack_finds_a_count_whose_noise_is_less_than_was_paid_for(monkeypatch):
    normal = Noise.normal
    monkeypatch.setattr(Noise, "normal", lambda *given: normal(*given) / 3)
    assert told({"by": "ill"}, "ill", *(staff(200, 0, ill=ill) for ill in (0, 1))) > 3


@pytest.mark.parametrize(
    "keys", [ILL, SUMMARY, SUMMARY | ILL, LINEAR, LOGGED, TEAMS, LOGISTIC, COX]
)
def test_flags_and_costs_are_the_same_whatever_the_real_table_holds(keys):
    strange = (
        staff(200, 0),
        staff(200, 0, ill=[1] * 200),
        staff(200, 0, ill=[0] * 199, left=[0] * 200),
        staff(200, 0, pay=[0] * 100 + [1e12]),
        staff(200, 0, pay=[np.nan] * 200),
        staff(200, 0, team=[0] * 199 + [1], pay=[5] * 200),
    )
    found = [answers(keys, table, 1)[0] for table in strange]
    assert all((each.flags, each.costs) == (found[0].flags, found[0].costs) for each in found)
    # Planned on the real table, they would tell.
    leaky = [answers(keys, table, 1, standin=table)[0] for table in strange]
    assert any((each.flags, each.costs) != (leaky[0].flags, leaky[0].costs) for each in leaky)


def test_other_words_or_another_size_of_noise_get_draws_of_their_own():
    """The same draws at two sizes would give the exact figure, and in two results a difference."""
    real, plain = staff(200, 0), SUMMARY | {"by": []}
    means = [
        [each.result["cells"][0]["mean"] for each in answers(keys, real, 100, **more)]
        for keys, more in (
            (plain, {}),
            (plain, {"share": FINE_SHARE}),
            (plain | {"where": where("pay", ">", 0)}, {}),
            (plain, {"thresholds": read_thresholds({"min_people": 11})}),
        )
    ]
    assert np.abs(np.corrcoef(means)[0, 1:]).max() < 0.4


def test_a_whole_team_with_a_diagnosis_is_withheld_even_if_the_standin_misses_it():
    keys = {"where": where("team", "==", 0) + where("ill", "==", 1)}
    clean, planted = staff(160, 0), staff(160, 0)
    planted.values[0, planted.values[-1] == 0] = 1
    given = [[has_figures(a.result) for a in answers(keys, t, 100)] for t in (clean, planted)]
    assert np.mean(given[0]) > 0.7 and np.mean(given[1]) < 0.05
    assert "share this trait" in answers(keys, planted, 1, standin=planted)[0].flags[0]


@pytest.mark.parametrize(("people", "low", "high"), [(5, 0, 0.02), (18, 0.35, 0.75), (32, 0.97, 1)])
def test_the_noisy_count_decides_whether_a_cell_is_shown(people, low, high):
    real = staff(60, 0, ill=np.arange(60) < people)
    assert low <= np.mean([has_figures(a.result) for a in answers(ILL, real, 200)]) <= high


def test_a_filter_that_aims_at_one_person_is_flagged_and_a_natural_bound_is_not():
    def flags(*given):
        return answers({"where": where("pay", *given)}, staff(600, 0), 1)[0].flags

    assert "pay != 100000.5 leaves out few or none" in flags("!=", 100_000.5)[0]
    assert flags("<", 125_000) and not flags("<", 110_000) and not flags(">", 0)


def test_a_request_that_is_free_for_being_the_same_gets_the_same_draws():
    keys, levels = LINEAR | {"predictors": ["C(ill)", "C(team)"]}, [("ill", 1), ("team", 2)]
    one, other = (
        answers(keys | {"reference": dict(each)}, staff(200, 0), 1)[0].result
        for each in (levels, levels[::-1])
    )
    assert one == other and has_figures(one)
