"""The web pages' guards, on a real server."""

import asyncio
import html
import re
import secrets
import subprocess
import sys
from datetime import date
from http.cookies import SimpleCookie
from urllib.parse import urlencode

import numpy as np
import pytest
from servers import serving

from sosie.errors import InputError
from sosie.site.analysis import parse_request
from sosie.site.app import build_app
from sosie.site.log import read_entries
from sosie.site.pages.browser import Fields
from sosie.site.pages.logins import LIFETIME_SECONDS, PER_TOKEN, Logins
from sosie.site.pages.rendering import kept_script
from sosie.site.pages.request_form import form_address, read_form
from sosie.site.service import create_site, open_site
from sosie.table import Column, Kind, Table

MARKUP = '"><script>alert(1)</script>'
REAL_ONLY = "held by real people only"
COUNT = {"analysis": "table", "by0": "ward", "do": "submit"}


class Browser:
    """Keeps cookies, and the CSRF token of the last page that had one."""

    def __init__(self, server):
        self.server, self.cookies, self.csrf = server, SimpleCookie(), ""

    def get(self, path):
        return self._send("GET", path, None, {})

    def post(self, path, headers=None, **fields):
        return self._send("POST", path, urlencode({"csrf": self.csrf} | fields), headers or {})

    def follow(self, path, **fields):
        """Send a form, and open the page that the reply names."""
        assert self.post(path, **fields)[0] == 303
        return self.get(self.headers["location"])

    def sign_in(self, token, prefix=""):
        self.get(prefix or "/")
        assert self.post(f"{prefix}/sign-in", token=token)[0] == 303
        self.get(prefix or "/")
        return self

    def submit(self, table="wards", **fields):
        assert self.post(f"/tables/{table}", **COUNT | fields)[0] == 303
        return self.headers["location"].rpartition("/")[2]

    def _send(self, method, path, body, headers):
        cookie = "; ".join(f"{name}={each.value}" for name, each in self.cookies.items())
        status, self.headers, content = self.server.request(
            method, path, body, headers | {"Cookie": cookie}
        )
        self.cookies.load(self.headers.get("set-cookie", ""))
        text = content.decode()
        if stamp := re.search(r'name="csrf" value="(\w+)"', text):
            self.csrf = stamp[1]
        return status, text


def wards(*labels):
    columns = Column("ward", Kind.LABEL, labels=labels), Column("age", Kind.WHOLE)
    return Table(columns, np.array([np.arange(300) % len(labels), np.arange(300)], float))


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    path = tmp_path_factory.mktemp("pages") / "site"
    secret, site = create_site(path), open_site(path)
    for place, name in enumerate(("wards", "drained", "other")):
        real, keys = (
            wards("east", MARKUP, REAL_ONLY),
            1000 * place + np.arange(300, dtype=np.uint64),
        )
        site.tables.add(name, real, keys, wards("east", MARKUP), b"ward,age\n", {})
    with serving("site", "serve", path) as server:
        yield site, server, secret


@pytest.fixture
def site(running):
    return running[0]


@pytest.fixture
def steward(running):
    return Browser(running[1]).sign_in(running[2], "/steward")


@pytest.fixture
def admit(running, site):
    def signed_in(purpose="Study"):
        browser = Browser(running[1])
        browser.name = f"researcher-{secrets.token_hex(4)}"
        browser.token = site.access.admit(browser.name, ["wards", "drained"], date.max, purpose)
        return browser.sign_in(browser.token)

    yield signed_in
    for each in site.review.waiting():
        site.review.reject(each.id, "Over.")


def waiting(site):
    return [each.id for each in site.review.waiting()]


def shown(site, steward, name):
    """The mark of what the steward's page shows for this request."""
    site.review.queue()
    return re.search(
        rf'{name}/approve".*?name="seen" value="(\w+)"',
        steward.get(f"/steward/requests/{name}")[1],
        re.S,
    )[1]


def test_nothing_opens_without_a_login(running, admit):
    name, stranger = admit().submit(), Browser(running[1])
    private = "/steward/history", "/steward/budget", f"/steward/requests/{name}"
    for path in ("/tables/wards", "/tables/wards/standin.csv", f"/requests/{name}", *private):
        assert stranger.get(path)[0] == 401
    assert name not in stranger.get("/")[1] + stranger.get("/steward")[1]
    assert stranger.post("/steward/sign-in", token="wrong")[0] == 401


