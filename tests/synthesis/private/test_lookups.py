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
