"""What every command shows, and the two streams that it shows it on."""

import io
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from sosie.notes import in_brief
from sosie.options import Progress, silent
from sosie.outputs import Output, write_outputs
from sosie.terminal import inert, printable

if TYPE_CHECKING:
    from sosie.report.result import Result


def finish(result: "Result", json: Path | None, report: Path | None, *files: Output) -> None:
    """End a command: write its files and documents together, show its notes, print its summary."""
    write_outputs([*files, *result.documents(json, report)])
    show_notes(getattr(result, "notes", ()))
    print(result.summary())


def show_notes(notes: Iterable[str]) -> None:
    for note in in_brief(notes):
        print(note, file=sys.stderr)


def show_lines(lines: Iterable[str]) -> None:
    """Print text from another party, which must not be able to forge a line of its own."""
    print("\n".join(map(printable, lines)))


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A bar on stderr, on a terminal only, which vanishes when the work is done."""
    if not sys.stderr.isatty():
        yield silent
        return
    from rich import console, markup, progress

    # The bar alone may move the cursor, so it goes around the guard.
    terminal = console.Console(file=sys.__stderr__)
    with progress.Progress(console=terminal, transient=True) as bar:
        task = bar.add_task("Reading", total=None)
        yield lambda stage, done, total: bar.update(
            task, description=markup.escape(printable(stage)), completed=done, total=total
        )


class StdoutError(Exception):
    """Standard output takes no more. There is no cause to tell if its reader has simply left."""


class _Guarded(io.TextIOBase):
    """A stream that passes no escape code on. A `vital` one ends the command when it fails."""

    def __init__(self, stream: TextIO | None, *, vital: bool) -> None:
        self._stream, self._vital = stream, vital
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")

    def isatty(self) -> bool:
        return self._stream is not None and self._stream.isatty()

    def write(self, text: str) -> int:
        shown = inert(text)
        if self._stream is None or not text:
            return len(text)
        try:
            self._stream.write(shown)
            self._stream.flush()
        except OSError as error:
            # Python flushes once more as it exits, and would complain again.
            with suppress(OSError):
                os.dup2(os.open(os.devnull, os.O_WRONLY), self._stream.fileno())
            if self._vital:
                cause = "" if isinstance(error, BrokenPipeError) else error.strerror
                raise StdoutError(cause) from None
        return len(text)


@contextmanager
def guarded_streams() -> Iterator[None]:
    """Guard all that is printed inside, whichever command prints it."""
    if sys.stdout is None:
        raise StdoutError("it is closed")
    out, err = _Guarded(sys.stdout, vital=True), _Guarded(sys.stderr, vital=False)
    with redirect_stdout(out), redirect_stderr(err):
        yield
