import polars as pl
import pytest
from browser import HARD_TO_READ, chromium, visit
from students import EXAMPLE, reports, survey_of

import sosie

HOSTILE = "<script>alert(1)</script>"


def test_the_page_is_inert_fits_a_phone_and_says_what_is_assumed(tmp_path):
    table = reports(300).with_columns(year=pl.format(HOSTILE + "{}", pl.col("year") // 2))
    result = sosie.read_survey(EXAMPLE).estimate(table, by="year", assume="drinks=-2", seed=0)
    path = tmp_path / "survey.html"
    path.write_text(result.to_html(), encoding="utf-8")
    with chromium() as browser, visit(browser, path, width=375) as seen:
        text = seen.page.inner_text("body")
        assert seen.page.evaluate("document.documentElement.scrollWidth") <= 375
        assert seen.page.locator("svg[aria-label^='Reported and reconstructed']").count() == 2
        assert seen.page.evaluate(HARD_TO_READ) == []
        assert (seen.requests, seen.errors) == ([], [])
    assert all(words in text for words in (HOSTILE, "2 less than the truth", "is rough"))


def test_a_lone_extreme_report_is_joined_to_others():
    survey = survey_of(q={"kind": "count", "low": 0, "high": 20, "design": "uniform", "width": 5})
    result = survey.estimate(pl.DataFrame({"q": [3] * 50 + [8] * 49 + [25]}), seed=0)
    ranges = result.to_dict()["questions"]["q"]["reported_ranges"]
    assert [(r["low"], r["high"], r["share"]) for r in ranges] == [(-5, 3, 0.5), (4, 25, 0.5)]


def test_a_plan_opens_with_the_people_for_the_whole_survey():
    survey = sosie.read_survey(EXAMPLE)
    needed = survey.plan().to_dict()["needed"]
    for people, is_enough in ((needed, True), (needed - 1, False)):
        plan = survey.plan(people=people)
        margins = plan.findings.questions.values()
        assert all(found.margin <= found.wanted for found in margins) is is_enough
        assert ("people are enough" in plan.to_html()) is is_enough
        assert f"Ask {needed:,} people" in plan.summary()


@pytest.mark.parametrize(
    ("terms", "references"),
    [
        ("x + area", {"area[south]": "area[north]"}),
        ("x * area", {"area[south]": "area[north]", "x:area[south]": "area[north]"}),
        ("x:area", {}),
    ],
)
def test_a_regression_names_its_reference_labels(terms, references):
    rows = [
        (area, x, "yes" if i < yeses + x else "no")
        for area, yeses in (("north", 30), ("south", 60))
        for x in range(3)
        for i in range(100)
    ]
    table = pl.DataFrame(rows, schema=["area", "x", "q"], orient="row")
    result = survey_of(q={"kind": "yes_no"}).regress(table, f"q ~ {terms}")
    assert result.to_dict()["references"] == references
    for text in (result.summary(), result.to_html()):
        assert ("compared with area[north]" in text) is bool(references)


def test_a_correlation_that_could_be_anything_has_no_figure():
    survey = survey_of(a={"kind": "yes_no", "epsilon": 0.5}, b={"kind": "yes_no", "epsilon": 0.5})
    result = survey.estimate(pl.DataFrame({name: ["yes", "no"] * 6 for name in "ab"}))
    assert result.findings.correlations[0].estimate.value == 1
    assert all("cannot tell" in text for text in (result.summary(), result.to_html()))
