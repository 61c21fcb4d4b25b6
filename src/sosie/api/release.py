"""The public functions that make and check a synthetic table."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from sosie.cluster.switch import BlockOptions, open_engine
from sosie.options import Context, MethodName, Progress, silent
from sosie.release.auditing import Pairs, audit_release
from sosie.release.engine import InMemory
from sosie.release.job import Files, Job
from sosie.release.pipeline import make_release, write_release
from sosie.release.result import Release
from sosie.release.tuning import tune_k
from sosie.report.audit import Audit
from sosie.report.tuning import Tuning
from sosie.table import ReadOptions
from sosie.table.columns.choices import SchemaInput
from sosie.uniqueness.known import Names

File = str | PathLike[str]


def synthesize(
    table: object,
    *,
    k: int | None = None,
    context: str = Context.OPEN,
    method: str = MethodName.AVATAR,
    keep: str | Sequence[str] = (),
    check: str | Sequence[str] = (),
    rows: int | None = None,
    seed: int | None = None,
    audit: bool = True,
    require_pass: bool = False,
    known: Names | None = None,
    population: int | float | str | None = None,
    epsilon: float | None = None,
    delta: float | None = None,
    person: str | None = None,
    schema: SchemaInput = None,
    read: ReadOptions | None = None,
    progress: Progress = silent,
) -> Release:
    """Make and audit a synthetic version of a file, or of a pandas, polars or Arrow table.

    `k` real people stand behind each value. Left alone, it starts at 20, and rises if the audit
    for `context` fails and nothing cheaper helps. If it still fails or, with `require_pass`, is
    unclear, `AuditFailedError` is raised. `keep` holds the formulas of analyses that must come out
    alike, and `check` those that are only compared. `schema` corrects what `inspect` shows.
    With `known` and `population`, as for `risk`, the report adds what releasing the real rows
    would have risked. Keep `seed` secret.

    With `epsilon`, the table is differentially private instead, and is not audited; `delta`
    defaults to 1e-7. `person` names the column that holds each person's key.
    """
    job = Job(
        table,
        schema,
        read,
        method,
        context,
        keep,
        seed,
        k,
        rows,
        audit,
        known,
        population,
        check,
        require_pass,
        epsilon=epsilon,
        delta=delta,
        person=person,
    )
    return make_release(job, InMemory(job.load(progress), progress), progress)


def synthesize_file(
    source: File,
    output: File,
    *,
    report: File | None = None,
    json: File | None = None,
    pairs: File | None = None,
    codebook: File | None = None,
    scheduler: str | None = None,
    scratch: File | None = None,
    block_cells: int | None = None,
    progress: Progress = silent,
    **options: Any,
) -> Release:
    """What `sosie synthesize` does. It takes the options of `synthesize`, and writes the files.

    A large table is made in blocks, and so is any table with one of these: `scheduler`, the
    address of a Dask cluster; `scratch`, where real rows are kept meanwhile; `block_cells`.
    """
    job = Job(source, **options)
    files = Files(Path(output), *map(_path, (report, json, pairs, codebook)))
    files.check(job)
    blocks = BlockOptions(scheduler, _path(scratch), block_cells)
    with open_engine(job, files, blocks, progress) as engine:
        return write_release(job, engine, files, progress)


def audit(
    original: object,
    synthetic: object,
    *,
    holdout: object = None,
    context: str = Context.OPEN,
    keep: str | Sequence[str] = (),
    check: str | Sequence[str] = (),
    pairs: Pairs = None,
    require_pass: bool = False,
    seed: int | None = None,
    schema: SchemaInput = None,
    read: ReadOptions | None = None,
    progress: Progress = silent,
) -> Audit:
    """Attack a synthetic table that any tool made from `original`.

    `holdout` holds real people who were not used; without it the verdict is never `pass`.
    `pairs` gives the position of the real row behind each synthetic one, or a `--pairs` file.
    With `require_pass`, any other verdict raises `AuditFailedError`.
    """
    job = Job(
        original,
        schema,
        read,
        context=context,
        keep=keep,
        seed=seed,
        check=check,
        require_pass=require_pass,
    )
    return audit_release(job, synthetic, holdout, pairs, progress)


def tune(
    table: object,
    *,
    context: str = Context.OPEN,
    method: str = MethodName.AVATAR,
    keep: str | Sequence[str] = (),
    check: str | Sequence[str] = (),
    seed: int | None = None,
    schema: SchemaInput = None,
    read: ReadOptions | None = None,
    progress: Progress = silent,
) -> Tuning:
    """Run the audit at several values of k, and recommend one for each context."""
    return tune_k(Job(table, schema, read, method, context, keep, seed, check=check), progress)


def _path(file: File | None) -> Path | None:
    return Path(file) if file else None
