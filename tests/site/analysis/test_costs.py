"""What figures cost, and the accounts that add the costs up."""

from itertools import product

import numpy as np
import polars as pl
import pytest
from asking import LIMITS, asked, request, where
from hypothesis import given
from hypothesis import strategies as st

import sosie
from sosie import InputError
from sosie.site.analysis import analyse
from sosie.site.analysis.accounts import Charge, by_column, highest_total, spent
from sosie.site.analysis.selection import select
from sosie.table import Column, Kind, Table, load

RNG = np.random.default_rng(0)
PEOPLE = pl.DataFrame(
    {
        "id": [f"P{i:05}" for i in range(6000)],
        "team": [f"T{i % 12}" for i in range(6000)],
        "x": RNG.normal(size=6000),
        "y": RNG.normal(size=6000),
        "days": RNG.exponential(size=6000),
        "ill": (RNG.random(6000) < 0.3).astype(int),
    }
)
SOURCE = load(PEOPLE)


@pytest.mark.parametrize(
    ("keys", "columns"),
    [
        ({"by": "team"}, {"team"}),
        ({"analysis": "summary", "of": "y", "by": "ill"}, {"y", "ill"}),
        ({"analysis": "linear", "outcome": "y", "predictors": ["team*ill"]}, {"y", "team", "ill"}),
        ({"analysis": "logistic", "outcome": "ill", "predictors": ["y"]}, {"ill", "y"}),
        (
            {"analysis": "survival", "outcome": "days", "event": "ill", "predictors": ["y"]},
            {"days", "ill", "y"},
        ),
    ],
)
def test_every_column_of_a_request_pays_and_a_broad_one_little(keys, columns):
    costs = analyse(asked(SOURCE, **keys, where=where("x", ">", -1))).costs
    paid = by_column(costs)
    assert paid.keys() == columns | {"x"}
    assert all(0 < cost < LIMITS.budget / 4 for cost in paid.values())
    assert all(costs[name] < LIMITS.budget / 20 for name in columns)


def test_a_model_that_the_standin_withholds_costs_nothing_and_a_suppressed_count_does():
    nobody = {"where": where("x", ">", 9)}
    assert not analyse(
        asked(SOURCE, analysis="linear", outcome="y", predictors="x", **nobody)
    ).costs
    assert analyse(asked(SOURCE, **nobody)).costs == {"x": pytest.approx(1 / 9, abs=1e-4)}


COLUMNS = Column("n", Kind.WHOLE), Column("label", Kind.LABEL, labels=("a", "b", "c"))
EVERYBODY = Table(COLUMNS, np.array([*product([*np.arange(-1, 5, 0.5), np.nan], [0, 1, 2])]).T)
ORDERS = ["<", "<=", ">", ">=", "==", "!="]
FILTERS = st.one_of(
    st.builds(where, st.just("n"), st.sampled_from(ORDERS), st.integers(0, 3)),
    st.builds(where, st.just("label"), st.sampled_from(["==", "!="]), st.sampled_from("abc")),
    st.just([{"column": "n", "op": "is missing"}]),
)
SELECTIONS = st.lists(FILTERS, max_size=3).map(
    lambda filters: request(where=[each for (each,) in filters]).where
)


@given(st.lists(st.builds(Charge, st.integers(1, 9), SELECTIONS), max_size=8), SELECTIONS)
def test_nobodys_account_is_fuller_than_the_fullest(charges, among):
    accounts = sum((c.cost * select(EVERYBODY, c.where) for c in charges), np.zeros(EVERYBODY.rows))
    highest = accounts[select(EVERYBODY, among)].max(initial=0)
    assert highest <= highest_total(charges, among, COLUMNS) <= sum(c.cost for c in charges)


@given(st.lists(st.builds(Charge, st.integers(1, 9), SELECTIONS), max_size=8))
def test_no_change_in_a_column_has_cost_more_than_is_spent(charges):
    passes = np.array([select(EVERYBODY, c.where) for c in charges], bool).reshape(
        len(charges), 13, 3
    )
    either = passes[..., None] | passes[..., None, :]
    highest = np.tensordot([c.cost for c in charges], either, 1).max()
    assert highest <= spent(charges, "label", (), COLUMNS)


def test_requests_on_each_group_in_turn_cost_their_column_as_much_as_two():
    charges = [Charge(1, request(where=where("label", "==", label)).where) for label in "abc"]
    assert spent(charges, "label", (), COLUMNS) == 2


def test_groups_that_nobody_can_share_have_accounts_of_their_own():
    def filters(*given):
        return request(where=[where(*each)[0] for each in given]).where

    charges = [Charge(1, filters(("label", "==", label), ("n", ">", 0))) for label in "aab"]
    assert highest_total(charges, (), COLUMNS) == 2
    assert highest_total(charges, filters(("label", "!=", "a")), COLUMNS) == 1
    assert highest_total(charges, filters(("n", "<=", 0)), COLUMNS) == 0
    assert highest_total([Charge(1, filters(("label", "==", "Rare")))], (), COLUMNS) == 1


def test_a_bare_date_stands_for_its_whole_day_in_the_accounts_too():
    seen = Column("seen", Kind.DATE, step=60)
    day, noon = where("seen", "<=", "2024-01-31"), where("seen", ">", "2024-01-31 12:00")
    later = where("seen", ">", "2024-01-31")
    charges = [Charge(1, request(where=day).where)]
    assert highest_total(charges, request(where=noon).where, [seen]) == 1
    assert highest_total(charges, request(where=later).where, [seen]) == 0


def test_a_logarithm_of_many_zeros_is_refused_with_a_way_out():
    frame = PEOPLE.head(600).with_columns(debt=pl.col("days") * pl.col("ill"))
    model = {"table": "t", "analysis": "linear", "outcome": "log(debt)", "predictors": ["x"]}
    with pytest.raises(InputError, match="debt > 0"):
        sosie.rehearse(model, frame)
    assert "coefficients" in sosie.rehearse(model | {"where": where("debt", ">", 0)}, frame).result
