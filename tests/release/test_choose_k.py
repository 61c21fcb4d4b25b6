"""k is raised only as far as it helps, and never at the price of a poor table."""

import json
import re
import shlex
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pytest
from made_up import people

import sosie
from sosie.attacks.counts import Count
from sosie.attacks.evidence import population_of
from sosie.attacks.verdict import judge
from sosie.cli import main
from sosie.fidelity.faults import Grade
from sosie.options import Context, MethodName, silent
from sosie.release import cross_validation, job
from sosie.release.attempts import Auditor
from sosie.synthesis.method import Method, Synthetic
from sosie.table import Table, load

EVERYBODY = people(20_000)
TABLE = load(EVERYBODY).table
REAL = EVERYBODY.head(800)


@dataclass(frozen=True)
class Leaky(Method):
    """Draws fresh people, and among them near-copies of members, in the share that `leak` gives."""

    name = MethodName.TREES
    keeps_rules = pairs_rows = False
    real: Table = None

    def leak(self):
        return 0.03

    def fit(self, real, rng, progress=silent, totals=None):
        return replace(self, real=real)

    def sample(self, rows, rng):
        values = TABLE.values[:, 2000 + rng.choice(18_000, rows, replace=False)]
        copied = np.flatnonzero(rng.random(rows) < self.leak())
        values[:, copied] = self.real.values[:, rng.choice(self.real.rows, len(copied))]
        values[self.real.names.index("weight"), copied] += 0.1
        return Synthetic(Table(self.real.columns, values), None)


@pytest.fixture
def leaking(monkeypatch):
    monkeypatch.setitem(job.METHODS, MethodName.TREES, Leaky)
    monkeypatch.setattr("sosie.release.cross_validation.MAX_TRIALS", 10)
    return lambda leak: monkeypatch.setattr(Leaky, "leak", leak)


def codes(result):
    return {note.code for note in result.notes}


def tried(audit):
    return [each.k for each in audit.attempts]


def test_k_climbs_until_the_table_passes_and_the_report_tells_of_every_attempt(leaking):
    leaking(lambda method: float(method.k < 80))
    release = sosie.synthesize(REAL, seed=0, context="internal")
    assert (release.audit.verdict, release.k, tried(release.audit)) == ("pass", 80, [20, 40, 80])
    assert codes(release) >= {"first_audit", "k_raised", "price"}
    assert [each["verdict"] for each in release.to_dict()["attempts"]] == ["fail", "fail", "pass"]
    assert "80 (this table)" in release.to_html()


@pytest.mark.parametrize(
    ("rows", "context", "k"), [(2000, "open", 20), (600, "open", 80), (600, "internal", 20)]
)
def test_the_ladder_starts_where_a_table_of_that_size_can_pass(leaking, rows, context, k):
    leaking(lambda method: 0.0)
    assert tried(sosie.synthesize(EVERYBODY.head(rows), seed=0, context=context).audit)[0] == k


def test_k_is_neither_raised_nor_advised_if_the_leak_does_not_fall(leaking):
    leaking(lambda method: 1.0)
    with pytest.raises(sosie.AuditFailedError, match="A higher k does not help") as failure:
        sosie.synthesize(REAL.head(400), seed=0, context="partner")
    audit = failure.value.audit
    assert (tried(audit), audit.settings["k"]) == ([20, 40, 80, 180], 20)
    assert audit.privacy.columns
    assert not any("-k" in step.words for step in audit.next_steps)


@pytest.mark.parametrize(("usual", "k"), [("good", None), ("poor", 40)])
def test_a_poor_table_is_never_the_price_of_a_verdict(leaking, monkeypatch, usual, k):
    def usefulness(self, real, made, method):
        verdict = Grade("poor" if method.k > 20 else usual)
        return replace(judged(self, real, made, method), verdict=verdict)

    judged = job.Job.usefulness
    monkeypatch.setattr(job.Job, "usefulness", usefulness)
    leaking(lambda method: float(method.k < 40))
    if k:
        assert sosie.synthesize(REAL, seed=0, context="internal").k == k
        return
    with pytest.raises(sosie.AuditFailedError) as failure:
        sosie.synthesize(REAL, seed=0)
    assert tried(failure.value.audit) == [20]
    assert "k_too_dear" in codes(failure.value.audit)


