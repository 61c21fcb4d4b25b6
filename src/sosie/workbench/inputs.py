"""Lay out a request's files in the working folder, under the names that its command uses."""

import os
import shlex
from pathlib import Path
from typing import Any

import tomli_w

from sosie.options import Progress, Words
from sosie.table import ReadOptions
from sosie.table.columns.choices import version_for
from sosie.workbench.messages import OPTIONS, READY, SCHEMA, Request

REPORT = Path("report.html")
_INTRODUCTION = """\
# Your corrections to how sosie reads the table. Whatever is absent is left to sosie.
# Give this file with --schema, or drop it into the workbench along with the table.
"""


class Inputs:
    """`paths` has the files of each role, and `options` the keywords of the command's function."""

    def __init__(self, request: Request, seed: int | None, progress: Progress) -> None:
        self.request, self.read = request, ReadOptions(**request.read)
        common = {"schema": SCHEMA, "read": self.read, "seed": seed, "progress": progress}
        self.options: dict[str, Any] = {**request.options, **common}
        self.paths: dict[str, list[Path]] = {}
        taken = {SCHEMA, READY}
        for role, files in request.files.items():
            # An audit takes linked tables as folders. A file whose name is taken gets one too.
            names = {file.name.casefold() for file in files}
            is_apart = (request.command == "audit" and len(files) > 1) or names & taken
            (folder := Path(role if is_apart else "")).mkdir(exist_ok=True)
            self.paths[role] = [folder / file.name for file in files]
            for path, file in zip(self.paths[role], files, strict=True):
                path.hardlink_to(file)
            taken |= names
        schema = {**request.schema, "version": version_for(request.entry(("tables",)))}
        Path(SCHEMA).write_text(_INTRODUCTION + tomli_w.dumps(schema), "utf-8")

    def given(self, role: str) -> Any:
        """One path, a list of several, or None."""
        paths = self.paths.get(role, [])
        return paths[0] if len(paths) == 1 else paths or None

    @property
    def names(self) -> tuple[str, ...]:
        return (*(str(path) for paths in self.paths.values() for path in paths), SCHEMA)

    def command(self, *output: str | Path, **changes: object) -> str:
        """The command line that repeats the request, with these changes to its options."""
        name, holdout = self.request.command, next(iter(self._words("holdout")), None)
        flags = OPTIONS[name](**self.options).words(holdout=holdout, **changes)
        words = name, *self._words("real"), *self._words("synthetic"), *output, *flags
        return shlex.join(["sosie", *map(str, words), "--report", str(REPORT)])

    def _words(self, role: str) -> Words:
        """The files, or their folder if they have one, spelt so that none passes for an option."""
        paths = self.paths.get(role, [])
        named = [paths[0].parent] if len(paths) > 1 and paths[0].parent.name else paths
        return tuple(f".{os.sep}{path}" if str(path)[0] == "-" else path for path in named)
