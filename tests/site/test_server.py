"""The commands and the guards, against a real server on loopback."""

import json
import sqlite3
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer
from ipaddress import ip_address

import pytest
import tomli_w
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives import serialization as pem
from cryptography.hazmat.primitives.asymmetric import ec
from servers import serving
from sites import BY_SEX, MODEL, small_site

import sosie
from sosie import InputError, WithheldError
from sosie.cli import main
from sosie.site.app import LIMITS
from sosie.site.refused_calls import PER_MINUTE

REQUESTS = "/api/v1/requests"


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    return small_site(tmp_path_factory.mktemp("served") / "site")


@pytest.fixture(scope="module")
def server(small):
    with serving("site", "serve", small.path) as running:
        yield running


def call(server, token, path, body=None):
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    body = json.dumps(body) if isinstance(body, dict) else body
    return server.request("GET" if body is None else "POST", path, body, headers)[::2]


def wait_for_drafts(small, names):
    deadline = time.monotonic() + 90
    while not all((small.path / "drafts" / f"{name}.json").exists() for name in names):
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_from_a_standin_to_a_verified_result(server, small, tmp_path, monkeypatch, capsys):
    def run(*words, code=0):
        assert main(list(map(str, words))) == code
        return capsys.readouterr().out

    monkeypatch.chdir(tmp_path)
    grant = "--tables", "staff", "--until", "2999-01-01", "--purpose", "Study"
    (token,) = run("site", "admit", small.path, "cy", *grant).splitlines()
    monkeypatch.setenv("SOSIE_TOKEN", token)
    (tmp_path / "request.toml").write_text(tomli_w.dumps(MODEL))
    at, key = ("--site", server.url), ("--key", small.path / "site.pub")
    for name in ("standin.csv", "standin.parquet"):
        run("request", "standin", "staff", *at, "-o", name)
        assert "age" in run("request", "rehearse", "request.toml", name)
    (name,) = run("request", "submit", "request.toml", *at).splitlines()
    run("request", "fetch", name, *at, "-o", "out", code=3)
    assert not (tmp_path / "out").exists()
    assert "waiting" in run("request", "list", *at)
    assert name in run("site", "queue", small.path, "--json", "queue.json")
    run("site", "approve", small.path, name, "--why", "Checked")
    run("request", "fetch", name, *at, "-o", "out")
    assert name in (tmp_path / "out" / "certificate.html").read_text()
    assert (tmp_path / "out" / "result.csv").read_text().startswith("term,value,")
    (other,) = run("request", "submit", "request.toml", *at).splitlines()
    run("request", "withdraw", other, *at)
    assert f"{other}  withdrawn" in run("request", "list", *at)
    assert "Verified" in run("request", "verify", "out", *key)
    assert "Reproduced" in run("site", "rerun", small.path, "out/certificate.json")
    log = [json.loads(line) for line in run("site", "log", small.path).splitlines()]
    actions = [entry["action"] for entry in log if entry.get("id") == name]
    assert actions == ["submit", "approve", "fetch", "rerun"]
    result = tmp_path / "out" / "result.json"
    result.write_bytes(result.read_bytes().replace(b"age", b"agf", 1))
    run("request", "verify", "out", *key, code=3)


def test_a_missing_wrong_expired_or_revoked_token_gets_one_answer(server, small):
    expired, revoked = small.admit("late"), small.admit("gone")
    assert [call(server, token, REQUESTS)[0] for token in (expired, revoked)] == [200, 200]
    small.steward.revoke("gone")
    with closing(sqlite3.connect(small.path / "site.sqlite")) as database, database:
        database.execute("UPDATE researchers SET until = '2001-01-01' WHERE name = 'late'")
    routes = [[REQUESTS], [REQUESTS, BY_SEX], [f"{REQUESTS}/0"], ["/api/v1/tables/staff/standin"]]
    tokens = None, "wrong", expired, revoked, small.secret
    answers = {call(server, token, *route) for token in tokens for route in routes}
    assert [status for status, _ in answers] == [401]
    small.admit("late")


def test_what_is_somebody_elses_looks_like_what_does_not_exist(server, small):
    name, bob = sosie.connect(server.url, small.tokens["ada"]).submit(BY_SEX), small.tokens["bob"]
    small.steward.approve(name, "Checked")
    assert call(server, bob, f"{REQUESTS}/{name}") == call(server, bob, f"{REQUESTS}/{'0' * 16}")
    assert name.encode() not in call(server, bob, REQUESTS)[1]
    answers = {call(server, bob, f"/api/v1/tables/{t}/standin") for t in ("other", "none")}
    answers |= {call(server, bob, REQUESTS, BY_SEX | {"table": t}) for t in ("other", "../staff")}
    assert [status for status, _ in answers] == [404]


@pytest.mark.parametrize("name", ["..", "..%2Fsite.key", "../../site.key", "%00", "%ff"])
def test_a_path_in_a_name_finds_nothing(server, small, name):
    for path in (f"/api/v1/tables/{name}/standin", f"{REQUESTS}/{name}"):
        assert call(server, small.tokens["ada"], path)[0] == 404


