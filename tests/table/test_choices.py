import tomllib
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import sosie
from sosie.stats.projection import fit_projection
from sosie.table import Kind, load
from sosie.table.columns.choices import read_choices

FROZEN = Path(__file__).with_name("schema_version_1.toml")


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    low = rng.integers(0, 50, 200)
    return pl.DataFrame(
        {
            "ward": rng.integers(1, 4, 200),
            "id": np.arange(200) + 1,
            'a.b "c"': rng.normal(size=200),
            "low": low,
            "high": low + rng.integers(0, 9, 200),
            "seen": [f"2021-03-{day}" for day in rng.integers(10, 30, 200)],
        }
    )


def test_version_1_still_opens(table):
    source = load(table, choices=read_choices(FROZEN))
    assert source.table.names == ("ward", "low", "high", "seen")
    assert (source.table.columns[0].kind, source.table.columns[0].weight) == (Kind.LABEL, 2.5)
    assert source.schema.rules == ("low <= high",)


@pytest.mark.parametrize("convert", ["clone", "to_pandas", "to_arrow"])
def test_made_up_identifiers_take_the_columns_place_and_equal_no_real_one(table, convert):
    real = pl.Series("id", [f"SYN-{n + 1:06}" for n in range(200)], pl.Categorical)
    given = getattr(table.with_columns(real), convert)()
    schema = {"columns": {"id": {"role": "invent"}}}
    made = pl.DataFrame(sosie.synthesize(given, schema=schema, seed=0, audit=False).table)
    assert made.columns == table.columns
    assert made["id"].dtype == pl.String
    assert len(set(made["id"]) - set(real)) == 200


def test_the_audit_and_its_report_take_made_up_identifiers(table, tmp_path):
    sosie.synthesize(table, schema=FROZEN, seed=0, audit=False).save(tmp_path / "out.csv")
    result = sosie.audit(table, tmp_path / "out.csv", schema=FROZEN, seed=0)
    assert not any("column" in reason.lower() for reason in result.privacy.reasons)
    assert "made-up" in result.to_html()


def test_a_heavy_column_leads_the_projection(table):
    heavy = load(table, choices=read_choices({"columns": {'a.b "c"': {"weight": 10}}})).table
    assert abs(np.corrcoef(fit_projection(heavy)(heavy)[:, 0], table['a.b "c"'])[0, 1]) > 0.99


@pytest.mark.parametrize(
    ("schema", "named"),
    [
        ({"version": 3, "new": 1}, "version 3"),
        ({"colums": {}}, "'colums'"),
        ({"rules": "low <= high"}, "'rules'"),
        ({"rules": ["low <= top"]}, "top"),
        ({"columns": {"Wards": {}}}, "'Wards'"),
        ({"columns": {"wrd": {"kind": "label"}}}, "'wrd'"),
        ({"columns": {"ward": "label"}}, "'ward'"),
        ({"columns": {"ward": {"type": "label"}}}, "'type'"),
        ({"columns": {"ward": {"kind": ["text"]}}}, "'text'"),
        ({"columns": {"ward": {"weight": float("nan")}}}, "weight"),
        ("absent.toml", "absent.toml"),
    ],
)
def test_a_mistake_is_named(table, schema, named):
    with pytest.raises(sosie.InputError, match=named):
        sosie.inspect(table, schema=schema)


def test_the_written_schema_changes_nothing_whatever_the_names(table):
    odd = table.rename({"low": "^é\n]$", "high": "# *\\", "ward": "x\x7f "})
    first = sosie.inspect(odd)
    schema = tomllib.loads(first.to_toml())
    assert first.rules
    assert sosie.inspect(odd, schema=schema).to_toml() == first.to_toml()
    plain, told = (sosie.synthesize(odd, schema=s, seed=0, audit=False) for s in (None, schema))
    assert plain.table.equals(told.table)


def test_nothing_rare_is_shown(table):
    result = sosie.inspect(table.with_columns(job=pl.Series(["pope", None, *["cook"] * 198])))
    assert result.columns[-1].gaps == "a few"
    assert "pope" not in result.to_toml() + result.to_json() + result.to_html()
