"""The page in Chromium, against the real server."""

import base64
import hashlib
import json
from contextlib import contextmanager
from itertools import combinations

import numpy as np
import pytest
from browser import chromium
from scipy.stats import chisquare
from servers import serving

from sosie import export_survey
from sosie.collector.app import build_page
from sosie.collector.store import open_store
from sosie.survey.definition import build_survey
from sosie.survey.designs import Subset
from sosie.survey.estimates import estimate_survey
from sosie.survey.tables import options_for, read_reports
from sosie.table import ReadOptions
from sosie.table.files.read import read_input

ONE, OPPOSITE = (1, 1, 1, 0, "2", "41,234"), (0, 0, 0, 3, "9", "187000")
SEEDED = """seed => {
  let state = BigInt(seed);
  crypto.getRandomValues = (words) => {
    state = BigInt.asUintN(64, state + 0x9e3779b97f4a7c15n);
    let z = BigInt.asUintN(64, (state ^ (state >> 30n)) * 0xbf58476d1ce4e5b9n);
    z = BigInt.asUintN(64, (z ^ (z >> 27n)) * 0x94d049bb133111ebn);
    words[0] = z ^ (z >> 31n);
    return words;
  };
}"""
STATE = """async () => ({
  local: {...localStorage}, session: {...sessionStorage}, cookie: document.cookie,
  databases: await indexedDB.databases(), caches: await caches.keys(), name: window.name,
  url: location.href, history: history.state,
})"""
LEAVING = "beforeunload"
LEFT = "[...document.querySelectorAll('input')].filter(f => f.type == 'text' ? f.value : f.checked)"


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@contextmanager
def respondent(browser, server, before="", **options):
    with browser.new_context(viewport={"width": 360, "height": 740}, **options) as context:
        traffic, errors = [], []
        context.add_init_script(before)
        context.on("request", lambda request: traffic.append(request))
        page = context.new_page()
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("dialog", lambda d: (d.type == LEAVING or errors.append(d.message), d.accept()))
        page.on("websocket", lambda socket: errors.append(socket.url))
        page.goto(server.url)
        yield page, traffic
        assert not errors


def fill(page, truths):
    for i, truth in enumerate(truths):
        if isinstance(truth, str):
            page.fill(f"#q{i} input", truth)
        elif truth is not None:
            page.locator(f"#q{i} input[value='{truth}']").press("Space")


def send(page):
    page.press("#send", "Enter")
    page.wait_for_selector("#thanks")


def test_people_answer_and_the_export_is_estimated(browser, survey, survey_file, tmp_path):
    store, reports = tmp_path / "answers.sqlite", tmp_path / "reports.csv"
    with (
        serving("survey", "serve", survey_file, "--store", store) as server,
        respondent(browser, server) as (page, traffic),
    ):
        for person in range(12):
            page.evaluate(SEEDED, person)
            fill(page, (1, 1, 0, 2, "3", "100000") if person else (1, None, None, None, "", ""))
            page.press("#draw", "Enter")
            if not person:
                page.press("#skip", "Enter")
            shown = page.locator("#review ul").all_inner_texts()
            send(page)
            page.evaluate("localStorage.clear()")
            page.reload()
        last = [r for r in traffic if r.method == "POST"][-1].post_data_json["reports"]
    assert shown[3].split("\n") == [survey.question("job").answers[i] for i in last["job"]]
    assert shown[2] == f"{('No', 'Yes')[last['drugs'] % 2]} (rule {last['drugs'] // 2 + 1})"
    assert shown[5].replace(",", "") == survey.question("income").report_labels()[last["income"]]
    export_survey(survey_file, reports, store=store)
    answers = read_reports(survey, read_input(reports, options_for(survey, ReadOptions()))).answers
    found = estimate_survey(survey, answers, np.random.default_rng(0))
    assert (found.people, found.questions["job"].answers) == (12, 11)
    assert found.questions["stole"].shares["yes"].value == 1
    assert found.questions["income"].mean.low < 100_000 < found.questions["income"].mean.high


