"""The plumbing of `make figures`, with scripts that measure nothing."""

import importlib
from pathlib import Path

import pytest

BENCHMARKS = Path(__file__).resolve().parents[1] / "benchmarks"


@pytest.fixture
def script(monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARKS)
    return importlib.import_module


def test_only_chosen_sections_that_succeed_are_rewritten(script, tmp_path):
    (tmp_path / "echo.py").write_text("import sys; print('Got', sys.argv[1]); print('Done')")
    (tmp_path / "broken.py").write_text("print('Half'); raise SystemExit(1)")
    page, names = tmp_path / "figures.md", ("echo.a", "broken", "echo.b", "other")
    page.write_text("".join(f"<!-- figures: {n} -->\nold\n<!-- /figures -->\n" for n in names))
    with pytest.raises(SystemExit, match="broken"):
        script("figures").main(["broken", "echo"], page, tmp_path)
    text = page.read_text()
    assert "echo.a -->\n\n- Got a\n- Done\n\n<!-- /figures" in text and "Got b" in text
    assert text.count("old") == 2


def test_every_section_has_its_script(script):
    figures = script("figures")
    for name in figures.sections(figures.PAGE):
        stem, _, part = name.partition(".")
        assert (BENCHMARKS / f"{stem}.py").is_file()
        assert not part or part in script(stem).SECTIONS


def test_scorers_lines_become_tables(script, tmp_path, monkeypatch):
    scores = script("scores")
    said = {
        "synthesis": "Made rows.\nwbcd ctgan   "
        + "".join(f" {k} 0.250 " for k in scores.SYNTHESIS),
        "corpus": "pbc  "
        + "".join(f" {k} -0.250 " for k in scores.CORPUS)
        + "".join(f"\noverall  {k}   0.500  <= 0.75 ok" for k in scores.CORPUS),
        "risk": "".join(f"{key} 1.000  " for key in scores.RISK),
        "survey": "".join(
            f"ok   error at n={n}, {key}: {1000 / n:.2f} (limit 2)\n"
            for n in (1000, 30000)
            for key in scores.SURVEY
        )
        + "FAIL all: worst |z|: 5 (limit 4.5)",
    }
    for folder in ("data", "tools"):
        (tmp_path / folder).mkdir()
    (tmp_path / "data" / "adult.csv").touch()
    for name, text in said.items():
        (tmp_path / "tools" / f"score_{name}.py").write_text(f"print({text!r})")
    monkeypatch.setenv("SOSIE_DATA", str(tmp_path / "data"))
    assert scores.SECTIONS["published"]().endswith("--:|\n| WBCD | CTGAN |" + " .250 |" * 7)
    assert scores.corpus().endswith("| pbc |" + " -.250 |" * 7 + "\n| Mean |" + " .500 |" * 7)
    assert scores.SECTIONS["copula"]().endswith("| Copula | 5% |" + " 1.000 |" * 9)
    assert scores.SECTIONS["survey"]().endswith(
        "| 1.00 | 0.03 |\n\n10 of the scorer's 11 checks hold."
    )


def test_a_comparison_calls_clear_only_what_holds_across_tables(script):
    base = {f"t{n}": [{"steady": 1.0, "lucky": 1.0}] * 2 for n in range(10)}
    new = {f"t{n}": [{"steady": 0.9 + n / 1000, "lucky": 1.0 - (n == 3)}] * 2 for n in range(10)}
    steady, lucky = script("compare").differences(base, new).splitlines()[2:]
    assert steady.endswith("| yes |")
    assert lucky == "| lucky | t3 (-1.000) | 1.000 | 0.900 | -0.100 ± 0.100 |  |"
