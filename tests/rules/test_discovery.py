import numpy as np
import polars as pl
import pytest
from ruled import CASES, ruled, unruled

from sosie import InputError
from sosie.rules import find_rules
from sosie.rules.bounds import LinearBound, Ranges
from sosie.rules.exclusions import Limits
from sosie.table import load


def texts(frame, seed=0):
    return [rule.text for rule in find_rules(load(frame).table, None, seed)]


@pytest.mark.parametrize("errors", [0, 0.01])
@pytest.mark.parametrize("name", CASES)
def test_a_planted_rule_is_found_and_reads_back(name, errors):
    table = load(ruled(CASES[name], 800, 0, errors)).table
    found = find_rules(table, None, 0)
    assert CASES[name].rule in [rule.text for rule in found]
    again = find_rules(table, tuple(rule.text for rule in found), 0)
    for rule, read in zip(found, again, strict=True):
        assert read.text == rule.text
        # Bounds are blurred anew, so the few people at their ends may change sides.
        # So may those of a thin pair that was not planted, since its floor is drawn anew.
        is_thin = isinstance(rule, Limits) and rule.text != CASES[name].rule
        blurred = 8 * (is_thin or isinstance(rule, Ranges | LinearBound))
        assert np.sum(rule.broken(table.values) != read.broken(table.values)) <= blurred


@pytest.mark.parametrize("rows", [25, 60, 300, 2000])
def test_chance_makes_no_rules(rows):
    for seed in range(5):
        assert texts(unruled(rows, seed).drop("job"), seed) == []


def test_a_strong_correlation_is_no_rule():
    rng = np.random.default_rng(0)
    first = rng.normal(100, 15, 3000)
    second = first + rng.normal(0, 2, 3000)
    frame = pl.DataFrame(
        {"a": first.round(), "b": second.round(), "high": second > 105 + rng.normal(0, 6, 3000)}
    )
    assert texts(frame) == []


def test_a_small_real_group_is_not_taken_for_errors():
    ward = np.random.default_rng(0).choice(["a", "b", "c"], 3000)
    floor = np.where(ward == "a", "first", "second")
    floor[np.flatnonzero(ward == "a")[:25]] = "annex"
    assert "floor follows ward" not in texts(pl.DataFrame({"ward": ward, "floor": floor}))


def test_a_formula_may_be_long_and_keeps_the_order_of_its_operations():
    formula = "-(room - drugs - 2) / 4 / 2 ^ 3 ^ 0.5" + " + room - drugs" * 500
    rest = pl.col("room") - pl.col("drugs")
    frame = unruled(100, 0).with_columns(y=(-(rest - 2) / 4 / 2**3**0.5 + 500 * rest).round(2))
    (rule,) = find_rules(table := load(frame).table, (f"y = {formula}",))
    assert not rule.broken(table.values).any()


def test_a_difference_of_numbers_in_single_precision_may_be_declared():
    rng = np.random.default_rng(0)
    before, change = rng.normal(80, 15, 500), rng.normal(0, 1, 500)
    frame = pl.DataFrame({"before": before, "after": before + change, "change": change})
    table = load(frame.cast(pl.Float32)).table
    (rule,) = find_rules(table, ("change = after - before",))
    assert not rule.exceptions(table).any()


def test_odd_names_are_quoted():
    frame = ruled(CASES["bmi"], 300, 0).rename(
        {"y": "a `b`", "weight": "poids (kg)", "height": "if"}
    )
    rule = "`a ``b``` = 10000 * `poids (kg)` / `if`^2"
    assert rule in texts(frame)
    assert find_rules(load(frame).table, (rule,))[0].text == rule


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ("y = room + nothing", "'nothing'"),
        ("y = __import__('os').system('true') + room", "no column"),
        ("y = open(room)", "only"),
        ("y = room +", "not arithmetic"),
        ("y = " + "-" * 5000 + "room", "arithmetic|terms"),
        ("y = room ^ 9 ^ 9 ^ 9 ^ 9", "break it"),
        ("y = sex + 1", "labels"),
        ("y = y", "itself"),
        ("y = room", "break it"),
        ("sex follows town", "break it"),
        ("visit <= room", "two dates"),
        ("room is nice", "write"),
    ],
    ids=lambda value: value[:30],
)
def test_a_wrong_rule_is_refused_by_name(rule, cause):
    with pytest.raises(InputError, match=cause):
        find_rules(load(ruled(CASES["total"], 100, 0)).table, (rule,))