def test_until_a_decision_all_requests_look_alike(server, small):
    token = small.admit("dee")
    dee = sosie.connect(server.url, token)
    nobody = MODEL | {"where": [{"column": "age", "op": ">", "value": 500}]}
    names = [dee.submit(request) for request in (MODEL, nobody)]

    def answers():
        return {call(server, token, f"{REQUESTS}/{n}")[1].replace(n.encode(), b"") for n in names}

    before = answers()
    wait_for_drafts(small, names)
    assert len(before | answers()) == 1
    assert [each["status"] for each in dee.requests()] == ["waiting", "waiting"]
    small.steward.reject(names[1], "Off topic\x1b[2J")
    with pytest.raises(WithheldError, match=r"rejected: Off topic\\x1b"):
        dee.fetch(names[1])


@pytest.mark.parametrize(
    ("body", "status", "says"),
    [
        (b" " * (LIMITS.body_bytes + 1), 413, "65,536 bytes"),
        (BY_SEX | {"where": [{"column": "age", "op": ">", "value": 1}] * 11}, 400, "at most 10"),
        (BY_SEX | {"by": ["email"]}, 400, "email"),
        (b"[" * 20_000, 400, "JSON object"),
        (b'{"table": NaN}', 400, "JSON object"),
        (rb'{"\ud800": 1}', 400, "JSON object"),
    ],
    ids=["size", "filters", "identifier", "depth", "nan", "half a character"],
)
def test_bad_requests_are_refused_with_the_cause(server, small, body, status, says):
    got, answer = call(server, small.tokens["ada"], REQUESTS, body)
    assert got == status
    assert says in answer.decode()


def test_the_rate_is_limited(small):
    with serving("site", "serve", small.path) as server:
        # Twice the limit, as a window may end on the way.
        assert any(call(server, None, "/x")[0] == 429 for _ in range(2 * LIMITS.requests + 1))
    assert 0 < sum(e.get("call") == "GET /x" for e in small.steward.check()) <= 2 * PER_MINUTE


def test_a_broken_folder_shows_researchers_no_path(server, small):
    stems = [path for path in (small.path / "tables").iterdir() if path.suffix == ".csv"]
    moved = [path.rename(path.with_suffix(".away")) for path in stems]
    status, answer = call(server, small.tokens["ada"], "/api/v1/tables/staff/standin")
    for path in moved:
        path.rename(path.with_suffix(".csv"))
    assert (status, b"/" in answer) == (503, False)


def test_a_killed_site_loses_no_acknowledged_request(tmp_path):
    small, acknowledged = small_site(tmp_path / "site"), []

    def keep_submitting(connection):
        with suppress(InputError):
            while True:
                acknowledged.append(connection.submit(BY_SEX))

    with serving("site", "serve", small.path) as server, ThreadPoolExecutor() as pool:
        jobs = [
            pool.submit(keep_submitting, sosie.connect(server.url, token))
            for token in small.tokens.values()
        ]
        while len(acknowledged) < 10 and not all(job.done() for job in jobs):
            time.sleep(0.001)
        server.kill()
    with serving("site", "serve", small.path):
        wait_for_drafts(small, acknowledged)
    assert len(acknowledged) >= 10
    assert set(acknowledged) <= {entry.submission.id for entry in small.steward.queue()}
    small.steward.check()


def test_nothing_leaves_loopback_without_tls(small, monkeypatch):
    monkeypatch.setattr("socket.socket", None)
    with pytest.raises(InputError, match="HTTPS"):
        small.steward.serve(host="0.0.0.0", port=0)
    for url in ("http://site.invalid", "http://localhost.invalid", "http://localhost@x.invalid"):
        with pytest.raises(InputError, match="https://"):
            sosie.connect(url, "token")


def test_https_works_with_a_trusted_certificate_only(small, tmp_path, monkeypatch):
    key, name, now = (
        ec.generate_private_key(ec.SECP256R1()),
        x509.Name.from_rfc4514_string("CN=test"),
        datetime.now(UTC),
    )
    builder = x509.CertificateBuilder(
        name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1)
    )
    address = x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))])
    signed = builder.add_extension(address, False).sign(key, hashes.SHA256())
    (file := tmp_path / "tls.pem").write_bytes(
        signed.public_bytes(pem.Encoding.PEM)
        + key.private_bytes(pem.Encoding.PEM, pem.PrivateFormat.PKCS8, pem.NoEncryption())
    )
    with serving("site", "serve", small.path, "--certificate", file, "--key", file) as server:
        connection = sosie.connect(server.url, small.tokens["ada"])
        with pytest.raises(InputError, match="CERTIFICATE_VERIFY_FAILED"):
            connection.requests()
        monkeypatch.setenv("SSL_CERT_FILE", str(file))
        assert len(connection.standin("staff")) == 400


def test_the_client_follows_no_redirect():
    paths = []

    class Redirect(BaseHTTPRequestHandler):
        def do_GET(self):
            paths.append(self.path)
            self.send_response(307)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Redirect) as mock:
        threading.Thread(target=mock.serve_forever, args=[0.01], daemon=True).start()
        with pytest.raises(InputError, match="redirects"):
            sosie.connect(f"http://127.0.0.1:{mock.server_port}", "token").requests()
        mock.shutdown()
    assert paths == [REQUESTS]


def test_a_researcher_needs_no_server_library():
    code = (
        "import sys; sys.modules.update(fastapi=None, starlette=None, uvicorn=None);"
        "import sosie.api.site, sosie.site.certificates;"
        "sys.modules['cryptography'] = None; import sosie.site.pages.rendering"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
