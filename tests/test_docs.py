"""The shell examples and the links of the documentation."""

import re
import shlex
from doctest import ELLIPSIS, OutputChecker
from pathlib import Path

import numpy as np
import pytest
from command_line import COMMANDS, parse
from rates import holds_but_for_false_alarms
from typer import TyperException

from sosie.cli import main

ROOT = Path(__file__).resolve().parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
WORKED = ROOT / "docs" / "example.md"
TRIAL = ROOT / "docs" / "trial.md"
FENCED = re.compile(r"```(\w*)\n(.*?)```", re.DOTALL)
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def examples(page: Path) -> list[list[str]]:
    """The words after `sosie` in each command of the shell blocks."""
    blocks = FENCED.findall(page.read_text("utf-8"))
    shell = "".join(text for language, text in blocks if language in ("sh", "console"))
    shell = re.sub(r"\$\((sosie .*)\)", r"\n\1", shell.replace("\\\n", " "))
    return [shlex.split(line, comments=True) for line in re.findall(r"(?m)^sosie (.*)", shell)]


def runs_alone(words: list[str]) -> bool:
    """Its inputs are all in examples/. The site's manual runs whole in tests/site."""
    given = [w for flag, w in zip(["", *words], words, strict=False) if not flag.startswith("-")]
    inputs = [word for word in given if "." in word]
    local = words[0] != "site" and "serve" not in words and "--scheduler" not in words
    return local and bool(inputs) and all(word.startswith("examples/") for word in inputs)


def unaudited(words: list[str]) -> list[str]:
    """The audit of the example table is slow, so the worked example runs it for all the pages."""
    if words[0] != "synthesize" or {"--epsilon", "--no-audit", "--require-pass"} & set(words):
        return words
    pairs = zip(["", *words], words, strict=False)
    return [*(word for flag, word in pairs if "--report" not in (flag, word)), "--no-audit"]


def anchors(page: Path) -> set[str]:
    headings = re.findall(r"(?m)^#+ (.*)", FENCED.sub("", page.read_text("utf-8")))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_shell_examples(page, tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    for words in examples(page):
        parse(words)
        if runs_alone(words) and page not in (WORKED, TRIAL):
            assert main(unaudited(words)) == 0, words


def test_the_worked_example(tmp_path, monkeypatch, capsys):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    text = WORKED.read_text("utf-8")
    blocks = FENCED.findall(text)
    Path("schema.toml").write_text(dict(blocks)["toml"])
    outputs = [block for language, block in blocks if language == "text"]
    for words, shown in zip(examples(WORKED), outputs, strict=True):
        # With a seed, no verdict changes by chance.
        assert main([*words, "--seed", "0"]) == 0
        printed = capsys.readouterr().out
        assert OutputChecker().check_output(f"...{shown}...", printed, ELLIPSIS), printed
    assert "Multiply standard errors by 1.4" in Path("codebook.html").read_text("utf-8")

    stated = re.findall(r"(?m)^\| (?:combined|intensive) \|(.*)", text)
    stated = np.array([re.findall(r"[\d.]+", row) for row in stated], dtype=float)
    code = dict(blocks)["python"]
    exec(code, synthetic := {})
    exec(code.replace("shared.csv", "examples/clinic.csv").replace(" * 1.4", ""), real := {})
    assert real["ratios"][:2].round(2).tolist() == stated[:, 3:].tolist()
    assert synthetic["ratios"][:2] == pytest.approx(stated[:, :3], abs=0.08)
    assert (synthetic["ratios"][:2, 2] < 1).all()


def test_the_trial_goes_from_its_files_to_a_release(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    blocks = dict(FENCED.findall(TRIAL.read_text("utf-8")))
    write, inspect, synthesize = examples(TRIAL)
    assert main(write) == main(inspect) == 0
    assert OutputChecker().check_output(f"{blocks['text']}...", capsys.readouterr().err, ELLIPSIS)
    assert holds_but_for_false_alarms(lambda seed: main([*synthesize, "--seed", str(seed)]) == 0)
    exec(blocks["python"], {})


def test_a_wrong_example_is_noticed():
    with pytest.raises(KeyError):
        parse(["survey", "guess"])
    with pytest.raises(TyperException):
        parse(["inspect", "people.csv", "--guess"])


@each_page
def test_options_in_the_text_exist(page):
    known = {flag for command in COMMANDS.values() for p in command.params for flag in p.opts}
    spans = re.findall(r"`((?:sosie |--)[^`]*)`", FENCED.sub("", page.read_text("utf-8")))
    assert set(re.findall(r"--[a-z][a-z-]*", " ".join(spans))) <= known | {"--help"}


@each_page
def test_links_lead_somewhere(page):
    text = FENCED.sub("", page.read_text("utf-8"))
    for link in re.findall(r'(?:\]\(|src=")(?!https?:)([^)"]+)', text):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text("utf-8")
    assert [
        page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name})" not in readme
    ] == []
