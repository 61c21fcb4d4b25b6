"""The site without a server: its folder, decisions, certificates and log."""

import errno
import json
import re
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest
from sites import BY_SEX, MODEL, RARE_JOB, small_site, staff
from typer.main import get_command

import sosie
from sosie import InputError, WithheldError
from sosie.cli import main
from sosie.cli.root import app
from sosie.release.pipeline import make_release
from sosie.site import certificates, signing
from sosie.site.certificates import Certified
from sosie.site.refusals import FolderError, NotAdmittedError, TooManyError
from sosie.site.service import open_site
from sosie.site.submissions import MAX_WAITING

VERSION_1 = Path(__file__).with_name("version_1")
OLDER = BY_SEX | {"where": [{"column": "age", "op": ">", "value": 40}]}
AIMED = BY_SEX | {"where": [{"column": "weight", "op": "!=", "value": 71.37}]}


@pytest.fixture
def small(tmp_path):
    return small_site(tmp_path / "site")


@pytest.fixture
def site(small):
    return open_site(small.path)


@pytest.fixture
def submit(site, small):
    return lambda request, who="ada": site.submissions.submit(
        site.access.researcher(small.tokens[who]), request
    )


def edit(small, statement):
    with closing(sqlite3.connect(small.path / "site.sqlite")) as database, database:
        assert database.execute(statement).rowcount


def test_the_folder_is_private_and_holds_no_secret_or_identifier(small):
    paths = [small.path, *small.path.rglob("*")]
    assert [p.name for p in paths if p.stat().st_mode & 0o077] == ["site.pub"]
    everything = b"".join(p.read_bytes() for p in paths if p.is_file())
    for text in (small.secret, *small.tokens.values(), "@example.org"):
        assert text.encode() not in everything