def trace(browser, server, truths, leak):
    """All that is sent or stored at each step, by someone whose draws fall on fixed reports."""
    with respondent(browser, server, leak) as (page, traffic):
        page.evaluate(SEEDED, 0)
        page.evaluate("() => { draw = (q) => (q.type === 'subset' ? [1, 4] : 1); }")
        states = []
        for step in (lambda: fill(page, truths), lambda: page.click("#draw"), lambda: send(page)):
            step()
            states.append((page.evaluate(STATE), page.context.cookies()))
        assert page.evaluate(LEFT) == []
        return states, [(r.method, r.url, r.all_headers(), r.post_data) for r in traffic]


def test_traffic_and_storage_depend_on_the_reports_alone(browser, server):
    states, traffic = trace(browser, server, ONE, "")
    assert (states, traffic) == trace(browser, server, OPPOSITE, "")
    assert [url for _, url, _, _ in traffic] == [server.url, server.url + "reports"]
    assert list(states[-1][0]["local"].values()) == ['{"sent":true}']


@pytest.mark.parametrize(
    "leak", ["sessionStorage.draft = e.target.value", "fetch('survey.js?' + e.target.value)"]
)
def test_a_planted_leak_is_caught(browser, server, leak):
    planted = f"addEventListener('input', (e) => {{ {leak} }})"
    assert trace(browser, server, ONE, planted) != trace(browser, server, OPPOSITE, planted)


