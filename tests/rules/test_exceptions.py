import numpy as np
import polars as pl
import pytest
from ruled import c

import sosie
from sosie.disclosure.bounds import ceiling, highest, inner_range
from sosie.rules import find_rules
from sosie.rules.lookup_keys import column_key
from sosie.rules.lookups import fit_lookup
from sosie.rules.support import Evidence
from sosie.table import load


def made(real, seed=0, **options):
    return sosie.synthesize(real, seed=seed, audit=False, **options).table


def with_exceptions(kind, count, rows=1000):
    """A table in which `count` people break a rule, and the test for such a row."""
    rng = np.random.default_rng(0)
    odd, a, b = np.arange(rows) < count, *rng.integers(100, 900, (2, rows))
    group = rng.integers(20, size=rows)
    y, breaks = {
        "arm": ((group % 2) ^ odd, c("y") != c("group") % 2),
        "lookup": ((group + odd * rng.integers(1, 5, rows)) % 5, c("y") != c("group") % 5),
        "formula": (a + b + odd * rng.choice([-9, 7, 20], rows), c("y") != c("a") + c("b")),
        "tight order": (a + rng.integers(9, size=rows) - 30 * odd, c("y") < c("a")),
        "loose order": (np.where(odd, a // 3, a + b**2 // 700 - 14), c("y") < c("a")),
        "exclusion": (
            np.where(odd, 1 - group % 2, group % 2 * (b > 500)),
            (c("y") == 1) & (c("group") % 2 == 0),
        ),
    }[kind]
    group %= 20 if kind == "lookup" else 2
    if kind == "exclusion":
        group[odd], y[odd] = 0, 1
    return pl.DataFrame({"a": a, "b": b, "group": group, "y": y}), breaks


KINDS = ["arm", "lookup", "formula", "tight order", "loose order", "exclusion"]


@pytest.mark.parametrize("count", [15, 36])
@pytest.mark.parametrize("kind", KINDS)
def test_exceptions_of_fifteen_people_keep_their_share(kind, count):
    real, breaks = with_exceptions(kind, count)
    assert real.filter(breaks).height == count
    assert 0.6 * count <= made(real).filter(breaks).height <= 1.5 * count


@pytest.mark.parametrize("kind", KINDS)
def test_a_few_exceptions_do_not_show(kind):
    real, breaks = with_exceptions(kind, 3)
    assert made(real).filter(breaks).is_empty()


def test_nobodys_own_miss_shows():
    real, breaks = with_exceptions("formula", 0)
    misses = np.random.default_rng(1).choice(np.arange(20, 400), 18, replace=False)
    real = real.with_columns(y=c("y") + np.r_[misses, np.zeros(982, int)])
    shown = [made(real, seed).filter(breaks).select(c("y") - c("a") - c("b")) for seed in range(3)]
    assert pl.concat(shown).height > 25
    assert np.isin(pl.concat(shown), misses).mean() < 0.35


def test_a_declared_rule_has_exceptions_only_if_it_says_so():
    real, breaks = with_exceptions("tight order", 36)
    strict, lenient = (
        made(real, schema={"version": 1, "rules": [text]}).filter(breaks).height
        for text in ("a <= y", "a <= y, with exceptions")
    )
    assert strict == 0
    assert lenient == pytest.approx(36, abs=8)


@pytest.mark.parametrize("rows", [100, 200, 500, 3000])
def test_a_lone_exception_never_shows(rows):
    rng = np.random.default_rng(rows)
    woman = np.arange(rows) % 2 == 1
    pregnant = woman & (np.arange(rows) % 10 < 4)
    pregnant[0] = True
    real = pl.DataFrame({"woman": woman, "pregnant": pregnant, "pay": rng.lognormal(9, 1, rows)})
    for seed in range(4):
        assert made(real, seed).filter("pregnant", ~c("woman")).is_empty()


@pytest.mark.parametrize("kind", KINDS)
def test_one_person_changes_nothing_in_the_list_of_rules(kind):
    tables = [load(with_exceptions(kind, count, 400)[0]).table for count in (0, 1)]
    for seed in range(3):
        without, with_one = ([r.text for r in find_rules(t, None, seed)][:1] for t in tables)
        assert without == with_one != []


def test_the_threshold_is_drawn_from_ten_to_fourteen():
    def share(count):
        table = load(with_exceptions("formula", count)[0]).table
        rules = (find_rules(table, ("y = a + b, with exceptions",), s)[0] for s in range(60))
        return np.mean([rule.has_exceptions for rule in rules])

    assert (share(9), share(14)) == (0, 1)
    assert 0.3 < share(12) < 0.85


def test_no_bound_is_an_exact_function_of_a_few_values():
    values = np.random.default_rng(0).lognormal(3, 1, 500)
    table = load(pl.DataFrame({"x": values, "band": np.where(values > 20, "high", "low")})).table
    bands = fit_lookup(table, 1, column_key(table, 0), Evidence(10, 0))
    bounds = np.array(
        [
            [
                *inner_range(values, 10, rng),
                *ceiling(highest(values[None]), rng),
                bands.refit(table, rng).highs[0],
                bands.refit(table, rng).lows[1],
            ]
            for rng in np.random.default_rng(0).spawn(20)
        ]
    )
    assert len(np.unique(bounds)) == bounds.size
    assert not np.isin(bounds, values).any()
    assert (bounds[:, 3] < 20).all() and (bounds[:, 4] > 20).all()
