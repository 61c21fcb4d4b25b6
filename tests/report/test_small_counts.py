"""Tables that differ only in a count from 1 to 9 give the same public figures."""

import json

import numpy as np
import polars as pl
import pytest
from made_up import people

import sosie
from sosie.attacks.contrast import contrast
from sosie.attacks.counts import against
from sosie.attacks.evidence import Evidence
from sosie.attacks.findings import Measure
from sosie.attacks.game import Tally
from sosie.attacks.verdict import judge
from sosie.options import Context
from sosie.report.audit import privacy_figures

FEW = range(1, 10)
REAL, FRESH = people(296), people(296, 1)


def forms(result):
    return result.to_json(), result.summary(), result.to_html()


def hits(members, controls, sizes=(700, 300)):
    """An attack that succeeds on so many members and controls."""
    is_member = np.repeat([True, False], sizes)
    scores = np.r_[np.arange(sizes[0]) < members, np.arange(sizes[1]) < controls] * 1.0
    return contrast([[Tally(("",), np.arange(sum(sizes)), is_member, scores[None])]])


def judged(contrasts=(), tests=()):
    return judge([Evidence(dict(contrasts), dict(tests), people=700)], Context.OPEN, 0)


def by_verdict(judgements):
    """How many different texts there are for each set of verdicts."""
    texts = {}
    for found in judgements:
        parts = [*filter(None, found.attacks.values()), *found.checks.values()]
        text = json.dumps([privacy_figures(found.public), found.public.reasons])
        texts.setdefault(tuple(part.verdict for part in parts), set()).add(text)
    return {len(each) for each in texts.values()}


PAIRS = {
    "members": [(n, 0) for n in FEW],
    "both": [(n, m) for n in FEW for m in FEW],
    "controls": [(70, n) for n in FEW],
    "all members but a few": [(700 - n, 150) for n in FEW],
    "all but a few of both": [(700 - n, 300 - m) for n in FEW for m in FEW],
}


@pytest.mark.parametrize("name", ["linkability", "near_copies", "copies"])
@pytest.mark.parametrize("pairs", PAIRS)
def test_an_excess_is_alike_for_all_small_counts_and_its_interval_holds_each(name, pairs):
    judgements = [judged({name: hits(*pair)}) for pair in PAIRS[pairs]]
    assert by_verdict(judgements) == {1}
    for found in judgements:
        exact, shown = ((x.attacks | x.checks)[name] for x in (found, found.public))
        one, other = (getattr(x, "estimate", None) or x.excess for x in (exact, shown))
        assert other.low <= one.low <= one.high <= other.high
        assert shown.verdict == exact.verdict
        sides = (x.decided_by.value > x.decided_by.limit for x in (exact, shown))
        assert len(set(sides)) == 1


def test_an_excess_of_many_people_keeps_three_decimals():
    found = judged({"inference": hits(211, 60)})
    exact, shown = (vars(x.attacks["inference"].estimate) for x in (found, found.public))
    assert shown == pytest.approx(exact, abs=0.001)


@pytest.mark.parametrize("name", ["copies", "exposed"])
@pytest.mark.parametrize("odds", [0.02, 2, 40])
def test_a_search_tells_neither_of_its_counts_if_small(name, odds):
    for pairs in (PAIRS["both"], [(600, n) for n in FEW], [(700 - n, 0) for n in FEW]):
        judgements = [judged(tests={name: [against(*pair, odds)]}) for pair in pairs]
        for found in judgements:
            check = found.public.checks[name]
            if check.decided_by.measure is Measure.CHANCE:
                assert (check.decided_by.value < 0.003) == (check.verdict == "fail")
        # A pass may be by the p-value or by the ratio.
        assert by_verdict(x for x in judgements if x.verdict == "fail") <= {1}
        assert len({x.public.checks[name] for x in judgements if x.verdict != "fail"}) <= 2


def test_a_search_that_finds_many_gives_them_in_tens():
    check = judged(tests={"exposed": [against(312, 23, 2)]}).public.checks["exposed"]
    assert (check.found, check.expected) == (310, 50)


@pytest.mark.parametrize("copies", [(1, 2, 3), (287, 291, 295)])
def test_an_audit_tells_neither_a_few_copies_nor_a_few_who_were_not_copied(copies):
    audits = [sosie.audit(REAL, pl.concat([FRESH[n:], REAL[:n]]), seed=0) for n in copies]
    for name in ("copies", "blatant_copies"):
        first, *others = (audit.to_dict()["privacy"][name] | {"columns": ()} for audit in audits)
        assert others == [first, first]
        assert first["fewer_than_ten"] == (first["found"] == 9) == (copies[0] < 10)
    assert {audit.verdict for audit in audits} == {"fail"}
    assert len({audit.summary().splitlines()[0] for audit in audits}) == 1


