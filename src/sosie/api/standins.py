"""Add a table to a site, with its audited stand-in."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sosie.api.synthesizing import Release, require_passed
from sosie.options import Context, Method, Progress
from sosie.outputs import Output
from sosie.release.making import make_release
from sosie.release.settings import Settings
from sosie.report.result import Result
from sosie.site.analysis import person_keys
from sosie.site.intake import as_seen, requestable, standin_rows
from sosie.site.refusals import check_name
from sosie.site.service import Site
from sosie.table import ReadOptions, encode, load
from sosie.table.columns.choices import SchemaInput, read_choices


@dataclass(frozen=True, repr=False)
class Added(Result):
    """The version that was stored, and the audit of its stand-in."""

    name: str
    version: int
    notes: tuple[str, ...]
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
    source = load(table, read, read_choices(schema))
    real = requestable(source.table, source)
    settings = Settings(Method.AVATAR, None, standin_rows(real.rows), True, context, (), None)
    outcome = make_release(source, settings, progress)
    release = require_passed(Release(source, outcome, None), settings)
    standin = as_seen(requestable(outcome.synthetic.table, source))
    path = Path("standin.csv")
    csv = encode(standin, source.form, path)
    release = release.written_as(Output(path, csv))
    audit = {"context": context, "k": release.k, "verdict": release.to_dict()["verdict"]}
    version = site.tables.add(name, real, person_keys(source), standin, csv, audit)
    dropped = [
        f"Left {column!r} out of the site all the same: an identifier can never be requested."
        for column in source.table.names
        if column not in real.names
    ]
    return Added(name, version.version, (*release.notes, *dropped), release)
