"""Run the benchmarks, and write what each prints between its markers in docs/figures.md.

The marker `<!-- figures: scores.risk -->` stands for `python benchmarks/scores.py risk`.
"""

import argparse
import re
import subprocess
import sys
from pathlib import Path

SCRIPTS = Path(__file__).resolve().parent
PAGE = SCRIPTS.parent / "docs" / "figures.md"
SECTION = re.compile(r"(<!-- figures: (?P<name>[\w.]+) -->\n).*?(<!-- /figures -->)", re.DOTALL)


def sections(page: Path) -> list[str]:
    return [found["name"] for found in SECTION.finditer(page.read_text("utf-8"))]


def as_markdown(output: str) -> str:
    """Lines of text next to each other become a list, which Markdown would run together."""
    blocks = []
    for block in re.split(r"\n{2,}", output.strip()):
        lines = block.splitlines()
        plain = len(lines) > 1 and all(re.match(r"[A-Z\d]", line) for line in lines)
        blocks.append("\n".join(f"- {line}" for line in lines) if plain else block)
    return "\n\n".join(blocks)


def regenerate(name: str, page: Path, scripts: Path) -> bool:
    """A benchmark that fails leaves its section as it was."""
    script, *arguments = name.split(".")
    command = [sys.executable, str(scripts / f"{script}.py"), *arguments]
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True)
    print(done.stdout, flush=True)
    if done.returncode or not done.stdout.strip():
        return False

    def fill(found: re.Match[str]) -> str:
        if found["name"] != name:
            return found[0]
        return f"{found[1]}\n{as_markdown(done.stdout)}\n\n{found[3]}"

    page.write_text(SECTION.sub(fill, page.read_text("utf-8")), "utf-8")
    return True


def main(arguments: list[str], page: Path = PAGE, scripts: Path = SCRIPTS) -> None:
    known = sections(page)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"all by default, or: scores, {', '.join(known)}")
    chosen = []
    for wanted in parser.parse_args(arguments).names:
        matching = [name for name in known if wanted in (name, name.partition(".")[0])]
        if not matching:
            parser.error(f"no section {wanted!r}; choose from {', '.join(known)}")
        chosen += matching
    failed = []
    for name in dict.fromkeys(chosen or known):
        print(f"Measuring {name}", file=sys.stderr, flush=True)
        if not regenerate(name, page, scripts):
            failed.append(name)
    if failed:
        raise SystemExit(f"Failed, and left as they were: {', '.join(failed)}")


if __name__ == "__main__":
    main(sys.argv[1:])
