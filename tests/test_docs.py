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
GUIDES = {page.stem.removeprefix("guide-"): page for page in ROOT.glob("docs/guide-*.md")}
FENCED = re.compile(r"```(\w*)\n(.*?)```", re.DOTALL)
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def commands(shell: str) -> list[list[str]]:
    """The words after `sosie` in each command."""
    shell = re.sub(r"\$\((sosie .*)\)", r"\n\1", shell.replace("\\\n", " "))
    return [shlex.split(line, comments=True) for line in re.findall(r"(?m)^sosie (.*)", shell)]


def examples(page: Path) -> list[list[str]]:
    blocks = FENCED.findall(page.read_text("utf-8"))
    return commands("".join(text for language, text in blocks if language == "sh"))


def runs_alone(words: list[str]) -> bool:
    """Its inputs are all in examples/. The site's manual runs whole in tests/site."""
    given = [w for flag, w in zip(["", *words], words, strict=False) if not flag.startswith("-")]
    inputs = [word for word in given if "." in word]
    local = words[0] != "site" and "serve" not in words and "--scheduler" not in words
    return local and bool(inputs) and all(word.startswith("examples/") for word in inputs)


def unaudited(words: list[str]) -> list[str]:
    """The audit of the example table is slow, so the guides run it for all the pages."""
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
        if runs_alone(words) and page not in GUIDES.values():
            assert main(unaudited(words)) == 0, words


def follow(guide: Path, seed: int, capsys) -> bool:
    """Take a guide's steps in order, and say whether they went as it tells.

    A `toml` block is the schema, and a `text` block is printed by the commands before it. What
    the `python` blocks assert must hold at every seed.
    """
    names, printed = {}, ""
    for language, block in FENCED.findall(guide.read_text("utf-8")):
        if language == "toml":
            Path("schema.toml").write_text(block)
        elif language == "python":
            exec(block, names)
        elif language == "text":
            if not OutputChecker().check_output(f"...{block}...", printed, ELLIPSIS):
                return False
        else:
            seeded = [w if w == ["example"] else [*w, "--seed", str(seed)] for w in commands(block)]
            if max(map(main, seeded)) != (3 if "# exits 3" in block else 0):
                return False
            printed = "".join(capsys.readouterr())
    return True


@pytest.mark.parametrize("name", sorted(GUIDES.keys() - {"cohort"}))
def test_guides(name, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert holds_but_for_false_alarms(lambda seed: follow(GUIDES[name], seed, capsys))


def test_the_guide_to_a_cohort_and_its_hazard_ratios(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert holds_but_for_false_alarms(lambda seed: follow(GUIDES["cohort"], seed, capsys))
    assert "Multiply standard errors by 1.4" in Path("codebook.html").read_text("utf-8")

    text = GUIDES["cohort"].read_text("utf-8")
    stated = re.findall(r"(?m)^\| (?:combined|intensive) \|(.*)", text)
    stated = np.array([re.findall(r"[\d.]+", row) for row in stated], dtype=float)
    code = dict(FENCED.findall(text))["python"]
    exec(code, synthetic := {})
    exec(code.replace("shared.csv", "examples/clinic.csv").replace(" * 1.4", ""), real := {})
    assert real["ratios"][:2].round(2).tolist() == stated[:, 3:].tolist()
    assert synthetic["ratios"][:2] == pytest.approx(stated[:, :3], abs=0.08)
    assert (synthetic["ratios"][:2, 2] < 1).all()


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


def test_the_index_lists_every_page():
    index = ROOT / "docs" / "index.md"
    listed = set(re.findall(r"\]\(([^)#]+)", index.read_text("utf-8")))
    assert listed == {page.name for page in index.parent.glob("*.md")} - {index.name}