def test_a_researcher_is_no_steward(site, admit, steward):
    researcher = admit()
    name = researcher.submit()
    seen = shown(site, steward, name)
    researcher.cookies["sosie-steward-login"] = researcher.cookies["sosie-researcher-login"].value
    for action in ("approve", "reject"):
        researcher.get("/")
        assert (
            researcher.post(f"/steward/requests/{name}/{action}", rejection="x", seen=seen)[0]
            == 401
        )
    assert REAL_ONLY not in researcher.get("/steward")[1]
    assert researcher.post("/steward/sign-in", token=researcher.token)[0] == 401
    assert waiting(site) == [name]


def test_a_file_that_no_result_has_is_not_logged_as_fetched(site, admit):
    researcher = admit()
    name = researcher.submit()
    site.review.approve(name, "Checked.")
    assert researcher.get(f"/requests/{name}/result.txt")[0] == 404
    with site.folder.reading() as database:
        last = read_entries(database, site.folder.key.public_key())[-1]
    assert last["action"] != "fetch"


def test_what_is_anothers_looks_like_what_does_not_exist(site, admit):
    name, other = admit().submit(), admit()
    site.review.approve(name, "Checked.")
    for file in ("", "/result.json", "/result.csv", "/certificate.json", "/certificate.html"):
        reply = other.get(f"/requests/{name}{file}")
        assert reply[0] == 404 and reply == other.get(f"/requests/{'0' * 16}{file}")
    assert name not in other.get("/")[1]
    for file in ("", "/standin.csv"):
        reply = other.get(f"/tables/other{file}")
        assert reply[0] == 404 and reply == other.get(f"/tables/absent{file}")
    assert other.post("/tables/other", **COUNT)[0] == 404


def test_a_forged_post_does_nothing(running, site, admit, steward):
    researcher = admit()
    name = researcher.submit()
    approval = {"approval": "x", "rejection": "x", "seen": shown(site, steward, name)}
    posts = [
        (researcher, "/tables/wards", COUNT),
        (researcher, "/sign-out", {}),
        (researcher, f"/requests/{name}/withdraw", {}),
        (steward, f"/steward/requests/{name}/approve", approval),
        (steward, f"/steward/requests/{name}/reject", approval),
        (Browser(running[1]), "/sign-in", {"token": researcher.token}),
    ]
    for browser, path, fields in posts:
        for csrf in ("", "é", admit().csrf):
            assert browser.post(path, csrf=csrf, **fields)[0] == 403
        assert browser.post(path, {"Sec-Fetch-Site": "same-site"}, **fields)[0] == 403
    assert waiting(site) == [name]


@pytest.mark.parametrize("ending", ["revoked", "expired", "signed out"])
def test_a_cookie_ends_with_its_access(site, admit, ending):
    researcher = admit()
    cookie = researcher.cookies["sosie-researcher-login"].value
    if ending == "revoked":
        site.access.revoke(researcher.name)
    elif ending == "expired":
        with site.folder.writing() as database:
            database.execute(
                "UPDATE researchers SET until = '2000-01-01' WHERE name = ?", (researcher.name,)
            )
    else:
        researcher.post("/sign-out")
    researcher.cookies["sosie-researcher-login"] = cookie
    assert researcher.post("/tables/wards", **COUNT)[0] == 401
    assert researcher.get("/tables/wards/standin.csv")[0] == 401


def test_nothing_real_shows_before_approval(site, admit, steward):
    researcher = admit()
    name = researcher.submit(column0="age", op0="==", value0="7")
    paths = ["/", "/tables/wards", f"/requests/{name}", f"/requests/{name}/result.json"]
    before = list(map(researcher.get, paths))
    shown(site, steward, name)
    assert list(map(researcher.get, paths)) == before and before[-1][0] == 409
    status, rehearsal = researcher.follow("/tables/wards", **COUNT | {"do": "rehearse"})
    assert status == 200 and re.search(r">1[2-7]\d<", rehearsal) and "carries noise" in rehearsal
    assert REAL_ONLY not in rehearsal + str(before)
    assert REAL_ONLY not in steward.get(f"/steward/requests/{name}")[1]


