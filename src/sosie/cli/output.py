"""What every command shows and writes: notes, a progress bar, JSON."""

import json
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sosie.progress import Progress, silent

if TYPE_CHECKING:
    from sosie.table.files import Output


def show_notes(notes: Iterable[str]) -> None:
    for note in notes:
        print(note, file=sys.stderr)


def json_file(path: Path, figures: dict[str, Any]) -> "Output":
    from sosie.table.files import Output

    text = json.dumps(figures, indent=2, ensure_ascii=False, allow_nan=False)
    return Output(path, f"{text}\n".encode())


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
