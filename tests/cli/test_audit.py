import json
from pathlib import Path

import polars as pl
import pytest
from made_up import people


def test_a_copy_in_another_order_and_dialect_exits_3_with_its_report(run):
    copy = people(300).with_columns(pl.col("job").str.to_uppercase())
    copy.select(reversed(copy.columns)).write_csv("copy.csv", separator=";", decimal_comma=True)
    done = run("audit", "people.csv", "copy.csv", "--report", "r.html", "--json", "f.json")
    assert done.code == 3
    assert json.loads(Path("f.json").read_text())["privacy"]["copies"]["found"] == 300
    assert Path("r.html").exists()


def test_codes_that_another_tool_turned_into_numbers_still_match(run):
    coded = people(300).with_columns(unit=pl.Series([7, 12, 120] * 100))
    coded.with_columns(pl.col("unit").cast(str).str.zfill(3)).write_csv("real.csv")
    coded.write_csv("copy.csv")
    assert "Copies of unique real rows: about 300" in run("audit", "real.csv", "copy.csv").out


def test_pairs_give_the_hidden_rate(run):
    run("synthesize", "people.csv", "-o", "s.csv", "--pairs", "p.csv", "--no-audit", "--seed", 0)
    assert run("audit", "people.csv", "s.csv", "--pairs", "p.csv", "--json", "f.json").code == 0
    assert 0.8 < json.loads(Path("f.json").read_text())["closeness"]["hidden_rate"] <= 1


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("short.csv", "lacks columns 'age', 'job'"),
        ("typed.csv", "column 'height'"),
        ("fresh.csv --holdout short.csv", "holdout lacks"),
        ("fresh.csv --holdout people.csv", "shares people"),
        ("fresh.csv --pairs fresh.csv", "pairs"),
        ("fresh.csv --report fresh.csv", "also an input"),
        ("missing.csv", "synthetic table"),
    ],
)
def test_bad_input_is_refused(refused, words, cause):
    fresh = people(300, 1)
    fresh.write_csv("fresh.csv")
    fresh.drop("age", "job").write_csv("short.csv")
    fresh.with_columns(height="job").write_csv("typed.csv")
    assert cause in refused("audit", "people.csv", *words.split())


def test_tune_prints_a_table_and_writes_a_chart(run):
    done = run("tune", "people.csv", "--report", "r.html", "--json", "f.json", "--seed", 0)
    assert "Recommended k: open" in done.out
    assert "<svg" in Path("r.html").read_text()
    assert len(json.loads(Path("f.json").read_text())["steps"]) == 5