def test_approval_takes_the_flags_of_that_moment_and_a_reason(site, admit, steward):
    researcher = admit()
    first = researcher.submit("drained")
    seen, path = shown(site, steward, first), f"/steward/requests/{first}/approve"
    for age in range(100):
        other = researcher.submit(
            "drained", column0="age", op0="==", value0="7", column1="age", op1=">", value1=str(-age)
        )
        site.review.approve(other, "Checked.")
        if site.review.queue()[0].flags:
            break
    for stale in (seen, ""):
        text = steward.follow(path, approval="Fine.", seen=stale)[1]
        assert "have changed" in text and ">Fine.</textarea>" in text
    assert "would overdraw the budget for ward" in text
    seen = shown(site, steward, first)
    assert "needs a reason" in steward.follow(path, approval=" ", seen=seen)[1]
    assert waiting(site) == [first]
    assert "is approved" in steward.follow(path, approval="For the log.", seen=seen)[1]
    for file in ("", "/result.json", "/result.csv", "/certificate.json", "/certificate.html"):
        status, text = researcher.get(f"/requests/{first}{file}")
        assert status == 200 and "For the log." not in text


def test_costs_show_in_a_rehearsal_and_to_the_steward(site, admit, steward):
    researcher = admit()
    rehearsal = researcher.follow("/tables/wards", **COUNT | {"do": "rehearse"})[1]
    assert re.search(r"cost about [\d.]+% of the budget for ward", rehearsal)
    name = researcher.submit(column0="age", op0="<", value0="200")
    site.review.queue()
    assert "of that for age" in steward.get(f"/steward/requests/{name}")[1]
    assert re.search(r"ward</th><td[^>]*>\d+%", steward.get("/steward/budget")[1])


def test_markup_stays_text(site, admit, steward):
    researcher = admit(MARKUP)
    kept, refused = researcher.submit(), researcher.submit(column0="ward", op0="!=", value0=MARKUP)
    site.review.queue()
    pages = [steward.get("/steward"), researcher.follow("/tables/wards", **COUNT | {"by0": MARKUP})]
    steward.post(f"/steward/requests/{refused}/reject", rejection=MARKUP)
    pages += map(steward.get, ["/steward/history", f"/steward/requests/{refused}"])
    site.review.approve(kept, "Checked.")
    paths = ["/", f"/requests/{refused}", f"/requests/{kept}", f"/requests/{kept}/certificate.html"]
    for _, text in [*pages, *map(researcher.get, paths)]:
        assert "<script" not in text.replace(
            f"<script>{kept_script()}", ""
        ) and MARKUP in html.unescape(text)


def test_cookies_and_pages_are_confined(admit):
    researcher = admit()
    for cookie in researcher.cookies.values():
        assert cookie["httponly"] and cookie["samesite"] == "strict"
        assert int(cookie["max-age"]) == LIFETIME_SECONDS and researcher.token not in cookie.value
    policy = researcher.headers["content-security-policy"]
    assert "default-src 'none'" in policy and "unsafe" not in policy
    assert re.search(r"script-src 'sha256-[^' ]+';", policy)
    assert researcher.headers["cache-control"] == "no-store"


def test_cookies_are_secure_under_tls(site):
    app, sent = build_app(site), []
    scope = {"type": "http", "scheme": "https", "method": "GET", "path": "/", "query_string": b""}

    async def receive():
        return {"type": "http.request"}

    async def send(message):
        sent.append(message)

    asyncio.run(app(scope | {"headers": [(b"host", b"127.0.0.1")]}, receive, send))
    cookie = dict(sent[0]["headers"])[b"set-cookie"]
    assert cookie.startswith(b"__Host-") and b"; Secure" in cookie


def test_logins_expire_and_are_few():
    now = 0
    logins = Logins(lambda: now)
    oldest, *kept = (logins.open("token") for _ in range(PER_TOKEN + 1))
    assert logins.token(oldest) is None and all(map(logins.token, kept))
    now = LIFETIME_SECONDS
    assert not any(map(logins.token, kept))


