"""Under epsilon a code keeps its name and its class, and no lookup is made up."""

import numpy as np
import polars as pl
import pytest
from made_up import diagnoses

import sosie

REAL = diagnoses(20_000, 200)


def made(table, epsilon):
    return sosie.synthesize(table, epsilon=epsilon, seed=0).table


def age_by_chapter(table):
    known = table.filter(pl.col("chapter") != "(other)")
    return known.select(pl.corr(pl.col("age").cast(float), pl.col("chapter").rank("dense"))).item()


@pytest.mark.parametrize("epsilon", [1, 10])
def test_a_code_keeps_its_name_and_its_class_and_the_class_its_relations(epsilon):
    out = made(REAL, epsilon)
    both = out.join(REAL.drop("age").unique(), on="code", suffix="_real")
    named = both.filter(pl.col("illness") != "(other)")
    assert len(named) > 0.5 * len(out)
    assert (named["illness"] != named["illness_real"]).mean() < 0.01
    assert (both["chapter"] != both["chapter_real"]).mean() < 0.01
    assert age_by_chapter(out) == pytest.approx(age_by_chapter(REAL), abs=0.08)


def test_a_column_that_a_code_only_makes_likely_keeps_its_exceptions():
    is_odd = pl.Series(np.random.default_rng(1).random(len(REAL)) < 0.1)
    ward = pl.when(is_odd).then(pl.lit("elsewhere")).otherwise("chapter")
    out = made(REAL.select("age", "code", ward=ward), 10)
    plain = out.filter(~pl.col("code").str.ends_with("*"))
    assert (plain["ward"] == "elsewhere").mean() == pytest.approx(0.1, abs=0.02)


def test_codes_that_are_all_as_common_keep_their_names():
    pairs = REAL.select("code", "illness").unique().sort("code")
    out = made(pairs.sample(len(REAL), with_replacement=True, seed=0).hstack(REAL[["age"]]), 10)
    assert len(out.join(pairs, on=pairs.columns)) > 0.98 * len(out)


def test_three_columns_have_the_rounds_for_two_lookups():
    both = made(REAL.drop("age"), 10).join(REAL.drop("age").unique(), on="code")
    assert (both["chapter"] != both["chapter_right"]).mean() < 0.01
    assert (both["illness"] != both["illness_right"]).mean() < 0.05


@pytest.mark.parametrize("odd", [None, "unknown", "chapter A"])
def test_a_few_exceptions_keep_their_share_and_the_other_rows_their_class(odd):
    is_odd = pl.Series(np.random.default_rng(1).random(len(REAL)) < 0.018)
    real = REAL.with_columns(chapter=pl.when(is_odd).then(pl.lit(odd)).otherwise("chapter"))

    def against(table):
        both = table.join(REAL.select("code", "chapter").unique(), on="code")
        return both["chapter"].ne_missing(both["chapter_right"]).mean()

    assert against(made(real, 10)) == pytest.approx(against(real), rel=0.3)


@pytest.mark.parametrize(("rows", "epsilon"), [(300, 0.1), (30, 1), (20_000, 10)])
def test_unrelated_columns_with_as_many_labels_get_no_lookup(rows, epsilon):
    labels, rng = list("abcdefghijklmno"), np.random.default_rng(0)
    table = pl.DataFrame({name: rng.choice(labels, rows) for name in ("ward", "job")})
    schema = {"columns": {name: {"labels": labels} for name in table.columns}}
    out = sosie.synthesize(table, epsilon=epsilon, schema=schema, rows=2_000, seed=0).table
    assert out.n_unique() > out["ward"].n_unique() + out["job"].n_unique()
