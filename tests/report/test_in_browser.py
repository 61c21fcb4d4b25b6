import re

import numpy as np
import polars as pl
import pytest
from browser import HARD_TO_READ, chromium, visit
from hospital import dates, visits
from made_up import people

import sosie
from sosie.report.result import framed


@pytest.fixture(scope="module")
def browser():
    with chromium() as opened:
        yield opened


@pytest.fixture
def show(browser, tmp_path):
    def opened(page, **options):
        path = tmp_path / "report.html"
        path.write_text(page, encoding="utf-8")
        return visit(browser, path, **options)

    return opened


@pytest.mark.parametrize("report", ["audit_report", "tuning_report", "codebook_report"])
def test_a_report_is_silent_and_fits_a_phone(show, request, report):
    with show(request.getfixturevalue(report)(), width=360) as seen:
        assert (seen.requests, seen.errors) == ([], [])
        assert seen.page.evaluate("document.documentElement.scrollWidth") <= 360
        assert seen.page.evaluate(HARD_TO_READ) == []
        assert "What to do next" in seen.page.locator("section").first.inner_text()
        for badge in seen.page.locator("#attacks .badge").all():
            assert badge.evaluate("badge => badge.getBoundingClientRect().right") <= 360


def test_the_faults_of_histories_are_put_in_the_users_own_columns(show):
    def without(column, run):
        return pl.when(pl.col("patient_id") // run % 3 > 0).then(column)

    real = visits(300).with_columns(without("weight", 7), without("marker", 7))
    made = visits(300, 1, 90_000).with_columns(without("weight", 7), without("marker", 21))
    audit = sosie.audit(real, made.filter(pl.col("day") < 400), seed=0)
    with show(audit.to_html()) as seen:
        text = seen.page.inner_text("#usefulness")
    assert "whether a person has any 'weight'" in text and "A person's number of rows" in text
    assert not re.search(r"\((mean|first|last|share)\)|rows in", text)
    assert {*audit.usefulness.columns} <= {*real.columns, "rows in table"}


def test_the_median_of_a_later_date_is_later(show):
    admitted = np.random.default_rng(0).integers(16_000, 22_000, 300)
    real = people(300).select("sex", admitted=dates(admitted), discharged=dates(admitted + 2))
    with show(sosie.audit(real, real, seed=0).to_html()) as seen:
        first, second = re.findall(r"with median (\S+)", seen.page.inner_text("#columns"))
        assert "sent along" not in seen.page.inner_text("footer")
        assert seen.page.locator("#standard-errors").count() == 0
    assert np.datetime64(second) - np.datetime64(first) == 2


def test_markup_is_shown_as_text(show, audit_report, markup):
    with show(audit_report()) as seen:
        assert seen.page.locator("img, script").count() == 0
        places = "figcaption", ".bars span", "#left-out th", "#kept th", "#verdict li"
        for place in (*places, "h1", ".faults small", "#columns dt", ".values li"):
            assert any(markup in text for text in seen.page.locator(place).all_inner_texts())


def test_raw_markup_would_be_noticed(show, markup):
    with show(markup) as seen:
        assert seen.requests
        assert seen.errors


def test_a_framed_report_is_whole(show, audit_report):
    with show('<meta charset="utf-8">' + framed(audit_report())) as seen:
        assert "loads nothing" in seen.page.frame_locator("iframe").locator("footer").inner_text()
        assert (seen.requests, seen.errors) == ([], [])
