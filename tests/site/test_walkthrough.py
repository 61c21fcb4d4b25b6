"""The commands of docs/site.md against a real server, then the same steps in Chromium."""

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

from browser import chromium, visit
from servers import serving

import sosie

ROOT = Path(__file__).parents[2]
MARKUP = "<img src=x onerror=alert(1)>"


class Shell:
    """Runs blocks of commands in one folder, and keeps their variables."""

    def __init__(self, folder):
        self.folder = folder
        self.variables = dict(os.environ)

    def run(self, block):
        command = f'sosie() {{ {shlex.quote(sys.executable)} -m sosie "$@"; }}'
        done = subprocess.run(
            ["bash", "-aec", f"{command}\n{block}\nenv -0 > variables"],
            cwd=self.folder,
            env=self.variables,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        pairs = (self.folder / "variables").read_text().split("\0")
        self.variables = dict(pair.split("=", 1) for pair in pairs if pair)
        return done.stdout


def signed_in(browser, url, label, secret, errors):
    page = browser.new_context(viewport={"width": 1100, "height": 800}).new_page()
    page.on("console", lambda m: m.type != "error" or errors.append(m.text))
    page.on("dialog", lambda d: (errors.append(d.message), d.dismiss()))
    page.goto(url)
    page.get_by_label(label).fill(secret)
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Sign out").wait_for()
    return page


def ask_for_the_model(page, folder):
    with page.expect_download() as standin:
        page.get_by_role("link", name="Download the stand-in of clinic").click()
    assert standin.value.path().read_bytes() == (folder / "standin.csv").read_bytes()
    page.get_by_role("link", name="clinic", exact=True).click()
    page.get_by_role("button", name="Cox model").click()
    assert "patient_id" not in page.content()
    page.get_by_label("Time").select_option("followup_days")
    page.get_by_label("Event", exact=True).select_option("relapse")
    for name in ("age", "treatment"):
        page.get_by_role("checkbox", name=name, exact=True).check()
    page.get_by_label("Filter 1: column").select_option("age")
    page.get_by_label("Filter 1: test").select_option(">=")
    page.get_by_label("Filter 1: value").fill("30")
    page.get_by_role("button", name="Rehearse").click()
    rehearsed = page.get_by_role("region", name="Result").inner_text()
    page.screenshot(path=folder / "researcher.png", full_page=True)
    page.get_by_role("button", name="Submit").click()
    page.get_by_text("has not decided yet").wait_for()
    return rehearsed


def ask_for_thin_cells(page, url):
    page.goto(f"{url}tables/clinic")
    page.get_by_label("Group 1: column").select_option("age")
    page.get_by_label("Group 1: bands").fill("40, 60, 200")
    page.get_by_role("button", name="Submit").click()
    page.get_by_text("has not decided yet").wait_for()


def decide(page, shell):
    shell.run("sosie site queue hospital")
    page.get_by_role("link", name="Refresh").click()
    page.get_by_role("link", name="A count of people").click()
    assert "too few people" in page.inner_text("main")
    page.screenshot(path=shell.folder / "steward.png", full_page=True)
    page.get_by_label("Reason to reject").fill(MARKUP)
    page.get_by_role("button", name="Reject").click()
    page.get_by_role("link", name="Open the next").click()
    page.get_by_role("button", name="Approve").click()
    page.get_by_text("Nothing is waiting").wait_for()


def collect(page, url, folder):
    page.reload()
    assert MARKUP in page.inner_text("main")
    page.goto(url)
    page.get_by_role("link", name="A Cox model").first.click()
    for name in ("result.json", "certificate.json"):
        with page.expect_download() as file:
            page.get_by_role("link", name=name).click()
        file.value.save_as(folder / name)
    page.get_by_role("link", name="The certificate’s page").click()
    page.get_by_text("How to verify it").wait_for()


def test_from_a_table_to_a_verified_certificate(tmp_path, monkeypatch):
    manual = (ROOT / "docs" / "site.md").read_text().replace("2030-01-31", "2999-01-31")
    found, serve, *later = re.findall(r"```sh\n(.*?)```", manual, re.DOTALL)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    shell, errors = Shell(tmp_path), []
    secret = shell.run(found).splitlines()[0]
    _, *arguments, _, port = shlex.split(serve)
    with serving(*arguments) as server, chromium() as browser:
        here = server.url.rstrip("/")
        said = [shell.run(block.replace(f"http://127.0.0.1:{port}", here)) for block in later]
        assert "Verified" in said[-1] and "Reproduced" in said[-1]

        # The same researcher would be led to the result that they already have.
        token = sosie.open_site("hospital").admit(
            "other", tables="clinic", until="2999-01-31", purpose="Relapse"
        )
        researcher = signed_in(browser, here, "Token", token, errors)
        rehearsed = ask_for_the_model(researcher, tmp_path)
        assert re.search(r"^age\s+(\S+)", said[0], re.MULTILINE)[1].lstrip("-") in rehearsed
        ask_for_thin_cells(researcher, server.url)
        decide(signed_in(browser, f"{here}/steward", "Secret", secret, errors), shell)
        collect(researcher, server.url, tmp_path / "web")
        assert not errors

        shell.run("sosie request verify web --key hospital/site.pub")
        assert Path("web/result.json").read_bytes() == Path("result/result.json").read_bytes()
        certificate = json.loads(Path("result/certificate.json").read_text())
        assert (
            json.loads(Path("web/certificate.json").read_text())["request"]
            == certificate["request"]
        )
        with visit(browser, tmp_path / "result" / "certificate.html") as seen:
            assert certificate["table"]["fingerprint"] in seen.page.inner_text("main")
            assert len(re.findall(rb"/Type /Page\b", seen.page.pdf(format="A4"))) == 1
            seen.page.screenshot(path=tmp_path / "certificate.png", full_page=True)
            assert not seen.requests and not seen.errors
