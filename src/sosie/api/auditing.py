"""`sosie.audit` and its result."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from sosie import __version__
from sosie.api.figures import audit_figures, audit_lines
from sosie.api.result import Result
from sosie.attacks.findings import Verdict
from sosie.options import Context, choose
from sosie.progress import Progress, silent
from sosie.release.auditing import Dossier, audit_tables, unaudited_columns
from sosie.release.results import Audit, Provenance
from sosie.release.settings import Settings, as_texts, formulas
from sosie.table import ReadOptions, Source, Table, encode, load
from sosie.table.align import load_beside
from sosie.table.pairs import read_pairs


@dataclass(frozen=True, repr=False, eq=False)
class AuditResult(Result):
    """An audit. `settings` and `sha256` say what was audited; `notes`, what was assumed."""

    findings: Audit
    settings: dict[str, Any]
    sha256: str | None
    notes: tuple[str, ...]
    _source: Source
    _synthetic: Table

    @property
    def verdict(self) -> Verdict:
        return self.findings.privacy.verdict

    def to_dict(self) -> dict[str, Any]:
        facts = {"left_out": left_out(self._source), "sha256": self.sha256, "version": __version__}
        return audit_figures(self.findings) | self.settings | facts

    def summary(self) -> str:
        return "\n".join(audit_lines(self.findings))

    def to_html(self) -> str:
        from sosie.fidelity.portrait import make_portrait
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
        portrait = make_portrait(real, self._synthetic, np.random.default_rng(0))
        return audit_page(self.findings, portrait, provenance)


def audit(
    original: object,
    synthetic: object,
    *,
    holdout: object = None,
    context: str = Context.OPEN,
    keep: str | Sequence[str] = (),
    pairs: Sequence[int] | str | os.PathLike[str] | None = None,
    seed: int | None = None,
    read: ReadOptions | None = None,
    progress: Progress = silent,
) -> AuditResult:
    """Attack a synthetic table that any tool made from `original`.

    `holdout` holds real people who were not used; without it the verdict is never `pass`.
    `pairs` gives the position of the real row behind each synthetic one, or a `--pairs` file.
    """
    settings = Settings(context=choose(Context, context), keep=as_texts(keep), seed=seed)
    options = read or ReadOptions()
    source = load(original, options)
    release = load_beside(source, source.table.columns, synthetic, "synthetic table", options)
    columns, controls = release.table.columns, None
    if holdout is not None:
        controls = load_beside(source, columns, holdout, "holdout", options).table
        columns = controls.columns
    real, made = Table(columns, source.table.values), Table(columns, release.table.values)
    sources = read_pairs(Path(pairs)) if isinstance(pairs, str | os.PathLike) else pairs
    dossier = Dossier(
        real,
        made,
        controls,
        None if sources is None else np.asarray(sources),
        formulas(real, settings.keep),
        unaudited_columns(release),
    )
    findings = audit_tables(dossier, settings.context, np.random.default_rng(seed), progress)
    is_file = isinstance(synthetic, str | os.PathLike)
    content = Path(str(synthetic)).read_bytes() if is_file else as_csv(made, source)
    return AuditResult(findings, {}, fingerprint(content), source.notes, source, made)


def left_out(source: Source) -> dict[str, str]:
    return {column.name: column.reason for column in source.schema.left_out}


def as_csv(table: Table, source: Source) -> bytes:
    return encode(table, source.form, Path("release.csv"))


def fingerprint(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
