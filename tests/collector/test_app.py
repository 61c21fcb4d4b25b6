"""The server as a process."""

import http.client
import json
import shutil
import signal
import ssl
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import pytest
from servers import serving

from sosie import export_survey
from sosie.cli import main
from sosie.collector.app import LIMITS
from sosie.collector.store import read_shuffled


def submission(collection, number, **reports):
    return {"collection": collection, "id": f"{number:032x}", "reports": reports}


def test_only_what_the_design_can_produce_is_accepted(server, collection_of, survey_file, store):
    collection = collection_of(server)
    good = submission(collection, 1, cheated=1, drugs=3, job=[0, 4], income=30)
    assert server.post("/reports", good) == 204
    wrong = {
        "cheated": [2, -1, True, 1.0, "1", None, [1], 10**30],
        "drugs": [4],
        "job": [[4, 0], [1, 1], [0], [0, 1, 2], [0, 5], 0, [[0], [1]], []],
        "income": [31],
        "unknown": [0],
    }
    bodies = [submission(collection, 2, **{n: r}) for n, reports in wrong.items() for r in reports]
    bodies += [
        good | {"id": "x"},
        good | {"time": 1},
        good | {"reports": {}},
        [],
        b"\xff",
        b"[" * 9999,
    ]
    assert {server.post("/reports", body) for body in bodies} == {422}
    assert server.post("/reports", good | {"collection": "other"}) == 409
    assert server.request("POST", "/reports", json.dumps(good))[0] == 415
    assert server.post("/reports", submission(collection, 1, cheated=0)) == 204
    assert export_survey(survey_file, store=store).rows() == [
        ("yes", None, "yes", 2, "Nurse|Other", None, 250_000)
    ]


def test_body_limit_and_headers(server):
    assert server.post("/reports", b" " * LIMITS.body_bytes) == 422
    assert server.post("/reports", b" " * (LIMITS.body_bytes + 1)) == 413
    status, headers, _ = server.request("GET", "/docs")
    assert (status, headers["cache-control"], headers["set-cookie"]) == (404, "no-store", None)


def test_a_kill_loses_nothing_acknowledged(survey, survey_file, collection_of, tmp_path):
    store, acknowledged = tmp_path / "answers.sqlite", set()
    command = ("survey", "serve", survey_file, "--store", store)

    def post(number):
        body = submission(collection, number, income=number % 30, visits=number // 30)
        with suppress(OSError, http.client.HTTPException):
            if server.post("/reports", body) == 204:
                acknowledged.add(number)
        if len(acknowledged) >= 100:
            server.kill()

    with serving(*command) as server, ThreadPoolExecutor(16) as pool:
        collection = collection_of(server)
        list(pool.map(post, range(300)))
    assert 100 <= len(acknowledged) < 300
    with serving(*command) as server:
        kept = read_shuffled(store, survey).codes
        assert acknowledged <= set(kept["income"] + 30 * kept["visits"])
        assert server.post("/reports", submission(collection, min(acknowledged), stole=1)) == 204
        server.process.send_signal(signal.SIGINT)
        assert server.process.wait(20) == 0
        assert server.process.stdout.read().splitlines()[1:] == []
    assert read_shuffled(store, survey).people == len(kept["income"])
    assert [path.name for path in tmp_path.iterdir()] == [store.name]
    assert b"127.0.0.1" not in store.read_bytes()


@pytest.mark.skipif(not shutil.which("openssl"), reason="No openssl on PATH.")
def test_https(survey_file, tmp_path):
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    request = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=test -addext subjectAltName=IP:"
    command = [*f"{request}127.0.0.1".split(), "-out", certificate, "-keyout", key]
    subprocess.run(command, check=True, capture_output=True)
    options = ("--store", tmp_path / "a.sqlite", "--certificate", certificate, "--key", key)
    with serving("survey", "serve", survey_file, *options) as server:
        trust = ssl.create_default_context(cafile=certificate)
        with closing(http.client.HTTPSConnection("127.0.0.1", server.port, context=trust)) as link:
            link.request("GET", "/")
            assert link.getresponse().status == 200


def test_refusals_take_one_line(server, survey_file, tmp_path, capsys, monkeypatch):
    def refusal(command, *options):
        arguments = [command, survey_file, "--store", tmp_path / "a.sqlite", *options]
        assert main(["survey", *map(str, arguments)]) == 2
        (line,) = capsys.readouterr().err.splitlines()
        return line

    assert "another port" in refusal("serve", "--port", server.port)
    assert "Give both" in refusal("serve", "--key", survey_file)
    assert "PEM" in refusal("serve", "--key", survey_file, "--certificate", survey_file)
    assert "No such file" in refusal("export", "-o", tmp_path / "reports.csv")
    assert "also an input" in refusal("export", "-o", tmp_path / "a.sqlite")
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    assert 'pip install ".[servers]"' in refusal("serve")
    assert not list(tmp_path.iterdir())
