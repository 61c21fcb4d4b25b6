"""Limits, words and units among numbers."""

import json
import math

import numpy as np
import polars as pl
import pytest
from asking import where
from sites import small_site

import sosie
from sosie import InputError
from sosie.site.analysis.censored import read_limit
from sosie.site.service import open_site

RNG = np.random.default_rng(0)
AGE, CRP = RNG.integers(65, 101, 1000), RNG.lognormal(0.5, 1.2, 1000).round(1)
KG, IN_POUNDS = RNG.normal(78, 13, 1000), RNG.random(1000) < 0.4
SCORE = RNG.integers(10, 900, 1000)
SHY, CUT_OFF = np.arange(1000) % 20 == 0, np.arange(1000) % 5 == 0
WARD = pl.DataFrame(
    {
        "age": np.where(AGE < 90, AGE.astype(str), "90+"),
        "crp": np.select([SHY, CRP < 0.5, CRP > 12], ["Refused", "<0.5", ">12"], CRP.astype(str)),
        "weight": [
            f"{kg / 0.45359237:.0f} lb" if lb else f"{kg:.0f} kg"
            for kg, lb in zip(KG, IN_POUNDS, strict=True)
        ],
        "fee": [f"{n} {'USD' if n % 2 else 'EUR'}" for n in SCORE],
        "score": [f">{n}" if cut else str(n) for n, cut in zip(SCORE, CUT_OFF, strict=True)],
        "sbp": (60 + 0.5 * KG + 0.4 * AGE + RNG.normal(0, 4, 1000)).round(),
    }
)
NOISE = 90
"""Four standard deviations of a count's noise."""


def rehearse(table=WARD, **keys):
    return sosie.rehearse({"table": "t", "analysis": "table"} | keys, table)


@pytest.mark.parametrize(
    ("text", "decimal", "low", "high"),
    [
        ("90+", ".", 90, math.inf),
        ("90 plus", ".", 90, math.inf),
        ("Aged 90 and over", ".", 90, math.inf),
        ("90+ years", ".", 90, math.inf),
        ("90 years or older", ".", 90, math.inf),
        ("90 ans et plus", ",", 90, math.inf),
        ("≥ 90", ".", 90, math.inf),
        (">1,000", ".", 1000, math.inf),
        ("> 1.000", ",", 1000, math.inf),
        ("Over $250,000", ".", 250_000, math.inf),
        ("<0,5 mg/L", ",", -math.inf, 0.5),
        ("<0.001", ".", -math.inf, 0.001),
        ("< -2.5", ".", -math.inf, -2.5),
        ("90-99", ".", 90, 99),
    ],
)
def test_a_limit_is_read_as_people_write_it(text, decimal, low, high):
    limit, _ = read_limit(text, decimal, whole=False)
    assert (limit.low, limit.high) == pytest.approx((low, high))


@pytest.mark.parametrize("text", ["Refused", "90", "ca. 40", "38+4", "12-3", "<1.2.3"])
def test_other_words_are_no_limit(text):
    assert read_limit(text, ".", whole=False) is None


@pytest.mark.parametrize(
    ("filters", "truth"),
    [
        (where("age", ">=", 80), AGE >= 80),
        (where("age", ">", 89), AGE > 89),
        (where("age", "<", 90), AGE < 90),
        (where("age", "not in", [70, 71]), ~np.isin(AGE, [70, 71])),
        ([{"column": "age", "op": "is not missing"}], AGE > 0),
        (where("crp", "<", 3), (CRP < 3) & ~SHY),
        (where("crp", ">=", 0.5), (CRP >= 0.5) & ~SHY),
        (where("score", ">", 5), SCORE > 5),
    ],
)
def test_a_limit_passes_the_filters_that_it_decides(filters, truth):
    (cell,) = rehearse(where=filters).result["cells"]
    assert cell["people"] == pytest.approx(truth.sum(), abs=NOISE)


def test_a_limit_lies_in_its_band_and_a_word_in_none():
    found = rehearse(by="crp", cuts={"crp": [0.5, 3]})
    people = {cell["levels"][0]: cell["people"] for cell in found.result["cells"]}
    truth = [*np.bincount(np.digitize(CRP[~SHY], [0.5, 3])), SHY.sum()]
    assert list(people) == ["under 0.5", "0.5 to under 3", "3 and over", "(missing)"]
    assert list(people.values()) == pytest.approx(truth, abs=NOISE)
    assert "In crp, a word counts as a missing value." in found.result["notes"]
    assert rehearse(by="age").result["cells"][-1]["levels"] == ["90+"]


@pytest.mark.parametrize(
    ("keys", "limit"),
    [
        ({"where": where("age", ">=", 95)}, "90\\+"),
        ({"where": where("age", "!=", 92)}, "90\\+"),
        ({"by": "age", "cuts": {"age": [80, 95]}}, "90\\+"),
        ({"where": where("crp", ">", 0.3)}, "<0.5"),
        ({"where": where("score", "<", 500)}, ">\\d+"),
    ],
)
def test_what_a_limit_cannot_decide_is_refused(keys, limit):
    with pytest.raises(InputError, match=f"given as '{limit}', which does not tell"):
        rehearse(**keys)


def test_the_way_out_of_a_refusal_works():
    plain = [{"column": "score (unit)", "op": "is missing"}]
    (cell,) = rehearse(where=where("score", "<", 500) + plain).result["cells"]
    assert cell["people"] == pytest.approx(np.sum((SCORE < 500) & ~CUT_OFF), abs=NOISE)


