import hashlib
import json
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
from made_up import people
from rates import holds_but_for_false_alarms


def test_the_trial_passes_and_is_good(run, reference):
    def passes(seed):
        done = run("synthesize", reference / "actg175.csv", "-o", "out.csv", "--seed", seed)
        assert "pidnum" in done.err
        lines = (
            "Copies of unique real rows: none",
            "open context: pass",
            "Usefulness: good",
        )
        return done.code == 0 and all(line in done.out for line in lines)

    assert holds_but_for_false_alarms(passes)
    assert pl.read_csv("out.csv", separator=";", null_values="NA").shape == (2139, 26)


def test_json_holds_the_figures_and_never_the_seed(run):
    options = "-o out.parquet --json f.json --context internal --seed 918273"
    run("synthesize", "people.csv", *options.split())
    text = Path("f.json").read_text()
    assert json.loads(text)["k"] == 20
    assert json.loads(text)["utility"]["columns"] < 0.05
    assert "918273" not in text
    assert len(pl.read_parquet("out.parquet")) == 300


def test_pairs_are_for_the_owner_alone(run):
    Path("pairs.csv").touch(0o644)
    done = run("synthesize", "people.csv", "-o", "out.csv", "--pairs", "pairs.csv", "--no-audit")
    assert Path("pairs.csv").stat().st_mode & 0o777 == 0o600
    assert sorted(pl.read_csv("pairs.csv")["real_row"]) == list(range(1, 301))
    assert "Copies" not in done.out


def test_k_is_lowered_for_a_small_table(run):
    people(24).write_csv("small.csv")
    done = run("synthesize", "small.csv", "-o", "out.csv", "--no-audit")
    assert "Lowered k from 20 to 10" in done.err


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("missing.csv -o out.csv", "missing.csv"),
        ("empty.csv -o out.csv", "empty"),
        ("short.csv -o out.csv", "19 rows"),
        ("ids.csv -o out.csv", "Nothing is left"),
        ("people.csv -o people.csv", "also an input"),
        ("people.csv -o link.csv", "also an input"),
        ("people.csv -o out.csv --json out.csv", "Two outputs"),
        ("people.csv -o out.csv --json nowhere/f.json", "nowhere"),
        ("people.csv -o out.doc", "format"),
        ("people.csv -o out.csv -k 1", "k is 1"),
        ("people.csv -o out.csv -k 301", "k is 301"),
        ("people.csv -o out.csv -k many", "-k"),
        ("people.csv -o out.csv --rows 0", "rows is 0"),
        ("people.csv -o out.csv --rows 99999999999", "too many"),
        ("people.csv -o out.csv --method trees --pairs p.csv", "trees"),
        ("people.csv -o out.csv --report r.html --no-audit", "--report"),
        ("people.csv -o out.csv --keep age~nothing", "nothing"),
        ("people.csv -o out.csv --keep age~sex --method classic", "classic"),
        ("people.csv", "-o"),
    ],
)
def test_bad_input_is_refused(refused, words, cause):
    Path("empty.csv").touch()
    Path("out.csv").write_text("an earlier output")
    Path("link.csv").symlink_to("people.csv")
    people(19).write_csv("short.csv")
    pl.DataFrame({"n": range(100)}).write_csv("ids.csv")
    assert cause in refused("synthesize", *words.split())


def test_the_report_names_the_very_file_that_was_written(run):
    options = "-o out.parquet --report r.html --keep pressure~age --context internal"
    assert run("synthesize", "people.csv", *options.split()).code == 0
    page = Path("r.html").read_text()
    assert hashlib.sha256(Path("out.parquet").read_bytes()).hexdigest() in page
    assert "pressure~age" in page


def test_a_failed_audit_writes_the_report_and_no_table(run):
    options = "-o out.csv --method classic -k 3 --report r.html --json f.json --pairs p.csv"
    done = run("synthesize", "people.csv", *options.split())
    assert (done.code, done.out) == (3, "")
    assert "who was in the table" in done.err
    assert json.loads(Path("f.json").read_text())["verdict"] == "fail"
    assert sorted(path.name for path in Path().iterdir()) == ["f.json", "people.csv", "r.html"]


def test_a_run_without_an_audit_loads_nothing_that_judges(tmp_path):
    people(100).write_csv(tmp_path / "in.csv")
    words = ["synthesize", "in.csv", "-o", "out.csv", "--no-audit"]
    code = f"import sys, sosie.cli; sosie.cli.main({words}); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True, cwd=tmp_path).split()
    assert "sosie.release.pipeline" in loaded
    unused = ["fidelity", "uniqueness", "attacks.evidence", "synthesis.private.method"]
    assert not {"jinja2", *(f"sosie.{name}" for name in unused)} & set(loaded)
