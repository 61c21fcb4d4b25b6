import polars as pl
from browser import chromium, visit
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
        assert (seen.requests, seen.errors) == ([], [])
    assert all(words in text for words in (HOSTILE, "2 less than the truth", "is rough"))


def test_a_lone_extreme_report_is_joined_to_others():
    survey = survey_of(q={"kind": "count", "low": 0, "high": 20, "design": "uniform", "width": 5})
    result = survey.estimate(pl.DataFrame({"q": [3] * 50 + [8] * 49 + [25]}), seed=0)
    ranges = result.to_dict()["questions"]["q"]["reported_ranges"]
    assert [(r["low"], r["high"], r["share"]) for r in ranges] == [(-5, 3, 0.5), (4, 25, 0.5)]
