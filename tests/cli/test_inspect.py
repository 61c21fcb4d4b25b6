import json
from pathlib import Path


def test_its_schema_goes_back_into_synthesize(run):
    shown = run("inspect", "people.csv", "-o", "schema.toml", "--json", "columns.json")
    first = json.loads(Path("columns.json").read_text())["columns"][0]
    assert shown.code == 0
    assert first["name"] in shown.out
    done = run("synthesize", "people.csv", "-o", "out.csv", "--schema", "schema.toml", "--no-audit")
    assert done.code == 0


def test_a_broken_schema_is_refused_and_a_schema_is_never_overwritten(refused):
    Path("schema.toml").write_text("version = = 1")
    assert "line 1" in refused("tune", "people.csv", "--schema", "schema.toml")
    assert "input" in refused(
        "inspect", "people.csv", "--schema", "schema.toml", "-o", "schema.toml"
    )
