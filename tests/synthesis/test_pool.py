"""Throwing people away changes no column's shares, and nothing gives way in silence."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl
import pytest
from made_up import synthetic

from sosie.errors import InputError
from sosie.rules.rule import Check, Phrase
from sosie.synthesis.avatar import Trees
from sosie.synthesis.checks.soundness import Drawn
from sosie.table import load

ROWS = 600
RNG = np.random.default_rng(0)
COLUMNS = {"died": (np.arange(ROWS) < 60) * 1, "x": RNG.normal(size=ROWS).round(5)}
REAL = load(pl.DataFrame(COLUMNS | {"y": RNG.normal(size=ROWS).round(5)})).table


@dataclass
class Strict:
    """A generator with one more rule, or one more guard."""

    inner: object
    fails: object
    is_guard: bool
    rules = ("the rule",)

    def __getattr__(self, name):
        return getattr(self.inner, name)

    def unmended(self):
        return self

    def draw(self, sources, rng):
        people = self.inner.draw(sources, rng).people
        fails = self.fails(people.values, rng.random(people.rows))
        return Drawn(people, fails[None] & (not self.is_guard), fails & self.is_guard)


def made(fails, is_guard=False, seed=0):
    fitted = Trees(20).fit(REAL, rng := np.random.default_rng(seed))
    return replace(fitted, generator=Strict(fitted.generator, fails, is_guard)).sample(ROWS, rng)


def codes(run):
    return {note.code for note in run.notes} - {"cut"}


@pytest.mark.parametrize("is_guard", [False, True])
def test_a_group_that_a_check_thins_keeps_its_share(is_guard):
    runs = [made(lambda v, luck: (v[0] == 1) & (luck < 0.85), is_guard, seed) for seed in range(5)]
    assert np.mean([run.table.values[0].sum() for run in runs]) == pytest.approx(60, abs=5)
    assert not any(map(codes, runs))


def test_the_tail_that_breaks_a_rule_is_kept():
    runs = [made(lambda v, _: (v[1:] > 0.5).all(axis=0), seed=seed) for seed in range(4)]
    values = np.hstack([run.table.values[1:] for run in runs])
    assert not (values > 0.5).all(axis=0).any()
    assert np.mean(values > 1) == pytest.approx(np.mean(REAL.values[1:] > 1), rel=0.1)


def test_a_rule_that_would_empty_a_group_gives_way_and_says_so():
    run = made(lambda v, _: v[0] == 1)
    assert run.table.values[0].sum() == pytest.approx(60, abs=12)
    assert "Could not keep the rule 'the rule' in every row." in run.notes


def test_a_guard_never_gives_way():
    assert not made(lambda v, _: v[0] == 1, is_guard=True).table.values[0].any()
    with pytest.raises(InputError, match="Every row that can be drawn"):
        made(lambda _, luck: luck >= 0, is_guard=True)


@pytest.mark.parametrize(("share", "is_repeated"), [(0.85, False), (0.995, True)])
def test_a_row_is_repeated_only_if_too_few_are_sound(share, is_repeated):
    run = made(lambda _, luck: luck < share, is_guard=True)
    assert (np.unique(run.table.values, axis=1).shape[1] < ROWS) is is_repeated
    assert ("repeated" in codes(run)) is is_repeated


def test_a_lookup_on_values_too_rare_to_show_does_not_empty_a_label():
    rng = np.random.default_rng(0)
    region = np.r_[np.arange(780) % 6, np.full(24, 6)]
    fee = 100 * rng.permutation(90)[np.r_[np.arange(780) % 30, 30 + np.arange(24) % 5]]
    real = pl.DataFrame({"region": np.array(list("abcdefg"))[region], "fee": fee})
    real = real.with_columns(age=rng.integers(20, 80, 804))
    counts = [(synthetic(real, seed)["region"] == "g").sum() for seed in range(4)]
    assert min(counts) > 12


def test_a_group_that_drawing_again_would_empty_is_kept():
    """The rule is checked on the last column that is drawn, whose other values obey it."""
    fitted = Trees(20).fit(REAL, rng := np.random.default_rng(0))
    rule = Check("nobody dies", Phrase(), (0,), lambda values: values[0] == 1)
    plan = replace(fitted.generator.plan, rules=[rule])
    run = replace(fitted, generator=replace(fitted.generator, plan=plan)).sample(ROWS, rng)
    assert run.table.values[0].sum() == pytest.approx(60, abs=12)
    assert "rule_broken" in codes(run)


def test_a_small_group_is_not_dropped_for_relations_that_no_leaf_can_show():
    rng = np.random.default_rng(3)
    admitted, died = rng.integers(0, 900, 800), rng.permutation(800) < 30
    left = admitted + rng.integers(0, 20, 800)
    days = {"admitted": admitted, "left": left, "death": np.where(died, left, np.nan)}
    real = pl.DataFrame(days).fill_nan(None).cast(pl.Int32).cast(pl.Date)
    real = real.with_columns(outcome=np.where(died, "died", "home"), age=rng.integers(20, 90, 800))
    deaths = [(synthetic(real, seed)["outcome"] == "died").sum() for seed in range(6)]
    assert np.mean(deaths) == pytest.approx(30, abs=5)