def test_the_script_draws_by_each_table(browser, server, survey):
    runs, p_values = 4000, []
    with respondent(browser, server) as (page, _):
        page.evaluate(SEEDED, 1)
        for i, question in enumerate(survey.questions):
            design, last = question.design, len(question.answers) - 1
            for truth in sorted({0, last // 2, last}):
                if isinstance(design, Subset):
                    sets = list(combinations(range(design.labels), design.size))
                    weights = [design.inside if truth in s else design.outside for s in sets]
                    names = [",".join(map(str, s)) for s in sets]
                else:
                    weights = design.table()[truth]
                    names = map(str, range(len(weights)))
                table = {n: w / sum(weights) for n, w in zip(names, weights, strict=True) if w}
                counts = page.evaluate(
                    """([i, truth, runs]) => {
                      const counts = {};
                      while (runs--) {
                        const report = draw(questions[i], truth);
                        counts[report] = (counts[report] ?? 0) + 1;
                      }
                      return counts;
                    }""",
                    [i, truth, runs],
                )
                assert counts.keys() == table.keys()
                if len(table) > 1:
                    expected = [runs * table[name] for name in counts]
                    p_values.append(chisquare(list(counts.values()), expected).pvalue)
        rejected = """() => {
          const words = [2n ** 64n - 1n, 5n];
          crypto.getRandomValues = () => [words.shift()];
          return pick(3);
        }"""
        assert page.evaluate(rejected) == 2
    assert min(p_values) > 0.01 / len(p_values)


def test_reload_retry_and_second_tab_draw_and_count_once(browser, server, survey_file, store):
    with respondent(browser, server) as (page, traffic):
        other = page.context.new_page()
        other.goto(server.url)
        fill(other, OPPOSITE)
        fill(page, ONE)
        page.click("#draw")
        drawn, shown = page.evaluate("kept()"), page.inner_text("#review dl")
        other.wait_for_selector("#review")
        other.evaluate("scramble()")
        page.reload()
        assert page.evaluate("kept()") == drawn
        assert page.inner_text("#review dl") == other.inner_text("#review dl") == shown
        assert other.evaluate(LEFT) == []

        page.route("**/reports", lambda route: (route.fetch(), route.abort()))
        page.click("#send")
        page.wait_for_selector("#status >> text=Sending failed")
        people = len(export_survey(survey_file, store=store))
        send(other)
        page.wait_for_selector("#thanks")
        assert len(export_survey(survey_file, store=store)) == people
        assert len({r.post_data for r in traffic if r.method == "POST"}) == 1


def test_coming_back_restores_no_true_answer(browser, server):
    with respondent(browser, server) as (page, _):
        fill(page, ONE)
        page.goto(server.url + "survey.js")
        page.go_back()
        page.wait_for_selector("#ask")
        assert page.evaluate(LEFT) == []
        assert page.locator("input:not([autocomplete=off]), form").count() == 0


def test_nothing_is_asked_without_storage_or_scripts(browser, server):
    full = "Storage.prototype.setItem = () => { throw new Error('full'); }"
    with respondent(browser, server, full) as (page, _):
        page.wait_for_selector("#status >> text=Allow site data")
        assert page.is_hidden("#ask")
    with respondent(browser, server, java_script_enabled=False) as (page, _):
        assert page.is_hidden("#ask")
        assert "needs JavaScript" in page.inner_text("main")


def test_only_the_script_whose_hash_is_shown_can_run(browser, server):
    digest = hashlib.sha256(server.request("GET", "/survey.js")[2]).digest()
    expected = "sha256-" + base64.b64encode(digest).decode()
    assert f"script-src '{expected}';" in server.request("GET", "/")[1]["content-security-policy"]
    with respondent(browser, server) as (page, _):
        assert page.inner_text("#hash") == expected
        assert page.inner_text("h1") == "Habits <script>alert(1)</script> & work"
        added = """() => {
          document.body.appendChild(document.createElement('script')).text = 'window.ran = 1';
          return window.ran;
        }"""
        assert page.evaluate(added) is None


def test_languages_labels_and_typed_numbers(browser, server):
    with respondent(browser, server, locale="fr-CA") as (page, _):
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        assert "révèle à coup sûr" in page.inner_text("#q1")
        page.get_by_role("button", name="Brouiller mes réponses").click()
        assert "au moins une" in page.get_by_role("alert").inner_text()
        page.get_by_role("group", name="cheated").get_by_role("radio", name="Oui").check()
        for visits, income in (("2,5", ""), ("10", ""), ("two", ""), ("", "50.000")):
            fill(page, (None, None, None, None, visits, income))
            page.click("#draw")
            assert page.locator("[aria-invalid=true]:focus").count() == 1
            assert page.evaluate("kept()") is None
        page.get_by_role("textbox", name="earn").fill("46 000,50")
        page.click("#language")
        assert "shows for certain" in page.inner_text("#q1")
        assert page.evaluate("questions.map(truthOf)") == [1, None, None, None, None, 5]


def test_the_survey_s_language_comes_before_the_browser_s(browser, tmp_path):
    question = {"name": "__proto__", "text": "Et {vous} ?", "kind": "yes_no"}
    survey = build_survey({"title": "Enquête", "language": "fr", "question": [question]})
    with open_store(tmp_path / "answers.sqlite", survey) as store:
        (tmp_path / "page.html").write_text(build_page(survey, store.collection).html, "utf-8")
    with browser.new_context(locale="en-GB", offline=True) as context:
        page = context.new_page()
        page.goto((tmp_path / "page.html").as_uri())
        fill(page, [1])
        page.get_by_role("button", name="Brouiller").click()
        kept = json.loads(page.evaluate("localStorage.getItem(KEY)"))
        assert list(kept["reports"]) == ["__proto__"]


@contextmanager
def asked(browser, *questions, reply=lambda route: route.fulfill(status=204)):
    """The page of these questions, with `reply` in the server's place."""
    listed = [{"name": f"q{i}", "text": f"Question {i}?"} | q for i, q in enumerate(questions)]
    built = build_page(build_survey({"title": "Test", "question": listed}), "0" * 32)
    with browser.new_context(viewport={"width": 360, "height": 740}, offline=True) as context:
        context.route("**/", lambda r: r.fulfill(body=built.html, content_type="text/html"))
        context.route("**/reports", reply)
        page = context.new_page()
        page.goto("http://localhost/")
        yield page


YES_NO = {"kind": "yes_no"}
INCOME = {"kind": "number", "low": -1_000_000, "high": 1_000_000, "step": 500}
FINE = {"kind": "number", "low": 0, "high": 5, "step": 0.001}
READ = """([language, i, texts]) => texts.map((text) => {
  root.lang = language;
  byId(`q${i}`).querySelector("input").value = text;
  const steps = truthOf(questions[i], i);
  const fault = byId(`q${i}`).querySelector("[data-fault]:not([hidden])")?.dataset.fault;
  return fault ?? Number((questions[i].low + steps * questions[i].step).toFixed(3));
})"""


def test_a_number_is_read_as_it_was_meant_or_refused(browser):
    whole = ["25000", " +25000 ", "25 000", "25\u202f000", "25'000", "25’000", "25000.", "25000,00"]
    mixed = ["25,000.00", "25.000,00", "25 000,5", "25 000.125"]
    unread = ["2 5", "25 00", "25k", "2e4", "0x10", "2²", "1,2,3", "25.000.0", "1-2", "-", "."]
    income = dict.fromkeys(whole + mixed, 25_000) | dict.fromkeys(unread, "invalid")
    income |= dict.fromkeys(["1,000,000", "1.000.000", "10,00,000"], 1_000_000)
    income |= {"−25 000": -25_000, "0.250": 0, "1000001": "invalid", "25,0000": "comma"}
    income |= dict.fromkeys(["25.000", "-25.000", "025.000", "1000.000"], "point")
    fine = {"1.250": 1.25, "1,250": 1.25, ",5": 0.5, "0,001": 0.001, "25.000": "invalid"}
    with asked(browser, INCOME, FINE) as page:
        for language, with_comma in (("en", 25_000), ("fr", "comma")):
            for i, expected in enumerate((income | {"25,000": with_comma}, fine)):
                found = page.evaluate(READ, [language, i, list(expected)])
                assert dict(zip(expected, found, strict=True)) == expected
        fill(page, ("25,000", ""))
        page.press("#draw", "Enter")
        assert "La virgule" in page.inner_text("#q0-error")
        assert page.evaluate("kept()") is None
        fill(page, ["25000"])
        assert page.locator("[aria-invalid=true], [data-fault]:visible").count() == 0


def test_lost_answers_are_named_before_the_one_draw(browser):
    with asked(browser, YES_NO, INCOME, YES_NO, YES_NO) as page:
        dialogs = []
        page.on("dialog", lambda dialog: (dialogs.append(dialog.type), dialog.accept()))
        assert page.is_hidden("#emptied")
        assert page.get_attribute("footer a", "target") == "_blank"
        fill(page, (1, "500", 1))
        page.click("#language")
        page.evaluate("scrollTo(0, 600)")
        page.reload()
        assert dialogs == [LEAVING]
        assert "Reprenez" in page.inner_text("#emptied")
        assert page.evaluate("scrollY") == 0
        fill(page, (None, None, 1))
        page.locator("#q3 input[value='']").press("Space")
        page.press("#draw", "Enter")
        assert page.locator("#blanks li:visible").all_inner_texts() == [
            "Question 0?",
            "Question 1?",
        ]
        assert page.evaluate("kept()") is None
        fill(page, [0])
        assert page.locator("#blanks li:visible").all_inner_texts() == ["Question 1?"]
        page.press("#skip", "Enter")
        assert list(page.evaluate("kept().reports")) == ["q0", "q2"]


def test_a_double_click_does_not_skip_the_review(browser):
    with asked(browser, YES_NO) as page:
        page.clock.install(time=0)
        page.clock.pause_at(3600)
        fill(page, [1])
        page.press("#draw", "Enter")
        box = page.locator("#send").bounding_box()
        page.mouse.click(box["x"] + 20, box["y"] + 20)
        page.dispatch_event("#send", "click", {"detail": 2})
        assert page.evaluate("[isSending, 'reports' in kept()]") == [False, True]
        page.clock.run_for(1000)
        page.mouse.click(box["x"] + 20, box["y"] + 20)
        page.wait_for_selector("#thanks")


@pytest.mark.parametrize("blank", [0, 2])
def test_a_double_tap_chooses_what_was_under_the_finger(browser, blank):
    def middle(selector):
        box = page.locator(selector).bounding_box()
        return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2

    with asked(browser, *[YES_NO] * 3) as page:
        page.clock.install(time=0)
        page.clock.pause_at(3600)
        fill(page, [None if i == blank else 0 for i in range(3)])
        page.press("#draw", "Enter")
        page.clock.run_for(1000)
        page.mouse.click(*middle("#answer"))
        # Wherever the second tap falls after the page has jumped, it chooses nothing.
        page.mouse.click(*middle(f"#q{blank}-0"))
        assert page.evaluate("blanks()") == [blank]
        page.clock.run_for(1000)
        yes = middle(f"#q{blank}-1")
        for _ in range(2):
            page.mouse.click(*yes)
            assert middle(f"#q{blank}-1") == yes
        assert page.evaluate("questions.map(truthOf)") == [int(i == blank) for i in range(3)]
        assert page.is_hidden(f"#q{blank}-blank")


def test_whoever_comes_next_is_not_told_that_they_have_answered(browser):
    with asked(browser, INCOME, {"kind": "number", "low": 3, "high": 12, "step": 0.5}) as page:
        assert "From -1,000,000 to 1,000,000." in page.inner_text("#q0-hint")
        assert "From 3 to 12." in page.inner_text("#q1-hint")
        assert "à 1\u202f000\u202f000." in page.text_content("#q0-hint")
        fill(page, ("1,000,000", "12"))
        page.press("#draw", "Enter")
        assert page.is_visible("#review") and page.is_hidden("#earlier")
        page.reload()
        assert "somebody else" in page.inner_text("#earlier:visible")
        send(page)
        page.reload()
        assert "private window" in page.inner_text("#answered:visible")
        assert page.is_hidden("#thanks")


def test_a_frozen_server_and_a_changed_survey_are_told(browser):
    waiting = []
    with asked(browser, *[YES_NO] * 9, reply=lambda route: waiting.append(route)) as page:
        page.clock.install()
        fill(page, [1])
        for button in ("#draw", "#skip", "#send"):
            page.press(button, "Enter")
        page.clock.run_for(20_000)
        page.wait_for_selector("#status >> text=Sending failed")
        assert page.evaluate("byId('status').getBoundingClientRect().bottom <= innerHeight")
        page.route("**/reports", lambda route: route.fulfill(status=409))
        page.press("#send", "Enter")
        page.wait_for_selector("#changed")
        assert page.evaluate("localStorage.length") == 0
        states = [{"page": "/", "reports": {}}, {"page": "/other/", "reports": {}}, {"sent": True}]
        old = {f"sosie-{str(i) * 32}": json.dumps(state) for i, state in enumerate(states, 1)}
        page.evaluate("old => { Object.assign(localStorage, old); }", old)
        page.reload()
        assert sorted(page.evaluate("Object.keys(localStorage)")) == list(old)[1:]
        assert "could not be sent" in page.inner_text("#changed:visible")
        page.press("#reload", "Enter")
        page.wait_for_selector("#ask")


def test_a_failure_is_not_shown_once_another_tab_has_sent(browser):
    with asked(browser, YES_NO) as page:
        fill(page, [1])
        page.press("#draw", "Enter")
        page.evaluate("() => { fetch = async () => keep({ sent: true }); return send(); }")
        assert page.is_visible("#thanks")
        assert page.inner_text("#status") == ""


def test_weak_protection_and_odd_reports_are_explained(browser):
    year = {"kind": "count", "low": 1940, "high": 2010}
    job = {"kind": "choice", "choices": list("abcdefgh"), "epsilon": 1}
    with asked(browser, year, job) as page:
        assert "Nobody who sees what is sent can be sure" in page.inner_text(".intro")
        assert page.locator(".warning:visible").count() == 0
        fill(page, ("1994", 0))
        page.press("#draw", "Enter")
        assert page.inner_text("#r0").isdigit()
        assert "always sends 2 choices" in page.inner_text("#review")
    with asked(browser, YES_NO | {"epsilon": 10}) as page:
        assert "only in part" in page.inner_text(".intro")
        assert "99.995% sure" in page.inner_text("#q0 .warning:visible")