def test_the_hidden_rate_does_not_count_a_few_who_are_not_hidden():
    def hidden(few):
        pairs = np.r_[np.arange(few), np.roll(np.arange(few, 296), 1)]
        return sosie.audit(REAL, REAL, pairs=pairs, seed=0).closeness.hidden_rate

    assert {hidden(1), hidden(9)} == {291 / 296}


def test_likeness_does_not_count_the_holders_of_a_label_that_was_left_out():
    def likeness(few):
        real = pl.DataFrame({"blood": ["A"] * (200 - few) + ["B"] * few, "arm": ["x", "y"] * 100})
        found = sosie.audit(real, real.with_columns(blood=pl.lit("A")), seed=0).utility
        return found.columns, found.pairs, found.hellinger

    assert likeness(1) == likeness(4) == likeness(9)


def town(ages):
    return pl.DataFrame({"age": ages})


TOWNS = {
    "unique": lambda few: town([30] * (96 - few) + [*range(60, 60 + 3 * few, 3)]),
    "not unique": lambda few: town([0] * few + [*range(1, 97 - few)]),
    "in the smallest group": lambda few: town([30] * (96 - few) + [71] * few),
}


@pytest.mark.parametrize("population", [96, 97])
@pytest.mark.parametrize("who", TOWNS)
def test_risk_does_not_count_a_few_people(who, population):
    def figures(few):
        # Nearly a hundred ages in a row could pass for the numbers of the people.
        options = {"population": population, "schema": {"columns": {"age": {"role": "keep"}}}}
        found = sosie.risk(TOWNS[who](few), known="age", seed=0, **options).to_dict()
        shown = ["population_uniqueness", "rows_alone", "rows_unique", "k_anonymity", "added"]
        return json.dumps([found[key] for key in shown] + found["by_population"][:-1])

    assert len({figures(few) for few in (2, 3, 5, 9)}) == 1


def test_every_form_of_a_counted_risk_is_alike_for_a_few_unique_people():
    def result(few):
        table = pl.DataFrame({"job": ["nurse"] * (96 - few) + [f"job {n}" for n in range(few)]})
        return sosie.risk(table, known="job", population=96, seed=0)

    assert forms(result(1)) == forms(result(4)) == forms(result(8))
    assert "<11% of the 96 people" in result(1).summary()


@pytest.mark.parametrize("rows", [150, 850, 2000])
def test_the_finding_does_not_count_a_few_unique_people(rows):
    def finding(few):
        table = pl.DataFrame({"age": [30] * (rows - few) + [*range(60, 60 + 3 * few, 3)]})
        return sosie.risk(table, known="age", population=rows, seed=0).to_dict()["answer"][
            "finding"
        ]

    assert finding(1) == finding(2) == finding(9)
    assert (finding(0), finding(10)) == ("few", "singled_out")


def test_the_difference_between_two_shares_does_not_count_a_few_people():
    def shares(few):
        age = [*range(100, 140), *np.repeat(range(200, 200 + few), 2), *[30] * (160 - 2 * few)]
        sex = ["F"] * 40 + ["F", "M"] * few + ["F"] * (160 - 2 * few)
        table = pl.DataFrame({"age": age, "sex": sex})
        found = sosie.risk(table, known="age,sex", population=200, seed=0).to_dict()
        return [round(step["uniqueness"] * 200) for step in found["added"]]

    assert [shares(few) for few in (1, 2, 3, 4)] == [[40, 40], [40, 40], [40, 50], [40, 50]]


def test_a_described_person_does_not_count_their_group():
    def chances(few):
        table = TOWNS["in the smallest group"](few)
        found = sosie.risk(table, population=96, person="age=71", seed=0)
        return str(found.to_dict()["person"]), found.summary().splitlines()[-1]

    assert chances(2) == chances(3) == chances(9) != chances(10)


def test_the_self_check_does_not_count_a_few_unique_rows():
    def counted(few):
        table = town([30] * (200 - few) + [*range(60, 60 + 3 * few, 3)])
        return sosie.risk(table, known="age", population=900, seed=0).findings.check.true_share

    assert counted(1) == counted(9)


def test_the_gaps_of_two_columns_do_not_differ_by_a_few_people():
    table = people(100).with_columns(
        pl.when(pl.int_range(100) >= gaps).then(name) for name, gaps in (("age", 21), ("job", 23))
    )
    assert {column.gaps for column in sosie.inspect(table).columns} == {"none", "20%"}
