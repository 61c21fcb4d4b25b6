"""On fresh people every true excess is 0 and the true AUC is one half."""

import numpy as np
import pytest
from made_up import people

from sosie.attacks.contrast import contrast
from sosie.attacks.evidence import population_of, with_holdout, without_controls
from sosie.attacks.trial import Tally
from sosie.attacks.verdict import judge
from sosie.options import Context
from sosie.table import load


def samples(rows, columns=None, trials=100):
    population = load(people(60_000).select(columns or "*")).table
    for seed in range(trials):
        rng = np.random.default_rng(seed)
        chosen = rng.choice(population.rows, (3, rows), replace=False)
        yield [population.take(part) for part in chosen], rng


@pytest.mark.parametrize(
    ("rows", "columns"), [(300, None), (3000, None), (300, ["age", "sex", "job"])]
)
def test_fresh_people_rarely_fail_and_intervals_cover(rows, columns):
    audits = [
        judge([with_holdout(*tables, rng)], Context.OPEN, 0)
        for tables, rng in samples(rows, columns)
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
        judge([without_controls(population_of(real, rng), fresh, rng)], Context.OPEN, 0).verdict
        for (real, fresh, _), rng in samples(500, columns)
    ]
    assert verdicts.count("unclear") >= 95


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
