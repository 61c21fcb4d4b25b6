"""No step of synthesis hangs on one person."""

import numpy as np
import polars as pl
import pytest
from made_up import people, synthetic

import sosie
from sosie.stats.levels import one_cell_apart
from sosie.synthesis.checks.combinations import hide_lone_pairs, thin_pairs
from sosie.synthesis.marginals.curve import fit_curve
from sosie.synthesis.marginals.pooling import guard
from sosie.synthesis.totals import TableTotals, count_levels
from sosie.table import Column, Kind, Table, load


def totals(real, seed):
    return TableTotals(count_levels(real), seed)


def test_a_labels_chance_to_show_rises_gradually_from_ten_to_fourteen_holders():
    sizes = np.arange(9, 16)
    column = Column("x", Kind.LABEL, labels=tuple("abcdefgh"))
    real = Table((column,), np.repeat(np.arange(8.0), [*sizes, 100])[None])
    runs = (guard(real, 20, totals(real, s), np.random.default_rng(s)) for s in range(300))
    shown = np.array([np.isin(np.arange(7), run.table.values) for run in runs])
    assert shown.mean(axis=0) == pytest.approx([0, 0.2, 0.4, 0.6, 0.8, 1, 1], abs=0.1)
    assert not shown[:, 0].any()
    assert shown[:, 5:].all()
    assert (shown[:, 1] & ~shown[:, 4]).any(), "each label has a threshold of its own"


@pytest.mark.parametrize(("step", "odd"), [(1000, 43_217), (2500, 43_217), (0.25, 7.31)])
def test_one_person_does_not_set_a_round_grid(step, odd):
    values = np.random.default_rng(0).integers(10, 90, 300) * float(step)
    real = people(300).select("age", pay=pl.Series(np.r_[odd, values[1:]]))
    release = sosie.synthesize(real, seed=0, audit=False)
    assert (release.table["pay"] % step == 0).all()
    assert ("rounded", "pay") in [(note.code, note.column) for note in release.notes]


def pregnancies(men):
    row = np.arange(600)
    pregnant = (row < men) | (row >= 420)
    return pl.DataFrame({"sex": np.where(row < 300, "M", "F"), "pregnant": pregnant * 1})


@pytest.mark.parametrize(("men", "is_left_out"), [(0, True), (1, True), (7, True), (15, False)])
def test_a_thin_pair_is_left_out_whether_nobody_or_a_few_have_it(men, is_left_out):
    real = load(pregnancies(men)).table
    assert {bool(thin_pairs(real, 20, totals(real, seed))) for seed in range(20)} == {is_left_out}


def test_a_thin_pair_does_not_show_without_a_rule():
    real = pregnancies(5).with_columns(age=people(600)["age"])
    release = sosie.synthesize(real, seed=0, audit=False, schema={"rules": []})
    assert release.table.filter(sex="M", pregnant=1).is_empty()
    assert ("combination", "sex") in [(note.code, note.column) for note in release.notes]


def test_a_lone_pair_of_two_rare_labels_is_gone_before_the_trees_learn_and_counts_stay():
    row = np.arange(600)
    columns = tuple(Column(name, Kind.LABEL, labels=("common", "rare")) for name in "ab")
    for shared, left in ((1, 0), (5, 5)):
        real = Table(columns, 1.0 * np.array([row < 20, (row >= 20 - shared) & (row < 40)]))
        hidden = hide_lone_pairs(real, np.random.default_rng(0)).values
        assert hidden.all(axis=0).sum() == left
        assert np.array_equal(hidden.sum(axis=1), real.values.sum(axis=1))


def test_the_corner_of_two_correlated_scales_is_not_left_out():
    rng = np.random.default_rng(0)
    scores = 0.8 * rng.normal(size=1500) + 0.6 * rng.normal(size=(2, 1500))
    real = Table(tuple(Column(n, Kind.WHOLE) for n in "ab"), (1.3 * scores).round().clip(-2, 2))
    rules = [rule for seed in range(10) for rule in thin_pairs(real, 20, totals(real, seed))]
    assert sum(rule.broken(real.values).sum() for rule in rules) < 20


def test_the_largest_value_shown_does_not_give_away_one_of_the_largest_real_ones():
    values = np.sort(np.random.default_rng(0).lognormal(10, 0.7, 600).round())
    curves = [
        fit_curve(Column("x", Kind.WHOLE), values, 20, np.random.default_rng(seed))
        for seed in range(50)
    ]
    tops = np.array([curve.limits[1] for curve in curves])
    assert tops.max() < values[-1]
    assert tops.std() > (values[-3] - values[-10]) / 14
    middles = [np.interp(310, curve.knots, curve.heights) for curve in curves]
    assert np.std(middles) > 0.5 * (values[319] - values[300]) / 20


def test_the_count_of_a_label_is_right_on_average_but_seldom_exact():
    real = people(200).select("height", ill=pl.Series(["yes"] * 30 + ["no"] * 170))
    counts = np.array(
        [(synthetic(real, s, method="trees")["ill"] == "yes").sum() for s in range(70)]
    )
    assert counts.mean() == pytest.approx(30, abs=1)
    assert 1.2 < counts.std() < 3


def test_no_note_gives_a_small_count_a_hidden_label_or_an_extreme():
    real = people(300)
    real = real.with_columns(
        real["job"].clone().scatter(range(7), "bishop"), real["income"].clone().scatter(0, 987_650)
    )
    notes = sosie.synthesize(real, seed=0, audit=False).notes
    assert {("replaced", "job"), ("cut", "income")} <= {(n.code, n.column) for n in notes}
    said = " ".join(note for note in notes if note.column)
    assert "bishop" not in said
    assert not any(letter.isdigit() for letter in said)


def test_rows_one_cell_apart_are_counted_as_by_comparing_all():
    rows, others = np.random.default_rng(0).choice([0, 1, np.nan], (2, 4, 60))
    differences = (
        np.nan_to_num(rows, nan=9)[..., None] != np.nan_to_num(others, nan=9)[:, None]
    ).sum(0)
    assert np.array_equal(one_cell_apart(rows, others), (differences == 1).sum(axis=1))