def test_a_summary_counts_a_limit_as_its_number_and_a_predictor_leaves_it_out():
    summary = rehearse(analysis="summary", of="age").result
    assert summary["cells"][0]["median"] == pytest.approx(np.median(AGE), abs=1.5)
    assert "'90+' counts as its number" in summary["notes"][0]
    model = rehearse(analysis="linear", outcome="sbp", predictors=["age"]).result
    assert model["people"] == pytest.approx(np.sum(AGE < 90), abs=NOISE)
    assert "left out of the model" in model["notes"][0]
    assert "notes" not in rehearse(analysis="summary", of="sbp").result


def test_a_natural_bound_on_a_column_with_limits_is_not_flagged():
    assert not rehearse(where=where("age", ">=", 18)).flags


def test_kilograms_and_pounds_count_in_one_unit():
    weights = WARD["weight"].clone().scatter(np.flatnonzero(KG > 100), ">220 lb")
    table = WARD.with_columns(weights)
    model = rehearse(analysis="linear", outcome="sbp", predictors=["weight"]).result
    assert model["coefficients"]["weight"]["value"] == pytest.approx(0.5, abs=0.08)
    assert "every number counts in kg" in model["notes"][0]
    summary = rehearse(table, analysis="summary", of="weight").result
    assert summary["cells"][0]["mean"] == pytest.approx(KG.mean(), abs=1)
    (heavy,) = rehearse(table, where=where("weight", ">", 89.5)).result["cells"]
    assert heavy["people"] == pytest.approx(np.sum(KG > 89.5), abs=NOISE)
    with pytest.raises(InputError, match="'>220 lb', which does not tell"):
        rehearse(table, where=where("weight", ">", 110))


def test_units_that_cannot_be_converted_are_taken_one_at_a_time():
    fees = {"analysis": "summary", "of": "fee"}
    for keys in (fees, {"where": where("fee", ">", 100)}):
        with pytest.raises(InputError, match="mixes EUR and USD"):
            rehearse(**keys)
    assert len(rehearse(**fees, by="fee (unit)").result["cells"]) == 2
    assert rehearse(**fees, where=where("fee (unit)", "==", "EUR")).result["cells"][0]["mean"]


def test_numbers_without_a_unit_are_refused_only_if_they_seem_to_have_another():
    summary = {"analysis": "summary", "of": "weight"}
    mixed = WARD.with_columns(pl.col("weight").str.strip_suffix(" kg"))
    with pytest.raises(InputError, match="mixes lb and numbers without a unit"):
        rehearse(mixed, **summary)
    bare = rehearse(mixed, **summary, where=[{"column": "weight (unit)", "op": "is missing"}])
    alike = WARD.with_columns(
        weight=pl.Series([f"{kg:.0f}" + " kg" * (i % 2) for i, kg in enumerate(KG)])
    )
    for found in (bare, rehearse(alike, **summary)):
        assert found.result["cells"][0]["mean"] == pytest.approx(KG.mean(), abs=2)


def test_units_in_a_column_of_their_own_are_heeded_too():
    table = pl.DataFrame(
        {
            "weight": np.where(IN_POUNDS, KG / 0.45359237, KG).round(),
            "weight_unit": np.where(IN_POUNDS, "lb", "kg"),
            "fee": SCORE,
            "currency": np.where(CUT_OFF, "USD", "EUR"),
        }
    )
    found = rehearse(table, analysis="summary", of="weight")
    assert found.result["cells"][0]["mean"] == pytest.approx(KG.mean(), abs=1)
    with pytest.raises(InputError, match="filter on 'currency'"):
        rehearse(table, analysis="summary", of="fee")
    assert len(rehearse(table, analysis="summary", of="fee", by="currency").result["cells"]) == 2


def test_degrees_are_converted_without_their_sign_too():
    cells = [f"{kg * 1.8 + 32:.1f} F" if i % 3 else f"{kg:.1f} C" for i, kg in enumerate(KG)]
    found = rehearse(WARD.with_columns(heat=pl.Series(cells)), analysis="summary", of="heat")
    assert found.result["cells"][0]["mean"] == pytest.approx(KG.mean(), abs=1)


@pytest.mark.parametrize(("word", "is_said"), [("none", True), ("ND", True), ("NA", False)])
def test_a_result_says_that_a_word_which_may_mean_zero_counts_as_missing(word, is_said):
    table = WARD.with_columns(visits=pl.Series(np.where(CUT_OFF, word, SCORE.astype(str))))
    assert ("notes" in rehearse(table, where=where("visits", "<", 300)).result) == is_said


def test_a_few_limits_count_at_a_site_and_are_never_mentioned(tmp_path):
    ages = [*map(str, AGE[AGE < 90][:400]), *["90+"] * 9]
    small = small_site(tmp_path / "site")
    table = WARD.head(409).select("crp", "sbp", age=pl.Series(ages))
    small.steward.add("staff", table, context="internal")
    site = open_site(small.path)
    real = site.tables.real(site.tables.version("staff"))[0]
    assert np.sum(real.qualifiers["age"].held >= 0) == 9
    ada = site.access.researcher(small.tokens["ada"])
    request = {"table": "staff", "analysis": "summary", "of": "crp"}
    name = site.submissions.submit(ada, request | {"where": where("age", ">=", 80)})
    certified = site.review.approve(name)
    assert all(note.startswith("In crp") for note in json.loads(certified.result)["notes"])
    (path := tmp_path / "certificate.json").write_bytes(certified.certificate)
    assert small.steward.rerun(path).exact
    site.submissions.submit(ada, request | {"where": where("age", ">=", 95)})
    with pytest.raises(InputError, match="does not tell"):
        site.submissions.submit(ada, request | {"where": where("crp", ">", 0.3)})
