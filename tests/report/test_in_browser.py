import pytest
from browser import HARD_TO_READ, chromium, visit

from sosie.report.pages import framed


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
