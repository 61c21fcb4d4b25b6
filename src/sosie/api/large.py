"""`sosie.synthesize_file`: from a file to a file, in blocks, for a table larger than memory."""

import os
import secrets
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from sosie.api.auditing import AuditResult, left_out
from sosie.api.synthesizing import AuditFailedError, Synthesized, advice_after_failure
from sosie.cluster.chunks import TEXT, count_cells
from sosie.cluster.scratch import scratch_in
from sosie.errors import InputError, has_extra, require_extra
from sosie.options import Context, Method, Progress, choose, silent, whole_number
from sosie.outputs import Output, check_outputs, write_outputs
from sosie.release.settings import Settings, as_texts
from sosie.table import ReadOptions
from sosie.table.columns.choices import SchemaInput, read_choices
from sosie.table.files.write import PARQUET

LARGE_CELLS = 6_000_000
"""From here on blocks are quicker. Without Dask, five times as many are still done in memory."""
BLOCK_CELLS = 1_200_000

File = str | os.PathLike[str]


def is_large(path: Path) -> bool:
    return path.is_dir() or count_cells(path) > LARGE_CELLS * (1 if has_extra("cluster") else 5)


def synthesize_file(
    source: File,
    output: File,
    *,
    k: int | None = None,
    context: str = Context.OPEN,
    method: str = Method.AVATAR,
    keep: str | Sequence[str] = (),
    rows: int | None = None,
    seed: int | None = None,
    audit: bool = True,
    schema: SchemaInput = None,
    read: ReadOptions | None = None,
    report: File | None = None,
    json: File | None = None,
    scheduler: str | None = None,
    scratch: File | None = None,
    block_cells: int = BLOCK_CELLS,
    progress: Progress = silent,
) -> Synthesized:
    """As `synthesize`, from CSV, Parquet or a folder of Parquet files, straight to `output`.

    Blocks of about `block_cells` cells run on the Dask cluster at `scheduler`, or on local
    workers. Real rows pass through a private folder made in `scratch`, which all workers must
    reach. The audit runs on a sample. `report` and `json` are written with the table.
    """
    require_extra("cluster", "Synthesis in blocks")
    from sosie.cluster.making import make_in_blocks
    from sosie.cluster.scan import Order, take_census
    from sosie.cluster.workers import connect

    how, audience = choose(Method, method), choose(Context, context)
    settings = Settings(how, k, rows, audit, audience, as_texts(keep), seed)
    whole_number("block_cells", block_cells, 1_000)
    path, target = Path(source), Path(output)
    extras = [Path(file) if file else None for file in (json, report)]
    _check_files(path, target, extras, schema)
    if report and not audit:
        raise InputError("The report is the audit's. Drop it, or synthesize with audit=True.")
    entropy = secrets.randbits(128) if seed is None else int(seed)
    order = Order(path, read or ReadOptions(), read_choices(schema), block_cells, entropy)
    with scratch_in(Path(scratch) if scratch else None) as folder:
        with connect(scheduler, folder, progress) as workers:
            census = take_census(order, folder, workers)
            made = make_in_blocks(census, settings, target.suffix.lower(), folder, workers)
        result = Synthesized(made.recipe, made.notes, left_out(census.sample))
        table = Output(target, made.file) if made.file else None
        if made.trial and made.trial.audit:
            sha256, tried = table.sha256() if table else None, made.trial.synthetic.table
            found = AuditResult(
                made.trial.audit, result.settings, sha256, made.notes, census.sample, tried
            )
            if table is None:
                raise AuditFailedError(found, advice_after_failure(settings))
            result = replace(result, audit=found)
        write_outputs([*filter(None, [table]), *result.documents(*extras)])
    return result


def _check_files(
    source: Path, output: Path, extras: list[Path | None], schema: SchemaInput
) -> None:
    schema_file = Path(schema) if isinstance(schema, str | os.PathLike) else None
    check_outputs([output, *extras], [source, schema_file])
    if output.suffix.lower() not in (*TEXT, *PARQUET):
        raise InputError("A table made in blocks is written as CSV or Parquet. End its name so.")
    if output.resolve().is_relative_to(source.resolve()):
        raise InputError("The output would lie among the input's files. Write it elsewhere.")
