"""Add a table to a site: what of it can be requested, and its audited stand-in."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from sosie.errors import InputError
from sosie.notes import Note
from sosie.options import Context, Progress
from sosie.outputs import Output
from sosie.release.advice import named
from sosie.release.engine import InMemory
from sosie.release.job import Job
from sosie.release.pipeline import make_release
from sosie.release.result import Release
from sosie.report.result import Result
from sosie.site.analysis.qualifiers import qualified, qualified_source
from sosie.site.people import person_keys
from sosie.site.refusals import check_name
from sosie.site.service import Site
from sosie.table import ReadOptions, Table, encode, load
from sosie.table.columns.choices import SchemaInput

_ROWS_STEP = 100
"""A stand-in has a multiple of so many rows: the exact number, less a released count, could give
away a few people. A judgement: ten times the smallest group."""


@dataclass(frozen=True, repr=False)
class Added(Result):
    """The version that was stored, and the audit of its stand-in."""

    name: str
    version: int
    notes: tuple[Note, ...]
    _standin: Release

    def to_dict(self) -> dict[str, Any]:
        return {"table": self.name, "version": self.version} | self._standin.to_dict()

    def to_html(self) -> str:
        return self._standin.to_html()

    def summary(self) -> str:
        return f"Added {self.name}, version {self.version}. Stand-in:\n{self._standin.summary()}"


def add_table(
    site: Site,
    name: str,
    table: object,
    context: Context,
    schema: SchemaInput,
    read: ReadOptions,
    progress: Progress,
) -> Added:
    check_name(name, "table")
    job = Job(table, schema=schema, read=read, context=context)
    source = load(table, read, job.choices)
    # Identifiers are not stored, even those that a schema keeps.
    kept = [j for j, c in enumerate(source.table.columns) if c.owner not in source.identifiers]
    if not kept:
        raise InputError("Only identifiers are left. Give columns that describe people.")
    real = source.table.select(kept)
    job = replace(job, rows=max(1, round(real.rows / _ROWS_STEP)) * _ROWS_STEP)
    command = "site", "add", "SITE", name, named(table, "IN")
    release = make_release(job, InMemory(replace(source, table=real), progress), progress, command)
    assert isinstance(release.product.rows, Table) and release.audit
    # A label that only real people hold would show in a form, or be told apart by an error.
    standin = release.product.rows.tidied()
    audit = {"context": context, "k": release.k, "verdict": release.audit.verdict}
    path = Path("standin.csv")
    csv = encode(standin, source.form, path)
    stored = qualified_source(source, real, table, read)
    public = qualified(standin, source.form.columns)
    version = site.tables.add(name, stored, person_keys(source), public, csv, audit)
    why = "out of the site all the same: an identifier can never be requested."
    left_out = [column for column in source.table.names if column not in real.names]
    dropped = [Note("role", f"Left {column!r} {why}", column) for column in left_out]
    notes = (*release.notes, *dropped)
    return Added(name, version.version, notes, release.stored_as(Output(path, csv)))
