"""On fresh people every true excess is 0 and the true AUC is one half."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import pytest
from made_up import people

from sosie.attacks.contrast import contrast
from sosie.attacks.evidence import population_of, search_release, with_holdout, without_controls
from sosie.attacks.game import Tally
from sosie.attacks.scored.membership import membership
from sosie.attacks.verdict import judge
from sosie.options import Context, silent
from sosie.release import cross_validation
from sosie.release.attempts import Auditor
from sosie.synthesis.method import Method, Synthetic
from sosie.table import Column, Kind, Table, load


@cache
def everybody(*columns):
    return load(people(60_000).select(columns or "*")).table


@dataclass(frozen=True)
class Oracle(Method):
    """A perfect synthesizer: it draws from the true population, and ignores its members."""

    others: Table = None

    def fit(self, real, rng, progress=silent, totals=None):
        return self

    def sample(self, rows, rng):
        return Synthetic(self.others.take(rng.choice(self.others.rows, rows, replace=False)), None)


def samples(rows, columns=None, trials=100):
    population = everybody(*columns or ())
    for seed in range(trials):
        rng = np.random.default_rng(seed)
        chosen = rng.choice(population.rows, (3, rows), replace=False)
        yield [population.take(part) for part in chosen], rng


@pytest.mark.parametrize(
    ("rows", "columns"), [(300, None), (3000, None), (300, ["age", "sex", "job"])]
)
def test_fresh_people_rarely_fail_and_intervals_cover(rows, columns):
    audits = [
        judge(
            [with_holdout(real, unused, fresh, rng), search_release(real, fresh, rng, unused)],
            Context.OPEN,
            0,
        )
        for (real, unused, fresh), rng in samples(rows, columns)
    ]
    assert sum(audit.verdict == "fail" for audit in audits) <= 5
    for name, truth in {
        "membership": 0.5,
        "singling_out": 0,
        "linkability": 0,
        "inference": 0,
    }.items():
        found = [audit.attacks[name].estimate for audit in audits]
        assert np.mean([e.low <= truth <= e.high for e in found]) >= 0.93, name


@pytest.mark.parametrize("columns", [None, ["age", "sex", "job"], ["weight", "income"]])
def test_fresh_people_rarely_fail_without_controls(columns):
    verdicts = [
        judge(
            [
                without_controls(population_of(real, rng), fresh, rng),
                search_release(real, fresh, rng),
            ],
            Context.OPEN,
            0,
        ).verdict
        for (real, fresh, _), rng in samples(500, columns)
    ]
    assert verdicts.count("unclear") >= 95


@pytest.mark.parametrize(("rows", "runs"), [(300, 60), (3000, 20)])
def test_fresh_people_rarely_fail_in_cross_validation(rows, runs, monkeypatch):
    # One deal is the quickest, and the noisiest.
    monkeypatch.setattr(cross_validation, "MAX_TRIALS", 5)
    population, verdicts = everybody("age", "sex", "job", "weight", "income"), []
    for seed in range(runs):
        rng = np.random.default_rng(seed)
        real, others = map(population.take, np.split(rng.permutation(population.rows), [rows]))
        auditor = Auditor(population_of(real, rng), rows, Context.OPEN, None, rng, rng, silent)
        verdicts.append(auditor.attempt(Oracle(20, others=others)).verdict)
    assert verdicts.count("fail") <= 0.05 * runs
    assert rows < 3000 or verdicts.count("pass") >= 0.9 * runs


def test_repeated_splits_do_not_pass_for_more_people():
    """A tenth of people are exposed whenever they are members, whatever the split."""
    covered = []
    for seed in range(300):
        rng, everyone = np.random.default_rng(seed), np.arange(200)
        exposed = rng.random(200) < 0.1
        halves = [rng.permutation(200) < 100 for _ in range(20)]
        found = contrast(
            [
                [Tally(("",), everyone, m, (exposed & m)[None] * 1.0) for m in (h, ~h)]
                for h in halves
            ]
        )
        covered.append(abs(found.members[0] - found.controls[0] - 0.1) <= 1.96 * found.errors[0])
    assert np.mean(covered) >= 0.92


@pytest.mark.parametrize("shared", [0.0, 0.3])
def test_the_error_of_an_auc_is_its_spread_between_runs(shared):
    """Members look more suspicious, by a lean of which all in one deal may have a `shared` part."""

    def deal(rng):
        hands, lean = rng.permutation(200) % 5, 0.2 + shared * rng.normal()
        scores = (((hands != i), rng.normal(size=200) + lean * (hands != i)) for i in range(5))
        return [membership(Tally(("",), np.arange(200), m, x[None])) for m, x in scores]

    found = [contrast([deal(rng) for _ in range(10)]) for rng in np.random.default_rng().spawn(300)]
    spread = np.std([each.members[0] for each in found])
    assert 0.75 < np.mean([each.errors[0] for each in found]) / spread < 1.45


@pytest.mark.parametrize(("copied", "verdict"), [(0, "pass"), (0.08, "fail")])
def test_a_general_lean_is_not_taken_for_near_copies(copied, verdict):
    """With one measure, chance gives many near-copies. Members crowd where the release does."""
    rng, size = np.random.default_rng(0), 8_000

    def table(waves):
        x = rng.random(4 * size)
        x = x[rng.random(len(x)) < (1 + waves * np.sin(200 * x)) / 2][:size]
        return Table((Column("x", Kind.NUMBER, step=0),), x[None])

    real, holdout, made = table(0.8), table(-0.8), table(0.3)
    rows = int(copied * size)
    made.values[0, :rows] = real.values[0, :rows] + 1e-8
    evidence = with_holdout(real, holdout, made, rng)
    plain = evidence.contrasts["near_copies"]
    assert plain.members[0] - plain.controls[0] > 0.01 + 2 * plain.errors[0]
    assert judge([evidence], Context.OPEN, 0).checks["near_copies"].verdict == verdict
