"""The public functions that make and check a synthetic table."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from sosie.api.keywords import takes
from sosie.cluster.switch import BlockOptions, open_engine
from sosie.options import AuditOptions, File, FileOptions, MethodName, SynthesisOptions, TuneOptions
from sosie.release.engine import InMemory
from sosie.release.job import Files, Job
from sosie.release.pipeline import make_release, write_release
from sosie.release.result import Release
from sosie.table import ReadOptions
from sosie.table.columns.options import EVERY_SHEET
from sosie.table.linked.inputs import WORKBOOKS, expand_folder

if TYPE_CHECKING:
    from sosie.report.audit import Audit
    from sosie.report.tuning import Tuning


@takes(SynthesisOptions)
def synthesize(table: object, options: SynthesisOptions) -> Release:
    """Make and audit a synthetic version of a file, or of a pandas, polars or Arrow table.

    Left alone, `k` is 20, or higher for a small table or if the audit for `context` does not pass.
    If it still fails or, with `require_pass`, is unclear, `AuditFailedError` is raised.

    People may have several rows, and a dict of linked tables gives a dict back. `k` and `rows`
    then count people. Several `syntheses` come as one table, numbered in a column `synthesis`.
    """
    job = Job.of(expand_folder(table), options)
    return make_release(job, InMemory(job.load(job.progress), job.progress), job.progress)


@takes(FileOptions)
def synthesize_file(source: File | Sequence[File], output: File, options: FileOptions) -> Release:
    """What `sosie synthesize` does. It takes the options of `synthesize`, and writes the files.

    Several linked tables are a list of files, a folder or a workbook; `output` is then a folder.
    A large table is made in blocks, and so is any with `scheduler`, `scratch` or `block_cells`.
    """
    job = Job.of(source, options)
    if options.pairs and job.method is None and not job.budget:
        job = replace(job, method=MethodName.AVATAR)
    if not Path(output).suffix and isinstance(source, str | PathLike):
        # A folder is asked for, so a folder or a workbook holds several tables.
        read = job.read or ReadOptions()
        if Path(source).suffix.lower() in WORKBOOKS and read.sheet is None:
            read = replace(read, sheet=EVERY_SHEET)
        job = replace(job, table=expand_folder(source), read=read)
    pages = options.report, options.json, options.pairs, options.codebook
    files = Files(Path(output), *map(_path, pages))
    files.check(job)
    blocks = BlockOptions(options.scheduler, _path(options.scratch), options.block_cells)
    with open_engine(job, files, blocks, job.progress) as engine:
        return write_release(job, engine, files, job.progress)


@takes(AuditOptions)
def audit(original: object, synthetic: object, options: AuditOptions) -> "Audit":
    """Attack a synthetic table that any tool made from `original`.

    `pairs` gives the position of the real row behind each synthetic one, or a `--pairs` file.
    With `require_pass`, any verdict but `pass` raises `AuditFailedError`.
    """
    from sosie.release.external_audit import audit_release

    job = Job.of(expand_folder(original), options)
    return audit_release(
        job, expand_folder(synthetic), expand_folder(options.holdout), options.pairs
    )


@takes(TuneOptions)
def tune(table: object, options: TuneOptions) -> "Tuning":
    """Run the audit at several values of k, and recommend one for each context."""
    from sosie.release.tuning import tune_k

    return tune_k(Job.of(expand_folder(table), options))


def _path(file: File | None) -> Path | None:
    return Path(file) if file else None
