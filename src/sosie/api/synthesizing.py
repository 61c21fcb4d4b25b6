"""`sosie.synthesize` and the release that it returns."""

import html
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from sosie.api.assessing import assumptions, real_rows_exposure, real_rows_figures
from sosie.api.auditing import AuditResult, as_csv, fingerprint, left_out
from sosie.api.known import Names
from sosie.api.risk_figures import headline
from sosie.arrays import Ints
from sosie.attacks.findings import Verdict
from sosie.errors import InputError, WithheldError
from sosie.options import Context, Method, Progress, choose, read_population, silent
from sosie.outputs import Output, check_outputs, write_outputs
from sosie.release.making import Outcome, make_release
from sosie.release.settings import Settings, as_texts
from sosie.report.result import Result
from sosie.synthesis.methods import Recipe
from sosie.table import ReadOptions, Source, encode, load, to_frame
from sosie.table.columns.choices import SchemaInput, read_choices
from sosie.table.source import with_invented
from sosie.uniqueness.assessment import Exposure


class AuditFailedError(WithheldError):
    """No table was released. `audit` says why, and can write the report."""

    def __init__(self, audit: AuditResult, advice: str) -> None:
        reasons = " ".join(audit.findings.privacy.reasons)
        super().__init__(
            f"Withheld: the audit failed at k = {audit.settings['k']}. {reasons} {advice}"
        )
        self.audit = audit


@dataclass(frozen=True, repr=False, eq=False)
class Synthesized(Result):
    """What is known about a synthetic table, without the table."""

    recipe: Recipe
    notes: tuple[str, ...]
    left_out: dict[str, str]
    audit: AuditResult | None = None
    real_rows_risk: Exposure | None = None

    @property
    def settings(self) -> dict[str, Any]:
        return {"method": self.recipe.method, "k": self.recipe.k, "rows": self.recipe.rows}

    def to_dict(self) -> dict[str, Any]:
        if self.audit:
            return self.audit.to_dict()
        return self.settings | {"left_out": self.left_out} | real_rows_figures(self.real_rows_risk)

    def to_html(self) -> str:
        if self.audit is None:
            raise InputError("The report is the audit's. Synthesize with audit=True.")
        return self.audit.to_html()

    def summary(self) -> str:
        recipe = self.recipe
        made = f"Made {recipe.rows:,} synthetic rows (method {recipe.method}, k = {recipe.k})."
        text = f"{made}\n{self.audit.summary()}" if self.audit else f"{made} Not audited."
        if self.real_rows_risk:
            text += f"\nThe real rows, without names:\n  {headline(self.real_rows_risk)}"
        return text

    def _repr_html_(self) -> str:
        return super()._repr_html_() if self.audit else f"<p>{html.escape(self.summary())}</p>"


