"""The site in a browser. Back, reload, double clicks and an ended login lose nothing and repeat
nothing, and each message's advice can be followed on its page."""

import re
from urllib.parse import urlencode

import numpy as np
import pytest
from browser import chromium
from servers import serving
from sites import small_site

import sosie
from sosie.site.service import open_site
from sosie.table import Column, Kind, Table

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
    page.reload()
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


def add_trial(small, name, *first):
    """600 patients, one of whom has no CRP. The real table is its own stand-in."""
    rng, rows = np.random.default_rng(0), np.arange(600)
    regions = "Northumberland and Tyneside", "Gloucestershire", "Pembrokeshire"
    columns = {Column(each, Kind.WHOLE): rows // 12 % 2 for each in first} | {
        Column("region", Kind.LABEL, labels=regions): rows % 3,
        Column("sex", Kind.LABEL, labels=("female", "male")): rows // 3 % 2,
        Column("employment", Kind.LABEL, labels=("self-employed", "unemployed")): rows // 6 % 2,
        Column("age", Kind.WHOLE): rng.integers(18, 90, 600),
        Column("crp_mg/L", Kind.NUMBER): np.r_[np.nan, rng.gamma(4, 1, 599)],
        Column("died", Kind.WHOLE): rng.integers(2, size=600),
        Column("pregnant", Kind.WHOLE): (rows // 3 % 2 == 0) & (rows < 200),
    }
    table = Table(tuple(columns), np.array([*columns.values()], float))
    keys = (rows + sum(name.encode()) * 1000).astype(np.uint64)
    open_site(small.path).tables.add(name, table, keys, table, b"region\n", {})


@pytest.fixture(scope="module")
def trial(running):
    """The pages of researcher-1 and of the steward, and the former's connection."""
    small, url, browser = running
    add_trial(small, "trial")
    add_trial(small, "growing")
    token, pages = small.admit("researcher-1", "trial,growing"), []
    for path, secret in (("", token), ("steward", small.secret)):
        pages.append(browser.new_page(base_url=url))
        pages[-1].goto(f"/{path}")
        sign_in(pages[-1], secret)
    return *pages, sosie.connect(url, token)


def form(page, table="trial", **fields):
    page.goto(f"/tables/{table}?{urlencode(fields, doseq=True)}")


def rehearse(page):
    with page.expect_navigation():
        page.get_by_role("button", name="Rehearse").click()
    return page.inner_text("main")


def test_the_advice_of_a_refused_form_can_be_followed(trial):
    page = trial[0]
    form(page, analysis="linear", outcome="died")
    for typed, says in (
        ("age^2", "For a curve, use log(x)"),
        ("log(crp_mg)", "Did you mean 'crp_mg/L'?"),
        ("log(crp_mg/L), sex:died", "Take it out of the predictors"),
        ("log(crp_mg/L)", "log(crp_mg/L)\t"),
    ):
        page.get_by_label("Further terms").fill(typed)
        assert says in (text := rehearse(page)) and "~" not in text
    form(page, by0="age")
    for typed, says in (
        ("18-39, 40-64, 65+", "such as 40, 65."),
        ("2.500", "could mean 2.5 or 2500"),
        ("40, 65", "40 to under 65"),
    ):
        page.get_by_label("Group 1: bands").fill(typed)
        assert says in rehearse(page)


def test_a_reload_keeps_what_was_never_sent_and_a_rejected_request_can_be_changed(trial):
    page, steward, _ = trial
    form(page, analysis="logistic")
    page.get_by_label("Outcome").select_option("died")
    page.get_by_role("checkbox", name="age").check()
    page.get_by_label("Further terms").fill("log(age)")
    page.reload()
    page.get_by_role("button", name="Submit").click()
    page.get_by_text("A logistic model of died on age, log(age), in trial.").wait_for()
    steward.goto(f"/steward/requests/{page.url.rpartition('/')[2]}")
    steward.get_by_label("Reason to reject").fill("Not approved with two terms of age")
    steward.reload()
    steward.get_by_role("button", name="Reject").click()
    steward.get_by_text("is rejected").wait_for()
    page.reload()
    page.get_by_role("link", name="Change this request").click()
    page.get_by_label("Further terms").fill("sex")
    page.get_by_role("button", name="Submit").click()
    page.get_by_text("A logistic model of died on age, sex, in trial.").wait_for()
    page.get_by_role("button", name="Withdraw").click()
    page.get_by_text("You withdrew").wait_for()


def test_the_history_is_filtered_exactly_and_lists_stand_ins(running, trial):
    (small, url, _), page, names = running, trial[1], {}
    for who in ("nurse-1", "nurse-10"):
        remote = sosie.connect(url, small.admit(who))
        remote.standin("staff")
        names[who] = remote.submit({"table": "staff", "analysis": "table", "by": ["smoker"]})
        small.steward.reject(names[who], "Never approved")
    page.goto(f"/steward/requests/{names['nurse-1']}")
    page.get_by_role("link", name="All requests of nurse-1").click()
    page.get_by_text("nurse-1: the stand-in of staff, version 1, once").wait_for()
    assert (
        "1 found" in page.inner_text("main") and not page.locator("li", has_text="nurse-10").count()
    )
    for status, found in (("approved", 0), ("rejected", 1)):
        page.get_by_label("Status").select_option(status)
        page.get_by_role("button", name="Search").click()
        page.get_by_text(f"{found} found").wait_for()
    assert len(small.steward.history("nurse-1")) == 1 and not small.steward.history(
        "approved never"
    )


def test_a_missing_value_is_no_flag_a_flag_names_its_group_and_no_figure_is_out_of_sight(trial):
    _, page, remote = trial
    by = {"table": "trial", "by": ["region", "sex", "employment"]}
    model = {"table": "trial", "analysis": "logistic", "outcome": "died"}
    requests = (
        by | {"analysis": "table"},
        by | {"analysis": "summary", "of": "crp_mg/L"},
        model | {"predictors": ["crp_mg/L", "region"]},
        model | {"outcome": "pregnant", "predictors": ["sex"]},
    )
    names, texts = [*map(remote.submit, requests)], []
    for name in names:
        page.goto(f"/steward/requests/{name}")
        texts.append(page.inner_text("main"))
        for width in (340, 700, 1100):
            page.set_viewport_size({"width": width, "height": 700})
            for result in page.get_by_role("region", name="Result").all():
                assert result.evaluate("r => r.scrollWidth <= r.clientWidth")
    assert "NO FLAG" in texts[1] and "NO FLAG" in texts[2]
    assert "In the category where sex is male, too few" in texts[3]
    for name in names:
        remote.withdraw(name)


def test_after_an_ended_login_a_download_leads_to_its_page(running):
    small, url, browser = running
    page = browser.new_page()
    page.goto(f"{url}tables/staff/standin.csv")
    assert "choose the file again" in page.get_by_role("alert").inner_text()
    sign_in(page, small.tokens["bob"])
    with page.expect_download():
        page.get_by_role("link", name="stand-in (CSV)").click()


def test_a_reference_level_stays_with_its_column_in_a_new_version(running, trial):
    page = trial[0]
    form(page, "growing", analysis="linear", outcome="age", predictors=["sex", "region"])
    page.get_by_text("Reference levels").click()
    page.get_by_label("Reference level of sex").select_option("male")
    assert "male for sex" in rehearse(page)
    add_trial(running[0], "growing", "smoker")
    page.reload()
    assert "with 'male' as the reference for sex" in page.inner_text("main")


def test_a_rehearsal_explains_its_figures(trial):
    page = trial[0]
    for keys, ratio in (
        ({"analysis": "logistic", "outcome": "died"}, "odds"),
        ({"analysis": "survival", "outcome": "age", "event": "died"}, "hazard"),
    ):
        form(page, **keys, predictors="sex", show="rehearsal")
        text = page.inner_text("main")
        value, given = re.search(r"sex\[male\]\t(\S+)\t.*\t(\S+) \(.* to ", text).groups()
        assert float(given) == pytest.approx(np.exp(float(value.replace("−", "-"))), abs=0.01)
        assert f"{ratio} ratio (95%)" in text and "Under “noise” is" in text
    form(
        page,
        analysis="summary",
        of="crp_mg/L",
        by0="age",
        cuts0="19, 40, 44, 60, 64",
        show="rehearsal",
    )
    text = page.inner_text("main")
    assert "A dash stands for" in text and "A suppressed cell has no figures" in text
    assert "Release" not in text
