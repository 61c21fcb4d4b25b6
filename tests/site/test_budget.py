"""Series of requests against a site that releases whatever is not flagged."""

import json
import re
import sqlite3
from contextlib import closing
from dataclasses import replace
from datetime import date
from itertools import combinations, product

import numpy as np
import pytest
from asking import where

import sosie
from sosie import WithheldError
from sosie.cli import main
from sosie.site.review import FlaggedError
from sosie.site.service import create_site, open_site
from sosie.table import Column, Kind, Table

TEAMS, SIZE = tuple(f"t{j:02}" for j in range(12)), 40
PEOPLE = len(TEAMS) * SIZE
COLUMNS = (
    Column("team", Kind.LABEL, labels=TEAMS),
    *(Column(name, Kind.WHOLE) for name in ("born", "ill", "pay")),
)


def staff(seed=0):
    """People are born in turn, and every other one is ill."""
    rng, born = np.random.default_rng(seed), np.arange(PEOPLE)
    pay = rng.normal(40_000, 10_000, PEOPLE).round()
    return Table(COLUMNS, np.array([born // SIZE, born, born % 2, pay], float))


class Desk:
    def __init__(self, path, table, budget=None):
        create_site(path)
        self.path, self.site, self.steward = path, open_site(path), sosie.open_site(path)
        if budget:
            (path / "checks.toml").write_text(f"budget = {budget}")
        self.add(table)

    def add(self, table, name="staff", first_key=0):
        keys = np.arange(first_key, first_key + table.rows, dtype=np.uint64)
        self.site.tables.add(name, table, keys, replace(staff(9), columns=table.columns), b"", {})

    def submit(self, who="ada", **keys):
        request = {"table": "staff", "analysis": "summary"} | keys
        token = self.site.access.admit(who, [request["table"]], date.max, "Study")
        return self.site.submissions.submit(self.site.access.researcher(token), request)

    def price(self, **keys):
        name = self.submit(**keys)
        (entry,) = self.site.review.queue()
        self.site.review.reject(name, "Only asked")
        return entry.price

    def ask(self, **keys):
        """The result, or None if it is flagged."""
        name = self.submit(**keys)
        try:
            return json.loads(self.site.review.approve(name).result)
        except FlaggedError:
            self.site.review.reject(name, "Flagged")
            return None

    def drain(self, filters):
        """Ask for the pay of these people in ever new words, until the budget stops it."""
        for turn in range(100):
            keys = {"of": "pay", "where": filters + where("born", ">=", -turn)}
            if "pay" in self.price(**keys).overdrawn:
                return keys
            self.site.review.approve(self.submit(f"r{turn}", **keys), "Checked")
        raise AssertionError("The budget never ran out.")

    def left(self, table="staff"):
        return next(each for each in self.steward.budget() if each.table == table).left


@pytest.fixture
def desk(tmp_path):
    return Desk(tmp_path / "site", staff(), budget=3)


def test_models_of_one_team_among_others_stop_while_its_total_is_uncertain(tmp_path):
    desk, table, precision = Desk(tmp_path / "site", staff()), staff(), 0
    series = [*combinations(TEAMS[1:], 1), *combinations(TEAMS[1:], 2)]
    model = {"analysis": "linear", "outcome": "pay", "predictors": ["team"]}
    given = [desk.ask(**model, where=where("team", "in", [TEAMS[0], *rest])) for rest in series]
    for result in filter(None, given):
        precision += (SIZE * result["coefficients"]["intercept"]["noise"]) ** -2
    assert all(given[:2]) and not all(given[:-10])
    # Whoever knows the other 39 must still be wrong about the last by 1 / √(1 + 4) spreads.
    spread = table.values[3, :SIZE].std()
    assert (precision + spread**-2) ** -0.5 > spread / 5**0.5


def test_a_series_on_somebody_far_out_ends_soon_and_leaves_the_columns_to_others(tmp_path):
    table = staff()
    table.values[3, 1] = 90_000
    desk, rng = Desk(tmp_path / "site", table), np.random.default_rng(0)
    groups = ([1, *rng.choice(PEOPLE, 99, replace=False).tolist()] for _ in range(12))
    given = [desk.ask(of="pay", by="ill", where=where("born", "in", each)) for each in groups]
    assert given[0] and sum(map(bool, given)) < 6
    assert desk.left()["ill"] < 0.4
    assert desk.ask(of="born", by="ill") and desk.ask(of="pay")


def test_somebody_far_out_in_many_numbers_pays_at_most_twice_the_budget(tmp_path):
    names, rng = "abcdefgh", np.random.default_rng(0)
    columns = (*COLUMNS[1:3], *(Column(name, Kind.NUMBER, step=0) for name in names))
    table = Table(columns, np.r_[staff().values[1:3], rng.normal(size=(len(names), PEOPLE))])
    desk, paid = Desk(tmp_path / "site", staff()), []
    desk.site.tables.add("wide", table, np.arange(PEOPLE, dtype=np.uint64), table, b"", {})
    for turn, name in product(range(7), names):
        keys = {"table": "wide", "of": name, "by": "ill", "where": where("born", ">=", -turn)}
        desk.submit(**keys)
        (entry,) = desk.site.review.queue()
        if "ill" in entry.price.overdrawn:
            break
        desk.site.review.approve(entry.submission.id, "Checked")
        paid.append(entry.price.costs["ill"] + entry.price.costs[f"ill through {name}"])
    assert "ill" in entry.price.overdrawn and 4 < sum(paid) <= 2 * 4


def test_flags_and_prices_are_the_same_for_an_ill_person_and_a_well_one(tmp_path):
    """Whoever knew twenty people to be well could once learn a diagnosis from a rejection."""

    def seen(ill):
        table = staff()
        table.values[2, :20], table.values[2:, 20] = 0, (ill, 90_000)
        desk, told = Desk(tmp_path / str(ill), table), []
        for first, keys in product((0, 20, 21), ({"analysis": "table"}, {"of": "pay"})):
            name = desk.submit(**keys, where=where("ill", "==", 1) + where("born", ">=", first))
            (entry,) = desk.site.review.queue()
            told.append((entry.flags, entry.price, entry.terms))
            desk.site.review.approve(name, "Checked")
        return told

    assert seen(0) == seen(1)


def test_fine_noise_is_given_until_a_fifth_of_the_budget_is_spent_and_reruns(tmp_path):
    # The table is its own stand-in, so the two sizes are about 1 to 7 under any key of the site.
    desk, noises = Desk(tmp_path / "site", staff(9), budget=100), []
    for turn in (0, 1, 2, 3, 4, 0):
        name = desk.submit(of="pay", by="born", cuts={"born": [240 + turn]})
        certified = desk.site.review.approve(name)
        noises.append(json.loads(certified.result)["cells"][0]["noise"])
        (path := tmp_path / "certificate.json").write_bytes(certified.certificate)
        assert desk.steward.rerun(path).exact
    assert noises[-1] == noises[0] < noises[-2] / 4


def test_a_drained_team_is_flagged_for_everybody_and_other_teams_and_columns_are_not(desk):
    keys = desk.drain(where("team", "==", "t00"))
    assert "pay" in desk.price(who="bob", **keys).overdrawn
    # Only whether somebody belongs to that team is at stake in another.
    assert "pay" not in desk.price(of="pay", where=where("team", "==", "t01")).overdrawn
    assert desk.ask(of="ill")
    assert desk.left()["pay"] < 0.5 < desk.left()["ill"]


@pytest.mark.parametrize("target", [200, 201])
def test_the_flag_is_the_same_whether_the_drained_person_is_ill_or_well(desk, target):
    # The two groups share the target alone, whose account is thus the fullest.
    groups = [
        where("born", ">=", low) + where("born", "<=", low + 39) for low in (target, target - 39)
    ]
    desk.site.review.approve(desk.submit(of="pay", where=groups[0]), "Checked")
    desk.drain(groups[1])
    desk.site.review.approve(desk.submit(of="pay", where=groups[0] + where("born", ">", 0)), "Yes")
    near = where("born", ">=", target) + where("born", "<", target + 120)
    for ill in (0, 1):
        overdrawn = desk.price(of="pay", where=near + where("ill", "==", ill)).overdrawn
        assert overdrawn[0] == "pay"


def test_what_is_left_does_not_tell_whether_somebody_is_in_two_results(desk):
    target, costs = 201, []
    before = where("born", "<=", target) + where("ill", "==", 0)
    for filters in (where("born", ">=", target), before):
        costs.append(desk.price(of="pay", where=filters).costs["pay"])
        desk.site.review.approve(desk.submit(of="pay", where=filters), "Checked")
    # The target is ill, so nobody is in both. Somebody could be, and that account counts.
    assert 3 * (1 - desk.left()["pay"]) == pytest.approx(sum(costs))


def test_an_approval_over_the_flag_is_told_of_the_bound_and_charged(desk, capsys):
    name = desk.submit(**desk.drain(where("team", "==", "t00")))
    assert main(["site", "approve", str(desk.path), name]) == 2
    assert "bound no longer holds for pay" in capsys.readouterr().err
    assert desk.left()["pay"] >= 0
    assert main(["site", "approve", str(desk.path), name, "--why", "For the board"]) == 0
    assert "no longer holds" in capsys.readouterr().out
    assert desk.left()["pay"] < 0 and desk.steward.history()[0].overdrawn[0] == "pay"
    assert main(["site", "budget", str(desk.path)]) == 0
    assert re.search("The budget for .*pay.* is overdrawn", capsys.readouterr().out)


def test_only_a_new_answer_that_is_released_costs_anything(desk):
    assert desk.price(of="pay").costs["pay"] > 0 and desk.left()["pay"] == 1
    assert desk.ask(of="pay")
    left = desk.left()
    assert desk.ask(who="bob", of="pay") and desk.left() == left and left["pay"] < 1


@pytest.mark.parametrize("renamed", ["pay", "salary"])
def test_a_new_version_in_which_nobody_is_found_again_resets_nothing(desk, renamed):
    desk.drain(where("team", "==", "t00"))
    left = desk.left()["pay"]
    columns = (*COLUMNS[:3], Column(renamed, Kind.WHOLE))
    desk.add(replace(staff(), columns=columns), first_key=10**6)
    assert desk.left()[renamed] == pytest.approx(left)
    assert desk.left()["ill"] == 1
    assert desk.price(of=renamed, by="team").left["team"] < 0.9


def test_a_number_that_a_new_version_drops_has_still_told_what_it_did(desk):
    assert desk.ask(of="pay", by="ill")
    left = desk.left()["ill"]
    table = staff().select([0, 1, 2])
    desk.site.tables.add("staff", table, np.arange(PEOPLE, dtype=np.uint64), table, b"", {})
    assert desk.left()["ill"] == pytest.approx(left) and left < 0.95


def test_another_table_shares_the_accounts_only_if_it_shares_people(desk):
    assert desk.ask(of="pay")
    desk.add(staff(), "copy")
    desk.add(staff(1), "strangers", first_key=10**6)
    assert desk.left("copy")["pay"] == desk.left()["pay"] < desk.left("strangers")["pay"] == 1


def test_a_charge_that_was_changed_fails_the_check(desk):
    assert desk.ask(of="pay")
    desk.steward.check()
    with closing(sqlite3.connect(desk.path / "site.sqlite")) as database, database:
        database.execute("""UPDATE log SET entry = replace(entry, '"pay":', '"pay":-')""")
    with pytest.raises(WithheldError, match="log was changed"):
        desk.steward.check()
