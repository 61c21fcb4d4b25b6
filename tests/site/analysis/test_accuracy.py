"""The figures are the real table's, also where the stand-in that plans them is off."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from asking import LIMITS, asked, request, where

from sosie.disclosure.noise import Noise
from sosie.disclosure.sums import FINE_SHARE
from sosie.site.analysis import Asked, analyse
from sosie.site.analysis.results import has_figures
from sosie.table import Column, Kind, Table

COLUMNS = tuple(Column(name, Kind.NUMBER, step=0) for name in ("x", "y", "event"))
MODEL = {"outcome": "y", "predictors": ["x"]}
KEYS = {"summary": {"of": "y"}, "linear": MODEL, "logistic": MODEL}
KEYS["survival"] = MODEL | {"event": "event"}


def made_up(analysis, people, truth, rng):
    x = rng.normal(size=people)
    y = {
        "summary": truth + rng.gamma(4, 0.125, people) - 0.5,
        "linear": truth * x + rng.normal(size=people),
        "logistic": truth * x + rng.logistic(size=people) > 0,
        "survival": rng.exponential(np.exp(-truth * x)),
    }[analysis]
    return Table(COLUMNS, np.array([x, y, rng.random(people) < 0.7], float))


@pytest.mark.parametrize("people", [100, 1000])
@pytest.mark.parametrize("analysis", KEYS)
def test_intervals_keep_their_coverage_beside_a_standin_with_a_weaker_effect(analysis, people):
    rng, covered, question = (
        np.random.default_rng(people),
        [],
        request(analysis=analysis, **KEYS[analysis]),
    )
    for _ in range(300):
        real, standin = (made_up(analysis, people, truth, rng) for truth in (0.5, 0.35))
        result = analyse(Asked(question, real, standin, LIMITS, Noise(rng.bytes(8)))).result
        figure = result["cells"][0] if analysis == "summary" else result["coefficients"]["x"]
        covered.append(figure["low"] <= 0.5 <= figure["high"])
    # Four standard errors of a share of 300.
    assert 0.9 <= np.mean(covered) < 1


def summaries(real, standin, runs=60, share=FINE_SHARE, **keys):
    question = replace(
        asked(real, standin=standin, analysis="summary", of="y", **keys), share=share
    )
    noises = (Noise(bytes([run])).worded(real["y"].sum()) for run in range(runs))
    return pl.DataFrame([analyse(replace(question, noise=n)).result["cells"][0] for n in noises])


def test_the_spread_and_the_quartiles_are_the_real_ones():
    rng = np.random.default_rng(0)
    real, standin = (pl.DataFrame({"y": rng.normal(*each, 4000)}) for each in ((53, 9), (50, 11)))
    given = summaries(real, standin).select("mean", "sd", "q1", "median", "q3").mean().row(0)
    assert given == pytest.approx((53, 9, 46.9, 53, 59.1), abs=0.9)


@pytest.mark.parametrize("share", [0.15, 1])
def test_a_long_tail_is_not_clipped_away(share):
    rng, ratios = np.random.default_rng(0), []
    for _ in range(30):
        real, standin = (
            pl.DataFrame({"y": (rng.random(4000) < share) * rng.lognormal(0, 1, 4000)})
            for _ in range(2)
        )
        cell = summaries(real, standin, 1).row(0, named=True)
        ratios.append([cell["mean"] / real["y"].mean(), (cell["sd"] or np.nan) / real["y"].std()])
    assert np.nanmean(ratios, axis=0) == pytest.approx([1, 1], abs=0.12)


def test_labels_are_matched_by_their_text():
    jobs = ["clerk", "nurse", "smith"] * 300
    standin = pl.DataFrame({"job": jobs, "y": np.tile([1, 5, 9], 300) + np.arange(900) % 7 / 4})
    real = standin.with_columns(standin["job"].clone().scatter(range(12), "baker"))
    model = {"analysis": "linear", "outcome": "y", "predictors": ["job"]}
    found = analyse(asked(real, standin=standin, **model)).result["coefficients"]
    assert [found[f"job[{job}]"]["value"] for job in jobs[1:3]] == pytest.approx([4, 8], abs=0.3)
    cells = analyse(asked(real, standin=standin, analysis="summary", of="y", by="job")).result[
        "cells"
    ]
    assert [cell["mean"] for cell in cells] == pytest.approx([1.75, 5.75, 9.75], abs=0.3)


def test_rare_labels_count_where_the_standin_pools_them():
    codes = [("E11.9", f"E66.{i % 40}", f"{chr(70 + i % 20)}10.{i % 7}")[i % 3] for i in range(900)]
    real = pl.DataFrame({"code": codes, "y": np.tile([1, 5, 9], 300) + np.arange(900) % 7 / 4})
    standin = real.with_columns(code=pl.Series(["E11.9", "E66*", "(other)"] * 300))
    model = {"outcome": "y", "predictors": ["code"], "reference": {"code": "E11.9"}}
    found = analyse(asked(real, standin=standin, analysis="linear", **model)).result
    assert found["people"] == pytest.approx(900, abs=90)
    cells = analyse(asked(real, standin=standin, by="code")).result["cells"]
    assert [cell["people"] for cell in cells] == pytest.approx([300] * 3, abs=50)


def test_a_group_without_events_gives_no_cox_model_of_its_censoring():
    rng, team = np.random.default_rng(0), np.arange(600) % 6
    status = 1 + (rng.random(600) < 0.6) * (team > 0)
    frame = pl.DataFrame({"x": rng.normal(size=600), "y": rng.random(600), "event": status})
    frame, keys = frame.with_columns(team=team), {"analysis": "survival", **KEYS["survival"]}
    assert analyse(asked(frame, **keys)).result["event_value"] == "2"
    assert not has_figures(analyse(asked(frame, where=where("team", "==", 0), **keys)).result)
