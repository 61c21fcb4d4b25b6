"""Back, reload, double clicks and an ended login lose nothing and repeat nothing."""

import pytest
from browser import chromium
from servers import serving
from sites import small_site

import sosie

SUMMARY = {"table": "staff", "analysis": "summary", "of": "income", "by": ["sex"]}


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    small = small_site(tmp_path_factory.mktemp("browsed") / "site")
    with serving("site", "serve", small.path) as server, chromium() as browser:
        yield small, server.url, browser


def sign_in(page, secret):
    page.locator("#token").fill(secret)
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Sign out").wait_for()


def double_click(page, name):
    """The first click is sent in full before the second, as on a slow line."""
    button = page.get_by_role("button", name=name)
    sent = button.evaluate(
        "b => [b.form.action, new URLSearchParams(new FormData(b.form, b)) + '']"
    )
    cookie = "; ".join(f"{each['name']}={each['value']}" for each in page.context.cookies())
    headers = {"cookie": cookie}
    assert page.request.post(sent[0], data=sent[1], headers=headers, max_redirects=0).status == 303
    button.dblclick()


def test_the_researchers_form_survives(running):
    small, url, browser = running
    page = browser.new_page()
    page.goto(f"{url}tables/staff")
    sign_in(page, small.tokens["ada"])
    bands = page.get_by_label("Group 1: bands")

    def is_filled(text="40, 60"):
        return (page.get_by_label("Group 1: column").input_value(), bands.input_value()) == (
            "age",
            text,
        )

    page.get_by_label("Group 1: column").select_option("age")
    bands.fill("40, 60")
    page.get_by_role("button", name="Linear model").click()
    page.get_by_text("Further terms").wait_for()
    page.get_by_role("button", name="Table of counts").click()
    assert is_filled()
    double_click(page, "Rehearse")
    page.get_by_role("region", name="Result").wait_for()
    page.reload()
    assert is_filled()

    page.context.clear_cookies()
    bands.fill("45")
    page.get_by_role("button", name="Submit").click()
    page.get_by_text("nothing was sent").wait_for()
    sign_in(page, small.tokens["ada"])
    assert is_filled("45") and not small.steward.history("ada")

    bands.fill("50")
    double_click(page, "Submit")
    page.get_by_text("has not decided yet").wait_for()
    page.reload()
    page.go_back()
    assert is_filled("50")
    page.get_by_role("button", name="Submit").click()
    double_click(page, "Withdraw")
    page.get_by_text("You withdrew").wait_for()
    assert [record.submission.status for record in small.steward.history("ada")] == ["withdrawn"]


def test_the_steward_decides_once_and_sees_every_figure_on_a_phone(running):
    small, url, browser = running
    name = sosie.connect(url, small.tokens["bob"]).submit(SUMMARY)
    page = browser.new_page(viewport={"width": 360, "height": 700})
    page.goto(f"{url}steward/requests/{name}")
    sign_in(page, small.secret)
    assert page.get_by_role("region", name="Result").evaluate("r => r.scrollWidth <= r.clientWidth")
    page.context.clear_cookies()
    page.get_by_label("Reason to approve").fill("For the board")
    page.get_by_role("button", name="Approve").click()
    sign_in(page, small.secret)
    double_click(page, "Approve")
    page.get_by_text(f"Request {name} of bob is approved").wait_for()
    page.reload()
    page.go_back()
    assert "approved" in page.get_by_role("status").inner_text()
    assert [entry["action"] for entry in small.steward.check()].count("approve") == 1
    page.get_by_role("link", name="History").click()
    page.get_by_role("searchbox").fill("board")
    page.keyboard.press("Enter")
    page.get_by_text("1 found").wait_for()
    assert "A summary of income" in page.inner_text("main")
