"""A release: a synthetic table that no audit has failed, and what is known about it."""

import html
import os
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from sosie.arrays import Ints
from sosie.errors import InputError, WithheldError
from sosie.notes import Note
from sosie.outputs import Output, check_outputs, write_outputs
from sosie.release.engine import Product
from sosie.release.inputs import encode_pairs
from sosie.release.job import Files
from sosie.report.audit import Audit, release_figures, release_summary
from sosie.report.result import Result
from sosie.table import SYNTHETIC, Source, encode, to_frame
from sosie.table.source import with_invented
from sosie.uniqueness.assessment import Exposure


class AuditFailedError(WithheldError):
    """No table was released. `audit` says why, and can write the report."""

    def __init__(self, audit: Audit, advice: str) -> None:
        reasons = " ".join(audit.privacy.reasons)
        super().__init__(
            f"Withheld: the audit failed at k = {audit.settings['k']}. {reasons} {advice}"
        )
        self.audit = audit


@dataclass(frozen=True, repr=False, eq=False)
class Release(Result):
    """`settings` holds the method, k and rows; `notes`, what was left out, pooled or assumed."""

    settings: dict[str, Any]
    notes: tuple[Note, ...]
    real_rows_risk: Exposure | None
    product: Product
    _source: Source
    _audit: Audit | None
    _inputs: list[Path | None]

    @cached_property
    def table(self) -> Any:
        """The synthetic rows, in the kind of table that was given (polars for a path)."""
        if isinstance(self.product.rows, Path):
            raise InputError("A table made in blocks is not held in memory. Read its file.")
        return to_frame(*with_invented(self.product.rows, self._source))

    @cached_property
    def audit(self) -> Audit | None:
        """Its SHA-256 is that of the file that was written, or else of the table as CSV."""
        if self._audit is None:
            return None
        sha256 = self._audit.sha256 or self._as_file(Path("release.csv")).sha256()
        return replace(self._audit, notes=self.notes, sha256=sha256)

    @property
    def k(self) -> int:
        return self.settings["k"]

    @property
    def pairs(self) -> Ints | None:
        """The position in the input of the row behind each synthetic one. Never share it."""
        return self.product.pairs

    def save(
        self, path: str | os.PathLike[str], report: str | os.PathLike[str] | None = None
    ) -> None:
        """Write the table, in the format that the suffix names, and the report on that file."""
        if isinstance(self.product.rows, Path):
            raise InputError("A table made in blocks is already written. Copy its file.")
        files = Files(Path(path), Path(report) if report else None)
        check_outputs([files.table, files.report], self._inputs)
        self.written_to(files)

    def written_to(self, files: Files) -> "Release":
        """Write all the files or none. Returns the release as its report describes it."""
        table = self._as_file(files.table)
        release = self.stored_as(table)
        outputs = [table, *release.documents(files.json, files.report)]
        if files.pairs and self.pairs is not None:
            outputs.append(Output(files.pairs, encode_pairs(self.pairs), private=True))
        write_outputs(outputs)
        return release

    def stored_as(self, file: Output) -> "Release":
        """The same release, with an audit that names this file by its SHA-256."""
        return replace(self, _audit=self._audit and replace(self._audit, sha256=file.sha256()))

    def to_dict(self) -> dict[str, Any]:
        if self.audit:
            return self.audit.to_dict()
        return release_figures(self.settings, self._source, self.real_rows_risk)

    def to_html(self) -> str:
        if self.audit is None:
            raise InputError("The report is the audit's. Synthesize with audit=True.")
        return self.audit.to_html()

    def summary(self) -> str:
        return release_summary(self.settings, self._audit, self.real_rows_risk)

    def _repr_html_(self) -> str:
        return super()._repr_html_() if self._audit else f"<p>{html.escape(self.summary())}</p>"

    def _as_file(self, path: Path) -> Output:
        rows = self.product.rows
        if isinstance(rows, Path):
            return Output(path, rows)
        return Output(path, encode(*with_invented(rows, self._source), path, SYNTHETIC))