@dataclass(frozen=True, repr=False, eq=False)
class Release(Result):
    """A synthetic table, and what is known about it."""

    _source: Source
    _outcome: Outcome
    _input: Path | None
    real_rows_risk: Exposure | None = None
    _sha256: str | None = None

    @cached_property
    def table(self) -> Any:
        """The synthetic rows, in the kind of table that was given (polars for a path)."""
        return to_frame(*with_invented(self._outcome.synthetic.table, self._source))

    @cached_property
    def audit(self) -> AuditResult | None:
        """Its SHA-256 is that of the table saved as CSV."""
        findings, made = self._outcome.audit, self._outcome.synthetic.table
        if findings is None:
            return None
        sha256 = self._sha256 or fingerprint(as_csv(made, self._source))
        return AuditResult(
            findings,
            self._facts().settings,
            sha256,
            self.notes,
            self._source,
            made,
            self.real_rows_risk,
        )

    @property
    def k(self) -> int:
        return self._outcome.recipe.k

    @property
    def notes(self) -> tuple[str, ...]:
        """What was left out, pooled or assumed."""
        exposure = self.real_rows_risk
        assumed = assumptions(exposure) if exposure else []
        return (*self._outcome.notes, *(f"Risk of the real rows: {note}" for note in assumed))

    @property
    def pairs(self) -> Ints | None:
        """The position in the input of the row behind each synthetic one. Never share it."""
        sources = self._outcome.synthetic.sources
        return None if sources is None else self._source.positions[sources]

    def save(
        self, path: str | os.PathLike[str], report: str | os.PathLike[str] | None = None
    ) -> None:
        """Write the table, in the format that the suffix names, and the report on that file."""
        check_outputs([Path(path), Path(report) if report else None], [self._input])
        files = [self.as_file(Path(path))]
        if report:
            files.append(Output(Path(report), self.written_as(files[0]).to_html().encode()))
        write_outputs(files)

    def as_file(self, path: Path) -> Output:
        return Output(
            path, encode(*with_invented(self._outcome.synthetic.table, self._source), path)
        )

    def written_as(self, file: Output) -> "Release":
        """The same release, with an audit that names this file by its SHA-256."""
        return replace(self, _sha256=file.sha256())

    def to_dict(self) -> dict[str, Any]:
        return self._facts(self.audit).to_dict()

    def to_html(self) -> str:
        return self._facts(self.audit).to_html()

    def summary(self) -> str:
        return self._facts(self.audit).summary()

    def _repr_html_(self) -> str:
        return self._facts(self.audit)._repr_html_()

    def _facts(self, audit: AuditResult | None = None) -> Synthesized:
        dropped = left_out(self._source)
        return Synthesized(self._outcome.recipe, self.notes, dropped, audit, self.real_rows_risk)


def synthesize(
    table: object,
    *,
    k: int | None = None,
    context: str = Context.OPEN,
    method: str = Method.AVATAR,
    keep: str | Sequence[str] = (),
    rows: int | None = None,
    seed: int | None = None,
    audit: bool = True,
    known: Names | None = None,
    population: int | float | str | None = None,
    schema: SchemaInput = None,
    read: ReadOptions | None = None,
    progress: Progress = silent,
) -> Release:
    """Make and audit a synthetic version of a file, or of a pandas, polars or Arrow table.

    `k` real people stand behind each value. Left alone, it starts at 20 and rises while the
    audit for `context` fails; if it still fails, `AuditFailedError` is raised. `keep` holds
    the formulas of analyses that must come out alike. `schema` corrects what `inspect` shows.
    With `known` and `population`, as for `risk`, the report adds what releasing the real rows
    would have risked. Keep `seed` secret.
    """
    how, audience = choose(Method, method), choose(Context, context)
    settings = Settings(how, k, rows, audit, audience, as_texts(keep), seed)
    if (known is None) != (population is None):
        raise InputError("The risk of the real rows needs --known and --population. Give both.")
    size = None if population is None else read_population(population)
    source = load(table, read or ReadOptions(), read_choices(schema))
    path = Path(table).resolve() if isinstance(table, str | os.PathLike) else None
    exposure = None
    if known is not None and size:
        exposure = real_rows_exposure(source, known, size, seed)
    outcome = make_release(source, settings, progress)
    return require_passed(Release(source, outcome, path, exposure), settings)


def require_passed(release: Release, settings: Settings) -> Release:
    outcome = release._outcome
    if outcome.audit and outcome.audit.privacy.verdict is Verdict.FAIL and release.audit:
        raise AuditFailedError(replace(release.audit, sha256=None), advice_after_failure(settings))
    return release


def advice_after_failure(settings: Settings) -> str:
    ways = ["use the default method"] * (settings.method is Method.CLASSIC)
    ways += ["raise k"] * (settings.k is not None) + ["give more rows or fewer columns"]
    ways += ["share in a narrower --context"] * (settings.context is not Context.INTERNAL)
    return f"You can {', or '.join(ways)}."