@pytest.mark.parametrize("existed", [False, True])
def test_a_site_that_cannot_be_finished_leaves_nothing_behind(tmp_path, monkeypatch, existed):
    def fill_disk(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    path = tmp_path / "site"
    if existed:
        path.mkdir()
    with monkeypatch.context() as patch, pytest.raises(InputError, match="No space left"):
        patch.setattr("sosie.site.log.start", fill_disk)
        sosie.create_site(path)
    assert list(tmp_path.rglob("*")) == [path] * existed
    assert sosie.create_site(path)


def test_a_folder_that_is_in_use_open_or_newer_is_refused(small):
    with pytest.raises(InputError, match="not an empty folder"):
        sosie.create_site(small.path)
    edit(small, "PRAGMA user_version=4")
    with pytest.raises(FolderError, match="Upgrade"):
        sosie.open_site(small.path)
    small.path.chmod(0o755)
    with pytest.raises(InputError, match="chmod 700"):
        sosie.open_site(small.path)


def test_new_secrets_end_the_old_ones(site, small):
    assert site.access.is_steward(small.secret)
    assert not site.access.is_steward(small.tokens["ada"])
    assert site.access.is_steward(site.access.reset_secret())
    assert not site.access.is_steward(small.secret)
    before = site.access.researcher(small.tokens["ada"])
    small.admit("ada")
    with pytest.raises(NotAdmittedError):
        site.submissions.submit(before, BY_SEX)


@pytest.mark.parametrize(
    "wrong",
    [{"researcher": "../eve"}, {"tables": "../site"}, {"until": "2001-01-01"}, {"purpose": " "}],
)
def test_a_bad_admission_is_refused(small, wrong):
    grant = {"researcher": "eve", "tables": "staff", "until": "2999-01-01", "purpose": "Study"}
    with pytest.raises(InputError):
        small.steward.admit(**grant | wrong)


def test_the_standin_tells_neither_a_rare_label_nor_the_number_of_people(site, small, submit):
    ada = site.access.researcher(small.tokens["ada"])
    standin = site.tables.standin(site.tables.version("staff"))
    assert RARE_JOB not in [label for column in standin.columns for label in column.labels]
    csv = site.tables.download(ada, "staff").decode()
    assert RARE_JOB not in csv
    assert len(csv.splitlines()) == 1 + 400

    def answer(job):
        try:
            submit(BY_SEX | {"where": [{"column": "job", "op": "==", "value": job}]})
        except InputError as error:
            return str(error).replace(job, "")

    assert answer(RARE_JOB) == answer("cosmonaut")


def test_an_identifier_cannot_be_requested_even_if_kept(site, small):
    table = staff().with_columns(patient_id=staff()["age"].rank("ordinal") + 100_000)
    schema = {"columns": {"patient_id": {"role": "keep"}}}
    added = small.steward.add("kept", table, context="internal", schema=schema)
    assert "can never be requested" in added.notes[-1]
    version = site.tables.version("kept")
    names = site.tables.real(version)[0].names + site.tables.standin(version).names
    assert not {"email", "patient_id"} & set(names)


def test_a_flagged_result_takes_a_reason_that_stays_on_the_site(site, small, submit):
    submit(OLDER)
    second = submit(AIMED, "bob")
    assert [bool(entry.flags) for entry in site.review.queue()] == [False, True]
    with pytest.raises(InputError, match="flagged"):
        site.review.approve(second)
    certified = site.review.approve(second, "Agreed with the board")
    assert b"board" not in certified.certificate + certified.result
    assert small.steward.check()[-1]["why"] == "Agreed with the board"


def test_the_budget_is_consulted_again_at_approval(site, small, submit):
    first, second = submit(OLDER), submit(BY_SEX, "bob")
    costs = [entry.price.costs["sex"] for entry in site.review.queue()]
    (small.path / "checks.toml").write_text(f"budget = {0.99 * sum(costs)}")
    shown = site.review.queue()[0]
    assert not shown.flags
    site.review.approve(second)
    with pytest.raises(InputError, match="flagged"):
        site.review.approve(first)
    with pytest.raises(InputError, match="changed"):
        site.review.approve(first, "Fine", seen=shown.seen)


def test_a_rejected_request_stays_rejected(site, submit):
    site.review.reject(name := submit(OLDER), "Off topic")
    with pytest.raises(InputError, match="already rejected"):
        site.review.approve(name)


def test_a_decision_computes_no_other_request_again(site, submit, monkeypatch):
    names = [submit(each) for each in (MODEL, BY_SEX, OLDER, AIMED)]
    site.review.queue()
    monkeypatch.setattr("sosie.site.drafts.analyse", None)
    site.review.reject(names[0], "Off topic")
    site.review.approve(names[1])
    first, second = site.review.queue()
    assert not first.flags and "leaves out few or none" in second.flags[0]


def test_the_same_request_gets_the_same_answer_on_this_site_only(site, small, submit):
    submit(MODEL), submit(MODEL, "bob")
    first, second = site.review.queue()
    assert first.result == second.result and not second.flags
    (small.path / "site.key").write_bytes(signing.new_key_files()[0])
    site.folder.discard_draft(first.submission.id)
    shutil.copytree(small.path, other := small.path.with_name("other"))
    assert open_site(other).review.queue()[0].result != first.result


def test_a_former_researcher_gets_nothing_approved(site, small, submit):
    name = submit(BY_SEX)
    small.steward.revoke("ada")
    assert "has ended" in site.review.queue()[0].flags[0]
    with pytest.raises(InputError, match="has ended"):
        site.review.approve(name, "Fine")
    small.admit("ada")
    site.review.approve(name)


def test_the_history_tells_what_went_to_whom_and_why(site, small, submit, capsys):
    small.steward.name("Northern General")
    certified = site.review.approve(model := submit(MODEL), "For the board")
    assert json.loads(certified.certificate)["institution"] == "Northern General"
    site.review.reject(submit(BY_SEX, "bob"), "Off topic")
    ada, bob = (site.access.researcher(small.tokens[who]) for who in ("ada", "bob"))
    name = submit(OLDER)
    for who, request, cause in ((bob, name, "no request"), (ada, model, "already approved")):
        with pytest.raises(InputError, match=cause):
            site.submissions.withdraw(who, request)
    site.submissions.withdraw(ada, name)
    found = [(r.submission.status, r.why) for r in small.steward.history()]
    assert found == [("withdrawn", ""), ("rejected", "Off topic"), ("approved", "For the board")]
    assert main(["site", "history", str(small.path), "--search", "ADA pressure board"]) == 0
    assert re.findall(r"\w{16}", capsys.readouterr().out) == [model]
    (approval,) = (entry for entry in small.steward.check() if entry["action"] == "approve")
    assert approval["researcher"] == "ada" and "linear model" in approval["description"]


def test_of_racing_approvals_one_succeeds(site, submit):
    name = submit(BY_SEX)
    with ThreadPoolExecutor(4) as pool:
        tries = [pool.submit(site.review.approve, name) for _ in range(4)]
    assert [attempt.exception() for attempt in tries].count(None) == 1


def test_tightened_checks_apply_to_what_waits(site, small, submit):
    submit(BY_SEX)
    assert site.review.queue()[0].result["cells"][0]["levels"] == ["F"]
    (small.path / "checks.toml").write_text("min_people = 300")
    assert site.review.queue()[0].result["cells"][0]["levels"] == ["(other)"]


def test_waiting_requests_are_limited(submit):
    for _ in range(MAX_WAITING):
        submit(BY_SEX)
    with pytest.raises(TooManyError, match=str(MAX_WAITING)):
        submit(BY_SEX)
    submit(BY_SEX, "bob")


def test_a_purpose_cannot_steer_the_terminal(site, small, submit, capsys):
    small.tokens["eve"] = small.admit("eve", purpose="x\x1b[2J\nNo flags.\u202e")
    submit(BY_SEX, "eve")
    assert main(["site", "queue", str(small.path)]) == 0
    assert r"Purpose: x\x1b[2J\nNo flags.\u202e" in capsys.readouterr().out


def test_rerun_uses_the_certified_version_and_checks(site, small, submit, tmp_path):
    (path := tmp_path / "c.json").write_bytes(site.review.approve(submit(MODEL)).certificate)
    assert small.steward.add("staff", staff(seed=5), context="internal").version == 2
    newer = json.loads(site.review.approve(submit(MODEL), "New data").certificate)
    assert newer["result_sha256"] != json.loads(path.read_bytes())["result_sha256"]
    (small.path / "checks.toml").write_text("min_people = 1000")
    assert small.steward.rerun(path).exact
    stored = small.path / "tables" / f"{site.tables.version('staff', 1).stem}.real"
    stored.write_bytes(stored.read_bytes()[:-1] + b"\0\0")
    with pytest.raises(FolderError, match="was changed"):
        small.steward.rerun(path)
    with pytest.raises(WithheldError, match="was changed"):
        small.steward.check()


def test_a_result_that_comes_out_otherwise_is_not_reproduced(site, small, submit, monkeypatch):
    path = small.path.with_name("c.json")
    path.write_bytes(site.review.approve(submit(MODEL)).certificate)
    monkeypatch.setattr("sosie.site.analysis.answering.NOISE", "Another result.")
    with pytest.raises(WithheldError, match=r"Not reproduced.*numpy \d"):
        small.steward.rerun(path)
    assert small.steward.check()[-1]["reproduced"] is False


def test_every_changed_byte_of_a_result_or_certificate_is_caught(site, submit):
    good, key = site.review.approve(submit(MODEL)), site.folder.key.public_key()
    certificates.verify(good, key)

    def changes(content):
        yield content + b" "
        for place in range(len(content)):
            for bit in (1, 32):
                yield content[:place] + bytes([content[place] ^ bit]) + content[place + 1 :]

    forged = [Certified(result, good.certificate) for result in changes(good.result)]
    forged += [Certified(good.result, signed) for signed in changes(good.certificate)]
    for each in forged:
        with pytest.raises(WithheldError):
            certificates.verify(each, key)
    with pytest.raises(WithheldError):
        certificates.verify(good, signing.read_public_key(VERSION_1 / "site.pub"))


def test_a_version_1_certificate_still_verifies():
    assert sosie.verify_result(VERSION_1, VERSION_1 / "site.pub")["format"] == 1


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE log SET entry = CAST(replace(entry, 'ada', 'adb') AS BLOB)",
        "UPDATE log SET entry = CAST(replace(entry, 'Fine', 'Fire') AS BLOB)",
        "DELETE FROM log WHERE position = 3",
        "DELETE FROM log WHERE position = (SELECT max(position) FROM log)",
        "UPDATE log_head SET entries = entries - 1",
        "DELETE FROM requests",
        "UPDATE log SET entry = CAST(replace(entry, 'Northern', 'Southern') AS BLOB)",
        "UPDATE requests SET result = CAST(replace(result, 'sex', 'sey') AS BLOB)",
        """UPDATE researchers SET tables = '["other"]'""",
    ],
)
def test_an_edited_site_fails_its_check(site, small, submit, statement):
    small.steward.name("Northern General")
    site.review.approve(submit(BY_SEX), "Fine")
    assert main(["site", "check", str(small.path)]) == 0
    edit(small, statement)
    assert main(["site", "check", str(small.path)]) == 3


