"""`sosie.audit` and its result."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from sosie import __version__
from sosie.api.assessing import real_rows_figures
from sosie.api.figures import audit_figures, audit_lines
from sosie.arrays import Ints
from sosie.attacks.findings import Verdict
from sosie.errors import InputError
from sosie.options import Context, Progress, choose, silent
from sosie.release.auditing import Dossier, audit_tables, unaudited_columns
from sosie.release.inputs import audited_rows, load_beside, load_holdout, shows_label_of_few
from sosie.release.pairs import read_pairs
from sosie.release.results import Audit, Provenance
from sosie.release.settings import Settings, as_texts, formulas
from sosie.report.result import Result
from sosie.table import ReadOptions, Source, Table, encode
from sosie.table.columns.choices import SchemaInput, read_choices
from sosie.table.source import load_every_row, with_invented
from sosie.uniqueness.assessment import Exposure

_LABEL_OF_FEW = "The release shows labels that only a few real people hold, on many rows."


@dataclass(frozen=True, repr=False, eq=False)
class AuditResult(Result):
    """An audit. `settings` and `sha256` say what was audited; `notes`, what was assumed."""

    findings: Audit
    settings: dict[str, Any]
    sha256: str | None
    notes: tuple[str, ...]
    _source: Source
    _synthetic: Table
    real_rows_risk: Exposure | None = None

    @property
    def verdict(self) -> Verdict:
        return self.findings.privacy.verdict

    def to_dict(self) -> dict[str, Any]:
        facts = {"left_out": left_out(self._source), "sha256": self.sha256, "version": __version__}
        return (
            audit_figures(self.findings)
            | self.settings
            | real_rows_figures(self.real_rows_risk)
            | facts
        )

    def summary(self) -> str:
        return "\n".join(audit_lines(self.findings))

    def to_html(self) -> str:
        from sosie.fidelity.chart_data import make_chart_data
        from sosie.report.audit import audit_page

        real = Table(self._synthetic.columns, self._source.table.values)
        # Row counts are shown rounded, by the report itself.
        settings = {name: str(value) for name, value in self.settings.items() if name != "rows"}
        provenance = Provenance(
            __version__,
            real.rows,
            self._synthetic.rows,
            settings | {"context": self.findings.privacy.context},
            left_out(self._source),
            self.sha256,
        )
        # The generator only picks samples; fixed, the same audit always gives the same page.
        chart_data = make_chart_data(real, self._synthetic, np.random.default_rng(0))
        return audit_page(self.findings, chart_data, provenance, self.real_rows_risk)


def audit(
    original: object,
    synthetic: object,
    *,
    holdout: object = None,
    context: str = Context.OPEN,
    keep: str | Sequence[str] = (),
    pairs: Sequence[int] | str | os.PathLike[str] | None = None,
    seed: int | None = None,
    schema: SchemaInput = None,
    read: ReadOptions | None = None,
    progress: Progress = silent,
) -> AuditResult:
    """Attack a synthetic table that any tool made from `original`.

    `holdout` holds real people who were not used; without it the verdict is never `pass`.
    `pairs` gives the position of the real row behind each synthetic one, or a `--pairs` file.
    """
    settings = Settings(context=choose(Context, context), keep=as_texts(keep), seed=seed)
    choices = read_choices(schema)
    options = choices.applied_to(read or ReadOptions())
    source, places = audited_rows(load_every_row(original, options, choices))
    release = load_beside(source, source.table.columns, synthetic, "synthetic table", options)
    columns, controls, notes = release.table.columns, None, source.notes
    if holdout is not None:
        controls, remarks = load_holdout(source, columns, holdout, options)
        columns, notes = controls.columns, notes + remarks
    real, made = Table(columns, source.table.values), Table(columns, release.table.values)
    sources = read_pairs(Path(pairs)) if isinstance(pairs, str | os.PathLike) else pairs
    concerns = unaudited_columns(release)
    if shows_label_of_few(source, made):
        concerns += ((Verdict.UNCLEAR, _LABEL_OF_FEW),)
    dossier = Dossier(
        real,
        made,
        controls,
        None if sources is None else _placed(np.asarray(sources), places),
        formulas(real, settings.keep),
        concerns,
    )
    findings = audit_tables(dossier, settings.context, np.random.default_rng(seed), progress)
    is_file = isinstance(synthetic, str | os.PathLike)
    content = Path(str(synthetic)).read_bytes() if is_file else as_csv(made, source)
    return AuditResult(findings, {}, fingerprint(content), notes, source, made)


def _placed(sources: Ints, places: Ints) -> Ints:
    if sources.dtype.kind not in "iu" or ((sources < 0) | (sources >= len(places))).any():
        raise InputError("The pairs do not fit these tables. Give one real row per synthetic row.")
    return places[sources]


def left_out(source: Source) -> dict[str, str]:
    return {column.name: column.reason for column in source.schema.left_out}


def as_csv(table: Table, source: Source) -> bytes:
    return encode(*with_invented(table, source), Path("release.csv"))


def fingerprint(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
