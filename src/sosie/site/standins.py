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
from sosie.site.analysis.measures import measured, measured_source
from sosie.site.people import person_keys
from sosie.site.refusals import check_name
from sosie.site.service import Site
from sosie.table import ReadOptions, Source, Table, encode, load
from sosie.table.columns.choices import SchemaInput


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
    source = load(table, read or ReadOptions(), job.choices)
    real = requestable(source.table, source)
    job = replace(job, rows=standin_rows(real.rows))
    command = "site", "add", "SITE", name, named(table, "IN")
    release = make_release(job, InMemory(replace(source, table=real), progress), progress, command)
    assert isinstance(release.product.rows, Table) and release.audit
    # A label that only real people hold would show in a form, or be told apart by an error.
    standin = release.product.rows.tidied()
    audit = {"context": context, "k": release.k, "verdict": release.audit.verdict}
    path = Path("standin.csv")
    csv = encode(standin, source.form, path)
    keys = person_keys(source)
    stored = measured_source(source, real, table, read)
    version = site.tables.add(
        name, stored, keys, measured(standin, source.form.columns), csv, audit
    )
    dropped = [
        Note(
            "role",
            f"Left {column!r} out of the site all the same: an identifier can never be requested.",
            column,
        )
        for column in source.table.names
        if column not in real.names
    ]
    notes = (*release.notes, *dropped)
    return Added(name, version.version, notes, release.stored_as(Output(path, csv)))


_ROWS_STEP = 100


def requestable(table: Table, source: Source) -> Table:
    """Without identifiers, even those that a schema keeps."""
    kept = [j for j, c in enumerate(table.columns) if c.owner not in source.identifiers]
    if not kept:
        raise InputError("Only identifiers are left. Give columns that describe people.")
    return table.select(kept)


def standin_rows(real_rows: int) -> int:
    """Rounded: the exact number, less a released count, could give away a few people.

    >>> standin_rows(2139), standin_rows(40)
    (2100, 100)
    """
    return max(1, round(real_rows / _ROWS_STEP)) * _ROWS_STEP
