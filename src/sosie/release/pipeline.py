"""The one way to a release: plan, audit, and then withhold or produce."""

from dataclasses import replace

import numpy as np

from sosie.errors import InputError
from sosie.options import Progress, Words
from sosie.outputs import write_outputs
from sosie.release.engine import Engine, InMemory
from sosie.release.job import Files, Job
from sosie.release.pairs import require_flat
from sosie.release.plan import make_plan
from sosie.release.result import AuditFailedError, Release
from sosie.stats.parallel import single_threaded_algebra
from sosie.table import check_writable


def make_release(job: Job, engine: Engine, progress: Progress, command: Words = ()) -> Release:
    """Raises `AuditFailedError`, before any row is produced, if the table must be withheld.

    `command` holds the words of the user's command up to its options, for the advice.
    """
    source, rows = engine.source, int(job.rows or engine.people)
    if (in_all := rows * job.tables) > engine.most_rows:
        raise InputError(
            f"{in_all:,} {source.table.unit} are too many. Ask for at most {engine.most_rows:,}."
        )
    # Each kind of release imports its own part, since a small run mostly waits for imports.
    if job.budget:
        from sosie.release.private import private_release

        return private_release(job, engine, rows)
    for_table, for_audit, for_shares = np.random.default_rng(job.seed).spawn(3)
    progress("Finding rules", 0, 1)
    plan = make_plan(job, source, engine.people, rows, for_shares)
    with single_threaded_algebra():
        if not job.audit:
            return Release(plan, engine.produce(plan.method, rows, None, for_table))
        from sosie.release.own_audit import audit_synthesis

        command = command or job.command("OUT")
        plan, made, audit, passed = audit_synthesis(plan, for_table, for_audit, progress, command)
        narrower = None
        # In blocks, the rows that were judged are not those that are released.
        if passed and isinstance(engine, InMemory):
            narrower = Release(plan, engine.produce(plan.method, rows, made, for_table), passed)
        if job.withholds(audit.verdict):
            raise AuditFailedError(replace(audit, notes=plan.notes + made.notes), narrower)
        return Release(plan, engine.produce(plan.method, rows, made, for_table), audit, narrower)


def write_release(job: Job, engine: Engine, files: Files, progress: Progress) -> Release:
    """Write every file or, if the table is withheld, the report and the figures that say why."""
    if files.pairs:
        require_flat(engine.source.table)
    if not job.has_several_tables:
        check_writable(files.table, (job.rows or engine.people) * job.tables)
    try:
        return make_release(job, engine, progress, job.command(files.table)).written_to(files)
    except AuditFailedError as failure:
        write_outputs(failure.audit.documents(files.json, files.report))
        raise
