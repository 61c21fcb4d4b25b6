"""Who gets in, what may be uploaded, and what is left when the workbench stops."""

import asyncio
import http.client
import shlex
import signal
import stat
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from urllib.parse import urlsplit

import psutil
import pytest
from workbenches import workbench

from sosie.workbench import uploads


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_it_listens_on_loopback_only(server):
    sockets = psutil.Process(server.process.pid).net_connections()
    assert {s.laddr.ip for s in sockets if s.status == psutil.CONN_LISTEN} == {"127.0.0.1"}


def test_only_the_secret_address_opens(server):
    status, headers, _ = server.get("/")
    assert status == 200 and "set-cookie" not in headers
    assert (headers["referrer-policy"], headers["cache-control"]) == ("no-referrer", "no-store")
    policy = headers["content-security-policy"]
    assert policy.startswith("default-src 'none'") and "unsafe" not in policy
    for path in ("/", "/tables/1", f"{server.root[:-1]}/", f"{server.root}x/", "/%C3%A9/"):
        status, _, body = server.request("GET", path)
        assert status == 403 and server.root.encode() not in body
    assert server.request("POST", "/example", "", server.own)[0] == 403
    assert server.request("PUT", "/uploads?name=a.csv", "a", server.own)[0] == 403


def test_only_its_own_host_is_answered(server):
    assert server.get("/", {"Host": f"localhost:{server.port}"})[0] == 200
    for host in (f"other.invalid:{server.port}", "127.0.0.1", f"127.0.0.1:{server.port + 1}"):
        assert server.get("/", {"Host": host})[0] == 403


def test_only_its_own_pages_may_act(server):
    path = f"{server.root}/uploads?name=a.csv"
    for origin in ("null", "http://other.invalid", f"http://127.0.0.1:{server.port + 1}"):
        assert server.request("PUT", path, "a", {"Origin": origin})[0] == 403
        assert server.get("/", {"Origin": origin})[0] == 403
    assert server.request("POST", f"{server.root}/quit", "")[0] == 403
    assert server.request("PUT", path, "a", server.own)[0] == 200


@pytest.mark.parametrize("name", ["", "..", "../a.csv", "a\\b.csv", "a\r\nb: c", "\0", "é" * 101])
def test_a_name_that_is_no_plain_name_is_refused(server, name):
    before = server.files
    status, why = server.upload(name, b"a,b\n")
    assert (status, "name" in why, server.files) == (400, True, before)


def test_an_upload_is_readable_by_its_owner_alone(server):
    assert server.upload("d’été; <1>.csv", b"a,b\n")[0] == 200
    (file,) = server.temporary.rglob("d’été; <1>.csv")
    assert file.read_bytes() == b"a,b\n"
    modes = [stat.S_IMODE(path.stat().st_mode) for path in (file, *file.parents[:2])]
    assert modes == [0o600, 0o700, 0o700]


def test_a_file_past_the_stated_limit_is_refused_before_it_is_sent(server):
    assert uploads.LIMIT.encode() in server.get("/")[2]
    status, why = server.upload("large.csv", None, {"Content-Length": uploads.LIMIT_BYTES + 1})
    assert status == 413 and uploads.LIMIT in why


def test_a_file_of_unstated_size_is_cut_off_at_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(uploads, "LIMIT_BYTES", 30)
    sent = []

    async def chunks(count):
        for _ in range(count):
            sent.append(b"0123456789")
            yield sent[-1]

    def receive(count):
        # In a thread, since the browser's tests may hold this one's event loop.
        with ThreadPoolExecutor() as pool:
            return pool.submit(asyncio.run, store.receive("a.csv", 0, chunks(count))).result()

    store = uploads.Uploads(tmp_path)
    with pytest.raises(uploads.TooLargeError):
        receive(1000)
    assert (len(sent), list(tmp_path.iterdir())) == (4, [])
    assert [file.stat().st_size for file in store.claim([receive(3)])] == [30]


def test_an_upload_that_breaks_off_leaves_nothing(server):
    with closing(http.client.HTTPConnection("127.0.0.1", server.port)) as connection:
        headers = server.own | {"Content-Length": "100"}
        connection.request("PUT", f"{server.root}/uploads?name=half.csv", b"a,b", headers)
        eventually(lambda: any(server.temporary.rglob("half.csv")))
    eventually(lambda: not any(server.temporary.rglob("half.csv")))


def test_what_is_not_there_is_said_so(server):
    for path in ("/runs/999", "/tables/999/risk", "/tables/1/guess", "/runs/1/download/..%2F.."):
        status, _, body = server.get(path)
        assert status == 404 and b"nothing at this address" in body
    assert server.get("/runs/" + "9" * 5000)[0] == 404
    assert server.send("/runs/999/cancel")[0] == 404
    assert server.send("/tables", upload="unknown")[0] == 400


def test_the_browser_gets_an_address_that_works_once(tmp_path):
    """Other users of the machine can read the arguments of a process."""
    opened = tmp_path / "opened"
    browser = f"sh -c {shlex.quote(f'echo $0 > {shlex.quote(str(opened))}')} %s"
    with workbench(tmp_path, BROWSER=browser) as server:
        eventually(lambda: opened.exists() and opened.read_text())
        path = urlsplit(opened.read_text().strip()).path
        assert server.root not in path
        status, headers, _ = server.request("GET", path)
        assert (status, headers["location"]) == (303, f"{server.root}/")
        assert server.request("GET", path)[0] == 403
        assert server.send("/quit")[0] == 200
        assert server.process.wait(60) == 0
    assert list(tmp_path.iterdir()) == [opened]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_nothing_is_left_when_it_stops(tmp_path, stop):
    with workbench(tmp_path, "--no-browser") as server:
        workers = server.workers
        assert server.upload("people.csv", b"a,b\n")[0] == 200 and server.files and workers
        server.process.send_signal(stop)
        assert server.process.wait(60) == (-stop if stop == signal.SIGKILL else 0)
        # The workers hold this stream too, so it ends only when they have.
        assert server.process.stderr.read() == ""
        assert server.root not in server.process.stdout.read()
    assert list(tmp_path.iterdir()) == []
