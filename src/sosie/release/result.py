"""A release: a synthetic table that no audit has failed, and what is known about it."""

from __future__ import annotations

import html
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sosie.arrays import Ints
from sosie.attacks.findings import Verdict
from sosie.errors import InputError, WithheldError
from sosie.notes import Note
from sosie.options import File
from sosie.outputs import Output, as_one, write_in_folder, write_outputs
from sosie.release.engine import Product
from sosie.release.job import Files
from sosie.release.pairs import encode_pairs
from sosie.release.plan import Plan
from sosie.report.result import Result
from sosie.stats.parallel import single_threaded_algebra
from sosie.table.linked.writing import as_files, as_frames

# A run without an audit or a page need not wait for these to load.
if TYPE_CHECKING:
    from sosie.fidelity.usefulness import Usefulness
    from sosie.report.audit import Audit
    from sosie.report.codebook import Codebook
    from sosie.synthesis.private.guarantee import Guarantee
    from sosie.uniqueness.assessment import Exposure


class AuditFailedError(WithheldError):
    """No table was released. `audit` says why, and can write the report.

    `narrower` is as in `Release`.
    """

    def __init__(self, audit: Audit, narrower: Release | None = None) -> None:
        what = "failed" if audit.verdict is Verdict.FAIL else "must pass, and is unclear"
        where = f" at k = {audit.settings['k']}" if audit.settings else ""
        said = " ".join(map(str, (*audit.privacy.reasons, *audit.next_steps[:1])))
        super().__init__(f"Withheld: the audit {what}{where}. {said}")
        self.audit, self.narrower = audit, narrower


@dataclass(frozen=True, repr=False, eq=False)
class Release(Result):
    """If the table did not pass, but does for more trusted recipients, `narrower` is its release
    to them."""

    _plan: Plan
    product: Product
    _audit: Audit | None = None
    narrower: Release | None = None
    _file_name: str | None = None
    _has_codebook: bool = False

    @property
    def settings(self) -> dict[str, Any]:
        """The method, k and rows."""
        return self._plan.settings

    @property
    def notes(self) -> tuple[Note, ...]:
        """What was left out, pooled or assumed."""
        return self._plan.notes + self.product.notes

    @property
    def real_rows_risk(self) -> Exposure | None:
        return self._plan.risk

    @cached_property
    def table(self) -> Any:
        """The synthetic rows, in the kind of table that was given (polars for a path).

        Several tables come as a dict.
        """
        if isinstance(self.product.rows, Path):
            raise InputError("A table made in blocks is not held in memory. Read its file.")
        return as_frames(self.product.rows, self._plan.source, self._plan.syntheses)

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
            return self._plan.job.usefulness(
                self._plan.source.table, self.product.sample, self._plan.method
            )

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

    def save(self, path: File, report: File | None = None, codebook: File | None = None) -> None:
        """Write the table, in the format that the suffix names, and the pages on that file.

        For several tables, `path` is a folder.
        """
        if isinstance(self.product.rows, Path):
            raise InputError("A table made in blocks is already written. Copy its file.")
        report_file, codebook_file = (Path(page) if page else None for page in (report, codebook))
        files = Files(Path(path), report_file, codebook=codebook_file)
        files.check_places([*self._plan.source.file_names], self._plan.inputs)
        self.written_to(files)

    def written_to(self, files: Files) -> Release:
        """Write all the files or none. Returns the release as its report describes it."""
        tables = self._as_files(files.table)
        table = as_one(files.table, tables)
        release = replace(self.stored_as(table), _has_codebook=bool(files.codebook))
        outputs = [*tables, *release.documents(files.json, files.report)]
        if files.codebook:
            outputs.append(Output(files.codebook, release._codebook_page().encode()))
        if files.pairs and self.pairs is not None:
            outputs.append(Output(files.pairs, encode_pairs(self.pairs), private=True))
        if self._plan.source.file_names:
            write_in_folder(files.table, outputs)
        else:
            write_outputs(outputs)
        return release

    def stored_as(self, file: Output) -> Release:
        """The same release, with pages that name this file, and an audit that holds its SHA-256."""
        audit = self._audit and replace(self._audit, sha256=file.sha256())
        return replace(self, _audit=audit, _file_name=file.path.name)

    def to_dict(self) -> dict[str, Any]:
        from sosie.report.audit import release_figures
        from sosie.report.usefulness import usefulness_figures

        if self.audit:
            return self.audit.to_dict()
        figures = release_figures(
            self.settings, self.product.spent, self._plan.source, self.real_rows_risk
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
        plan = self._plan
        tables = f"{plan.job.tables} tables of " if plan.syntheses else ""
        text = f"Made {tables}{plan.rows:,} synthetic {plan.source.table.unit} "
        text += f"(method {plan.method.name}, k = {self.k})."
        text += f"\n{self._audit.summary()}" if self._audit else " Not audited."
        if self._asked_for and not self._audit:
            from sosie.report.usefulness import usefulness_summary

            text += f"\n{usefulness_summary(self.usefulness)}"
        if plan.risk:
            from sosie.report.risk import headline

            text += f"\nThe real rows, without names:\n  {headline(plan.risk)}"
        return text

    def _repr_html_(self) -> str:
        return super()._repr_html_() if self._audit else f"<p>{html.escape(self.summary())}</p>"

    @cached_property
    def _codebook(self) -> Codebook:
        from sosie.report.codebook import Codebook

        plan, method = self._plan, self._plan.method
        return Codebook(
            plan.source,
            method.first_synthesis(self.product.sample),
            plan.rows,
            plan.people,
            self.product.notes,
            method.rules,
            method.is_guarded,
            self._file_name,
            plan.shares.groups,
            plan.shares.notes,
            plan.syntheses,
        )

    @property
    def _asked_for(self) -> Usefulness | None:
        """A run without an audit spends no time on usefulness unless an option needs it."""
        return self.usefulness if self._plan.job.check or self._has_codebook else None

    def _codebook_page(self) -> str:
        return self._codebook.to_html(self.usefulness, self._audit.privacy if self._audit else None)

    def _as_files(self, path: Path) -> list[Output]:
        rows = self.product.rows
        if isinstance(rows, Path):
            return [Output(path, rows)]
        return as_files(rows, self._plan.source, path, syntheses=self._plan.syntheses)
