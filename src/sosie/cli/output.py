"""What every command shows and writes: notes, a progress bar, JSON."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from sosie.progress import Progress, silent

if TYPE_CHECKING:
    from sosie.api.result import Result
    from sosie.table.files import Output


def show_notes(notes: Iterable[str]) -> None:
    for note in notes:
        print(note, file=sys.stderr)


def documents(result: "Result", json: Path | None, report: Path | None) -> list["Output"]:
    """The files of --json and --report, for those that were asked for."""
    from sosie.table.files import Output

    forms = ((json, result.to_json), (report, result.to_html))
    return [Output(path, text().encode()) for path, text in forms if path]


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A bar on stderr, on a terminal only, which vanishes when the work is done."""
    if not sys.stderr.isatty():
        yield silent
        return
    from rich import console, progress

    with progress.Progress(console=console.Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Reading", total=None)
        yield lambda stage, done, total: bar.update(
            task, description=stage, completed=done, total=total
        )
