"""Choose between memory and blocks for a table that goes from a file to a file."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from sosie.cluster.chunks import TEXT, count_cells
from sosie.cluster.scratch import scratch_in
from sosie.errors import InputError, has_extra, require_extra
from sosie.options import Progress, whole_number
from sosie.release.engine import Engine, InMemory
from sosie.release.job import Files, Job
from sosie.synthesis.blocks import BLOCK_CELLS, LARGE_CELLS
from sosie.table import ReadOptions
from sosie.table.columns.choices import Role
from sosie.table.columns.limits import MOST_CELLS
from sosie.table.columns.people.persons import PeopleRepeatError
from sosie.table.files.write import PARQUET
from sosie.table.linked.inputs import paths_in
from sosie.table.linked.source import check_size


@dataclass(frozen=True)
class BlockOptions:
    """Giving any of these asks for blocks, whatever the table's size."""

    scheduler: str | None = None
    scratch: Path | None = None
    cells: int | None = None


@contextmanager
def open_engine(
    job: Job, files: Files, options: BlockOptions, progress: Progress
) -> Iterator[Engine]:
    whole_number("block_cells", options.cells, 1_000)
    if job.has_several_tables:
        check_size(sum(map(count_cells, paths_in(job.table))))
    if not needs_blocks(job, files, options):
        yield InMemory(job.load(progress), progress)
        return
    if obstacle := _obstacle(job, files):
        raise InputError(obstacle)
    require_extra("cluster", "Synthesis in blocks")
    from sosie.cluster.engine import InBlocks
    from sosie.cluster.scan import ScanSettings, scan_table
    from sosie.cluster.workers import connect

    settings = ScanSettings(
        Path(str(job.table)),
        job.read or ReadOptions(),
        job.choices,
        options.cells or BLOCK_CELLS,
        secrets.randbits(128) if job.seed is None else int(job.seed),
    )
    with (
        scratch_in(options.scratch) as scratch,
        connect(options.scheduler, scratch, progress, settings.block_cells) as workers,
    ):
        try:
            scan = scan_table(settings, scratch, workers)
        except PeopleRepeatError as error:
            if options != BlockOptions() or not 0 < count_cells(settings.path) <= MOST_CELLS:
                raise InputError(
                    f"{error} Histories are made in memory, of up to {MOST_CELLS:,} cells in one "
                    "file, without --scheduler and --scratch."
                ) from None
        else:
            yield InBlocks(scan, files.table.suffix.lower(), scratch, workers)
            return
    yield InMemory(job.load(progress), progress)


def needs_blocks(job: Job, files: Files, options: BlockOptions) -> bool:
    if options != BlockOptions():
        return True
    # The choice of engine shows, and would tell the exact size of the table.
    if not isinstance(job.table, str | os.PathLike) or not job.method_type.reads_rows:
        return False
    if job.has_several_tables:
        return False
    if (path := Path(job.table)).is_dir() or (cells := count_cells(path)) > MOST_CELLS:
        return True
    return (
        cells > LARGE_CELLS
        and not job.person
        and has_extra("cluster")
        and not _obstacle(job, files)
    )


def _obstacle(job: Job, files: Files) -> str | None:
    """Why blocks cannot do this job, with the way out."""
    if not job.method_type.reads_rows:
        return "With --epsilon, the real rows stay in one process. Drop --scheduler and --scratch."
    if job.has_several_tables:
        return "Linked tables are made in memory. Drop --scheduler and --scratch."
    if not isinstance(job.table, str | os.PathLike):
        return "Only files are read in blocks. Save the table as CSV or Parquet."
    if files.pairs or job.known is not None:
        return "This table is made in blocks. Drop --pairs, --known and --population."
    if option := "--share" if job.shares else "--syntheses" * (job.tables > 1):
        return (
            f"{option} works in memory, on one file of up to {MOST_CELLS:,} cells. "
            f"Give such a file, without --scheduler and --scratch, or drop {option}."
        )
    if any(choice.role is Role.INVENT for choice in job.choices.columns.values()):
        return 'Made-up identifiers cannot be had in blocks. Set their role to "drop".'
    if files.table.suffix.lower() not in (*TEXT, *PARQUET):
        return "A table made in blocks is written as CSV or Parquet. End its name so."
    if files.table.resolve().is_relative_to(Path(job.table).resolve()):
        return "The output would lie among the input's files. Write it elsewhere."
    return None