def test_a_later_entry_does_not_hide_a_cut(site, small):
    site.access.reset_secret()
    edit(small, "DELETE FROM log WHERE position = (SELECT max(position) FROM log)")
    site.access.reset_secret()
    with pytest.raises(WithheldError):
        small.steward.check()


def test_a_certificate_exposes_a_site_put_back(site, small, submit, tmp_path):
    shutil.copy(small.path / "site.sqlite", tmp_path)
    (path := tmp_path / "c.json").write_bytes(site.review.approve(submit(BY_SEX)).certificate)
    small.steward.check([path])
    shutil.copy(tmp_path / "site.sqlite", small.path)
    with pytest.raises(WithheldError, match="earlier state"):
        small.steward.check([path])


def test_a_table_whose_standin_fails_its_audit_is_not_stored(small, tmp_path, monkeypatch):
    def leaky(job, *others):
        return make_release(replace(job, method="classic", k=2, rows=None), *others)

    monkeypatch.setattr("sosie.site.standins.make_release", leaky)
    staff().write_csv(table := tmp_path / "staff.csv")
    before = sorted(small.path.rglob("*")), small.steward.check()
    assert main(["site", "add", str(small.path), "new", str(table), "--context", "open"]) == 3
    assert (sorted(small.path.rglob("*")), small.steward.check()) == before


@pytest.mark.parametrize("group", ["site", "request"])
def test_every_help_has_an_example(group, capsys):
    for command in get_command(app).commands[group].commands:
        assert main([group, command, "--help"]) == 0
        assert f"  sosie {group} {command} " in capsys.readouterr().out.partition("Example:")[2]