@pytest.mark.parametrize("half", ["column0=age&op0=>", "value3=30", "cuts1=40"])
def test_a_half_filled_row_is_refused_and_not_dropped(half):
    with pytest.raises(InputError, match="column"):
        read_form(Fields(f"analysis=table&{half}".encode()), "wards", wards("east").columns)


@pytest.mark.parametrize(
    ("typed", "says"),
    [
        ({"by0": "age", "cuts0": "1,000, 5,000"}, "Group 1: a comma"),
        ({"by0": "age", "cuts0": "1, 000"}, "Group 1: a comma"),
        ({"by0": "age", "cuts0": "1.000, 5.000"}, "could mean 1 or 1000"),
        ({"by0": "age", "cuts0": "60, 40"}, "low to high"),
        ({"by0": "age", "cuts0": "40", "by1": "age"}, "Group 2 repeats"),
        ({"by0": "age"}, "Cut it into bands"),
        ({"column0": "ward", "op0": "!=", "value0": "eest"}, "Did you mean 'east'"),
        ({"column0": "age", "op0": "<", "value0": "1, 2"}, "Filter 1 compares with one"),
        ({"column0": "age", "op0": "is missing", "value0": "1"}, "takes no value"),
        ({"analysis": "linear", "outcome": "age"}, "Tick at least one predictor"),
        ({"analysis": "summary"}, "Number to summarise"),
    ],
)
def test_what_could_mean_something_else_is_refused_in_the_forms_words(site, admit, typed, says):
    status, text = admit().follow("/tables/wards", **COUNT | typed)
    assert status == 400 and says in html.unescape(text) and "Nothing was submitted" in text
    assert not waiting(site)


@pytest.mark.parametrize(("text", "meant"), [("a, b", ["a", "b"]), ("b, c", "b, c")])
def test_is_not_with_several_labels_means_none_of_them(text, meant):
    fields = Fields(urlencode(COUNT | {"column0": "ward", "op0": "!=", "value0": text}).encode())
    (read,) = read_form(fields, "wards", wards("a", "b", "b, c").columns)["where"]
    assert (read["op"], read["value"]) == ("!=" if meant == text else "not in", meant)


@pytest.mark.parametrize(
    "keys",
    [
        {"analysis": "summary", "of": "age", "by": ["ward", "age"], "cuts": {"age": [-1, 1.125]}},
        {"analysis": "logistic", "outcome": "age", "event_value": 0, "reference": {"ward": "b, c"}}
        | {"predictors": ["ward", "log(age)", "C(age):ward"]},
    ],
)
def test_a_request_comes_back_from_its_form_unchanged(keys):
    where = [
        {"column": "ward", "op": "in", "value": ["b, c", '"d"']},
        {"column": "ward", "op": "!=", "value": "b, c"},
        {"column": "age", "op": ">", "value": 0},
        {"column": "age", "op": "is not missing"},
    ]
    request, table = parse_request({"table": "t", "where": where} | keys), wards("a", "b, c", '"d"')
    fields = Fields(form_address(request, table.names).partition("?")[2].encode())
    assert parse_request(read_form(fields, "t", table.columns)) == request


def test_signing_in_leads_to_the_page_that_was_asked_for_and_to_no_other_site(running, admit):
    token, browser = admit().token, Browser(running[1])
    assert 'name="next" value="/requests/abc"' in browser.get("/requests/abc")[1]
    for then, led in (("/requests/abc",) * 2, ("//x.invalid", "/"), ("/\\x.invalid", "/")):
        browser.post("/sign-in", token=token, next=then)
        assert browser.headers["location"] == led
    assert [browser.get(path)[0] for path in ("/steward/", "/sign-in")] == [303, 303]
    assert "no page at this address" in browser.get("/absent")[1]


def test_sign_ins_and_refused_calls_are_logged(site, admit):
    researcher = admit()
    researcher.get("/tables/other")
    with site.folder.reading() as database:
        entries = read_entries(database, site.folder.key.public_key())
    signed_in, refused = (each for each in entries if each.get("caller") == researcher.name)
    assert signed_in["action"] == "sign-in"
    assert (refused["call"], refused["status"]) == ("GET /tables/other", 404)


def test_the_certificates_page_needs_no_server_library():
    code = "import sys, sosie.site.pages; assert not {'fastapi', 'starlette'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
