"""Codes are never invented, and a rare one shows only as a family of enough people."""

import numpy as np
import polars as pl
import pytest
from made_up import people, synthetic

import sosie
from sosie.disclosure.families import pool_labels
from sosie.disclosure.holders import Holders, draw_keys
from sosie.synthesis import blocks
from sosie.synthesis.marginals.pooling import guard
from sosie.synthesis.totals import TableTotals, count_levels
from sosie.table import Column, Kind, Table


def guarded(counts, seed=0):
    """What becomes of each code's people, in a column of codes and in one of their names."""
    names = tuple(f"illness number {i}" for i in range(len(counts)))
    columns = Column("a", Kind.LABEL, labels=tuple(counts)), Column("b", Kind.LABEL, labels=names)
    cells = np.repeat(np.arange(len(counts), dtype=float), list(counts.values()))
    real, rng = Table(columns, np.stack([cells, cells])), np.random.default_rng(seed)
    table = guard(real, 20, TableTotals(count_levels(real), seed), rng).table
    return [
        np.array(c.labels)[v.astype(int)] for c, v in zip(table.columns, table.values, strict=True)
    ]


def test_a_rare_code_falls_back_to_the_longest_beginning_that_enough_people_share():
    counts = {"E11.9": 50, "E11.2": 8, "E11.65": 7, "E03.9": 8, "E78.0": 7, "I10": 9, "Z99": 9}
    expected = np.repeat(["E11.9", "E11*", "E*", "(other)"], [50, 15, 15, 18])
    codes, names = guarded(counts)
    assert codes.tolist() == expected.tolist()
    assert set(names[50:]) == {"(other)"}


@pytest.mark.parametrize("seed", range(10))
def test_a_family_never_shows_a_lone_person_beside_common_codes(seed):
    codes, names = guarded({"E11.9": 50, "E11.2": 1, "I10": 50}, seed)
    assert set(codes) == {"E11.9", "I10"} and "(other)" not in names


@pytest.mark.parametrize("seed", range(10))
def test_pooled_names_less_the_families_leave_nobody(seed):
    codes, names = guarded({"I10": 300, "E11.2": 8, "E11.6": 8, "E03.9": 1}, seed)
    assert set(codes) == {"I10", "E11*"}
    assert ((codes == "E11*") == (names == "(other)")).all()


def test_a_family_has_a_drawn_floor():
    def share(size):
        counts = {"I10": 50, "E1.1": 5, "E2.1": size - 5}
        return np.mean(["E*" in guarded(counts, seed)[0] for seed in range(100)])

    assert share(9) == 0 and 0.05 < share(10) < 0.4 < share(12) < 0.8 and share(14) == 1


def test_a_code_and_its_name_show_or_hide_together():
    counts = {f"K{n}.1": 10 + n % 4 for n in range(10, 70)}
    codes, names = guarded(counts)
    is_family = np.char.endswith(codes, "*") | (codes == "(other)")
    assert 0.2 < is_family.mean() < 0.8
    assert (is_family == (names == "(other)")).all()


@pytest.mark.parametrize(("persons", "family"), [(9, None), (15, "C50*")])
def test_a_family_counts_people_and_not_their_rows(persons, family):
    codes = pl.Series([f"C50.{n}" for n in range(8)])
    label, person = np.divmod(np.arange(8 * persons), persons)
    holders = Holders.of_rows(label, person, draw_keys(persons, np.random.default_rng(0)))
    assert pool_labels(codes, holders, 20).to_list() == [family] * 8


def coded(rows):
    rng, shares = np.random.default_rng(0), 1 / np.arange(1, 401)
    item = rng.choice(400, rows, p=shares / shares.sum())
    book = 20_000 + rng.choice(900_000, 400, replace=False)
    return pl.DataFrame({"item": book[item], "text": [f"article {n}" for n in item]})


def check_codes(made, real):
    """Every code is real and common, and every family has ten people who were left over."""
    shown, left = (
        set(made["item"].cast(pl.String)),
        real.with_columns(pl.col("item").cast(pl.String)),
    )
    assert sum(code.endswith("*") for code in shown) > 3
    for code in sorted(shown - {"(other)"}, key=lambda code: (code.endswith("*"), -len(code))):
        item = left["item"]
        holds = item.str.starts_with(code[:-1]) if code.endswith("*") else item == code
        assert left.filter(holds)["who"].n_unique() >= 10, code
        left = left.filter(~holds)


@pytest.mark.parametrize("in_blocks", [False, True])
def test_no_code_is_invented_in_a_table_or_in_its_blocks(in_blocks, monkeypatch):
    if in_blocks:
        monkeypatch.setattr(blocks, "LARGE_CELLS", 3_000)
        monkeypatch.setattr(blocks, "BLOCK_CELLS", 3_000)
    real = coded(3_000).with_columns(people(3_000)["age"])
    made = synthetic(real)
    check_codes(made, real.with_row_index("who"))
    assert set(made.filter(pl.col("item").str.ends_with("*"))["text"]) == {"(other)"}


def test_no_code_is_invented_in_histories():
    who = np.arange(1_500) // 5
    real = coded(1_500).with_columns(people(300).select("age", "sex")[who]).with_columns(who=who)
    check_codes(synthetic(real, person="who"), real)


def test_the_audit_takes_families_for_neither_a_leak_nor_an_invention():
    release = sosie.synthesize(coded(1_500).with_columns(people(1_500)["age"]), seed=0)
    assert release.table["item"].str.ends_with("*").any()
    assert release.audit.verdict != "fail"
    assert "invented" not in release.summary()


@pytest.mark.parametrize("suffix", ["csv", "parquet", "xlsx", "sav", "dta", "rds"])
def test_every_format_holds_a_starred_number(suffix, tmp_path):
    release = sosie.synthesize(coded(1_000).drop("text"), seed=0, audit=False)
    release.save(path := tmp_path / f"out.{suffix}")
    labels = sosie.table.load(path).table.columns[0].labels
    assert set(labels) == set(release.table["item"]) and any("*" in label for label in labels)


def test_a_column_that_points_at_other_rows_is_left_out_and_not_taken_for_codes():
    rng = np.random.default_rng(0)
    badges = 2_000_000 + rng.choice(7_000_000, 800, replace=False)
    coach = badges[rng.geometric(0.04, 800)]
    real = people(800).select("age", "job", member_no=badges, trained_with=coach)
    assert synthetic(real).columns == ["age", "job"]
