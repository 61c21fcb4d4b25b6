from browser import chromium, visit
from made_up import people

import sosie

HOSTILE = "<script>alert(1)</script>"


def test_the_page_is_inert_fits_a_phone_and_shows_no_value(tmp_path):
    table = people(400).rename({"job": HOSTILE})
    result = sosie.risk(table, known=["age", "sex", HOSTILE], population=2000, seed=0)
    path = tmp_path / "risk.html"
    path.write_text(result.to_html(), encoding="utf-8")
    with chromium() as browser, visit(browser, path, width=375) as seen:
        text = seen.page.inner_text("body")
        assert seen.page.evaluate("document.documentElement.scrollWidth") <= 375
        assert (seen.requests, seen.errors) == ([], [])
    assert all(words in text for words in (HOSTILE, "False positives", "five-year bands"))
    assert not any(word in text.lower() for word in ("safe", "nurse", "farmer"))