def test_trials_stop_early_only_where_more_could_not_change_the_verdict(leaking, monkeypatch):
    monkeypatch.setattr("sosie.release.cross_validation.MAX_TRIALS", 40)
    trials = {}
    for leak, rows, context in ((1.0, 300, "open"), (0.0, 300, "internal"), (0.0, 100, "open")):
        leaking(lambda method, leak=leak: leak)
        rng, real = np.random.default_rng(0), TABLE.head(rows)
        auditor = Auditor(population_of(real, rng), rows, Context(context), None, rng, rng, silent)
        trials[leak, rows] = auditor.attempt(Leaky(20)).trials
    assert trials == {(1.0, 300): 10, (0.0, 300): 10, (0.0, 100): 40}


@pytest.mark.parametrize(("chance", "is_sure"), [(0.9, True), (0.008, False)])
def test_a_pass_is_not_sure_while_a_search_is_leaning(leaking, chance, is_sure):
    leaking(lambda method: 0.0)
    rng, real = np.random.default_rng(0), TABLE.head(300)
    auditor = Auditor(population_of(real, rng), 300, Context.INTERNAL, None, rng, rng, silent)
    clean = auditor.attempt(Leaky(20)).evidence[0]
    found = replace(clean, tests={"exposed": [Count(12, 1, chance)]})
    privacy = judge([found], Context.INTERNAL, 0)
    assert (privacy.verdict, cross_validation.is_sure(privacy)) == ("pass", is_sure)


def test_the_advised_command_keeps_the_options_and_passes(leaking, tmp_path, monkeypatch, capsys):
    leaking(lambda method: float(method.k < 40))
    monkeypatch.chdir(tmp_path)
    Path("my data").mkdir()
    REAL.head(300).write_csv("my data/in.csv")
    options = "-o out.csv -k 20 --context internal --seed 97531 --json f.json --report r.html"
    assert main(["synthesize", "my data/in.csv", *options.split()]) == 3
    step = json.loads(Path("f.json").read_text())["next_steps"][0]
    assert (
        step["command"] == "sosie synthesize 'my data/in.csv' -o out.csv --context internal -k 40"
    )
    assert step["command"] in capsys.readouterr().err
    assert "usefulness goes from" in step["price"]
    assert "synthesize in.csv -o out.csv" in Path("r.html").read_text()
    assert main(shlex.split(step["command"])[1:]) == 0


def test_an_unclear_table_is_written_unless_a_pass_is_required(tmp_path, monkeypatch):
    monkeypatch.setattr("sosie.release.cross_validation.MAX_TRIALS", 5)
    monkeypatch.chdir(tmp_path)
    REAL.head(24).write_csv("in.csv")
    words = ["synthesize", "in.csv", "-o", "out.csv", "--json", "f.json", "--seed", "0"]
    assert main([*words, "--require-pass"]) == 3
    assert not Path("out.csv").exists()
    figures = json.loads(Path("f.json").read_text())
    assert figures["verdict"] == "unclear"
    (more,) = (step for step in figures["next_steps"] if step["advice"].startswith("Add people"))
    assert re.search(r"roughly [\d,]{2,} in all", more["advice"]) and not more["command"]
    assert main([*words, "--require-pass", "--no-audit"]) == 2
    assert main(words) == 0
    assert main(["audit", "in.csv", "out.csv"]) == 0
    assert main(["audit", "in.csv", "out.csv", "--require-pass", "--json", "g.json"]) == 3
    assert "--holdout" in json.loads(Path("g.json").read_text())["next_steps"][0]["command"]
    with pytest.raises(sosie.AuditFailedError, match="unclear"):
        sosie.audit("in.csv", "out.csv", require_pass=True)
