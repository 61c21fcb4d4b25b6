"""A release: a synthetic table that no audit has failed, and what is known about it."""

import html
import os
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from sosie.arrays import Ints
from sosie.attacks.findings import Verdict
from sosie.errors import InputError, WithheldError
from sosie.fidelity.usefulness import Usefulness
from sosie.notes import Note
from sosie.outputs import (
    Output,
    as_one,
    check_folder,
    check_outputs,
    write_in_folder,
    write_outputs,
)
from sosie.release.engine import Product
from sosie.release.inputs import encode_pairs
from sosie.release.job import Files, Job
from sosie.report.audit import Audit, release_figures, release_summary
from sosie.report.codebook import Codebook
from sosie.report.result import Result
from sosie.report.usefulness import usefulness_figures
from sosie.stats.parallel import single_threaded_algebra
from sosie.synthesis.method import Method
from sosie.synthesis.private.guarantee import Guarantee
from sosie.table import Source
from sosie.table.linked.writing import as_files, as_frames
from sosie.uniqueness.assessment import Exposure


class AuditFailedError(WithheldError):
    """No table was released. `audit` says why, and can write the report.

    `narrower` is as in `Release`.
    """

    def __init__(self, audit: Audit, narrower: "Release | None" = None) -> None:
        what = "failed" if audit.verdict is Verdict.FAIL else "must pass, and is unclear"
        where = f" at k = {audit.settings['k']}" if audit.settings else ""
        said = " ".join(map(str, (*audit.privacy.reasons, *audit.next_steps[:1])))
        super().__init__(f"Withheld: the audit {what}{where}. {said}")
        self.audit, self.narrower = audit, narrower


@dataclass(frozen=True, repr=False, eq=False)
class Release(Result):
    """`settings` holds the method, k and rows; `notes`, what was left out, pooled or assumed.

    If the table did not pass, but does for more trusted recipients, `narrower` is its release
    to them.
    """

    settings: dict[str, Any]
    notes: tuple[Note, ...]
    real_rows_risk: Exposure | None
    product: Product
    _audit: Audit | None
    _codebook: Codebook
    _inputs: list[Path | None]
    _job: Job
    _method: Method
    _has_codebook: bool = False
    narrower: "Release | None" = None

    @cached_property
    def table(self) -> Any:
        """The synthetic rows, in the kind of table that was given (polars for a path).

        Several tables come as a dict.
        """
        if isinstance(self.product.rows, Path):
            raise InputError("A table made in blocks is not held in memory. Read its file.")
        return as_frames(self.product.rows, self._source, self._codebook.syntheses)

    @cached_property
    def audit(self) -> Audit | None:
        """Its SHA-256 is that of the file that was written, or else of the table as CSV."""
        if self._audit is None:
            return None
        path = Path("release.csv")
        sha256 = self._audit.sha256 or as_one(path, self._as_files(path)).sha256()
        return replace(self._audit, notes=self.notes, sha256=sha256, codebook=self._codebook)

    @cached_property
    def usefulness(self) -> Usefulness:
        """The second verdict. Without an audit, it is worked out when it is first asked for."""
        if self._audit:
            return self._audit.usefulness
        with single_threaded_algebra():
            return self._job.usefulness(self._source.table, self.product.sample, self._method)

    @property
    def guarantee(self) -> Guarantee | None:
        """What was proved, for a table made with `epsilon`."""
        return None

    @property
    def k(self) -> int:
        return self.settings["k"]

    @property
    def pairs(self) -> Ints | None:
        """The position in the input of the row behind each synthetic one. Never share it."""
        return self.product.pairs

    def save(
        self,
        path: str | os.PathLike[str],
        report: str | os.PathLike[str] | None = None,
        codebook: str | os.PathLike[str] | None = None,
    ) -> None:
        """Write the table, in the format that the suffix names, and the pages on that file.

        For several tables, `path` is a folder.
        """
        if isinstance(self.product.rows, Path):
            raise InputError("A table made in blocks is already written. Copy its file.")
        report_file, codebook_file = (Path(page) if page else None for page in (report, codebook))
        files = Files(Path(path), report_file, codebook=codebook_file)
        if names := [*self._source.file_names]:
            check_folder(files.table, names, self._inputs)
        check_outputs([None if names else files.table, files.report, files.codebook], self._inputs)
        self.written_to(files)

    def written_to(self, files: Files) -> "Release":
        """Write all the files or none. Returns the release as its report describes it."""
        tables = self._as_files(files.table)
        table = as_one(files.table, tables)
        release = replace(self.stored_as(table), _has_codebook=bool(files.codebook))
        outputs = [*tables, *release.documents(files.json, files.report)]
        if files.codebook:
            outputs.append(Output(files.codebook, release._codebook_page().encode()))
        if files.pairs and self.pairs is not None:
            outputs.append(Output(files.pairs, encode_pairs(self.pairs), private=True))
        if self._source.file_names:
            write_in_folder(files.table, outputs)
        else:
            write_outputs(outputs)
        return release

    def stored_as(self, file: Output) -> "Release":
        """The same release, with pages that name this file, and an audit that holds its SHA-256."""
        audit = self._audit and replace(self._audit, sha256=file.sha256())
        return replace(self, _audit=audit, _codebook=replace(self._codebook, name=file.path.name))

    def to_dict(self) -> dict[str, Any]:
        if self.audit:
            return self.audit.to_dict()
        figures = release_figures(
            self.settings, self.product.spent, self._source, self.real_rows_risk
        )
        figures |= usefulness_figures(self._asked_for) if self._asked_for else {}
        return figures | {
            "standard_error_factor": self._codebook.widening,
            "notes": list(self.notes),
        }

    def to_html(self) -> str:
        if self.audit is None:
            raise InputError("The report is the audit's. Synthesize with audit=True.")
        return self.audit.to_html()

    def summary(self) -> str:
        return release_summary(self.settings, self._audit, self._asked_for, self.real_rows_risk)

    def _repr_html_(self) -> str:
        return super()._repr_html_() if self._audit else f"<p>{html.escape(self.summary())}</p>"

    @property
    def _source(self) -> Source:
        return self._codebook.source

    @property
    def _asked_for(self) -> Usefulness | None:
        """A run without an audit spends no time on usefulness unless an option needs it."""
        return self.usefulness if self._job.check or self._has_codebook else None

    def _codebook_page(self) -> str:
        return self._codebook.to_html(self.usefulness, self._audit.privacy if self._audit else None)

    def _as_files(self, path: Path) -> list[Output]:
        rows = self.product.rows
        return (
            [Output(path, rows)]
            if isinstance(rows, Path)
            else as_files(rows, self._source, path, syntheses=self._codebook.syntheses)
        )
